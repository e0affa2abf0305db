"""The papers' own figures. They come from other data and networks, so they are context, not a target."""

from painting2photo.config.published_rows import PUBLISHED_ROWS

PUBLISHED_NOTE = (
    "Published figures are from the papers' own data and networks, and are not directly comparable."
)
FEATURE_NETWORK_NOTE = (
    "KID and FID do not use the standard FID network, so they are not comparable with published values."
)


def _index_by_row(*percentages: float) -> dict[str, float]:
    return dict(zip(PUBLISHED_ROWS, percentages, strict=True))


PUBLISHED_SCORES = {
    "accuracy": _index_by_row(10.76, 86.75, 83.94, 88.53, 19.68, 60.97, 88.97, 93.56),
    "pixel accuracy": _index_by_row(80.40, 79.69, 80.27, 89.65, 91.08, 92.34, 91.34, 92.06),
    "IoU": _index_by_row(34.86, 38.72, 40.47, 49.97, 54.10, 55.43, 52.13, 54.36),
}
"""The DSTN paper's Tables 3 and 4, in percent."""
PUBLISHED_FOOLING_RATES = {
    "flower": _index_by_row(2.33, 13.31, 12.44, 30.44, 10.15, 21.34, 32.71, 43.66) | {"real": 98.91},
    "bird": _index_by_row(2.05, 10.24, 12.15, 20.17, 19.3, 19.76, 27.23, 28.66) | {"real": 99.62},
    "landscape": _index_by_row(21.96, 9.76, 10.20, 18.25, 19.5, 23.20, 24.06, 44.78) | {"real": 97.40},
}
"""The DSTN paper's Table 5: the percentage of images that participants called real."""
PUBLISHED_RATINGS = {"paper": 3.07, "plain": 2.36}
"""The sand paper's mean ratings, from 1 to 5."""
