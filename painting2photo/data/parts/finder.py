"""Adds two soft mask channels to every training image: the subject, and the empty area.

The empty area is a painting's bare paper, or a photo's sky, water or blur. Leaves and rocks are in neither.
"""

import dataclasses
import logging
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.data.image_cache import ImageCache
from painting2photo.data.parts.cues import compute_smoothness, stretch_contrast, upsample_scores
from painting2photo.data.parts.probes import (
    apply_probe,
    compute_position_projection,
    create_negative_probe,
    fit_paper_probe,
    fit_subject_probe,
)
from painting2photo.features.extractor import FeatureExtractor
from painting2photo.io.image_ops import sample_evenly
from painting2photo.io.paths import compute_fingerprint
from painting2photo.networks.color_statistics import compute_color_statistics, compute_paper_likeness

FORMAT = 1
PAINTING_SIDE = 448
MAX_FITTING_IMAGES = 256
"""The limit for each domain, which keeps memory independent of the data set's size."""
TOKEN_NORM = 8
BLANK_GRAY_LEVELS = range(60, 220, 10)
BLANK_NOISE_STD = 6

DECISION_THRESHOLD = 0.5
SUBJECT_SHARPNESS = 8
EMPTY_SHARPNESS = 12
LIKENESS_WEIGHT = 0.3
# A subject probability above the threshold is evidence against bare paper.
SUBJECT_PENALTY_THRESHOLD = 0.3
SUBJECT_PENALTY_WEIGHT = 1.5
DILATION_STEPS = 4
DILATION_LIKENESS_GAIN = 1.2


def add_part_masks(
    paintings: ImageCache,
    photos: ImageCache,
    has_subjects: bool,
    encoder_config: EncoderConfig,
    device: torch.device,
) -> tuple[ImageCache, ImageCache]:
    """Return `paintings` and `photos` with the subject and empty masks as channels 3 and 4.

    Args:
        paintings: The training paintings.
        photos: The training photos.
        has_subjects: If false, as for landscapes, the subject mask is 0.
        encoder_config: The vision transformer whose patch tokens are classified.
        device: The device on which the masks are computed, unless they are cached.
    """
    finder = _PartFinder(paintings, photos, has_subjects, encoder_config, device)
    encoder_key = finder.paintings.extractor.compute_cache_key()
    key = compute_fingerprint([], encoder_key, paintings.key, photos.key, has_subjects, FORMAT)
    return (
        paintings.append_channels(finder.generate_painting_masks(), key + "a"),
        photos.append_channels(finder.generate_photo_masks(), key + "b"),
    )


class _Probes(NamedTuple):
    position_projection: Tensor
    paper: Tensor
    subject: Tensor


class _DomainTokens:
    """The pixels and (images, side, side, channels) patch tokens of one domain's images."""

    def __init__(self, images: ImageCache, encoder_config: EncoderConfig, device: torch.device) -> None:
        self.images = images
        self.device = device
        self.input_size = encoder_config.size
        self.extractor = FeatureExtractor(
            "parts", encoder_config, device, "model.parts_network.weights", legacy_normalization=True
        )
        self.fitting_indices = sample_evenly(range(len(images)), MAX_FITTING_IMAGES)
        self._extract_cached_maps = cache(self._extract_maps)

    def get_pixels(self, index: int) -> Tensor:
        return self.images[index].to(self.device).permute(2, 0, 1)[None] / 127.5 - 1

    def extract_tokens(self, index: int) -> Tensor:
        is_reused = index in self.fitting_indices
        maps = self._extract_cached_maps(index) if is_reused else self._extract_maps(index)
        return self._convert_to_tokens(maps)

    def extract_fitting_tokens(self) -> Tensor:
        return torch.cat([self.extract_tokens(index) for index in self.fitting_indices])

    def extract_blank_tokens(self) -> Tensor:
        """Return the tokens of noisy gray images, which differ from each other only by position."""
        rng = np.random.default_rng(0)
        shape = (self.input_size, self.input_size, 3)
        images = [
            Image.fromarray(rng.normal(level, BLANK_NOISE_STD, shape).astype(np.uint8))
            for level in BLANK_GRAY_LEVELS
        ]
        return self._convert_to_tokens(self.extractor(images, maps=True).maps)

    def _extract_maps(self, index: int) -> Tensor:
        return self.extractor([self.images.get_image(index)], maps=True, whole=True).maps

    def _convert_to_tokens(self, maps: Tensor) -> Tensor:
        return TOKEN_NORM * F.normalize(maps.to(self.device).float().permute(0, 2, 3, 1), dim=3)


class _PartFinder:
    """Yields (2, height, width) masks in [0, 1]. It fits its probes lazily, so a cache hit costs nothing."""

    def __init__(
        self,
        paintings: ImageCache,
        photos: ImageCache,
        has_subjects: bool,
        encoder_config: EncoderConfig,
        device: torch.device,
    ) -> None:
        self.has_subjects = has_subjects
        self.paintings = _DomainTokens(paintings, encoder_config, device)
        # A photo's subject is large, so half the resolution is sufficient.
        photo_config = dataclasses.replace(encoder_config, size=encoder_config.size // 2)
        self.photos = _DomainTokens(photos, photo_config, device)

    def generate_painting_masks(self) -> Iterator[Tensor]:
        for index in range(len(self.paintings.images)):
            image = stretch_contrast(self.paintings.get_pixels(index))
            paper, subject = self._predict_probabilities(self.paintings.extract_tokens(index), image)
            empty_mask = _compute_empty_mask(image, paper, subject)
            yield torch.cat([_sharpen_subject(subject) * (1 - empty_mask), empty_mask], 1)[0]

    def generate_photo_masks(self) -> Iterator[Tensor]:
        for index in range(len(self.photos.images)):
            image = self.photos.get_pixels(index)
            subject_mask = torch.zeros_like(image[:, :1])
            if self.has_subjects:
                _, subject = self._predict_probabilities(self.photos.extract_tokens(index), image)
                subject_mask = _sharpen_subject(subject)
            yield torch.cat([subject_mask, compute_smoothness(image) * (1 - subject_mask)], 1)[0]

    def _predict_probabilities(self, tokens: Tensor, image: Tensor) -> tuple[Tensor, ...]:
        """Return the (1, 1, height, width) probabilities of paper and of subject."""
        probes = self._probes
        weights = torch.stack([probes.paper, probes.subject], 1)
        scores = apply_probe(tokens @ probes.position_projection, weights)
        return upsample_scores(scores.permute(0, 3, 1, 2), image).chunk(2, 1)

    @cached_property
    def _probes(self) -> _Probes:
        logging.getLogger(__name__).info("Finding subjects and bare paper, once for this data set...")
        projection = compute_position_projection(self.paintings.extract_blank_tokens())
        painting_tokens = self.paintings.extract_fitting_tokens() @ projection
        cues = [
            _compute_token_cues(self.paintings.get_pixels(index), painting_tokens.shape[1])
            for index in self.paintings.fitting_indices
        ]
        likeness, smoothness = torch.cat(cues).unbind(1)
        paper_probe = fit_paper_probe(painting_tokens, likeness, smoothness)
        if not self.has_subjects:
            return _Probes(projection, paper_probe, create_negative_probe(paper_probe))
        photo_tokens = self.photos.extract_fitting_tokens() @ projection
        paper_scores = apply_probe(painting_tokens, paper_probe)
        return _Probes(
            projection, paper_probe, fit_subject_probe(photo_tokens, painting_tokens, paper_scores)
        )


def _compute_token_cues(painting: Tensor, side: int) -> Tensor:
    """Return the mean paper likeness and smoothness of each token, as (1, 2, side, side)."""
    painting = stretch_contrast(painting)
    likeness = compute_paper_likeness(painting, compute_color_statistics(painting))
    return F.adaptive_avg_pool2d(torch.cat([likeness, compute_smoothness(painting)], 1), side)


def _compute_empty_mask(painting: Tensor, paper: Tensor, subject: Tensor) -> Tensor:
    # A token is wider than a stroke, so near a boundary the pixel's own color decides.
    likeness = compute_paper_likeness(painting, compute_color_statistics(painting))
    color_evidence = LIKENESS_WEIGHT * (2 * likeness - 1)
    subject_penalty = SUBJECT_PENALTY_WEIGHT * (subject - SUBJECT_PENALTY_THRESHOLD).relu()
    mask = torch.sigmoid(EMPTY_SHARPNESS * (paper - DECISION_THRESHOLD + color_evidence - subject_penalty))
    # Dilate into paper-colored pixels: paper left around a subject would be rendered as a halo.
    for _ in range(DILATION_STEPS):
        dilated = F.max_pool2d(mask, 3, stride=1, padding=1)
        mask = torch.maximum(mask, torch.minimum(dilated, DILATION_LIKENESS_GAIN * likeness))
    return mask


def _sharpen_subject(probability: Tensor) -> Tensor:
    return torch.sigmoid(SUBJECT_SHARPNESS * (probability - DECISION_THRESHOLD))
