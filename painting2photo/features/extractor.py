"""Features of collections of images. Those of a cached collection are extracted once and kept on disk."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional as F
from tqdm import tqdm

from painting2photo.config.evaluator import EncoderConfig
from painting2photo.features.encoders import build_encoder, concatenate_feature_maps, find_weights_file
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.image_ops import crop_center_square
from painting2photo.io.manifest import hash_files
from painting2photo.io.paths import compute_fingerprint, get_cache_directory

EVALUATION_SIZE = 256
"""The side, in pixels, to which every image is resized first, whatever the network's input size."""
CACHE_FORMAT = 3
CPU_BATCH_SIZE = 4
GPU_BATCH_SIZE = 32


@runtime_checkable
class CachedImages(Protocol):
    """A collection of images whose `key` changes whenever its content does."""

    key: str

    def __len__(self) -> int: ...

    def get_image(self, index: int) -> Image.Image: ...


type ImageCollection = CachedImages | Sequence[Image.Image]


class Features(NamedTuple):
    """The features of a collection, on the CPU.

    Attributes:
        vectors: (images, channels), float32.
        maps: (images, channels, height, width), float16. Empty unless requested.
    """

    vectors: Tensor
    maps: Tensor


def get_image(images: ImageCollection, index: int) -> Image.Image:
    """Return one RGB image of either kind of collection."""
    return images.get_image(index) if isinstance(images, CachedImages) else images[index]


def iterate_batches(images: ImageCollection, batch_size: int) -> Iterator[list[Image.Image]]:
    """Yield the images in order. The last batch may be smaller."""
    for start in range(0, len(images), batch_size):
        yield [get_image(images, index) for index in range(start, min(start + batch_size, len(images)))]


def stack_square_images(images: Sequence[Image.Image], whole: bool = False) -> Tensor:
    """Return (images, 3, 256, 256) in [-1, 1]: center crops, or with `whole` the resized images."""
    if whole:
        squares = [image.resize((EVALUATION_SIZE, EVALUATION_SIZE)) for image in images]
    else:
        squares = [crop_center_square(image, EVALUATION_SIZE) for image in images]
    pixels = torch.from_numpy(np.stack([np.asarray(square) for square in squares]))
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1


class FeatureExtractor:
    """Runs a frozen network over collections of images.

    The weights are located at once, so that a failed download stops a run before it trains. The network is
    built only when some features are not in the cache.

    Args:
        label: The network's key in `evaluator.networks`.
        network: Its architecture, weights and input size.
        device: Where it runs.
        setting: The config key of its weights, for error messages. The default follows from `label`.
        legacy_normalization: See `TimmEncoder`.
    """

    def __init__(
        self,
        label: str,
        network: EncoderConfig,
        device: torch.device,
        setting: str = "",
        legacy_normalization: bool = False,
    ) -> None:
        self.label = label
        self.network = network
        self.device = device
        self.setting = setting or f"evaluator.networks.{label}.weights"
        self.legacy_normalization = legacy_normalization
        self.weights_file = find_weights_file(network, self.setting)

    @cached_property
    def model(self) -> torch.nn.Module:
        return build_encoder(self.network, self.weights_file, self.setting, self.legacy_normalization)

    def compute_cache_key(self, *values: object) -> str:
        """Return a key that changes with the network, its weights file and `values`."""
        return compute_fingerprint(
            [self.weights_file], self.network, self.legacy_normalization, CACHE_FORMAT, *values
        )

    def describe_network(self) -> dict[str, object]:
        """Identify the network by its weights' content, wherever the file is."""
        (weights_hash,) = hash_files([self.weights_file])
        return {"name": self.network.name, "size": self.network.size, "hash": weights_hash}

    def __call__(self, images: ImageCollection, maps: bool = False, whole: bool = False) -> Features:
        """Return the features of `images`, with feature maps if `maps`. `whole` disables the center crop."""
        if not isinstance(images, CachedImages):
            return self._extract_features(images, maps, whole)
        key = self.compute_cache_key(images.key, maps, whole)
        path = get_cache_directory() / "features" / f"{key}.safetensors"
        if not path.exists():
            with open_atomic_file(path) as file:
                file.write(save(self._extract_features(images, maps, whole)._asdict()))
        return Features(**load_file(path))

    @torch.no_grad()
    def _extract_features(self, images: ImageCollection, maps: bool, whole: bool) -> Features:
        model = self.model.to(self.device)
        batch_size = CPU_BATCH_SIZE if self.device.type == "cpu" else GPU_BATCH_SIZE
        vector_batches = []
        map_batches = []
        disable = True if len(images) <= batch_size else None  # None shows the bar on a terminal only.
        with tqdm(total=len(images), desc=self.label, unit=" images", leave=False, disable=disable) as bar:
            for batch in iterate_batches(images, batch_size):
                inputs = stack_square_images(batch, whole).to(self.device)
                inputs = F.interpolate(inputs, self.network.size, mode="bilinear", antialias=True)
                vectors, stage_maps = model(inputs.contiguous(memory_format=torch.channels_last))
                vector_batches.append(vectors.cpu().clone())  # A view would keep all tokens in memory.
                if maps:
                    map_batches.append(concatenate_feature_maps(stage_maps).half().cpu())
                bar.update(len(batch))
        all_maps = torch.cat(map_batches).contiguous() if maps else torch.empty(0)
        return Features(torch.cat(vector_batches), all_maps)
