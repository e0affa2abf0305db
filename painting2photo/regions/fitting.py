"""Fitting of the region probe on synthetic scans: fit_probe task=regions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from painting2photo.config.fit_probe import FitProbeConfig
from painting2photo.errors import UserError, require
from painting2photo.features.dinov2 import TOKEN_STRIDE, DinoV2
from painting2photo.features.logistic_regression import fit_linear_layer
from painting2photo.features.token_probe import TokenProbe
from painting2photo.io.discovery import find_images
from painting2photo.io.reader import read_image
from painting2photo.regions.probabilities import (
    MARK_CLASSES,
    MIN_SHORT_SIDE,
    SURFACE_CLASSES,
    TASK,
    extract_tokens,
)
from painting2photo.regions.synthetic_marks import render_glyphs
from painting2photo.regions.synthetic_scans import (
    INSCRIPTION_LABEL,
    SEAL_LABEL,
    SyntheticScan,
    create_synthetic_scan,
)

LAYERS = ["block2", "block5", "block8"]
"""The default model loads DINOv2 up to block8, so its network can be shared."""
DEFAULT_IMAGE_COUNT = 600
TOKENS_PER_IMAGE = 128
MARK_SAMPLING_WEIGHT = 3.0
FULL_MARK_COVERAGE = 0.35
"""A token counts as a mark if the mark covers this fraction of it, and proportionally below that."""
MARK_CLASS_WEIGHTS = [1.0, 2.0, 2.5]
MARK_WEIGHT_DECAYS = [1.0, 0.3, 0.04]
"""One value for each round of self-training."""
UNCERTAIN_MARK_PROBABILITY, CERTAIN_MARK_PROBABILITY = 0.3, 0.55
SURFACE_WEIGHT_DECAY = 0.01


class TrainingTokens(NamedTuple):
    """(samples, channels) `features`, with (samples, classes) targets for each of the two classifiers."""

    features: Tensor
    surface_targets: Tensor
    mark_targets: Tensor


def fit_region_probe(config: FitProbeConfig) -> TokenProbe:
    """Fit both classifiers on synthetic scans of the paintings in `config.input`."""
    tokens = collect_training_tokens(config)
    surface_weight, surface_bias = fit_linear_layer(
        tokens.features, tokens.surface_targets, SURFACE_WEIGHT_DECAY
    )
    mark_weight, mark_bias = _fit_mark_classifier(tokens)
    return TokenProbe(
        task=TASK,
        classes=SURFACE_CLASSES + MARK_CLASSES,
        backbone=config.backbone,
        layers=LAYERS,
        scale=MIN_SHORT_SIDE,
        weight=torch.cat([surface_weight, mark_weight]),
        bias=torch.cat([surface_bias, mark_bias]),
        metadata={"image_count": config.image_count or DEFAULT_IMAGE_COUNT, "seed": config.seed},
    )


def collect_training_tokens(config: FitProbeConfig) -> TrainingTokens:
    """Return a sample of labeled tokens. The directories of `config.input` contribute equally many scans."""
    if config.font is None:
        raise UserError("task=regions needs font=FILE, a font with Chinese characters")
    rng = np.random.default_rng(config.seed)
    glyphs = render_glyphs(config.font, rng)
    path_lists = [find_images(directory) for directory in config.input]
    for directory, paths in zip(config.input, path_lists, strict=True):
        require(paths, f"input={directory} has no images")
        rng.shuffle(paths)  # type: ignore[arg-type]
    backbone = DinoV2(LAYERS, config.backbone, "backbone")
    samples = []
    for index in tqdm(range(config.image_count or DEFAULT_IMAGE_COUNT), unit="scan", disable=None):
        path_index, directory_index = divmod(index, len(path_lists))
        paths = path_lists[directory_index]
        scan = create_synthetic_scan(read_image(paths[path_index % len(paths)]), glyphs, rng)
        samples.append(_sample_tokens(scan, backbone, rng))
    return TrainingTokens(*map(torch.cat, zip(*samples, strict=True)))


def _sample_tokens(scan: SyntheticScan, backbone: DinoV2, rng: np.random.Generator) -> TrainingTokens:
    features = extract_tokens(backbone, scan.image, LAYERS)[0].flatten(1).T
    masks = np.stack([scan.area_mask, scan.mark_labels == INSCRIPTION_LABEL, scan.mark_labels == SEAL_LABEL])
    coverage = F.avg_pool2d(torch.from_numpy(masks).float(), TOKEN_STRIDE).flatten(1).T
    painting, marks = coverage[:, :1], coverage[:, 1:] / FULL_MARK_COVERAGE
    marks /= marks.sum(1, keepdim=True).clamp(min=1)
    unmarked = (1 - marks.sum(1, keepdim=True)).clamp(min=0)
    sampling_weights = 1 + (MARK_SAMPLING_WEIGHT - 1) * marks.sum(1).double().numpy()
    sampling_weights /= sampling_weights.sum()
    indices = rng.choice(len(features), TOKENS_PER_IMAGE, replace=False, p=sampling_weights).tolist()
    return TrainingTokens(
        features[indices].half(),
        torch.cat([painting, 1 - painting], 1)[indices],
        torch.cat([unmarked, marks], 1)[indices],
    )


def _fit_mark_classifier(tokens: TrainingTokens) -> tuple[Tensor, Tensor]:
    """Fit by self-training, because the paintings' own marks are labeled as unmarked.

    The first fits are regularized too strongly to tell real marks from synthetic ones. Their predictions
    relabel the confident tokens of the paintings, and exclude the uncertain ones.
    """
    features, targets = tokens.features.float(), tokens.mark_targets
    class_weights = torch.tensor(MARK_CLASS_WEIGHTS)
    has_no_label = (targets[:, 0] == 1) & (tokens.surface_targets[:, 0] > 0)
    for weight_decay in MARK_WEIGHT_DECAYS:
        weight, bias = fit_linear_layer(features, targets * class_weights, weight_decay)
        probabilities = F.linear(features, weight, bias).softmax(1)
        mark_probabilities = has_no_label * (1 - probabilities[:, 0])
        targets = tokens.mark_targets * (mark_probabilities < UNCERTAIN_MARK_PROBABILITY)[:, None]
        is_mark = mark_probabilities > CERTAIN_MARK_PROBABILITY
        targets[is_mark, 1 + probabilities[is_mark, 1:].argmax(1)] = 1
    return weight, bias
