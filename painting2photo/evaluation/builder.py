"""Building the evaluators that an `EvaluatorConfig` requests, and fitting their linear probes."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

from painting2photo.config.evaluator import CLASSIFICATION, SEGMENTATION, EvaluatorConfig
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.splits import Split
from painting2photo.errors import require
from painting2photo.evaluation.annotations import Annotations, find_annotations
from painting2photo.evaluation.base import Evaluator, PaintingSequence
from painting2photo.evaluation.evaluators.classification import ClassificationEvaluator, fit_classifier
from painting2photo.evaluation.evaluators.examples import ExampleGridEvaluator, NearestNeighborEvaluator
from painting2photo.evaluation.evaluators.quality import KernelDistanceEvaluator, QualityEvaluator
from painting2photo.evaluation.evaluators.segmentation import SegmentationEvaluator, fit_segmenter
from painting2photo.evaluation.linear_probe import LinearProbe, load_probe, save_probe
from painting2photo.evaluation.suite import EvaluationSuite
from painting2photo.extensions import instantiate
from painting2photo.features.extractor import EVALUATION_SIZE, FeatureExtractor
from painting2photo.io.image_ops import sample_evenly
from painting2photo.io.paths import compute_fingerprint, get_cache_directory

log = logging.getLogger(__name__)

type ExtractorFactory = Callable[[str], FeatureExtractor]
"""Returns the extractor for a key of `evaluator.networks`."""


def build_evaluation_suite(
    config: EvaluatorConfig, root: Path, splits: tuple[Split, Split], scale: int, device: torch.device
) -> EvaluationSuite:
    """Find and check every input of the evaluation, so that an error stops a run before it trains.

    Args:
        config: The `evaluator` settings.
        root: The data set's directory, in which labels.csv and masks/ are looked for.
        splits: The paintings, of which at least two are test paintings, and the photos.
        scale: The short side at which the model translates, in pixels.
        device: Where the networks run.
    """

    @cache
    def get_extractor(label: str) -> FeatureExtractor:
        return FeatureExtractor(label, getattr(config.networks, label), device)

    painting_split, photos = splits
    paintings = ImageCache(sample_evenly(painting_split.test, config.paintings), max(EVALUATION_SIZE, scale))
    evaluators: list[Evaluator] = [ExampleGridEvaluator()]
    if config.quality:
        evaluators += _build_quality_evaluators(config, photos, get_extractor)
    if config.nearest:
        training_photos = ImageCache(photos.train, EVALUATION_SIZE)
        evaluators.append(NearestNeighborEvaluator(training_photos, get_extractor(config.nearest)))
    if config.judges or config.classifiers or config.segmenters:
        annotations = find_annotations(root, [painting_split, photos], config.labels, config.masks)
        for probe, extractor in _collect_probes(
            config, paintings, photos, annotations, get_extractor, device
        ):
            if probe.task == CLASSIFICATION:
                evaluators.append(ClassificationEvaluator(paintings, probe, extractor, annotations.labels))
            else:
                evaluators.append(SegmentationEvaluator(paintings, probe, extractor, annotations.masks))
    for name, description in config.more.items():
        if description is not None:
            setting = f"evaluator.more.{name}"
            evaluators.append(
                instantiate(
                    description,
                    Evaluator,  # type: ignore[type-abstract]
                    setting,
                    paintings=PaintingSequence(paintings),
                    photos=photos,
                    device=device,
                )
            )
    return EvaluationSuite(evaluators, paintings, photos, device)


def fit_linear_probe(
    task: str, extractor: FeatureExtractor, photos: Split, annotations: Annotations
) -> LinearProbe:
    """Fit a probe on the training photos. It is cached, so that all jobs of a sweep use the same one."""
    paths = [*photos.train, *photos.test]
    labels = [annotations.labels.get(path) for path in paths]
    mask_files = [annotations.masks[path] for path in paths if path in annotations.masks]
    data_key = compute_fingerprint([*paths, *mask_files], (labels, len(photos.train), extractor.label, task))
    file = get_cache_directory() / "judges" / f"{extractor.compute_cache_key(data_key)}.safetensors"
    if not file.exists():
        if task == CLASSIFICATION:
            probe = fit_classifier(extractor, photos, annotations.labels)
        else:
            probe = fit_segmenter(extractor, photos, annotations.masks)
        save_probe(probe, file)
    return load_probe(file)


def _build_quality_evaluators(
    config: EvaluatorConfig, photos: Split, get_extractor: ExtractorFactory
) -> list[Evaluator]:
    test_photos, training_photos = _select_reference(config, photos)
    reference = ImageCache([*test_photos, *training_photos], EVALUATION_SIZE)
    return [
        QualityEvaluator(
            reference, get_extractor("inception"), get_extractor("dinov2"), len(training_photos)
        ),
        *(KernelDistanceEvaluator(reference, get_extractor(label)) for label in config.kid_networks),
    ]


def _select_reference(config: EvaluatorConfig, photos: Split) -> tuple[list[Path], list[Path]]:
    """Return the test photos and the training photos that KID and FID compare with."""
    test_photos = sample_evenly(photos.test, config.photos)
    if config.reference == "test" and len(test_photos) > 1:
        return test_photos, []
    training_photos = sample_evenly(photos.train, config.photos - len(test_photos))
    require(
        len(test_photos) + len(training_photos) > 1,
        "evaluation needs two photos: add some, or pass evaluator=none",
    )
    if config.reference == "test":
        log.warning("There are fewer than two test photos, so the KID and FID reference has training photos.")
    return test_photos, training_photos


def _collect_probes(
    config: EvaluatorConfig,
    paintings: ImageCache,
    photos: Split,
    annotations: Annotations,
    get_extractor: ExtractorFactory,
    device: torch.device,
) -> list[tuple[LinearProbe, FeatureExtractor]]:
    """Load the probes of `config.judges`, and fit the other requested ones that the annotations allow."""
    probes = []
    for probe in map(load_probe, config.judges):
        extractor = FeatureExtractor(
            probe.backbone, probe.network, device, legacy_normalization=probe.legacy_normalization
        )
        probes.append((probe, extractor))
    loaded_keys = {(probe.task, probe.backbone) for probe, _ in probes}
    require(len(loaded_keys) == len(probes), "evaluator.judges has two probes of one task and backbone")
    for task, backbones, annotated_paths, explicit_source, annotation_name in (
        (CLASSIFICATION, config.classifiers, annotations.labels, config.labels, "label"),
        (SEGMENTATION, config.segmenters, annotations.masks, config.masks, "mask"),
    ):
        if explicit_source or any(path in annotated_paths for path in paintings.paths):
            extractors = [get_extractor(label) for label in backbones if (task, label) not in loaded_keys]
            for extractor in extractors:
                probes.append((fit_linear_probe(task, extractor, photos, annotations), extractor))
        elif backbones:
            log.info(f"No {task}: no test painting has a {annotation_name}.")
    return probes
