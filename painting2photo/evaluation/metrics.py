"""Distances between sets of features (realism) and between pairs of images (faithfulness)."""

import kornia
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.kid import KernelInceptionDistance

KID_SUBSET_COUNT = 1000
MIN_KID_SUBSET_SIZE = 2
MAX_KID_SUBSET_SIZE = 100
COLOR_BLOCK_SIZE = 16


class _IdentityExtractor(nn.Identity):
    """The feature extractor that torchmetrics requires, for inputs that are features already."""

    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.num_features = num_features


def compute_kid(features: Tensor, photo_features: Tensor) -> tuple[float, float]:
    """Return the mean and std of the kernel distance (Binkowski et al. 2018) over seeded random subsets.

    Both arguments are (images, channels), with at least two images. A subset has half as many images as the
    smaller set, within MIN_KID_SUBSET_SIZE and MAX_KID_SUBSET_SIZE.
    """
    half_count = min(len(features), len(photo_features)) // 2
    subset_size = min(max(half_count, MIN_KID_SUBSET_SIZE), MAX_KID_SUBSET_SIZE)
    metric = KernelInceptionDistance(
        _IdentityExtractor(features.shape[1]), KID_SUBSET_COUNT, subset_size, sync_on_compute=False
    )
    metric.update(photo_features, real=True)
    metric.update(features, real=False)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        mean, std = metric.compute()
    return mean.item(), std.item()


def compute_fid(features: Tensor, photo_features: Tensor) -> float:
    """Return the Frechet distance (Heusel et al. 2017) between two sets of shape (images, channels)."""
    # In an orthonormal basis of the samples' span the distance is the same, and the covariances are smaller.
    coordinates = torch.linalg.qr(torch.cat([features, photo_features]).double().T, mode="r").R.T
    metric = FrechetInceptionDistance(_IdentityExtractor(coordinates.shape[1]), sync_on_compute=False)
    metric.update(coordinates[len(features) :], real=True)
    metric.update(coordinates[: len(features)], real=False)
    return float(metric.compute())


def compute_structure_distance(before: Tensor, after: Tensor) -> Tensor:
    """Return, for each image, the mean squared difference between the self-similarities of its tokens.

    Both arguments are (images, tokens, channels). The result is (images,), from 0 to 4.
    """
    return (_compute_self_similarity(before) - _compute_self_similarity(after)).square().mean((1, 2))


def _compute_self_similarity(tokens: Tensor) -> Tensor:
    tokens = tokens.float()
    unit_tokens = F.normalize(tokens - tokens.mean(1, keepdim=True), dim=2)
    return unit_tokens @ unit_tokens.mT


def compute_color_distance(before: Tensor, after: Tensor) -> Tensor:
    """Return, for each image, the mean CIE76 difference between the means of its 16x16 blocks.

    Both arguments are (images, 3, height, width) in [-1, 1]. Black and white are 100 apart.
    """
    return (_compute_block_colors(before) - _compute_block_colors(after)).norm(dim=1).mean((1, 2))


def _compute_block_colors(images: Tensor) -> Tensor:
    return kornia.color.rgb_to_lab(F.avg_pool2d(images, COLOR_BLOCK_SIZE) / 2 + 0.5)
