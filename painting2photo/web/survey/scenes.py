"""Identify, from file names, the images of a study that show the same scene."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable

from painting2photo.config.survey_design import REAL, REAL_OR_FAKE
from painting2photo.io.matching import Key, parse_key, remove_suffix
from painting2photo.storage.survey_database import Stimulus

type SceneIndex = dict[str, dict[Hashable, list[int]]]
"""Image ids, by source and then by scene."""

TRANSLATION_ENDING = re.compile(r"_fake(_b)?$")
"""What CycleGAN's test script appends to a name, in lower case."""


def index_scenes(protocol: str, stimuli: Iterable[Stimulus]) -> SceneIndex:
    """Group `stimuli` into scenes: files of one name, ignoring case, suffix and `TRANSLATION_ENDING`.

    Subdirectories separate files of one name only if the sources agree on them. The real photos of
    `real_or_fake` are unpaired, so they share no scene with a method.
    """
    stimuli_by_source = defaultdict(list)
    for stimulus in stimuli:
        stimuli_by_source[stimulus.source].append(stimulus)

    groups: dict[Hashable, list[tuple[Stimulus, Key]]] = defaultdict(list)
    for source, members in stimuli_by_source.items():
        is_unpaired = protocol == REAL_OR_FAKE and source == REAL
        # Twice, because `translate` writes a.jpg.png where a.jpg and a.png are both inputs.
        keys = [remove_suffix(remove_suffix(parse_key(stimulus.name))) for stimulus in members]
        common_directory = posixpath.commonpath("/".join(key[:-1]) for key in keys)
        common_depth = len(parse_key(common_directory))
        for stimulus, key in zip(members, keys, strict=True):
            stem = TRANSLATION_ENDING.sub("", key[-1])
            groups[is_unpaired, stem].append((stimulus, key[common_depth:-1]))

    index: SceneIndex = {source: {} for source in stimuli_by_source}
    for name, group in groups.items():
        use_directories = _have_consistent_directories(group)
        for stimulus, directory in group:
            scene = name, directory if use_directories else ()
            index[stimulus.source].setdefault(scene, []).append(stimulus.id)
    return index


def _have_consistent_directories(group: list[tuple[Stimulus, Key]]) -> bool:
    """Return whether one source has this name in every subdirectory in which any source has it."""
    directories_by_source = defaultdict(set)
    for stimulus, directory in group:
        directories_by_source[stimulus.source].add(directory)
    return {directory for _, directory in group} in directories_by_source.values()
