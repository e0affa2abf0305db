"""Detectors that propose bird boxes: Hugging Face models, and segmentation probes from finetune."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from painting2photo.analysis.finetuned_probes import load_finetuned_probe
from painting2photo.analysis.hub_models import load_hub_model
from painting2photo.config.evaluator import SEGMENTATION
from painting2photo.errors import require
from painting2photo.features.extractor import EVALUATION_SIZE
from painting2photo.io.image_ops import scale_to_short_side

BIRD_LABEL = "bird"
DETECTION_SCALE = 448
"""The short side, in pixels, at which a detector with a variable input size runs."""
MAX_DETECTION_SIDE = 1333
MIN_REPORTED_SCORE = 0.1


class Detections(NamedTuple):
    """(count, 4) boxes as left, top, right and bottom in pixels, and their (count,) scores from 0 to 1."""

    boxes: Tensor
    scores: Tensor

    def select(self, index: Tensor) -> Detections:
        """Return the rows of a boolean mask or of an index tensor."""
        return Detections(self.boxes[index], self.scores[index])


class BirdDetector(ABC):
    """Proposes boxes, which `BirdFinder` filters."""

    @abstractmethod
    def detect_birds(self, image: Image.Image) -> Detections:
        """Return the candidate boxes in an RGB `image`, on the CPU."""


class HubDetector(BirdDetector):
    """A `transformers` object detector that has a class named "bird"."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.model, self.processor = load_hub_model("AutoModelForObjectDetection", name, "detector", device)
        labels = self.model.config.id2label
        self.label_ids = torch.tensor([key for key, label in labels.items() if label.lower() == BIRD_LABEL])
        require(len(self.label_ids), f"detector={name} has no class named {BIRD_LABEL}")
        self.model.to(memory_format=torch.channels_last)

    def detect_birds(self, image: Image.Image) -> Detections:
        options = {}
        resized = image
        if self.processor.size.get("shortest_edge"):
            width, height = scale_to_short_side(image.size, DETECTION_SCALE)
            size = min(width, MAX_DETECTION_SIDE), min(height, MAX_DETECTION_SIDE)
            resized = image.resize(size, Image.Resampling.BILINEAR)
            options["do_resize"] = False
        inputs = self.processor(images=resized, return_tensors="pt", **options).to(self.model.device)
        inputs["pixel_values"] = inputs["pixel_values"].contiguous(memory_format=torch.channels_last)
        (result,) = self.processor.post_process_object_detection(
            self.model(**inputs), threshold=MIN_REPORTED_SCORE, target_sizes=[(image.height, image.width)]
        )
        detections = Detections(result["boxes"].cpu(), result["scores"].cpu())
        return detections.select(torch.isin(result["labels"].cpu(), self.label_ids))


class ProbeDetector(BirdDetector):
    """A segmentation probe from finetune. Each connected component of its mask is a box."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self.probe, self.extractor = load_finetuned_probe(path, SEGMENTATION, "detector", device)

    def detect_birds(self, image: Image.Image) -> Detections:
        maps = self.extractor([image], maps=True, whole=True).maps.float()
        logits = F.conv2d(maps, self.probe.weight[..., None, None], self.probe.bias)
        probabilities = F.interpolate(logits, EVALUATION_SIZE, mode="bilinear")[0].softmax(0)[-1].numpy()
        count, labels, statistics, _ = cv2.connectedComponentsWithStats(
            (probabilities > 0.5).astype(np.uint8)
        )
        boxes = torch.from_numpy(statistics[1:, :4]).float()
        boxes[:, 2:] += boxes[:, :2]
        scores = torch.tensor([float(probabilities[labels == label].max()) for label in range(1, count)])
        return Detections(boxes * torch.tensor(2 * image.size) / EVALUATION_SIZE, scores)


def load_detector(source: str, device: torch.device) -> BirdDetector:
    """Return the detector that the setting `detector` names."""
    return ProbeDetector(Path(source), device) if Path(source).is_file() else HubDetector(str(source), device)
