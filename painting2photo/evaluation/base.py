"""The base class of evaluators, with its input and its output."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, overload

import torch
from PIL import Image

from painting2photo.data.image_cache import ImageCache
from painting2photo.data.splits import Split
from painting2photo.features.extractor import FeatureExtractor, Features, ImageCollection
from painting2photo.storage.results import MetricSpec

__all__ = ["EvaluationContext", "EvaluationResult", "Evaluator", "MetricSpec", "PaintingSequence"]


class PaintingSequence(Sequence[Image.Image]):
    """The test paintings as RGB images, which are read from `cache` on access.

    Attributes:
        paths: The file of each painting.
        key: A fingerprint of the images, under which a `FeatureExtractor` caches their features.
    """

    def __init__(self, cache: ImageCache) -> None:
        self.paths: list[Path] = cache.paths
        self.key = cache.key
        self._cache = cache

    def __len__(self) -> int:
        return len(self.paths)

    @overload
    def __getitem__(self, index: int) -> Image.Image: ...

    @overload
    def __getitem__(self, index: slice) -> list[Image.Image]: ...

    def __getitem__(self, index: int | slice) -> Image.Image | list[Image.Image]:
        if isinstance(index, slice):
            return [self.get_image(item) for item in range(len(self))[index]]
        return self.get_image(index)

    def get_image(self, index: int) -> Image.Image:
        """Return one painting. A negative `index` counts from the end."""
        return self._cache.get_image(range(len(self))[index])


@dataclass
class EvaluationResult:
    """What one evaluator measured.

    Attributes:
        raw: Metrics of the untranslated paintings, by key. A metric need not have this baseline.
        translated: Metrics of the translations, by key.
        details: Further JSON values for results.json, such as the predictions behind a confidence interval.
        image_rows: For each image grid, its rows by name. All images of a grid have one size. A report
            compares the rows named "raw" and "translated" between methods.
    """

    raw: dict[str, float] = field(default_factory=dict)
    translated: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    image_rows: dict[str, dict[str, list[Image.Image]]] = field(default_factory=dict)


@dataclass
class EvaluationContext:
    """The images of one evaluation, shared by all evaluators.

    Attributes:
        paintings: The test paintings as RGB images, with their `paths`.
        translations: One RGB image for each painting, in the same order and of the same size.
        photos: The paths of the training and test photos.
        device: Where networks should run.
    """

    paintings: PaintingSequence
    translations: Sequence[Image.Image]
    photos: Split
    device: torch.device
    _translation_features: dict[str, Features] = field(default_factory=dict, init=False, repr=False)

    def list_paintings(self) -> list[Image.Image]:
        """Return the test paintings as RGB images."""
        return list(self.paintings)

    def get_image_sets(self) -> dict[str, Sequence[Image.Image]]:
        """Return the paintings under "raw" and their translations under "translated", as RGB images."""
        return {"raw": self.paintings, "translated": self.translations}

    def extract_features(
        self, extractor: FeatureExtractor, images: ImageCollection, maps: bool = False, whole: bool = False
    ) -> Features:
        """Call `extractor`. The features of `translations` are computed once for all evaluators."""
        if images is not self.translations:
            return extractor(images, maps, whole)
        key = extractor.compute_cache_key(maps, whole)
        if key not in self._translation_features:
            self._translation_features[key] = extractor(images, maps, whole)
        return self._translation_features[key]


class Evaluator(ABC):
    """Scores the translations of the test paintings. `evaluator.more.NAME._target_` names a subclass.

    The constructor runs before training. It receives the other keys of `evaluator.more.NAME`, and any of
    `paintings`, `photos` and `device` (see `EvaluationContext`) for which it has a parameter.

    Attributes:
        metric_specs: The label, format and direction of each metric, by key. A metric without a spec is
            labelled with its key.
    """

    metric_specs: Mapping[str, MetricSpec] = MappingProxyType({})

    @abstractmethod
    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        """Return the metrics of `context.translations`. Gradients are disabled."""
