"""The feature vectors of paintings and of queries: DINOv2's class token of each view."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from painting2photo.analysis.embedding import ImageEmbedder
from painting2photo.analysis.search.grid import encode_thumbnail
from painting2photo.analysis.search.index import Segment
from painting2photo.analysis.search.medium_probe import MEDIUM_TASK
from painting2photo.config.analyze import RAW, VIEWS
from painting2photo.config.search import AUTO, PAINTING, PHOTO, SearchSettings
from painting2photo.features.dinov2 import DINOV2_SMALL
from painting2photo.features.token_probe import TokenProbe
from painting2photo.inference.model_file import load_model
from painting2photo.inference.translator import Translator
from painting2photo.performance.devices import choose_device
from painting2photo.regions.finder import RegionFinder
from painting2photo.regions.scan_regions import Rect

MAX_SEGMENT_ASPECT_RATIO = 3
MAX_SEGMENT_COUNT = 32


class SearchEncoder:
    """Maps RGB images to unit vectors, whose dot product is the mean cosine similarity over the views."""

    def __init__(self, settings: SearchSettings) -> None:
        self.settings = settings
        self.device = choose_device(settings.device)
        self.embedder = ImageEmbedder(str(settings.backbone or DINOV2_SMALL), self.device)
        self.region_finder = RegionFinder(self.embedder.backbone, settings.region_probe, self.device)

    @cached_property
    def translator(self) -> Translator:
        return Translator(load_model(self.settings.model), device=self.device)

    @cached_property
    def medium_probe(self) -> TokenProbe:
        probe = TokenProbe.load(MEDIUM_TASK, self.settings.medium_probe)
        self.embedder.check_probe(probe)
        return probe

    def encode_painting(self, image: Image.Image) -> list[Segment]:
        """Return the segments of the painting area of the scan `image`."""
        regions = self.region_finder.find_regions(image)
        painting = regions.extract_painting(image)
        segments = []
        for part in split_into_segments(painting.size):
            views = [self._render_view(painting.crop(part.box), view) for view in VIEWS[self.settings.view]]
            vector = _concatenate_views([self._compute_class_token(view) for view in views])
            rect = part._replace(x=part.x + regions.rect.x, y=part.y + regions.rect.y)
            segments.append(Segment(rect, vector, encode_thumbnail(image.crop(rect.box))))
        return segments

    def encode_query(self, image: Image.Image, query_type: str) -> np.ndarray:
        """Return (segments, channels). A photo is one segment, with the same class token in each view."""
        if query_type != PAINTING:
            class_token = self._compute_class_token(image)
            if query_type != AUTO or self.predict_medium(class_token) == PHOTO:
                return _concatenate_views([class_token] * len(VIEWS[self.settings.view]))[None]
        return np.stack([segment.vector for segment in self.encode_painting(image)])

    def predict_medium(self, class_token: Tensor) -> str:
        """Return "painting" or "photo" for the (1, channels) `class_token` of a whole image."""
        return self.medium_probe.classes[int(self.medium_probe.compute_logits(class_token).argmax())]

    def _render_view(self, painting: Image.Image, view: str) -> Image.Image:
        if view == RAW:
            return painting
        return self.translator.translate_working_images([self.translator.resize_to_working_size(painting)])[0]

    def _compute_class_token(self, image: Image.Image) -> Tensor:
        return self.embedder.embed_image(image).vector


def split_into_segments(size: tuple[int, int]) -> list[Rect]:
    """Divide the long side of `size` into the fewest equal parts of at most MAX_SEGMENT_ASPECT_RATIO."""
    width, height = size
    count = min(math.ceil(max(size) / min(size) / MAX_SEGMENT_ASPECT_RATIO), MAX_SEGMENT_COUNT)
    edges = [index * max(size) // count for index in range(count + 1)]
    if width > height:
        return [Rect(start, 0, end - start, height) for start, end in pairwise(edges)]
    return [Rect(0, start, width, end - start) for start, end in pairwise(edges)]


def _concatenate_views(class_tokens: list[Tensor]) -> np.ndarray:
    return (F.normalize(torch.cat(class_tokens)).flatten() / math.sqrt(len(class_tokens))).numpy()
