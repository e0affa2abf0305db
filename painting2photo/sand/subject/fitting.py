"""Fitting of the subject probe: fit_probe task=subject."""

import itertools
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from painting2photo.config.fit_probe import FitProbeConfig
from painting2photo.features.dinov2 import DinoV2
from painting2photo.features.logistic_regression import fit_linear_layer
from painting2photo.features.token_probe import TokenProbe
from painting2photo.sand.image_ops import resize_array
from painting2photo.sand.subject.tokens import CELL_COUNT, TASK, extract_tokens
from painting2photo.sand.subject.training_images import load_examples, select_examples

LAYERS = ["block5", "block8", "block11"]
SCALE = 304
DEFAULT_IMAGE_COUNT = 360
TOKENS_PER_IMAGE = 160
WEIGHT_DECAY = 0.001


def fit_subject_probe(config: FitProbeConfig) -> TokenProbe:
    """Fit one logit for each cell of a token, on the photos and masks in `config.input`."""
    rng = np.random.default_rng(config.seed)
    examples = select_examples(config.input, config.image_count or DEFAULT_IMAGE_COUNT, rng)
    backbone = DinoV2(LAYERS, config.backbone, "backbone")
    images = tqdm(load_examples(examples, rng), total=len(examples), unit=" images", disable=None)
    grids = ((extract_tokens(backbone, image, LAYERS, SCALE), mask) for image, mask in images)
    weight, bias = fit_cell_logits(grids, np.random.default_rng(config.seed))
    return TokenProbe(
        task=TASK,
        classes=[f"cell_{row}_{column}" for row, column in itertools.product(range(CELL_COUNT), repeat=2)],
        backbone=config.backbone,
        layers=LAYERS,
        scale=SCALE,
        weight=weight,
        bias=bias,
        metadata={"image_count": len(examples), "seed": config.seed},
    )


def fit_cell_logits(
    grids: Iterable[tuple[Tensor, np.ndarray]], rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Return the weight and bias for pairs of (rows, columns, channels) tokens and a boolean mask."""
    features, coverage = map(torch.cat, zip(*(_sample_tokens(*grid, rng) for grid in grids), strict=True))
    # One softmax covers every pair of a cell and a label. A cell's two logits differ by its log odds.
    weight, bias = fit_linear_layer(features, torch.cat([coverage, 1 - coverage], 1), WEIGHT_DECAY)
    return torch.sub(*weight.chunk(2)), torch.sub(*bias.chunk(2))


def _sample_tokens(tokens: Tensor, mask: np.ndarray, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Return (samples, channels) tokens, and the fraction of each of their cells that `mask` covers."""
    rows, columns, _ = tokens.shape
    coverage = resize_array(mask.astype(np.float32), (rows * CELL_COUNT, columns * CELL_COUNT))
    cells = coverage.reshape(rows, CELL_COUNT, columns, CELL_COUNT).swapaxes(1, 2).reshape(rows * columns, -1)
    indices = rng.permutation(rows * columns)[:TOKENS_PER_IMAGE]
    return tokens.flatten(0, 1)[torch.from_numpy(indices)], torch.from_numpy(cells[indices])
