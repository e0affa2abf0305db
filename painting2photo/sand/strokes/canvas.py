"""The sand on the glass while strokes are planned."""

from collections.abc import Iterable

import numpy as np

from painting2photo.sand.image_ops import FloatMap
from painting2photo.sand.strokes.brushes import Tool
from painting2photo.sand.strokes.stroke import Stroke

MAX_POUR_AMOUNT = 2.5
AMOUNT_GAINS = {Tool.SCATTER: 0.62, Tool.POUR: 1.0}
"""Scattered bands overlap, so each takes only a part of the remaining error."""
CARVE_GAIN = 1.2
"""Carving slightly more than the best fit keeps the tracks visible."""
MIN_FIT_WEIGHT = 0.1


class Canvas:
    """A thickness map at the working size, and the groups of strokes that produced it."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.thickness = np.zeros(shape, np.float32)
        self.region = slice(0, shape[0]), slice(0, shape[1])
        self.groups: list[list[Stroke]] = []

    @property
    def lightness(self) -> FloatMap:
        """The fraction of light transmitted, by the Beer-Lambert law."""
        return np.exp(-self.thickness)

    def draw_strokes(self, strokes: list[Stroke], amounts: Iterable[float]) -> None:
        """Draw `strokes`, which all use one tool, with the given amounts."""
        for stroke, amount in zip(strokes, amounts, strict=True):
            stroke.amount = float(amount)
            if window := stroke.get_window(1, self.region):
                stroke.apply_footprint(self.thickness[window], stroke.rasterize_footprint(1, window))
        self.groups.append(strokes)

    def draw_fitted_strokes(
        self, candidates: list[Stroke], target: FloatMap, importance: FloatMap, min_amount: float
    ) -> None:
        """Fit each candidate's amount to the `target` lightness, and draw it if that exceeds `min_amount`.

        The thickness is linear in the amount, so the fit is one weighted least-squares quotient.
        """
        # The lightness is the slope of exp(-thickness), so the fit minimizes the error in lightness.
        weights = (importance + MIN_FIT_WEIGHT) * (self.lightness + target + 0.15) ** 2
        target_thickness = -np.log(target)
        accepted = []
        for stroke in candidates:
            if not (window := stroke.get_window(1, self.region)):
                continue
            thickness, adds_sand = self.thickness[window], stroke.tool.adds_sand
            footprint = stroke.rasterize_footprint(1, window)
            change = footprint if adds_sand else footprint * thickness
            weighted_change = weights[window] * change
            correlation = float((weighted_change * (target_thickness[window] - thickness)).sum())
            amount = correlation / (float((weighted_change * change).sum()) + 1e-9)
            if amount > min_amount:
                gain = AMOUNT_GAINS.get(stroke.tool, CARVE_GAIN)
                stroke.amount = min(gain * amount, MAX_POUR_AMOUNT if adds_sand else 1.0)
                stroke.apply_footprint(thickness, footprint)
                accepted.append(stroke)
        self.groups.append(accepted)
