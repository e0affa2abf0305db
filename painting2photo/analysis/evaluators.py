"""Evaluators of recognition on the test paintings: motifs, and the birds of the analyze command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from painting2photo.analysis.bird_finder import BirdFinder
from painting2photo.analysis.classifiers import (
    MOTIF_TASK,
    ImageClassifier,
    LinearProbeClassifier,
    load_motif_classifier,
)
from painting2photo.analysis.detectors import load_detector
from painting2photo.analysis.embedding import ImageEmbedder
from painting2photo.analysis.probe_fitting import PHOTOS_PER_MOTIF, fit_balanced_layer, list_class_images
from painting2photo.analysis.scan_analysis import Bird
from painting2photo.analysis.segmentation import BIRD_TASK, BirdSegmenter
from painting2photo.config.analyze import RAW, TRANSLATED, VIEWS, AnalysisSettings
from painting2photo.config.evaluator import CLASSIFICATION, EncoderConfig
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.labels import find_labels, find_masks
from painting2photo.errors import require
from painting2photo.evaluation.annotations import IMAGE_DIRECTORIES
from painting2photo.evaluation.base import EvaluationContext, EvaluationResult, Evaluator, MetricSpec
from painting2photo.evaluation.linear_probe import LinearProbe
from painting2photo.features.dinov2 import DINOV2_SMALL
from painting2photo.features.extractor import EVALUATION_SIZE, FeatureExtractor
from painting2photo.features.token_probe import TokenProbe
from painting2photo.io.discovery import find_images
from painting2photo.io.masks import read_mask
from painting2photo.regions.scan_regions import Rect
from painting2photo.reporting.bootstrap import estimate_ratio

MIN_BOX_FILL = 0.15
"""A box is on a bird if the true mask fills this fraction of it."""
MIN_BIRD_COVERAGE = 0.6
"""A connected component of the true mask is found if such boxes cover this fraction of it."""
MIN_BIRD_AREA_FRACTION = 0.001
"""A smaller component, as a fraction of the image, is a fragment and not a bird."""

type Terms = Mapping[str, Sequence[Mapping[str, tuple[int, int]]]]
"""For each view and each painting, the numerator and the denominator of each metric."""


def declare_metrics(labels: Mapping[str, MetricSpec]) -> dict[str, MetricSpec]:
    """Return the specs of each KEY, of KEY_both for `view=both`, and of their bounds KEY_low and KEY_high."""
    specs = {}
    for key, spec in labels.items():
        for suffix, label in ("", spec.label), ("_both", f"{spec.label}, both views"):
            specs[key + suffix] = MetricSpec(label, spec.format, spec.direction)
            for bound in "low", "high":
                specs[f"{key}{suffix}_{bound}"] = MetricSpec(f"95% {bound}", spec.format)
    return specs


def summarize_terms(name: str, terms: Terms) -> EvaluationResult:
    """Return each ratio with its 95% interval from resampling the paintings, and the terms as details."""
    result = EvaluationResult(details={name: terms})
    for view, paintings in terms.items():
        metrics = result.raw if view == RAW else result.translated
        for metric in paintings[0]:
            key = f"{name}/{metric}" + ("" if view in (RAW, TRANSLATED) else "_both")
            estimate = estimate_ratio(np.array([[painting[metric] for painting in paintings]], float))
            metrics[key] = estimate.value
            if len(paintings) > 1:
                metrics |= {f"{key}_low": estimate.low, f"{key}_high": estimate.high}
    return result


def _list_dataset_images(root: Path) -> list[Path]:
    """Annotations are matched against the whole data set, so that those of other splits are not reported."""
    directories = [path for path in root.glob("*/") if path.name.lower() in IMAGE_DIRECTORIES]
    return [path for directory in directories for path in find_images(directory)]


def _list_views(context: EvaluationContext, index: int) -> dict[str, list[Image.Image]]:
    images = {RAW: context.paintings.get_image(index), TRANSLATED: context.translations[index]}
    return {view: [images[name] for name in names] for view, names in VIEWS.items()}


class MotifEvaluator(Evaluator):
    """Reports NAME/accuracy: how often the most probable motif is the label. No threshold applies.

    Paintings whose label is not a class of the classifier are skipped.

    Args:
        name: The prefix of the metrics.
        labels: A CSV or class directories, as `evaluator.labels`.
        label_column: The CSV's column of motifs.
        classifier: As in analyze. None means the shipped probe.
        backbone: The DINOv2 weights of a probe from fit_probe.
        network: An entry of `evaluator.networks` on which to fit a classifier, in place of `classifier`.
        plants: The class directories of photos for that fit.
    """

    def __init__(
        self,
        paintings: ImageCache,
        device: torch.device,
        name: str,
        labels: str,
        label_column: str = "label",
        classifier: str | None = None,
        backbone: str = DINOV2_SMALL,
        network: Mapping[str, Any] | None = None,
        plants: str | None = None,
    ) -> None:
        self.name = name
        other_images = _list_dataset_images(Path(labels).parent)
        motifs = find_labels(Path(labels), paintings.paths, other_images, [label_column])
        self.classifier: ImageClassifier
        if network:
            require(plants and Path(plants).is_dir(), f"{name}: plants={plants} is not a directory of photos")
            extractor = FeatureExtractor(name, EncoderConfig(**network), device)
            self.classifier = _fit_motif_classifier(extractor, Path(str(plants)))
        else:
            self.classifier = load_motif_classifier(classifier, ImageEmbedder(backbone, device), device)
        classes = self.classifier.classes
        self.targets = {
            index: motifs[path] for index, path in enumerate(paintings.paths) if motifs.get(path) in classes
        }
        require(
            self.targets, f"{name}: no test painting has a label in {labels} among {', '.join(classes[:10])}"
        )
        self.metric_specs = declare_metrics({f"{name}/accuracy": MetricSpec(name, ".1%", "max")})

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        terms: dict[str, list[dict[str, tuple[int, int]]]] = {view: [] for view in VIEWS}
        for index, target in tqdm(self.targets.items(), self.name, leave=False, disable=None):
            images = {RAW: context.paintings.get_image(index), TRANSLATED: context.translations[index]}
            logits = {view: self.classifier.compute_logits(image) for view, image in images.items()}
            for view, names in VIEWS.items():
                prediction = self.classifier.combine_logits([logits[name] for name in names])
                terms[view].append({"accuracy": (int(prediction.top_class == target), 1)})
        return summarize_terms(self.name, terms)


def _fit_motif_classifier(extractor: FeatureExtractor, directory: Path) -> ImageClassifier:
    """Fit on the photos and with the penalty of `fit_probe task=motif`."""
    paths_by_class = list_class_images([directory], PHOTOS_PER_MOTIF)
    classes = list(paths_by_class)
    require(len(classes) > 1, f"plants={directory} needs directories of two classes")
    paths = [path for name in classes for path in paths_by_class[name]]
    targets = torch.tensor([index for index, name in enumerate(classes) for _ in paths_by_class[name]])
    vectors = extractor(ImageCache(paths, EVALUATION_SIZE), whole=True).vectors
    weight, bias = fit_balanced_layer(vectors, targets, len(classes), MOTIF_TASK)
    probe = LinearProbe(CLASSIFICATION, extractor.label, extractor.network, classes, weight, bias)
    return LinearProbeClassifier(probe, extractor)


class BirdEvaluator(Evaluator):
    """Reports birds/found, birds/other_boxes and birds/iou, as `score_birds` defines them.

    Args:
        masks: The directory of true masks, as `evaluator.masks`.
        detector: As in analyze, like `bird_probe` and `backbone`.
    """

    metric_specs = declare_metrics(
        {
            "birds/found": MetricSpec("birds found", ".1%", "max"),
            "birds/other_boxes": MetricSpec("other boxes per painting", ".2f", "min"),
            "birds/iou": MetricSpec("bird mask IoU", ".1%", "max"),
        }
    )

    def __init__(
        self,
        paintings: ImageCache,
        device: torch.device,
        masks: str,
        detector: str = AnalysisSettings.detector,
        bird_probe: str | None = None,
        backbone: str | None = None,
    ) -> None:
        other_images = _list_dataset_images(Path(masks).parent)
        self.mask_files = find_masks(Path(masks), paintings.paths, other_images)
        require(self.mask_files, f"no test painting has a mask in {masks}")
        probe = TokenProbe.load(BIRD_TASK, Path(bird_probe) if bird_probe else None)
        segmenter = BirdSegmenter(probe, ImageEmbedder(backbone or probe.backbone, device))
        self.finder = BirdFinder(load_detector(detector, device), segmenter)

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        terms: dict[str, list[dict[str, tuple[int, int]]]] = {view: [] for view in VIEWS}
        for index, path in enumerate(tqdm(context.paintings.paths, "birds", leave=False, disable=None)):
            if path not in self.mask_files:
                continue
            painting = context.paintings.get_image(index)
            mask = Image.fromarray(read_mask(self.mask_files[path]) * np.uint8(255))
            target = np.asarray(mask.resize(painting.size, Image.Resampling.BOX)) > 127
            for view, images in _list_views(context, index).items():
                birds = self.finder.find_birds(images, Rect(0, 0, *painting.size))
                terms[view].append(score_birds(birds, target))
        return summarize_terms("birds", terms)


def score_birds(birds: Sequence[Bird], target: np.ndarray) -> dict[str, tuple[int, int]]:
    """Return each metric's numerator and denominator, for one painting with the boolean mask `target`.

    "found" counts the connected components of `target`, "other_boxes" the boxes that are not on a bird, and
    "iou" the pixels of the intersection and of the union.
    """
    prediction, is_boxed = np.zeros_like(target), np.zeros_like(target)
    other_count = 0
    for bird in birds:
        prediction |= np.asarray(bird.create_mask((target.shape[1], target.shape[0])))
        left, top, right, bottom = bird.rect.box
        if target[top:bottom, left:right].mean() >= MIN_BOX_FILL:
            is_boxed[top:bottom, left:right] = True
        else:
            other_count += 1
    label_count, labels = cv2.connectedComponents(target.astype(np.uint8))
    components = [labels == label for label in range(1, label_count)]
    components = [component for component in components if component.mean() >= MIN_BIRD_AREA_FRACTION]
    found_count = sum(bool(is_boxed[component].mean() >= MIN_BIRD_COVERAGE) for component in components)
    return {
        "found": (found_count, len(components)),
        "other_boxes": (other_count, 1),
        "iou": (int((prediction & target).sum()), int((prediction | target).sum())),
    }
