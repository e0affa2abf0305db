"""The choice of whether a translator detects scan regions, and of the DINOv2 network that it uses."""

from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import nn

from painting2photo.features.dinov2 import DinoV2
from painting2photo.features.token_probe import TokenProbe
from painting2photo.regions.probabilities import TASK, matches_probe

if TYPE_CHECKING:
    from painting2photo.regions.finder import RegionFinder


def create_region_finder(
    generator: nn.Module,
    regions: bool | None,
    probe_file: Path | None,
    backbone_file: Path | None,
    device: torch.device | str,
) -> RegionFinder | None:
    """Return a finder, which shares the DINOv2 network of `generator` where it can, or None.

    With `regions=None` there is one only if it needs no further network, or if a file for it is named.
    """
    if regions is False:
        return None
    backbone = next((module for module in generator.modules() if isinstance(module, DinoV2)), None)
    if backbone and (backbone_file or not matches_probe(backbone, TokenProbe.load(TASK, probe_file))):
        backbone = None
    if not (regions or backbone or probe_file or backbone_file):
        return None
    from painting2photo.regions.finder import RegionFinder  # Imports OpenCV.

    return RegionFinder(backbone, probe_file, device, backbone_file)
