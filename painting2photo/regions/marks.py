"""Inscriptions and seals: the probe locates them, and their color gives their pixels."""

from typing import NamedTuple

import cv2
import numpy as np

from painting2photo.regions.scan_regions import DETAIL_STRIDE, Mark, Rect

INSCRIPTION_THRESHOLDS = (0.3, 0.77)
SEAL_THRESHOLDS = (0.15, 0.35)
"""Hysteresis: a mark extends over probabilities above the first value, and must reach the second."""
BACKGROUND_WINDOW = DETAIL_STRIDE + 1
"""Ink strokes are narrower than this, in pixels."""
MIN_INK_CONTRAST = 7.0
INK_CONTRAST_FRACTION = 0.25
"""Of the contrast of the darkest stroke nearby."""
MIN_STROKE_COVERAGE = 0.6
"""A connected stroke is part of an inscription if this fraction of it lies there. Branches do not."""
MIN_SURFACE_FRACTION = 0.2
"""A smaller part of a block, across the painting's edge, is the painting's ink, or the edge itself."""
SEAL_BACKGROUND_WINDOW = 4 * DETAIL_STRIDE + 1
MIN_REDNESS = 4.0
REDNESS_FRACTION = 0.35
MIN_SEAL_SIDE = 6
MIN_SEAL_BOX_COVERAGE = 0.72
"""An upright rectangle or oval covers this fraction of its bounding box. Most petals and feathers do not."""
MAX_SURROUND_CHROMA_STD = 3.5
"""In CIELAB units. Paper and ink vary less than the pigments around a blossom."""
ATYPICAL_SEAL_SCORE = 0.87
CERTAIN_INSCRIPTION_PROBABILITY = 0.8
MIN_INSCRIPTION_PIXELS = 40


class DetectedMarks(NamedTuple):
    """Marks in the coordinates of the detail image, and a (height, width) uint8 mask of their pixels."""

    marks: list[Mark]
    mask: np.ndarray


def find_inscriptions(lab: np.ndarray, probabilities: np.ndarray, area_mask: np.ndarray) -> DetectedMarks:
    """Return one mark for each block of text.

    Args:
        lab: The (height, width, 3) float32 CIELAB detail image.
        probabilities: The probe's (height, width) output for the class.
        area_mask: (height, width) booleans, true on the painting.
    """
    labels, candidates = _find_candidates(probabilities, INSCRIPTION_THRESHOLDS)
    mask, marks = np.zeros(labels.shape, np.uint8), []
    for label, window in candidates:
        lightness = np.ascontiguousarray(lab[window][..., 0])
        contrast = cv2.morphologyEx(lightness, cv2.MORPH_BLACKHAT, _create_kernel(BACKGROUND_WINDOW))
        local_maximum = cv2.dilate(contrast, _create_kernel(BACKGROUND_WINDOW))
        is_ink = contrast > np.maximum(MIN_INK_CONTRAST, INK_CONTRAST_FRACTION * local_maximum)
        region = (labels[window] == label).astype(np.uint8)
        region = cv2.dilate(region, _create_kernel(DETAIL_STRIDE // 2 + 1)) > 0
        stroke_count, stroke_labels = cv2.connectedComponents(is_ink.astype(np.uint8))
        strokes = np.asarray(stroke_labels, np.int32)
        areas = np.bincount(strokes.ravel(), minlength=stroke_count)
        is_inside = np.bincount(strokes[region], minlength=stroke_count) >= MIN_STROKE_COVERAGE * areas
        # Where text touches the painting's own strokes, only the probe can separate them.
        is_certain = probabilities[window] > CERTAIN_INSCRIPTION_PROBABILITY
        text = is_ink & (is_inside[strokes] | (region & is_certain))
        for surface in area_mask[window], ~area_mask[window]:
            if (text & surface).sum() < MIN_SURFACE_FRACTION * text.sum():
                text &= ~surface
        if text.sum() >= MIN_INSCRIPTION_PIXELS:
            marks.append(_create_mark(text, window, probabilities))
            mask[window] |= text
    return DetectedMarks(marks, mask)


def find_seals(lab: np.ndarray, probabilities: np.ndarray, area_mask: np.ndarray) -> DetectedMarks:
    """Return one mark for each seal. The arguments are those of `find_inscriptions`."""
    labels, candidates = _find_candidates(probabilities, SEAL_THRESHOLDS)
    mask, marks = np.zeros(labels.shape, np.uint8), []
    for label, window in candidates:
        red_green = cv2.blur(lab[window][..., 1], (3, 3))
        for surface in area_mask[window], ~area_mask[window]:
            if surface.any():  # Otherwise tan paper beside a white mount would count as red.
                red_green[surface] -= np.percentile(red_green[surface], 25)
        redness = cv2.morphologyEx(red_green, cv2.MORPH_TOPHAT, _create_kernel(SEAL_BACKGROUND_WINDOW))
        region = labels[window] == label
        paper_redness = np.percentile(redness[~region], 60) if not region.all() else 0
        redness -= paper_redness
        local_maximum = cv2.dilate(redness, _create_kernel(DETAIL_STRIDE + 1))
        is_red = redness > np.maximum(MIN_REDNESS, REDNESS_FRACTION * local_maximum)
        is_red &= cv2.dilate(region.astype(np.uint8), _create_kernel(DETAIL_STRIDE // 2 + 1)) > 0
        contours, _ = cv2.findContours(is_red.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        hulls = np.zeros(is_red.shape, np.uint8)
        for contour in contours:  # The strokes of a worn seal are disconnected, but their hulls overlap.
            cv2.fillConvexPoly(hulls, cv2.convexHull(contour), 1)
        seal_count, seals, statistics, _ = cv2.connectedComponentsWithStats(hulls)
        for index in range(1, seal_count):
            if statistics[index, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].min() < MIN_SEAL_SIDE:
                continue
            seal = seals == index
            mark = _create_mark(seal, window, probabilities)
            surface = area_mask[window] == (area_mask[window][seal].mean() > 0.5)
            is_background = cv2.erode((surface & (hulls == 0)).astype(np.uint8), _create_kernel(5))
            is_typical = _is_typical_seal(seal, is_background, lab[window])
            min_score = SEAL_THRESHOLDS[1] if is_typical else ATYPICAL_SEAL_SCORE
            if mark.score > min_score and region[seal].mean() >= MIN_STROKE_COVERAGE:
                marks.append(mark)
                mask[window] |= seal
    return DetectedMarks(_drop_fragments(marks), mask)


def _drop_fragments(marks: list[Mark]) -> list[Mark]:
    """Return the marks whose center is not inside the box of a larger one, largest first."""
    kept_marks: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: -mark.rect.width * mark.rect.height):
        x, y = mark.rect.x + mark.rect.width / 2, mark.rect.y + mark.rect.height / 2
        boxes = (kept_mark.rect.box for kept_mark in kept_marks)
        if not any(left < x < right and top < y < bottom for left, top, right, bottom in boxes):
            kept_marks.append(mark)
    return kept_marks


def _is_typical_seal(seal: np.ndarray, is_background: np.ndarray, lab: np.ndarray) -> bool:
    """Whether the mask `seal` is compact, and the pixels of `is_background` around it have one color."""
    _, _, width, height = cv2.boundingRect(seal.astype(np.uint8))
    if seal.sum() < MIN_SEAL_BOX_COVERAGE * width * height:
        return False
    surround = cv2.dilate(seal.astype(np.uint8), _create_kernel(DETAIL_STRIDE + 1))
    chroma = lab[(surround & is_background) > 0][:, 1:]
    return len(chroma) > 0 and bool(np.linalg.norm(chroma.std(0)) < MAX_SURROUND_CHROMA_STD)


def _find_candidates(
    probabilities: np.ndarray, thresholds: tuple[float, float]
) -> tuple[np.ndarray, list[tuple[int, tuple[slice, slice]]]]:
    """Return a label image, and the label and padded window of each component that passes `thresholds`."""
    low, high = thresholds
    _, labels, statistics, _ = cv2.connectedComponentsWithStats((probabilities > low).astype(np.uint8))
    candidates = []
    for label in map(int, np.unique(labels[probabilities > high])):
        x, y, width, height, _ = statistics[label].tolist()
        rows = slice(max(y - DETAIL_STRIDE, 0), y + height + DETAIL_STRIDE)
        columns = slice(max(x - DETAIL_STRIDE, 0), x + width + DETAIL_STRIDE)
        candidates.append((label, (rows, columns)))
    return labels, candidates


def _create_mark(mask: np.ndarray, window: tuple[slice, slice], probabilities: np.ndarray) -> Mark:
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    rect = Rect(x + window[1].start, y + window[0].start, width, height)
    return Mark(rect, float(probabilities[window][mask].max()))


def _create_kernel(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)
