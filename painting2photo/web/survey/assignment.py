"""Assign images to participants: no scene twice, and each scene equally often under each method."""

import bisect
import itertools
import random
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from painting2photo.config.survey_design import REAL, REAL_OR_FAKE, SurveyDesign
from painting2photo.storage.survey_database import Stimulus
from painting2photo.web.survey.scenes import index_scenes


class TrialAssigner:
    """Builds the plan of each participant: the image ids of the practice trials, then of the scored ones."""

    def __init__(self, design: SurveyDesign, stimuli: Sequence[Stimulus]) -> None:
        self.design = design
        self.conditions = design.list_conditions()
        self._scenes = index_scenes(design.protocol, stimuli)
        self._source_by_image = {stimulus.id: stimulus.source for stimulus in stimuli}
        self._use_counts: Counter[int] = Counter()

    def record_plan(self, plan: Sequence[int]) -> None:
        """Count the scored images of `plan`, so that later plans prefer the others."""
        self._use_counts.update(plan[self.design.practice :])

    def get_condition(self, plan: Iterable[int]) -> tuple[str, ...]:
        """Return the member of `conditions` that `plan` was built for."""
        sources = {self._source_by_image[image_id] for image_id in plan}
        return next(condition for condition in self.conditions if sources <= set(condition))

    def assign_trials(self, condition: tuple[str, ...], rng: random.Random) -> list[int]:
        """Return and record a plan for the sources of `condition`, from their least used images.

        A scene repeats only if `describe_scene_shortage` reports one, as it may for a stored study.
        """
        required_counts = self.design.count_required_images(condition)
        candidates = {source: self._rank_images(source, rng) for source in condition}
        source_by_scene, _ = _match_scenes(candidates, required_counts)
        practice, trials = [], []
        for source, image_by_scene in candidates.items():
            matched = [
                image for scene, image in image_by_scene.items() if source_by_scene.get(scene) == source
            ]
            repeats = [
                image for scene, image in image_by_scene.items() if source_by_scene.get(scene) != source
            ]
            images = list(itertools.islice(itertools.cycle(matched + repeats), required_counts[source]))
            trials += images[: self.design.trials]
            practice += images[self.design.trials :]
        rng.shuffle(practice)
        rng.shuffle(trials)
        plan = practice + trials
        self.record_plan(plan)
        return plan

    def describe_scene_shortage(self) -> str | None:
        """Return how many scenes are needed and found, or None if no participant needs a scene twice."""
        descriptions = []
        for shortage in self._find_shortages(self.design):
            found_count = len({scene for source in shortage for scene in self._scenes.get(source, {})})
            names = " and ".join(source if source == REAL else f"methods.{source}" for source in shortage)
            descriptions.append(f"{sum(shortage.values())} different scenes in {names}, found {found_count}")
        if not descriptions:
            return None
        settings = f"trials={self.design.trials} and practice={self.design.practice}"
        return f"{settings} need {'; and '.join(descriptions)}"

    def find_max_trial_count(self) -> int:
        """Return the largest `trials`, up to that of the design, that repeats no scene; 0 if none does."""
        max_count = min(self.design.trials, len(self._source_by_image))
        return bisect.bisect_left(
            range(1, max_count + 1),
            True,
            key=lambda trials: bool(self._find_shortages(replace(self.design, trials=trials))),
        )

    def _find_shortages(self, design: SurveyDesign) -> list[dict[str, int]]:
        """Return the required image counts of groups of sources that have fewer scenes than their sum."""
        for condition in self.conditions:
            required_counts = design.count_required_images(condition)
            candidates = {source: self._scenes.get(source, {}) for source in condition}
            _, deficient_sources = _match_scenes(candidates, required_counts)
            if deficient_sources:
                unpaired_sources = deficient_sources & {REAL} if design.protocol == REAL_OR_FAKE else set()
                groups = unpaired_sources, deficient_sources - unpaired_sources
                return [{name: required_counts[name] for name in sorted(group)} for group in groups if group]
        return []

    def _rank_images(self, source: str, rng: random.Random) -> dict[Hashable, int]:
        """Return one image id for each scene of `source`, least used first, with ties in random order."""
        images = [(scene, image) for scene, ids in self._scenes[source].items() for image in ids]
        rng.shuffle(images)
        images.sort(key=lambda item: self._use_counts[item[1]])
        image_by_scene: dict[Hashable, int] = {}
        for scene, image in images:
            image_by_scene.setdefault(scene, image)
        return image_by_scene


def _match_scenes(
    candidates: Mapping[str, Collection[Hashable]], required_counts: Mapping[str, int]
) -> tuple[dict[Hashable, str], set[str]]:
    """Give each source its required count of scenes, and no scene to two: maximum bipartite matching.

    Args:
        candidates: The scenes of each source, in order of preference.
        required_counts: The number of scenes that each source needs.

    Returns:
        The source of each matched scene, and the sources that together have too few scenes, if any.
    """
    source_by_scene: dict[Hashable, str] = {}
    unvisited_scenes = {source: iter(scenes) for source, scenes in candidates.items()}

    def add_scene(source: str, visited_sources: set[str]) -> bool:
        """Take a free scene, or the scene of another source that can replace it (an augmenting path)."""
        visited_sources.add(source)
        for scene in unvisited_scenes[source]:
            if scene not in source_by_scene:
                source_by_scene[scene] = source
                return True
        for scene in candidates[source]:
            owner = source_by_scene[scene]
            if owner not in visited_sources and add_scene(owner, visited_sources):
                source_by_scene[scene] = source
                return True
        return False

    deficient_sources: set[str] = set()
    remaining_counts = dict(required_counts)
    while remaining_counts:
        for source in list(remaining_counts):
            visited_sources: set[str] = set()
            is_added = add_scene(source, visited_sources)
            remaining_counts[source] -= 1
            if not is_added:
                deficient_sources |= visited_sources
            if not is_added or remaining_counts[source] == 0:
                del remaining_counts[source]
    return source_by_scene, deficient_sources
