"""Find the subject of a photo, with the segmenter that the settings select."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from painting2photo.config.sand import SandSettings
from painting2photo.sand.image_ops import FloatMap
from painting2photo.sand.subject.box import Box
from painting2photo.sand.subject.color import estimate_color_confidence, segment_by_color
from painting2photo.sand.subject.learned import segment_by_probe


def find_subject(image: np.ndarray, box: Box | None, config: SandSettings) -> tuple[FloatMap, float]:
    """Return a soft mask of the subject of a uint8 RGB image, and the confidence in it, from 0 to 1.

    Both are 0 if there is no subject. A subject inside the user's `box` has confidence 1.
    """
    if config.subject_kind == "dinov2":
        from painting2photo.sand.subject.detector import load_detector  # Imports torch.

        detector = load_detector(config.subject)
        mask, confidence = _call_seeded(
            config.seed, segment_by_probe, image, box, detector.compute_probability
        )
        if confidence:
            return mask, 1.0 if box else confidence
        if box is None:
            return np.zeros_like(mask), 0.0
        # The user marked something that the probe does not recognize, so only its colors can separate it.
    mask = _call_seeded(config.seed, segment_by_color, image, box)
    return mask, float(mask.any()) if box else estimate_color_confidence(mask)


def _call_seeded[T](seed: int, function: Callable[..., T], *arguments: object) -> T:
    # OpenCV's generator is thread-local: seeding it on a new thread leaves the caller's state intact.
    with ThreadPoolExecutor(1, initializer=cv2.setRNGSeed, initargs=(seed,)) as executor:
        return executor.submit(function, *arguments).result()
