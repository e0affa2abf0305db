"""The footprint of each tool, as a texture in the coordinates of a stroke.

`s` runs along the stroke, from -1 to 1. `v` runs across it, in radii. A pouring tool adds
amount x footprint to the thickness. A carving tool multiplies the thickness by 1 + amount x footprint, so
its footprint is -1 on the track and positive on the ridges, where the displaced sand collects.
"""

from enum import IntEnum, auto
from functools import cache

import numpy as np

from painting2photo.sand.image_ops import FloatMap, generate_value_noise

S_EXTENT = 1.4
V_EXTENT = 3.0
TEXTURE_SHAPE = (192, 128)
"""Samples along `v`, and along `s`."""
VARIANT_COUNT = 4
END_ASPECT = 4.0
"""The ratio of half length to radius at which the ends of a track are circular."""


class Tool(IntEnum):
    SCATTER = auto()
    """Sand thrown from a height: a wide, soft band."""
    POUR = auto()
    """A stream from the fist: a tapered line with some spray."""
    FINGER = auto()
    """A track with a round head and a thin tail."""
    NAIL = auto()
    """A track with two pointed ends."""
    BLADE = auto()
    """The side of the hand or thumb: a sharp ridge on the path, and a track that fades toward positive v."""
    COMB = auto()
    """Three or four parallel fingers."""

    @property
    def adds_sand(self) -> bool:
        return self in (Tool.SCATTER, Tool.POUR)


@cache
def create_footprint(tool: Tool, variant: int, edge_width: float) -> FloatMap:
    """Return a texture of `TEXTURE_SHAPE`. `edge_width`, in radii, is the width of its sharpest edges."""
    rng = np.random.default_rng((tool.value, variant))
    v = np.linspace(-V_EXTENT, V_EXTENT, TEXTURE_SHAPE[0], dtype=np.float32)[:, None]
    s = np.linspace(-S_EXTENT, S_EXTENT, TEXTURE_SHAPE[1], dtype=np.float32)[None]
    pressure = generate_value_noise(rng, s.shape, 0, 9)
    streaks = generate_value_noise(rng, TEXTURE_SHAPE, 44, 2)
    arch = (1 - s**2).clip(0)
    match tool:
        case Tool.SCATTER:
            footprint = np.exp(-0.7 * v**2 - 1.6 * s**4) * (
                1 + 0.08 * pressure + 0.06 * streaks + 0.06 * generate_value_noise(rng, TEXTURE_SHAPE, 30, 40)
            )
        case Tool.POUR:
            width = np.hypot(0.35 + 0.65 * arch * (1 + 0.12 * pressure), edge_width / 3)
            core = np.exp(-(np.abs(v / width) ** 2.5))
            spray = np.exp(-0.5 * v**2)
            footprint = (core + 0.1 * spray) * np.exp(-1.5 * s**6) * (1 + 0.14 * pressure)
        case Tool.FINGER:
            width = (0.25 + 0.8 * np.sqrt((0.5 - 0.55 * s).clip(0, 1))) * (1 + 0.05 * pressure)
            footprint = _carve_track(s, v, width, edge_width, 0.93 + 0.03 * streaks)
        case Tool.NAIL:
            width = arch**0.8 * (1 + 0.1 * pressure)
            footprint = _carve_track(s, v, width, edge_width, 0.97) * np.exp(-(s**12))
        case Tool.BLADE:
            is_cleared = _apply_soft_step(v, edge_width)
            track = is_cleared * np.exp(-((v / (0.5 + 1.2 * arch)) ** 2)) * (0.93 + 0.07 * streaks)
            ridge = (1 - is_cleared) * np.exp(-np.abs(v) / 0.3) * (1.1 + 0.15 * pressure)
            footprint = (ridge - track) * (1.6 * arch).clip(0, 1)
        case Tool.COMB:
            footprint = np.zeros(TEXTURE_SHAPE, np.float32)
            for offset in np.linspace(-1.7, 1.7, 3 + variant % 2):
                radius, length = rng.uniform(0.2, 0.36), rng.uniform(0.7, 1)
                finger_s = (s - rng.uniform(-1, 1) * (1 - length)) / length
                finger_v = (v - float(offset) * (1 + 0.2 * s)) / radius
                width = (1 - finger_s**2).clip(0) ** 0.6 * (1 - 0.4 * finger_s)
                track = _carve_track(finger_s, finger_v, width, edge_width / radius, 0.92)
                footprint += track * np.exp(-(finger_s.clip(-1.3, 1.3) ** 12))
    # The footprint reaches 0 at the border, so that a stroke's bounding box never shows.
    window = (2 * (V_EXTENT - np.abs(v))).clip(0, 1) * (8 * (S_EXTENT - np.abs(s))).clip(0, 1)
    return (footprint * window).clip(-1).astype(np.float32)


def _carve_track(
    s: FloatMap, v: FloatMap, width: FloatMap, edge_width: float, depth: FloatMap | float
) -> FloatMap:
    distance = np.hypot(v, END_ASPECT * (np.abs(s) - 1 + 1 / END_ASPECT).clip(0) * width) - width
    is_outside = _apply_soft_step(distance, edge_width)
    ridge = 1.1 * width * np.exp(-distance.clip(0) / (0.45 + edge_width / 2))
    return is_outside * ridge - (1 - is_outside) * depth


def _apply_soft_step(distance: FloatMap, edge_width: float) -> FloatMap:
    return 0.5 + 0.5 * np.tanh(2 * distance / edge_width)
