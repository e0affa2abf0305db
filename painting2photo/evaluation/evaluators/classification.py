"""The accuracy of a photo classifier on the paintings, before and after translation."""

import dataclasses
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torchmetrics.functional.classification import multiclass_confusion_matrix

from painting2photo.config.evaluator import CLASSIFICATION
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.labels import normalize_label
from painting2photo.data.splits import Split
from painting2photo.errors import require
from painting2photo.evaluation.base import EvaluationContext, EvaluationResult, Evaluator
from painting2photo.evaluation.linear_probe import LinearProbe, declare_probe_metrics
from painting2photo.features.extractor import EVALUATION_SIZE, FeatureExtractor
from painting2photo.features.logistic_regression import fit_linear_layer


def compute_class_scores(
    predictions: Tensor, targets: Tensor, classes: list[str]
) -> tuple[dict[str, float], list[list[int]]]:
    """Return the accuracy and the recall of each class that occurs, and the confusion matrix.

    `predictions` and `targets` are (images,) indices into `classes`. The matrix has a row for each target.
    """
    confusion = multiclass_confusion_matrix(predictions, targets, len(classes))
    correct_counts = confusion.diagonal().tolist()
    target_counts = confusion.sum(1).tolist()
    scores = {"accuracy": sum(correct_counts) / sum(target_counts)}
    for name, correct_count, target_count in zip(classes, correct_counts, target_counts, strict=True):
        if target_count:
            scores[f"recall_{name}"] = correct_count / target_count
    return scores, confusion.tolist()


def _encode_labels(paths: list[Path], labels: dict[Path, str], classes: list[str]) -> Tensor:
    """Return the index in `classes` of each path's label."""
    classes = [normalize_label(name) for name in classes]  # A stored probe may spell the class 1 as 1.0.
    for path in paths:
        require(
            labels[path] in classes,
            f"{path} is labelled {labels[path]}, a class with no training photo: add one, or drop the label",
        )
    return torch.tensor([classes.index(labels[path]) for path in paths])


def fit_classifier(extractor: FeatureExtractor, photos: Split, labels: dict[Path, str]) -> LinearProbe:
    """Fit a probe on the labelled training photos, with equal total weight for each class."""
    classes = sorted({labels[path] for path in photos.train if path in labels})
    require(
        len(classes) > 1,
        f"labelled training photos of two classes are needed; found {classes or 'none'}. "
        "Put labels.csv in the data set, or its photos in a directory for each class",
    )

    def load_examples(paths: list[Path]) -> tuple[Tensor, Tensor]:
        labeled_paths = [path for path in paths if path in labels]
        features = extractor(ImageCache(labeled_paths, EVALUATION_SIZE), whole=True)
        return features.vectors, _encode_labels(labeled_paths, labels, classes)

    vectors, targets = load_examples(photos.train)
    one_hot_targets = F.one_hot(targets).float()
    weight, bias = fit_linear_layer(vectors, one_hot_targets / one_hot_targets.sum(0))
    probe = LinearProbe(CLASSIFICATION, extractor.label, extractor.network, classes, weight, bias)
    if not any(path in labels for path in photos.test):
        return probe
    vectors, targets = load_examples(photos.test)
    scores, _ = compute_class_scores(probe.classify(vectors), targets, classes)
    return dataclasses.replace(probe, held_out=scores | {"photos": len(targets)})


class ClassificationEvaluator(Evaluator):
    """Reports BACKBONE/accuracy and BACKBONE/recall_CLASS, from 0 to 1, on the labelled paintings."""

    def __init__(
        self, paintings: ImageCache, probe: LinearProbe, extractor: FeatureExtractor, labels: dict[Path, str]
    ) -> None:
        self.probe = probe
        self.extractor = extractor
        self.indices = [index for index, path in enumerate(paintings.paths) if path in labels]
        require(self.indices, "no test painting has a label: check evaluator.labels")
        self.targets = _encode_labels(
            [paintings.paths[index] for index in self.indices], labels, probe.classes
        )
        self.metric_specs = declare_probe_metrics(
            probe, ["accuracy", *(f"recall_{name}" for name in probe.classes)]
        )

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        probe = self.probe
        metrics = {}
        details: dict[str, Any] = {
            "classes": probe.classes,
            "truth": self.targets.tolist(),
            "photos": probe.held_out,
        }
        for side, images in context.get_image_sets().items():
            vectors = context.extract_features(self.extractor, images, whole=True).vectors
            predictions = probe.classify(vectors[self.indices])
            scores, confusion = compute_class_scores(predictions, self.targets, probe.classes)
            metrics[side] = {f"{probe.backbone}/{key}": value for key, value in scores.items()}
            details[side] = predictions.tolist()
            details[f"{side}_confusion"] = confusion
        return EvaluationResult(
            metrics["raw"], metrics["translated"], {f"{CLASSIFICATION}/{probe.backbone}": details}
        )
