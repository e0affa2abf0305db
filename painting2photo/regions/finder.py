"""Detection of the painting area, the inscriptions and the seals of a scan."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image

from painting2photo.errors import require
from painting2photo.features.dinov2 import TOKEN_STRIDE, DinoV2
from painting2photo.features.token_probe import TokenProbe
from painting2photo.regions.edges import find_rectangle
from painting2photo.regions.fans import find_fan_outline
from painting2photo.regions.marks import find_inscriptions, find_seals
from painting2photo.regions.probabilities import (
    TASK,
    RegionProbabilities,
    compute_grid_size,
    matches_probe,
    predict_probabilities,
)
from painting2photo.regions.scan_regions import DETAIL_STRIDE, Mark, Rect, ScanRegions

MIN_IMAGE_SIDE = 64
"""A smaller image is all painting."""
PROBABILITY_MARGIN = 0.05
"""Probabilities are clipped this far from 0 and 1, so that no single token dominates the area's score."""


class RegionFinder:
    """Finds the regions of scans with a linear probe on DINOv2 tokens. Several threads may share it.

    Args:
        backbone: A loaded network to reuse, with the probe's weights and layers. None loads one.
        probe_file: A file from `fit_probe task=regions`. None means the shipped probe.
        device: The device of a network that is loaded here.
        backbone_file: Its weights. None means those that the probe names.
    """

    def __init__(
        self,
        backbone: DinoV2 | None = None,
        probe_file: Path | None = None,
        device: torch.device | str = "cpu",
        backbone_file: Path | None = None,
    ) -> None:
        self.probe = TokenProbe.load(TASK, probe_file)
        weights = str(backbone_file or self.probe.backbone)
        self.backbone = backbone or DinoV2(self.probe.layers, weights, "region_backbone").to(device)
        require(
            matches_probe(self.backbone, self.probe),
            f"region_backbone={weights} is not the network of the probe, {self.probe.backbone}",
        )

    def find_regions(self, image: Image.Image, rect: Sequence[int] | None = None) -> ScanRegions:
        """Return the regions of an RGB `image`. `rect`, as [x, y, width, height], overrides the area."""
        require(image.mode == "RGB", f"the image has mode {image.mode}: convert it to RGB")
        given_regions = ScanRegions.from_rect(image.size, rect)
        if min(image.size) < MIN_IMAGE_SIDE:
            return given_regions
        columns, rows = compute_grid_size(image.size)
        detail_size = columns * DETAIL_STRIDE, rows * DETAIL_STRIDE
        detail_image = image.resize(detail_size, Image.Resampling.BICUBIC, reducing_gap=1.5)
        token_image = detail_image.resize((columns * TOKEN_STRIDE, rows * TOKEN_STRIDE))
        probabilities = predict_probabilities(self.backbone, self.probe, token_image)
        area = None if rect is None else given_regions.rect
        return locate_regions(image.size, np.asarray(detail_image), probabilities, area)


def locate_regions(
    size: tuple[int, int], pixels: np.ndarray, probabilities: RegionProbabilities, area: Rect | None = None
) -> ScanRegions:
    """Refine the `probabilities` of the tokens on the detail image's `pixels`, for a scan of `size`."""
    detail_size = pixels.shape[1], pixels.shape[0]
    lab = cv2.cvtColor(pixels * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
    regions = (
        _locate_area(size, pixels, lab, probabilities.painting) if area is None else ScanRegions(size, area)
    )
    detail_area = regions.rect.rescale(size, detail_size)
    window = np.s_[detail_area.y : detail_area.box[3], detail_area.x : detail_area.box[2]]
    area_mask = np.zeros(lab.shape[:2], bool)
    area_mask[window] = regions.create_area_mask((detail_area.width, detail_area.height))

    inscriptions = find_inscriptions(lab, cv2.resize(probabilities.inscription, detail_size), area_mask)
    seals = find_seals(lab, cv2.resize(probabilities.seal, detail_size), area_mask)
    mark_mask = (inscriptions.mask | seals.mask)[window]
    needs_filling = mark_mask.any() or regions.outline is not None
    return dataclasses.replace(
        regions,
        inscriptions=_rescale_marks(inscriptions.marks, detail_size, size),
        seals=_rescale_marks(seals.marks, detail_size, size),
        mark_mask=Image.fromarray(255 * mark_mask) if needs_filling else None,
    )


def _locate_area(
    size: tuple[int, int], pixels: np.ndarray, lab: np.ndarray, probabilities: np.ndarray
) -> ScanRegions:
    detail_size = pixels.shape[1], pixels.shape[0]
    probabilities = probabilities.clip(PROBABILITY_MARGIN, 1 - PROBABILITY_MARGIN)
    logits = cv2.resize(np.log(probabilities / (1 - probabilities)), detail_size)
    outline = find_fan_outline(pixels, logits)
    if outline is None:
        return ScanRegions(size, find_rectangle(lab, logits).rescale(detail_size, size))
    rect = Rect(*cv2.boundingRect(outline.astype(np.int32))).rescale(detail_size, size)
    return ScanRegions(size, rect, outline * np.divide(size, detail_size))


def _rescale_marks(marks: list[Mark], detail_size: tuple[int, int], size: tuple[int, int]) -> list[Mark]:
    return [Mark(mark.rect.rescale(detail_size, size), mark.score) for mark in marks]
