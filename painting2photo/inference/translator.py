"""A trained model as a function from image to image."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from painting2photo.config.directions import TO_PHOTO
from painting2photo.errors import require
from painting2photo.inference.model_file import TrainedModel
from painting2photo.inference.region_setup import create_region_finder
from painting2photo.inference.tiling import TILE_PIXELS, PaddedGenerator, translate_in_tiles
from painting2photo.inference.upsampling import restore_detail
from painting2photo.io.image_ops import scale_to_short_side
from painting2photo.io.reader import normalize_image
from painting2photo.io.rects import validate_rect
from painting2photo.io.resolution import copy_resolution
from painting2photo.regions.scan_regions import ScanRegions

MIN_SCALE = 16
MAX_WORKING_PIXELS = 100_000_000
MAX_ENLARGED_LENGTH_RATIO = 64
"""A very narrow image is enlarged only until its long side is this multiple of `scale`."""
FLOAT_RANGE_TOLERANCE = 0.01


class Translator:
    """A callable that translates an image. The result has the argument's type, size, dtype and device.

    It accepts PIL images, (height, width, 3) arrays and (3, height, width) tensors. Arrays and tensors may
    have a leading batch axis, and hold RGB as uint8 or as floats in [0, 1].

    Args:
        model: The result of `load_model`.
        direction: "to_photo" or "to_painting".
        scale: The short side, in pixels, at which the generator runs. None means the training scale.
        strength: The blend factor, from 0 (the input) to 1 (the translation).
        device: The device on which the generator runs.
        regions: Whether to detect the mount, which is kept, and inscriptions and seals, which are removed.
            None detects them where `create_region_finder` does by default.
        crop: Whether the result is the painting area alone, instead of having the argument's size.
        rect: The painting area as [x, y, width, height], instead of the detected one.
        region_probe: A file from `fit_probe task=regions`, instead of the shipped probe.
        region_backbone: A file with the probe's DINOv2 weights, instead of the download.
    """

    def __init__(
        self,
        model: TrainedModel,
        direction: str = TO_PHOTO,
        scale: int | None = None,
        strength: float = 1.0,
        device: torch.device | str = "cpu",
        *,
        regions: bool | None = False,
        crop: bool = False,
        rect: Sequence[int] | None = None,
        region_probe: Path | None = None,
        region_backbone: Path | None = None,
    ) -> None:
        require(
            scale is None or scale >= MIN_SCALE,
            f"scale={scale} must be a short side in pixels, {MIN_SCALE} or more",
        )
        require(0 <= strength <= 1, f"strength={strength} must be from 0 to 1")
        if rect is not None:
            validate_rect(rect)
        elif crop:
            require(
                regions is not False, "crop=true needs a painting area: remove regions=false, or add rect="
            )
            regions = True
        if regions is None and direction != TO_PHOTO:
            regions = False
        self.crop = crop
        self.rect = rect
        self.scale = scale or model.scale
        self.strength = strength
        self.device = device
        self.generator = model.get_generator(direction).to(device)
        self.region_finder = create_region_finder(
            self.generator, regions, region_probe, region_backbone, device
        )

    def __call__[T: (Image.Image, np.ndarray, Tensor)](self, image: T) -> T:
        if isinstance(image, Image.Image):
            return self.translate_in_place([normalize_image(image)])[0]
        if isinstance(image, np.ndarray):
            return self._translate_array(image)
        require(torch.is_tensor(image), f"expected a PIL image, an array or a tensor, not {type(image)}")
        return self._translate_tensor(image)

    def _translate_tensor(self, tensor: Tensor) -> Tensor:
        require(
            tensor.ndim in (3, 4) and tensor.shape[-3] == 3,
            f"a tensor must be (3, height, width), not {tuple(tensor.shape)}",
        )
        values = tensor.detach().cpu().movedim(-3, -1)
        if values.is_floating_point():
            values = values.float()
        result = self._translate_array(values.numpy())
        return torch.from_numpy(result).movedim(-1, -3).to(tensor).contiguous()

    def _translate_array(self, array: np.ndarray) -> np.ndarray:
        require(
            array.ndim in (3, 4) and array.shape[-1] == 3 and array.size,
            f"an array must be (height, width, 3), not {array.shape}",
        )
        pixels = _convert_to_uint8(array).reshape(-1, *array.shape[-3:])
        translations = self.translate_in_place([Image.fromarray(sample) for sample in pixels])
        require(
            len({translation.size for translation in translations}) == 1,
            "crop=True gives the images of this batch different sizes: pass them one at a time",
        )
        result = np.stack([np.asarray(translation) for translation in translations])
        result = result.reshape(*array.shape[:-3], *result.shape[1:])
        return result if array.dtype == np.uint8 else (result / 255).astype(array.dtype)

    def translate_in_place(self, images: Sequence[Image.Image]) -> list[Image.Image]:
        """Translate RGB `images` that the caller no longer needs: the results may reuse their memory."""
        regions = [self.find_regions(image, self.rect) for image in images]
        return self._translate_regions_in_place(images, regions, self.crop)

    def find_regions(self, image: Image.Image, rect: Sequence[int] | None = None) -> ScanRegions:
        """Return the regions of an RGB `image`. Without detection they have no marks."""
        if self.region_finder is None:
            return ScanRegions.from_rect(image.size, rect)
        return self.region_finder.find_regions(image, rect)

    def translate_regions(self, image: Image.Image, regions: ScanRegions, crop: bool = False) -> Image.Image:
        """Translate the painting area of an RGB `image`, which is not modified, given its `regions`."""
        require(regions.size == image.size, f"the regions are for size {regions.size}, not {image.size}")
        return self._translate_regions_in_place([image.copy()], [regions], crop)[0]

    def _translate_regions_in_place(
        self, images: Sequence[Image.Image], scan_regions: Sequence[ScanRegions], crop: bool
    ) -> list[Image.Image]:
        paintings = [
            image if regions.is_plain else regions.extract_painting(image)
            for image, regions in zip(images, scan_regions, strict=True)
        ]
        working_images = [self.resize_to_working_size(painting) for painting in paintings]
        translations = self.translate_working_images(working_images)
        results = []
        for image, regions, *layers in zip(
            images, scan_regions, paintings, working_images, translations, strict=True
        ):
            if regions.is_plain:
                results.append(self.restore_original_size(*layers))
            else:  # The blend is with the input, in which the marks are still present.
                regions.paste_painting(image, _restore_size(*layers, strength=1.0), self.strength)
                results.append(image.crop(regions.rect.box) if crop else image)
        return results

    def compute_working_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the (width, height) at which the generator runs on an image of `size`."""
        max_enlarged_short_side = MAX_ENLARGED_LENGTH_RATIO * self.scale * min(size) // max(size)
        short_side = min(self.scale, max(min(size), max_enlarged_short_side))
        width, height = scale_to_short_side(size, short_side)
        require(
            width * height <= MAX_WORKING_PIXELS,
            f"scale={self.scale} would work at {width}x{height}: "
            f"the limit is {MAX_WORKING_PIXELS // 10**6} megapixels",
        )
        return width, height

    def resize_to_working_size(self, image: Image.Image) -> Image.Image:
        """Return a copy of `image` at the size at which the generator runs."""
        return image.resize(self.compute_working_size(image.size), Image.Resampling.BICUBIC, reducing_gap=3)

    def translate_working_images(self, images: Sequence[Image.Image]) -> list[Image.Image]:
        """Apply the generator without resizing or blending. Images of equal size are batched."""
        indices_by_size = defaultdict(list)
        for index, image in enumerate(images):
            indices_by_size[image.size].append(index)
        results: dict[int, Image.Image] = {}
        for (width, height), indices in indices_by_size.items():
            batch_size = max(TILE_PIXELS // (width * height), 1)
            for batch_indices in batched(indices, batch_size, strict=False):
                pixels = np.stack([np.asarray(images[index]) for index in batch_indices])
                translations = map(Image.fromarray, self._apply_generator(pixels))
                results.update(zip(batch_indices, translations, strict=True))
        return [results[index] for index in range(len(images))]

    @torch.inference_mode()
    def _apply_generator(self, pixels: np.ndarray) -> np.ndarray:
        """Map (batch, height, width, 3) uint8 `pixels` to the same shape and dtype."""
        inputs = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1
        height, width = inputs.shape[2:]
        if height * width > TILE_PIXELS:
            outputs = translate_in_tiles(self.generator, inputs)
        else:
            outputs = PaddedGenerator(self.generator)(inputs)
        require(
            outputs.sum().isfinite(),
            "the translation is not finite: the model file is corrupt, or its training diverged",
        )
        outputs = outputs.add_(1).mul_(127.5).round_().byte()
        return outputs.permute(0, 2, 3, 1).contiguous().cpu().numpy()

    def restore_original_size(
        self, original: Image.Image, working_image: Image.Image, translated: Image.Image
    ) -> Image.Image:
        """Return `translated` at the size of `original`, blended by `strength`. May overwrite `original`."""
        return _restore_size(original, working_image, translated, strength=self.strength)


def _restore_size(
    original: Image.Image, working_image: Image.Image, translated: Image.Image, *, strength: float
) -> Image.Image:
    if original.width * original.height > working_image.width * working_image.height:
        restore_detail(original, working_image, translated, strength)
        return original
    resized = translated.resize(original.size, Image.Resampling.LANCZOS)
    return copy_resolution(original, Image.blend(original, resized, strength))


def _convert_to_uint8(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return array
    requirement = "values must be uint8, or floats from 0 to 1"
    require(array.dtype.kind == "f", f"{requirement}, not {array.dtype}")
    minimum, maximum = array.min(), array.max()
    require(
        minimum >= -FLOAT_RANGE_TOLERANCE and maximum <= 1 + FLOAT_RANGE_TOLERANCE,
        f"{requirement}, not {minimum:.3g} to {maximum:.3g}: translate before Normalize",
    )
    return (array.clip(0, 1) * 255).round().astype(np.uint8)
