"""Create a study from directories of images."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import ImageOps

from painting2photo.config.survey_design import IMAGE_SIZES, RATING, REAL, SurveyDesign
from painting2photo.errors import UserError, require
from painting2photo.io.discovery import MAX_THREADS, find_images
from painting2photo.io.image_ops import crop_center_square, sample_evenly
from painting2photo.io.reader import read_image
from painting2photo.io.sources import require_single_page
from painting2photo.storage.survey_database import Stimulus, create_survey_database
from painting2photo.web.survey.assignment import TrialAssigner

MAX_IMAGE_COUNT = 500
"""Images stored for each source, unless one participant needs more."""
EXTRA_OUTPUT_ENDINGS = (".compare", ".steps", ".pour")
"""Stem endings of the files that `translate` and `sandpaint` write beside a result."""
PAGE_BACKGROUND = "#777"


def create_study(path: Path, design: SurveyDesign) -> None:
    """Write a new study to `path`, with copies of its images: later changes to the sources have no effect.

    Raises:
        UserError: A source is missing, an image is unreadable, or there are too few scenes.
    """
    plan_length = design.practice + design.trials * len(design.list_conditions()[0])
    stimuli: list[Stimulus] = []
    for source in design.sources:
        for name in sample_evenly(_list_image_names(design, source), max(MAX_IMAGE_COUNT, plan_length)):
            stimuli.append(Stimulus(len(stimuli) + 1, source, name))

    assigner = TrialAssigner(design, stimuli)
    if shortage := assigner.describe_scene_shortage():
        max_trial_count = assigner.find_max_trial_count()
        alternative = f"set trials={max_trial_count}" if max_trial_count else "lower trials and practice"
        raise UserError(f"{shortage} (no participant may see a scene twice): add images, or {alternative}")

    with ThreadPoolExecutor(MAX_THREADS) as executor:
        pngs = executor.map(partial(_encode_stimulus, design), stimuli, buffersize=4 * MAX_THREADS)
        create_survey_database(path, design, zip(stimuli, pngs, strict=True))


def _list_image_names(design: SurveyDesign, source: str) -> list[str]:
    """Return the relative paths of the images of `source`, without those of a source nested in it."""
    directory = Path(design.sources[source])
    key = source if source == REAL else f"methods.{source}"
    require(directory.is_dir(), f"{key}={directory} is not a directory")
    nested_sources = [other for other in design.sources.values() if directory in Path(other).parents]
    return [
        file.relative_to(directory).as_posix()
        for file in find_images(directory)
        if not file.stem.endswith(EXTRA_OUTPUT_ENDINGS)
        and not any(file.is_relative_to(other) for other in nested_sources)
    ]


def _encode_stimulus(design: SurveyDesign, stimulus: Stimulus) -> bytes:
    """Return an uncompressed PNG without metadata, so that all images of a study have one byte count."""
    path = Path(design.sources[stimulus.source], stimulus.name)
    size = IMAGE_SIZES[design.protocol]
    require_single_page(path)
    image = read_image(path, 2 * max(size))
    if design.protocol == RATING:
        image = ImageOps.pad(image, size, color=PAGE_BACKGROUND)
    else:
        image = crop_center_square(image, size[0])
    # OpenCV, because Pillow cannot turn off the search for each row's PNG filter.
    options = [cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    _, encoded = cv2.imencode(".png", cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR), options)
    return encoded.tobytes()
