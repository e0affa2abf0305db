"""The specs of the built-in metrics. Reports import this module, so it does not import torch."""

from painting2photo.storage.results import MetricSpec

QUALITY_SPECS = {
    "kid": MetricSpec("KID x 1000", ".1f", "min"),
    "kid_spread": MetricSpec("its spread", ".1f"),
    "dino_kid": MetricSpec("DINO distance", ".1f", "min"),
    "fid": MetricSpec("FID", ".0f", "min"),
    "structure": MetricSpec("structure", ".3f", "min"),
    "colour": MetricSpec("colour", ".1f", "min"),
}
NEAREST_SPECS = {
    "nearest_least": MetricSpec("nearest photo", ".2f"),
    "nearest_mean": MetricSpec("nearest photo (mean)", ".2f"),
}
LEGACY_SPECS = QUALITY_SPECS | {"nearest_least": NEAREST_SPECS["nearest_least"]}
"""The columns of results that store no specs."""
