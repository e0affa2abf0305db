"""Trace paths through a direction field, many at once, and fit strokes to them."""

import numpy as np

from painting2photo.sand.image_ops import FloatMap
from painting2photo.sand.strokes.brushes import S_EXTENT, V_EXTENT, VARIANT_COUNT, Tool
from painting2photo.sand.strokes.stroke import Stroke

STEP_COUNT = 8
"""Integration steps on each side of a seed."""
MIN_HEADING_COSINE = 0.6
"""A path ends where it has turned this far from its initial heading."""
MIN_SCORE_FRACTION = 0.3
"""A path ends where the score falls below this fraction of the score at its seed."""
CURVATURE_PENALTY = np.diag([1e-6, 1e-6, 1e-2, 5e-2])


def sample_map(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the nearest element of `values` to each (x, y) point, clamped to the border."""
    columns = points[..., 0].astype(int).clip(0, values.shape[1] - 1)
    rows = points[..., 1].astype(int).clip(0, values.shape[0] - 1)
    return values[rows, columns]


def compute_normals(paths: np.ndarray) -> np.ndarray:
    """Return the unit normal (-y, x) of the chord of each path."""
    chords = paths[:, -1] - paths[:, 0]
    return chords[:, ::-1] * [-1, 1] / np.linalg.norm(chords, axis=1, keepdims=True)


def select_seeds(score: FloatMap, spacing: int, min_score: float, max_count: int) -> np.ndarray:
    """Return (x, y) of the maximum of `score` in each grid cell of side `spacing`, the highest first."""
    padded = np.pad(score, [(0, -side % spacing) for side in score.shape], constant_values=-np.inf)
    row_count, column_count = padded.shape[0] // spacing, padded.shape[1] // spacing
    cells = padded.reshape(row_count, spacing, column_count, spacing).swapaxes(1, 2).reshape(-1, spacing**2)
    positions = cells.argmax(1)
    maxima = cells[np.arange(len(cells)), positions]
    indices = np.flatnonzero(maxima > min_score)
    indices = indices[np.argsort(-maxima[indices], kind="stable")[:max_count]]
    rows = indices // column_count * spacing + positions[indices] // spacing
    columns = indices % column_count * spacing + positions[indices] % spacing
    return np.stack([columns, rows], 1) + 0.5


def trace_paths(
    seeds: np.ndarray,
    orientation: np.ndarray,
    score: FloatMap,
    half_lengths: np.ndarray,
    min_step_counts: np.ndarray | int = 1,
) -> np.ndarray:
    """Follow `orientation` both ways from each seed, for up to its half length.

    `orientation` has shape (height, width, 2) and holds the cosine and sine of twice the angle, at any
    magnitude. The result has shape (seeds, 2 x STEP_COUNT + 1, 2). A path that ends early repeats its end.
    """

    def get_headings(points: np.ndarray) -> np.ndarray:
        doubled = sample_map(orientation, points)
        angles = np.arctan2(doubled[..., 1], doubled[..., 0]) / 2
        return np.stack([np.cos(angles), np.sin(angles)], -1)

    initial = get_headings(seeds) * np.array([-1, 1])[:, None, None]
    min_scores = MIN_SCORE_FRACTION * sample_map(score, seeds)
    step_lengths = half_lengths[:, None] / STEP_COUNT
    headings, points = initial, [np.stack([seeds, seeds])]
    is_active = np.ones((2, len(seeds)), bool)
    for step_count in range(1, STEP_COUNT + 1):
        points.append(points[-1] + headings * step_lengths * is_active[..., None])
        next_headings = get_headings(points[-1] + headings * step_lengths / 2)
        headings = next_headings * np.copysign(1, (next_headings * headings).sum(-1, keepdims=True))
        is_active &= (headings * initial).sum(-1) > MIN_HEADING_COSINE
        is_active &= (sample_map(score, points[-1]) > min_scores) | (step_count < min_step_counts)
    backward, forward = np.stack(points, 2)
    return np.concatenate([backward[:, :0:-1], forward], 1)


def fit_strokes(
    paths: np.ndarray, tool: Tool, radii: np.ndarray, extension: float, rng: np.random.Generator
) -> list[Stroke]:
    """Fit a cubic to each of `paths`, of shape (paths, points, 2), by least squares.

    Each stroke is `extension` times as long as its path.
    """
    centers, chords = (paths[:, 0] + paths[:, -1]) / 2, (paths[:, -1] - paths[:, 0]) / 2
    chord_lengths = np.linalg.norm(chords, axis=1)
    directions = chords / chord_lengths[:, None]
    normals = compute_normals(paths)
    half_lengths = np.maximum(extension * chord_lengths, 1.3 * radii)
    relative = paths - centers[:, None]
    powers = ((relative @ directions[..., None]) / half_lengths[:, None, None]) ** np.arange(4)
    offsets = np.linalg.solve(
        powers.mT @ powers + CURVATURE_PENALTY, powers.mT @ (relative @ normals[..., None])
    )

    s = np.linspace(-S_EXTENT, S_EXTENT, 15)[:, None]
    curves = centers[:, None] + s * (half_lengths[:, None] * directions)[:, None]
    curves += (s ** np.arange(4) @ offsets) * normals[:, None]
    margins = V_EXTENT * radii[:, None] * np.abs(normals) + 1
    bounds = np.concatenate([curves.min(1) - margins, curves.max(1) + margins], 1)
    variants = rng.integers(VARIANT_COUNT, size=len(paths))
    columns = variants, centers, directions, half_lengths, offsets[..., 0], radii, bounds
    return [Stroke(tool, *fields) for fields in zip(*(column.tolist() for column in columns), strict=True)]
