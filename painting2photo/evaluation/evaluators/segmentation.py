"""The accuracy of a photo segmenter on the paintings, before and after translation."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from torchmetrics.functional.classification import binary_confusion_matrix

from painting2photo.config.evaluator import SEGMENTATION
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.splits import Split
from painting2photo.errors import require
from painting2photo.evaluation.base import EvaluationContext, EvaluationResult, Evaluator
from painting2photo.evaluation.evaluators.examples import select_example_indices
from painting2photo.evaluation.linear_probe import LinearProbe, declare_probe_metrics
from painting2photo.features.extractor import EVALUATION_SIZE, FeatureExtractor, ImageCollection, get_image
from painting2photo.features.logistic_regression import fit_linear_layer
from painting2photo.io.masks import read_mask

MASK_SHAPE = (EVALUATION_SIZE, EVALUATION_SIZE)
MAX_TRAINING_VECTORS = 40_000
"""The number of feature map positions on which a probe is fitted."""
ASPECT_RATIO_TOLERANCE = 0.05
VOC_CLASS_COUNT = 21
VOC_BIRD_INDEX = 3
OVERLAY_COLORS = np.array([[0, 0, 0], [255, 40, 40], [60, 110, 255], [40, 230, 60]])
"""RGB of a true negative, a false positive, a false negative and a true positive."""


def compute_mask_scores(counts: Tensor) -> dict[str, float]:
    """Return the pixel accuracy and the IoU over all pixels of all images.

    `counts` is (images, 4): true negatives, false positives, false negatives and true positives.
    """
    true_negatives, false_positives, false_negatives, true_positives = counts.sum(0).tolist()
    union = false_positives + false_negatives + true_positives
    return {
        "pixel_accuracy": (true_negatives + true_positives) / (true_negatives + union),
        "iou": true_positives / union if union else 1.0,
    }


def _load_target_masks(images: ImageCache, masks: dict[Path, Path]) -> Tensor:
    """Return the boolean masks of `images`, resized to MASK_SHAPE."""
    targets = []
    for path, (height, width) in zip(images.paths, images.shapes.tolist(), strict=True):
        mask = read_mask(masks[path])
        relative_aspect_ratio = mask.shape[1] * height / (mask.shape[0] * width)
        require(
            abs(relative_aspect_ratio - 1) < ASPECT_RATIO_TOLERANCE,
            f"the mask {masks[path]} has another shape than {path}",
        )
        resized = Image.fromarray(mask * np.uint8(255)).resize(MASK_SHAPE, Image.Resampling.BOX)
        targets.append(np.asarray(resized) > 127)
    return torch.from_numpy(np.stack(targets))


def _predict_masks(probe: LinearProbe, maps: Tensor) -> Tensor:
    return torch.stack([probe.segment(feature_map, MASK_SHAPE) for feature_map in maps])


def _count_outcomes(predictions: Tensor, targets: Tensor) -> Tensor:
    """Return the `counts` of `compute_mask_scores`."""
    matrices = [
        binary_confusion_matrix(prediction, target, validate_args=False)
        for prediction, target in zip(predictions.long(), targets.long(), strict=True)
    ]
    return torch.stack(matrices).flatten(1)


def fit_segmenter(extractor: FeatureExtractor, photos: Split, masks: dict[Path, Path]) -> LinearProbe:
    """Fit a probe on the training photos that have a mask.

    DeepLab is not fitted: as in the paper, its own bird class is the subject.
    """

    def load_examples(paths: list[Path]) -> tuple[Tensor, Tensor]:
        images = ImageCache([path for path in paths if path in masks], EVALUATION_SIZE)
        return extractor(images, maps=True, whole=True).maps, _load_target_masks(images, masks)

    if extractor.network.name.startswith("deeplab"):
        other_indices = [index for index in range(VOC_CLASS_COUNT) if index != VOC_BIRD_INDEX]
        classes = ["other"] * len(other_indices) + ["bird"]
        weight = torch.eye(VOC_CLASS_COUNT)[[*other_indices, VOC_BIRD_INDEX]]
        bias = torch.zeros(VOC_CLASS_COUNT)
    else:
        require(any(path in masks for path in photos.train), "no training photo has a mask")
        classes = ["other", "subject"]
        weight, bias = _fit_subject_layer(*load_examples(photos.train))
    probe = LinearProbe(SEGMENTATION, extractor.label, extractor.network, classes, weight, bias)
    if not any(path in masks for path in photos.test):
        return probe
    maps, targets = load_examples(photos.test)
    counts = _count_outcomes(_predict_masks(probe, maps), targets)
    return dataclasses.replace(probe, held_out=compute_mask_scores(counts) | {"photos": len(counts)})


def _fit_subject_layer(maps: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Fit on random positions of `maps`, each labelled with the fraction of it that the subject covers."""
    coverage = F.adaptive_avg_pool2d(targets.float(), (maps.shape[2], maps.shape[3])).flatten()
    indices = torch.randperm(len(coverage), generator=torch.Generator().manual_seed(0))[:MAX_TRAINING_VECTORS]
    vectors = maps.permute(0, 2, 3, 1).flatten(0, 2)
    return fit_linear_layer(vectors[indices], torch.stack([1 - coverage, coverage], 1)[indices])


class SegmentationEvaluator(Evaluator):
    """Reports BACKBONE/pixel_accuracy and BACKBONE/iou, from 0 to 1, on the paintings that have a mask.

    Its grid shows true positives in green, false positives in red and false negatives in blue.
    """

    def __init__(
        self, paintings: ImageCache, probe: LinearProbe, extractor: FeatureExtractor, masks: dict[Path, Path]
    ) -> None:
        self.probe = probe
        self.extractor = extractor
        self.indices = [index for index, path in enumerate(paintings.paths) if path in masks]
        require(self.indices, "no test painting has a mask: check evaluator.masks")
        self.paintings = ImageCache([paintings.paths[index] for index in self.indices], EVALUATION_SIZE)
        self.targets = _load_target_masks(self.paintings, masks)
        self.metric_specs = declare_probe_metrics(probe, ["pixel_accuracy", "iou"])

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        backbone = self.probe.backbone
        image_sets: dict[str, ImageCollection] = {
            "raw": self.paintings,
            "translated": [context.translations[index] for index in self.indices],
        }
        metrics = {}
        rows = {}
        details: dict[str, Any] = {"photos": self.probe.held_out}
        for side, images in image_sets.items():
            predictions = _predict_masks(self.probe, self.extractor(images, maps=True, whole=True).maps)
            counts = _count_outcomes(predictions, self.targets)
            metrics[side] = {f"{backbone}/{key}": value for key, value in compute_mask_scores(counts).items()}
            details[side] = counts.tolist()
            rows[side] = [
                _draw_overlay(get_image(images, index), predictions[index], self.targets[index])
                for index in select_example_indices(len(images))
            ]
        return EvaluationResult(
            metrics["raw"],
            metrics["translated"],
            {f"{SEGMENTATION}/{backbone}": details},
            {f"{SEGMENTATION}-{backbone}": rows},
        )


def _draw_overlay(image: Image.Image, prediction: Tensor, target: Tensor) -> Image.Image:
    outcomes = (2 * target.long() + prediction.long()).numpy()
    pixels = np.asarray(image.resize(MASK_SHAPE))
    tinted_pixels = (pixels + OVERLAY_COLORS[outcomes]) // 2
    return Image.fromarray(np.where(outcomes[..., None], tinted_pixels, pixels).astype(np.uint8))
