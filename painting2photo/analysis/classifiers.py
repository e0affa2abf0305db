"""Image classifiers for genres and motifs: DINOv2 probes, probes from finetune, and hub models."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import torch
from PIL import Image
from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.nn import functional as F

from painting2photo.analysis.embedding import ImageEmbedder
from painting2photo.analysis.finetuned_probes import load_finetuned_probe
from painting2photo.analysis.hub_models import load_hub_model
from painting2photo.analysis.scan_analysis import UNKNOWN
from painting2photo.config.evaluator import CLASSIFICATION
from painting2photo.evaluation.linear_probe import LinearProbe
from painting2photo.features.extractor import FeatureExtractor
from painting2photo.features.token_probe import METADATA_KEY, TokenProbe

GENRE_TASK = "genre"
MOTIF_TASK = "motif"
DEFAULT_THRESHOLD = 0.5
MAX_REPORTED_CLASSES = 10


class Prediction(NamedTuple):
    """The most probable class or "unknown", and the highest probabilities by class, in descending order."""

    label: str
    probabilities: dict[str, float]

    @classmethod
    def from_probabilities(cls, probabilities: Mapping[str, float], threshold: float) -> Self:
        """Rank `probabilities`. The label is "unknown" if the highest is below `threshold`."""
        ranked = sorted(probabilities.items(), key=lambda item: -item[1])[:MAX_REPORTED_CLASSES]
        top_class, top_probability = ranked[0]
        return cls(top_class if top_probability >= threshold else UNKNOWN, dict(ranked))

    @property
    def top_class(self) -> str:
        """The most probable class, whatever its probability."""
        return next(iter(self.probabilities))


class ImageClassifier(ABC):
    """A classifier of whole images.

    Attributes:
        classes: The name of each logit.
        threshold: The lowest probability at which the label is not "unknown".
    """

    classes: list[str]
    threshold: float = DEFAULT_THRESHOLD

    @abstractmethod
    def compute_logits(self, image: Image.Image) -> Tensor:
        """Return the (classes,) logits of an RGB `image`, on the CPU."""

    def classify_views(self, views: Sequence[Image.Image]) -> Prediction:
        """Classify one painting from its `views`, such as the raw image and its translation."""
        return self.combine_logits([self.compute_logits(view) for view in views])

    def combine_logits(self, view_logits: list[Tensor]) -> Prediction:
        """Average the logits of the views of one painting."""
        probabilities = torch.stack(view_logits).mean(0).softmax(0)
        by_class: dict[str, float] = defaultdict(float)
        for name, probability in zip(self.classes, probabilities.tolist(), strict=True):
            by_class[name] += probability  # ImageNet has two classes named "crane".
        return Prediction.from_probabilities(by_class, self.threshold)


class TokenProbeClassifier(ImageClassifier):
    """A probe from fit_probe, on the class token of DINOv2."""

    def __init__(self, probe: TokenProbe, embedder: ImageEmbedder) -> None:
        embedder.check_probe(probe)
        self.probe = probe
        self.embedder = embedder
        self.classes = probe.classes
        self.threshold = probe.metadata.get("threshold", DEFAULT_THRESHOLD)

    def compute_logits(self, image: Image.Image) -> Tensor:
        return self.probe.compute_logits(self.embedder.embed_image(image, self.probe.scale).vector)[0]


class LinearProbeClassifier(ImageClassifier):
    """A classification probe from finetune, on its own backbone."""

    def __init__(self, probe: LinearProbe, extractor: FeatureExtractor) -> None:
        self.probe = probe
        self.extractor = extractor
        self.classes = probe.classes

    def compute_logits(self, image: Image.Image) -> Tensor:
        return F.linear(self.extractor([image], whole=True).vectors[0], self.probe.weight, self.probe.bias)


class HubClassifier(ImageClassifier):
    """A Hugging Face or timm classifier, with its own classes and preprocessing."""

    def __init__(self, name: str, device: torch.device) -> None:
        if "/" not in name and not Path(name).is_dir():
            name = f"timm/{name}"
        self.model, self.processor = load_hub_model(
            "AutoModelForImageClassification", name, "classifier", device
        )
        labels = self.model.config.id2label
        self.classes = [labels[index].split(",")[0] for index in range(len(labels))]

    def compute_logits(self, image: Image.Image) -> Tensor:
        inputs = self.processor(images=image, return_tensors="pt").to(self.model.device)
        return self.model(**inputs).logits[0].cpu()


def load_motif_classifier(
    source: str | None, embedder: ImageEmbedder, device: torch.device
) -> ImageClassifier:
    """Return the classifier that the setting `classifier` names. None means the shipped probe."""
    if source is None:
        return TokenProbeClassifier(TokenProbe.load(MOTIF_TASK), embedder)
    path = Path(source)
    if not path.is_file():
        return HubClassifier(str(source), device)
    if _is_token_probe(path):
        return TokenProbeClassifier(TokenProbe.load(MOTIF_TASK, path), embedder)
    return LinearProbeClassifier(*load_finetuned_probe(path, CLASSIFICATION, "classifier", device))


def _is_token_probe(path: Path) -> bool:
    with suppress(SafetensorError), safe_open(path, "pt") as file:
        return METADATA_KEY in (file.metadata() or {})
    return False
