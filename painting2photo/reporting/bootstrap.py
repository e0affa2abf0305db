"""95% intervals of ratios, by resampling the units that were sampled: paintings, or participants."""

from typing import NamedTuple

import numpy as np

RESAMPLE_COUNT = 4000
INTERVAL_QUANTILES = (0.025, 0.975)
MIN_DENOMINATOR = 1e-12


class Estimate(NamedTuple):
    """A value and its confidence interval. The bounds are NaN if there is only one unit."""

    value: float
    low: float
    high: float

    def format_interval(self, multiplier: float = 100, format_spec: str = ".1f") -> str:
        """Return "value [low, high]", as percentages by default."""
        value, low, high = (format(multiplier * number, format_spec) for number in self)
        return value if np.isnan(self.low) else f"{value} [{low}, {high}]"


def estimate_ratio(terms: np.ndarray, baseline_terms: np.ndarray | None = None) -> Estimate:
    """Estimate the mean over seeds of sum(numerators) / sum(denominators).

    Args:
        terms: (seeds, units, 2): each unit's numerator and denominator.
        baseline_terms: The same for a ratio to subtract. It shares the resamples, which pairs them.
    """
    unit_count = terms.shape[1]
    probabilities = np.full(unit_count, 1 / unit_count)
    resamples = np.random.default_rng(0).multinomial(unit_count, probabilities, RESAMPLE_COUNT)
    unit_weights = np.vstack([np.ones(unit_count), resamples])
    ratios = _compute_ratios(terms, unit_weights)
    if baseline_terms is not None:
        ratios -= _compute_ratios(baseline_terms, unit_weights)
    low, high = np.quantile(ratios[1:], INTERVAL_QUANTILES) if unit_count > 1 else (np.nan, np.nan)
    return Estimate(float(ratios[0]), float(low), float(high))


def _compute_ratios(terms: np.ndarray, unit_weights: np.ndarray) -> np.ndarray:
    sums = unit_weights @ terms
    return (sums[..., 0] / np.maximum(sums[..., 1], MIN_DENOMINATOR)).mean(0)
