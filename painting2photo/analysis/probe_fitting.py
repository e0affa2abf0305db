"""The genre, motif and bird tasks of fit_probe."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from painting2photo.analysis.bird_finder import SMALL_BOX_SCALE
from painting2photo.analysis.classifiers import GENRE_TASK, MOTIF_TASK
from painting2photo.analysis.embedding import LAYERS, SCALE, ImageEmbedder
from painting2photo.analysis.segmentation import BIRD_TASK, add_margin
from painting2photo.config.fit_probe import FitProbeConfig
from painting2photo.data.labels import find_masks
from painting2photo.errors import require
from painting2photo.features.logistic_regression import fit_linear_layer
from painting2photo.features.token_probe import TokenProbe
from painting2photo.io.discovery import find_images
from painting2photo.io.image_ops import sample_evenly
from painting2photo.io.masks import read_mask
from painting2photo.io.reader import read_image

MERGED_CLASSES = dict.fromkeys(["plum_blossom", "peach_blossom", "cherry_blossom"], "plum_or_peach_blossom")
"""Species of Prunus, which paintings do not tell apart."""
PAINTINGS_PER_CLASS = 120
PHOTOS_PER_MOTIF = 70
CLASSIFIER_WEIGHT_DECAY = {GENRE_TASK: 0.1, MOTIF_TASK: 0.001}
FOLD_COUNT = 5
ERROR_COST = 2
"""The threshold maximizes the number of correct labels minus this multiple of the wrong ones."""
TOKENS_PER_BIRD_PHOTO = 120
ROTATION_ANGLES = (90, 180, 270)
TOKENS_PER_NEGATIVE_IMAGE = 24
MASK_WEIGHT_DECAY = 0.03
MIN_PSEUDO_LABEL_PEAK = 0.25
PSEUDO_LABEL_RANGE = (0.15, 0.75)
"""The fractions of a painting's highest probability that are mapped to the labels 0 and 1."""


def fit_genre_probe(config: FitProbeConfig) -> TokenProbe:
    """Fit on the class directories of `config.input`, with `image_count` images of each."""
    return _fit_classifier(config, config.image_count or PAINTINGS_PER_CLASS)


def fit_motif_probe(config: FitProbeConfig) -> TokenProbe:
    """As `fit_genre_probe`, with defaults for photos of plants."""
    return _fit_classifier(config, config.image_count or PHOTOS_PER_MOTIF)


def list_class_images(directories: Sequence[Path], image_count: int | None) -> dict[str, list[Path]]:
    """Return up to `image_count` images by class, in sorted order.

    A subdirectory names the class of its images. An image directly in one of `directories` takes that
    directory's name, or for trainA the name of its data set.
    """
    paths_by_class = defaultdict(list)
    for directory in directories:
        own_name = directory.absolute().parts[-2 if directory.name == "trainA" else -1]
        for path in find_images(directory):
            *parents, _ = path.relative_to(directory).parts
            name = parents[0] if parents else own_name
            paths_by_class[MERGED_CLASSES.get(name, name)].append(path)
    return {
        name: sample_evenly(paths, image_count or len(paths))
        for name, paths in sorted(paths_by_class.items())
    }


def fit_balanced_layer(
    vectors: Tensor, targets: Tensor, class_count: int, task: str
) -> tuple[Tensor, Tensor]:
    """Return the weight and bias of a classifier in which each class has the same total sample weight."""
    one_hot = F.one_hot(targets, class_count).float()
    return fit_linear_layer(vectors, one_hot / one_hot.sum(0).clamp(min=1), CLASSIFIER_WEIGHT_DECAY[task])


def _fit_classifier(config: FitProbeConfig, image_count: int) -> TokenProbe:
    paths_by_class = list_class_images(config.input, image_count)
    classes = list(paths_by_class)
    require(len(classes) > 1, f"input needs directories of two classes; found {classes or 'none'}")
    held_out_paths = None
    if config.held_out:
        require(config.held_out.is_dir(), f"held_out={config.held_out} is not a directory")
        held_out_paths = list_class_images([config.held_out], None)
        require(held_out_paths.keys() & set(classes), f"held_out={config.held_out} has none of {classes}")
    embedder = ImageEmbedder(config.backbone)
    vectors, targets = _embed_classes(embedder, paths_by_class, classes)
    weight, bias = fit_balanced_layer(vectors, targets, len(classes), config.task)
    if held_out_paths:
        held_out_vectors, held_out_targets = _embed_classes(embedder, held_out_paths, classes)
        metadata = choose_threshold(F.linear(held_out_vectors, weight, bias), held_out_targets)
    else:
        logits = torch.empty(len(targets), len(classes))
        for fold in range(FOLD_COUNT):
            is_held_out = torch.arange(len(targets)) % FOLD_COUNT == fold
            layer = fit_balanced_layer(
                vectors[~is_held_out], targets[~is_held_out], len(classes), config.task
            )
            logits[is_held_out] = F.linear(vectors[is_held_out], *layer)
        metadata = choose_threshold(logits, targets)
    print(", ".join(f"{name} {value}" for name, value in metadata.items()))
    return TokenProbe(
        task=config.task,
        classes=classes,
        backbone=config.backbone,
        layers=LAYERS[-1:],
        scale=SCALE,
        weight=weight,
        bias=bias,
        metadata=metadata,
    )


def _embed_classes(
    embedder: ImageEmbedder, paths_by_class: Mapping[str, list[Path]], classes: list[str]
) -> tuple[Tensor, Tensor]:
    """Return the class tokens, and each image's index in `classes` or -1."""
    examples = [(path, name) for name, paths in paths_by_class.items() for path in paths]
    vectors = [embedder.embed_image(read_image(path)).vector for path, _ in _track_progress(examples)]
    targets = [classes.index(name) if name in classes else -1 for _, name in examples]
    return torch.cat(vectors), torch.tensor(targets)


def choose_threshold(logits: Tensor, targets: Tensor) -> dict[str, Any]:
    """Return the threshold for "unknown", and how many held-out images are labeled and correct with it."""
    probabilities, predictions = logits.softmax(1).max(1)
    probabilities, order = probabilities.sort(descending=True)
    is_correct = (predictions == targets)[order]
    utilities = torch.where(is_correct, 1, -ERROR_COST).cumsum(0)
    labeled_count = int(utilities.argmax()) + 1
    bounds = [*probabilities.tolist(), 1 / logits.shape[1]][labeled_count - 1 : labeled_count + 1]
    return {
        "threshold": round(sum(bounds) / 2, 3),
        "held_out_count": len(targets),
        "labeled_count": labeled_count,
        "correct_count": int(is_correct[:labeled_count].sum()),
    }


def fit_bird_probe(config: FitProbeConfig) -> TokenProbe:
    """Fit on box crops of the masked training photos of `config.input[0]`, and on bird-free images.

    The other directories of `config.input` hold those images, of which `image_count` each are used.
    The probe is then fitted again with the bird paintings of trainA, which it labels itself.
    """
    root, *negative_directories = config.input
    require((root / "trainB").is_dir(), f"input={root} must be a data set with trainB and masks")
    photos = find_images(root / "trainB")
    other_images = [path for name in ("trainA", "testA", "testB") for path in (root / name).rglob("*")]
    mask_files = find_masks(root / "masks", photos, other_images)
    require(mask_files, f"no photo in {root / 'trainB'} has a mask in {root / 'masks'}")
    image_count = config.image_count or PAINTINGS_PER_CLASS
    negative_paths = [
        path
        for directory in negative_directories
        for path in sample_evenly(find_images(directory), image_count)
    ]
    paintings = find_images(root / "trainA") if (root / "trainA").is_dir() else []
    embedder = ImageEmbedder(config.backbone)
    rng = torch.Generator().manual_seed(config.seed)
    features: list[Tensor] = []
    coverages: list[Tensor] = []

    def add_tokens(tokens: Tensor, coverage: Tensor, count: int) -> None:
        indices = torch.randperm(coverage.numel(), generator=rng)[:count]
        features.append(tokens[0].flatten(1).T[indices])
        coverages.append(coverage.flatten()[indices])

    def fit_probe() -> TokenProbe:
        coverage = torch.cat(coverages)
        targets = torch.stack([1 - coverage, coverage], 1)
        weight, bias = fit_linear_layer(torch.cat(features), targets, MASK_WEIGHT_DECAY)
        return TokenProbe(
            task=BIRD_TASK,
            classes=["other", "bird"],
            backbone=config.backbone,
            layers=LAYERS,
            scale=SCALE,
            weight=weight,
            bias=bias,
        )

    for index, path in enumerate(_track_progress(sorted(mask_files))):
        crop, mask = _crop_masked_photo(path, mask_files[path])
        # Birds in photos are mostly upright, while painted birds fly and dive in any direction.
        for angle, scale in (0, SCALE), (ROTATION_ANGLES[index % len(ROTATION_ANGLES)], SMALL_BOX_SCALE):
            tokens = embedder.embed_image(crop.rotate(angle, expand=True), scale).tokens
            grid_size = tokens.shape[3], tokens.shape[2]
            grid_mask = mask.rotate(angle, expand=True).resize(grid_size, Image.Resampling.BOX)
            add_tokens(tokens, torch.from_numpy(np.array(grid_mask)) / 255, TOKENS_PER_BIRD_PHOTO)
    for path in _track_progress(negative_paths):
        tokens = embedder.embed_image(read_image(path)).tokens
        add_tokens(tokens, torch.zeros(tokens.shape[2:]), TOKENS_PER_NEGATIVE_IMAGE)
    photo_probe = fit_probe()
    for path in _track_progress(sample_evenly(paintings, image_count)):
        tokens = embedder.embed_image(read_image(path)).tokens
        probabilities = photo_probe.compute_probabilities(tokens)[0, 1]
        if probabilities.max() >= MIN_PSEUDO_LABEL_PEAK:
            low, high = PSEUDO_LABEL_RANGE
            coverage = ((probabilities / probabilities.max() - low) / (high - low)).clamp(0, 1)
            add_tokens(tokens, coverage, coverage.numel())
    return fit_probe()


def _crop_masked_photo(path: Path, mask_file: Path) -> tuple[Image.Image, Image.Image]:
    """Return the photo and its mask, both cropped as `BirdSegmenter` crops a box."""
    image = read_image(path)
    mask = Image.fromarray(read_mask(mask_file) * np.uint8(255)).resize(image.size)
    window = add_margin(mask.getbbox() or (0, 0, *image.size), image.size)
    return image.crop(window), mask.crop(window)


def _track_progress[T](items: Sequence[T]) -> Iterable[T]:
    return tqdm(items, unit=" images", leave=False, disable=None)
