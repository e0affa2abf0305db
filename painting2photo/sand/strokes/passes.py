"""The passes of a painting, from the broadest strokes to the finest."""

from dataclasses import dataclass

from painting2photo.sand.strokes.brushes import Tool


@dataclass(frozen=True)
class FittedPass:
    """Strokes that start where the error is largest. Lengths are in pixels at `REFERENCE_SIDE`."""

    tool: Tool
    radius: float
    max_half_length: float
    max_count: int
    min_error: float
    """The weighted error in lightness below which no stroke starts."""
    min_amount: float = 0.04
    """A candidate whose fitted amount is lower is dropped."""


@dataclass(frozen=True)
class FreePass:
    """Strokes that start at random, at most one in each grid cell of side `spacing`, and are not fitted."""

    tool: Tool
    radius: float
    max_half_length: float
    max_count: int
    spacing: float
    amount_range: tuple[float, float]


BASE_PASSES = (
    FittedPass(Tool.SCATTER, 95, 420, 9, 0.25),
    FittedPass(Tool.SCATTER, 46, 260, 22, 0.04),
    FittedPass(Tool.SCATTER, 22, 150, 70, 0.05),
)
THIN_LAYER_PASS = FreePass(Tool.SCATTER, 20, 230, 7, 130, (0.08, 0.25))
SWEEP_PASSES = (
    FreePass(Tool.BLADE, 22, 240, 10, 125, (0.65, 1.0)),
    FreePass(Tool.FINGER, 6, 120, 5, 150, (0.6, 0.95)),
    FreePass(Tool.COMB, 9, 170, 7, 140, (0.7, 1.0)),
)
MASS_PASSES = (
    FittedPass(Tool.SCATTER, 11, 70, 130, 0.06),
    FittedPass(Tool.FINGER, 9, 60, 60, 0.10, 0.4),
    FittedPass(Tool.POUR, 7, 50, 170, 0.07),
)
SHAPE_PASSES = (
    FittedPass(Tool.FINGER, 3.8, 40, 170, 0.08, 0.35),
    FittedPass(Tool.POUR, 3.2, 34, 300, 0.06),
)
DETAIL_PASSES = (
    FittedPass(Tool.NAIL, 2.0, 26, 280, 0.08, 0.35),
    FittedPass(Tool.POUR, 1.6, 20, 400, 0.08),
    FittedPass(Tool.NAIL, 1.0, 14, 200, 0.16, 0.35),
    FittedPass(Tool.POUR, 0.9, 10, 320, 0.13),
)
EXTRA_FINE_PASSES = (
    FittedPass(Tool.NAIL, 0.5, 8, 500, 0.14, 0.35),
    FittedPass(Tool.POUR, 0.5, 7, 700, 0.12),
)
MIN_EXTRA_FINE_SCALE = 1.35
"""A smaller working image does not resolve `EXTRA_FINE_PASSES`."""
EYE_PASSES = (
    FittedPass(Tool.NAIL, 1.4, 6, 50, 0.12, 0.25),
    FittedPass(Tool.POUR, 1.7, 4, 40, 0.12),
    FittedPass(Tool.POUR, 0.8, 6, 70, 0.14),
)
FOLD_PASS = FreePass(Tool.BLADE, 9, 80, 16, 42, (0.3, 0.55))
HAIR_PASS = FreePass(Tool.NAIL, 1.0, 42, 220, 11, (0.5, 0.9))
