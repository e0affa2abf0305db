"""fit_probe task=medium: a probe that classifies an image as a painting or a photo."""

import random

import torch
from torch.nn import functional as F
from tqdm import tqdm

from painting2photo.analysis.embedding import LAYERS, SCALE, ImageEmbedder
from painting2photo.config.fit_probe import FitProbeConfig
from painting2photo.config.search import PAINTING, PHOTO
from painting2photo.errors import require
from painting2photo.features.logistic_regression import fit_linear_layer
from painting2photo.features.token_probe import TokenProbe
from painting2photo.io.discovery import find_images
from painting2photo.io.reader import read_image

MEDIUM_TASK = "medium"
SUBDIRECTORIES = {PAINTING: "trainA", PHOTO: "trainB"}
DEFAULT_IMAGE_COUNT = 360


def fit_medium_probe(config: FitProbeConfig) -> TokenProbe:
    """Fit on equal samples from trainA (paintings) and trainB (photos) of each `config.input`."""
    rng = random.Random(config.seed)
    sample_size = max(
        (config.image_count or DEFAULT_IMAGE_COUNT) // (len(config.input) * len(SUBDIRECTORIES)), 1
    )
    paths, labels = [], []
    for directory in config.input:
        for label, name in enumerate(SUBDIRECTORIES.values()):
            candidates = find_images(directory / name) if (directory / name).is_dir() else []
            require(candidates, f"no images in {directory / name}: task=medium needs trainA and trainB")
            sample = rng.sample(candidates, min(sample_size, len(candidates)))
            paths += sample
            labels += [label] * len(sample)

    embedder = ImageEmbedder(config.backbone)
    vectors = [embedder.embed_image(read_image(path, SCALE)).vector for path in tqdm(paths, unit=" images")]
    targets = F.one_hot(torch.tensor(labels)).float()
    weight, bias = fit_linear_layer(torch.cat(vectors), targets / targets.mean(0))
    return TokenProbe(
        task=MEDIUM_TASK,
        classes=list(SUBDIRECTORIES),
        backbone=config.backbone,
        layers=LAYERS[-1:],
        scale=SCALE,
        weight=weight,
        bias=bias,
        metadata={"image_count": len(paths)},
    )
