"""The rectangular painting area: long straight edges propose its sides, and the probe chooses among them."""

from itertools import combinations

import cv2
import numpy as np

from painting2photo.regions.scan_regions import DETAIL_STRIDE, Rect

SMOOTHING_LENGTH = 11
"""Pixels along an edge over which the color step is averaged, which suppresses brush texture."""
NOISE_WINDOW, NOISE_DISTANCE = 9, 9
"""The height of the bands on either side of an edge that give the noise level, and their offset."""
NOISE_RATIO = 2.0
MIN_STEP = 0.8
"""In CIELAB units. A step counts fully at twice this value above the noise."""
TILT_TOLERANCE = 2
"""Pixels by which an edge may deviate from its row."""
CANDIDATE_COUNT = 14
MIN_SUPPORT = 0.5
"""The fraction of each side that must lie on an edge, unless the side is the image border."""
EDGE_WEIGHT = 5.0
"""The score of a fully supported side for each token of length, on the scale of the probe's logits."""
MIN_SIDE_FRACTION = 0.15
MIN_AREA_FRACTION = 0.08


def find_rectangle(lab: np.ndarray, painting_logits: np.ndarray) -> Rect:
    """Return the rectangle that maximizes the sum of the logits inside it plus the support of its sides.

    Args:
        lab: The (height, width, 3) float32 CIELAB detail image.
        painting_logits: (height, width) log odds of painting against mount.
    """
    height, width = painting_logits.shape
    horizontal_edges = _compute_edge_map(lab)
    vertical_edges = _compute_edge_map(cv2.transpose(lab))
    row_pairs, column_pairs = _propose_side_pairs(horizontal_edges), _propose_side_pairs(vertical_edges)

    # Each array below has one row for each (top, bottom) and one column for each (left, right).
    tops, bottoms = row_pairs.T[..., None]
    lefts, rights = column_pairs.T
    integral = cv2.integral(painting_logits, sdepth=cv2.CV_64F) / DETAIL_STRIDE**2
    scores = (
        integral[bottoms, rights] - integral[tops, rights] - integral[bottoms, lefts] + integral[tops, lefts]
    )
    scores += _score_sides(horizontal_edges, row_pairs, column_pairs)
    scores += _score_sides(vertical_edges, column_pairs, row_pairs).T
    scores[(bottoms - tops) * (rights - lefts) < MIN_AREA_FRACTION * width * height] = -np.inf
    row_index, column_index = np.unravel_index(scores.argmax(), scores.shape)
    (top, bottom), (left, right) = row_pairs[row_index].tolist(), column_pairs[column_index].tolist()
    return Rect(left, top, right - left, bottom - top)


def _compute_edge_map(lab: np.ndarray) -> np.ndarray:
    """Return (height, width) values in [0, 1]: the evidence of a horizontal edge above each pixel."""
    difference = np.float32([[-0.5], [-0.5], [0.5], [0.5]])
    step = cv2.filter2D(cv2.blur(lab, (SMOOTHING_LENGTH, 1)), -1, difference, borderType=cv2.BORDER_REPLICATE)
    magnitude = cv2.sqrt(cv2.transform(step * step, np.ones((1, 3))))
    # A mount is plain, so the quieter side gives the noise level.
    band_mean = cv2.blur(magnitude, (SMOOTHING_LENGTH, NOISE_WINDOW))
    padded = np.pad(band_mean, ((NOISE_DISTANCE, NOISE_DISTANCE), (0, 0)), "reflect")
    noise = np.minimum(padded[: -2 * NOISE_DISTANCE], padded[2 * NOISE_DISTANCE :])
    evidence = ((magnitude - NOISE_RATIO * noise) / MIN_STEP - 1).clip(0, 1)
    return evidence * (magnitude >= cv2.dilate(magnitude, np.ones((5, 1), np.uint8)))


def _propose_side_pairs(edges: np.ndarray) -> np.ndarray:
    """Return (pairs, 2) rows between which the painting may lie, from the borders and the longest edges."""
    height = len(edges)
    profile = np.convolve(edges.mean(1), [0.5, 1, 0.5], "same")
    rows = {0, height}
    for _ in range(CANDIDATE_COUNT):
        row = int(profile.argmax())
        rows.add(row)
        profile[max(row - TILT_TOLERANCE, 0) : row + TILT_TOLERANCE + 1] = 0
    pairs = np.array(list(combinations(sorted(rows), 2)))
    return pairs[pairs[:, 1] - pairs[:, 0] >= MIN_SIDE_FRACTION * height]


def _score_sides(edges: np.ndarray, row_pairs: np.ndarray, column_pairs: np.ndarray) -> np.ndarray:
    """Return the (row pairs, column pairs) scores of the top and bottom sides; -inf if one is unsupported."""
    starts, ends = column_pairs.T
    row_scores = {0: np.zeros(len(starts)), len(edges): np.zeros(len(starts))}
    for row in set(row_pairs.flat) - set(row_scores):
        evidence = edges[max(row - TILT_TOLERANCE, 0) : row + TILT_TOLERANCE + 1].max(0)
        cumulative = np.concatenate([[0], evidence.cumsum()])
        surplus = cumulative[ends] - cumulative[starts] - MIN_SUPPORT * (ends - starts)
        row_scores[row] = np.where(surplus >= 0, EDGE_WEIGHT * surplus / DETAIL_STRIDE, -np.inf)
    return np.array([row_scores[top] + row_scores[bottom] for top, bottom in row_pairs])
