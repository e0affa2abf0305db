"""The probability that each pixel belongs to the subject, from a linear probe on DINOv2 tokens."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np
from torch.nn import functional as F

from painting2photo.config.sand import Subject
from painting2photo.errors import require
from painting2photo.features.dinov2 import DinoV2
from painting2photo.features.token_probe import TokenProbe
from painting2photo.sand.image_ops import FloatMap
from painting2photo.sand.subject.tokens import CELL_COUNT, TASK, extract_tokens

_load_lock = threading.Lock()


class SubjectDetector:
    """The probe and its backbone, on the CPU. `compute_probability` is thread-safe."""

    def __init__(self, probe_file: str | None, weights: str | None) -> None:
        self.probe = TokenProbe.load(TASK, Path(probe_file) if probe_file else None)
        weights = weights or self.probe.backbone
        self.backbone = DinoV2(self.probe.layers, weights, "subject.weights")
        channel_count = sum(self.backbone.channels.get(layer, 0) for layer in self.probe.layers)
        require(
            self.probe.weight.shape == (CELL_COUNT**2, channel_count),
            f"subject.weights={weights} does not match the probe, which was fitted on {self.probe.backbone}",
        )

    def compute_probability(self, image: np.ndarray) -> FloatMap:
        """Return a low-resolution map that covers the uint8 RGB `image`."""
        tokens = extract_tokens(self.backbone, image, self.probe.layers, self.probe.scale)
        logits = self.probe.compute_logits(tokens.permute(2, 0, 1)[None])
        return F.pixel_shuffle(logits, CELL_COUNT)[0, 0].sigmoid().numpy()


_create_cached_detector = lru_cache(1)(SubjectDetector)


def load_detector(config: Subject) -> SubjectDetector:
    """Return the detector for `config`. Concurrent callers share one download and one instance."""
    with _load_lock:
        return _create_cached_detector(config.probe, config.weights)
