"""Per-image color statistics: the mean, the standard deviation and the paper color."""

import torch
from torch import Tensor
from torch.nn import functional as F

STATISTICS_CHANNELS = 9
PAPER_CHANNELS = slice(6, 9)
BLACK = -1.1
"""The level of zero light. It is slightly below -1, so that dark silk causes no division by zero."""

CELL_SIZE = 4
MIN_VARIANCE = 1e-4
# The prior of the paper color favors light cells with a low variance.
PRIOR_LIGHTNESS_WEIGHT = 1.5
PRIOR_VARIANCE_SCALE = 0.002
BANDWIDTHS = (0.7, 0.5, 0.35, 0.25, 0.15, 0.1)
"""Mean shift with these decreasing bandwidths converges to the most common flat color."""

# The distances from the paper color at which the likeness is 0.5. Stains and shading mostly change lightness.
LIGHTNESS_TOLERANCE = 0.22
CHROMA_TOLERANCE = 0.13

# The plausible paper colors, from gray to tan. Green is bounded relative to a mix of red and blue.
MIN_PAPER_LEVEL = -0.5
MAX_BLUE_EXCESS = 0.12
GREEN_FROM_RED = 0.6
GREEN_FROM_BLUE = 0.4
MAX_GREEN_DEFICIT = 0.03
MAX_GREEN_EXCESS = 0.08


def compute_color_statistics(images: Tensor) -> Tensor:
    """Return the RGB mean, standard deviation and paper color, as (batch, 9, 1, 1).

    `images` are (batch, 3, height, width), in [-1, 1].
    """
    images = images.float()
    cells = F.avg_pool2d(images, CELL_SIZE)
    mean_squares = F.avg_pool2d(images.square(), CELL_SIZE)
    mean = cells.mean((2, 3), keepdim=True)
    std = (mean_squares.mean((2, 3), keepdim=True) - mean.square()).clamp_min(MIN_VARIANCE).sqrt()

    cell_variance = (mean_squares - cells.square()).mean(1, keepdim=True)
    cell_lightness = cells.mean(1, keepdim=True)
    log_prior = PRIOR_LIGHTNESS_WEIGHT * cell_lightness - torch.log1p(cell_variance / PRIOR_VARIANCE_SCALE)
    paper_color = _compute_weighted_mean(cells, log_prior)
    for bandwidth in BANDWIDTHS:
        squared_distance = (cells - paper_color).square().sum(1, keepdim=True)
        paper_color = _compute_weighted_mean(cells, log_prior - squared_distance / bandwidth**2)
    return torch.cat([mean, std, paper_color], 1)


def _compute_weighted_mean(cells: Tensor, log_weights: Tensor) -> Tensor:
    return (cells.flatten(2) * log_weights.flatten(2).softmax(2)).sum(2)[..., None, None]


def compute_paper_likeness(images: Tensor, color_statistics: Tensor) -> Tensor:
    """Return a (batch, 1, height, width) map: 1 at the paper color, decreasing to 0 with the distance."""
    difference = images - color_statistics[:, PAPER_CHANNELS]
    lightness = difference.mean(1, keepdim=True)
    squared_chroma = (difference - lightness).square().sum(1, keepdim=True)
    squared_distance = lightness.square() / LIGHTNESS_TOLERANCE**2 + squared_chroma / CHROMA_TOLERANCE**2
    return 1 / (1 + squared_distance.square())


def compute_transmittance(images: Tensor, color_statistics: Tensor) -> Tensor:
    """Return each pixel's light as a fraction of the paper's, in the shape of `images`: 1 on bare paper.

    The paper color is clamped to the plausible range, so an image that is mostly a pink petal stays pink.
    """
    red, green, blue = color_statistics[:, PAPER_CHANNELS].clamp_min(MIN_PAPER_LEVEL).chunk(3, 1)
    blue = torch.minimum(blue, red + MAX_BLUE_EXCESS)
    expected_green = GREEN_FROM_RED * red + GREEN_FROM_BLUE * blue
    green = green.clamp(expected_green - MAX_GREEN_DEFICIT, expected_green + MAX_GREEN_EXCESS)
    paper_color = torch.cat([red, green, blue], 1)
    return (images - BLACK) / (paper_color - BLACK)
