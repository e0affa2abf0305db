"""Conversion of Pillow images and sample arrays to 8-bit sRGB, composited on white."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageCms, ImageOps

from painting2photo.io.color_profiles import DAMAGED_PROFILE
from painting2photo.io.decoder_context import UnsupportedImageError

BAND_PIXELS = 1_000_000
"""Samples are converted in bands of rows of about this size, which bounds the temporary arrays."""
CHANNEL_COUNTS = {"L": 1, "RGB": 3, "CMYK": 4, "LAB": 3}
PROFILE_MODES = {"GRAY": "L", "RGB": "RGB", "CMYK": "CMYK"}


@dataclass(frozen=True)
class SampleFormat:
    """How to interpret an array of shape (height, width, channels), with the color channels first."""

    mode: str
    """A key of `CHANNEL_COUNTS`. "LAB" samples must be CIE L*, a* and b* after scaling."""
    maximum: float | np.ndarray
    """The value of full intensity, for all channels or for each."""
    minimum: float | np.ndarray = 0
    alpha_index: int | None = None
    is_premultiplied: bool = False
    is_inverted: bool = False
    profile: bytes | None = None


def split_into_bands(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Yield views of `samples` with about `BAND_PIXELS` pixels each, always with a channel axis."""
    row_count = max(BAND_PIXELS // samples.shape[1], 1)
    for top in range(0, len(samples), row_count):
        yield np.atleast_3d(samples[top : top + row_count])


def infer_sample_range(bands: Iterable[np.ndarray], dtype: np.dtype, bit_depth: int) -> tuple[float, float]:
    """Return the values of zero and full intensity. `bands` is read only if `dtype` leaves them open."""
    if dtype.kind in "ub" and bit_depth < 32:
        return 0, 2**bit_depth - 1
    extremes = np.array([(band.min(), band.max()) for band in bands], float)
    if not np.isfinite(extremes).all():
        raise UnsupportedImageError("it has samples that are NaN or infinite")
    minimum, maximum = extremes.min(), extremes.max()
    if dtype.kind == "f":
        if maximum < 16:  # Highlights may exceed 1.
            return 0, 1
        return 0, 255 if maximum < 2 * 255 else max(maximum, 65535)
    type_maximum = 2 ** (bit_depth - (dtype.kind == "i")) - 1
    if minimum < -type_maximum / 256:  # Smaller negative values are undershoot from filtering.
        return -type_maximum - 1, type_maximum
    # Programs often save 8-bit or 16-bit data in a wider type without scaling it.
    return 0, next((limit for limit in (255, 65535) if maximum < 2 * limit < type_maximum), type_maximum)


def convert_bands_to_srgb(
    bands: Iterable[np.ndarray], size: tuple[int, int], sample_format: SampleFormat
) -> Image.Image:
    """Convert consecutive `bands` of rows and join them into an image of `size`."""
    image = Image.new("RGB", size)
    top = 0
    for band in bands:
        image.paste(_convert_band(band, sample_format), (0, top))
        top += len(band)
    return image


def convert_array_to_srgb(samples: np.ndarray, sample_format: SampleFormat) -> Image.Image:
    """Convert a whole decoded image."""
    size = samples.shape[1], samples.shape[0]
    return convert_bands_to_srgb(split_into_bands(samples), size, sample_format)


def convert_image_to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a Pillow image of any mode. The pixels of `image` may be modified and reused."""
    alpha = None
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        minimum, maximum = infer_sample_range([samples], samples.dtype, 8 * samples.itemsize)
        if "transparency" in image.info:
            alpha = Image.fromarray(samples != image.info["transparency"]).convert("L")
        image = convert_array_to_srgb(samples, SampleFormat("L", maximum, minimum, profile=profile))
        return _composite_on_white(image, alpha)
    is_gray = image.mode in ("1", "L", "LA", "La")
    if image.has_transparency_data:
        image = image.convert("LA" if is_gray else "RGBA")
        alpha = image.getchannel("A")
    if image.mode not in CHANNEL_COUNTS:
        image = image.convert("L" if is_gray else "RGB")
    if profile:
        image = _apply_profile(image, profile)
    return _composite_on_white(image if image.mode == "RGB" else image.convert("RGB"), alpha)


def _composite_on_white(image: Image.Image, alpha: Image.Image | None) -> Image.Image:
    if alpha is not None:
        image.paste((255, 255, 255), mask=ImageOps.invert(alpha))
    return image


def _convert_band(band: np.ndarray, sample_format: SampleFormat) -> Image.Image:
    mode, profile = sample_format.mode, sample_format.profile
    channel_count = CHANNEL_COUNTS[mode]
    if band.dtype == np.uint8 and _is_plain_layout(sample_format, np.uint8):
        return convert_image_to_srgb(_create_image(band[..., :channel_count], mode), profile)
    if band.dtype == np.uint16 and profile and mode != "LAB" and _is_plain_layout(sample_format, np.uint16):
        return _convert_16_bit_samples(band[..., :channel_count], mode, profile)
    values = band.astype(np.float32)
    values -= sample_format.minimum
    values /= sample_format.maximum - sample_format.minimum
    color, alpha = values[..., :channel_count], None
    if sample_format.alpha_index is not None:
        opacity = values[..., sample_format.alpha_index, None]
        alpha = _create_image(_quantize(opacity, np.uint8), "L")
        if sample_format.is_premultiplied:
            np.divide(color, opacity, out=color, where=opacity > 0)
    if sample_format.is_inverted:
        color = 1 - color
    if mode == "LAB":
        image = _convert_lab(color)
    elif profile and band.itemsize > 1:
        image = _convert_16_bit_samples(_quantize(color, np.uint16), mode, profile)
    else:
        image = convert_image_to_srgb(_create_image(_quantize(color, np.uint8), mode), profile)
    return _composite_on_white(image, alpha)


def _is_plain_layout(sample_format: SampleFormat, dtype: type[np.unsignedinteger]) -> bool:
    """Whether the samples span the range of `dtype`, with no alpha channel and no inversion."""
    is_full_range = np.all(sample_format.maximum == np.iinfo(dtype).max) and np.all(
        sample_format.minimum == 0
    )
    return bool(is_full_range) and sample_format.alpha_index is None and not sample_format.is_inverted


def _quantize(values: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    scaled = values.clip(0, 1)
    scaled *= np.iinfo(dtype).max
    scaled += 0.5
    return scaled.astype(dtype)


def _create_image(samples: np.ndarray, mode: str) -> Image.Image:
    return Image.frombytes(mode, (samples.shape[1], samples.shape[0]), samples.tobytes())


def _select_profile_mode(profile: bytes, mode: str) -> str | None:
    """Return the mode in which `profile` applies to pixels of `mode`.

    None means a profile for other channels, left by a program that converted the pixels. Viewers ignore it.
    """
    try:
        color_space = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile.xcolor_space.strip()
    except (ImageCms.PyCMSError, OSError, ValueError) as error:
        raise UnsupportedImageError(DAMAGED_PROFILE) from error
    profile_mode = PROFILE_MODES.get(color_space)
    return profile_mode if profile_mode == mode or (profile_mode, mode) == ("RGB", "L") else None


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    profile_mode = _select_profile_mode(profile, image.mode)
    if profile_mode is None:
        return image
    if profile_mode != image.mode:
        image = image.convert(profile_mode)
    in_place = image.mode == "RGB" and not image.readonly
    source, target = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
    try:
        return ImageCms.profileToProfile(image, source, target, outputMode="RGB", inPlace=in_place) or image
    except ImageCms.PyCMSError as error:
        raise UnsupportedImageError(DAMAGED_PROFILE) from error


def _convert_16_bit_samples(samples: np.ndarray, mode: str, profile: bytes) -> Image.Image:
    """Linear and wide-gamut samples lose their shadows if they are reduced to 8 bits first."""
    import imagecodecs

    from painting2photo.io.matrix_shaper import fit_matrix_shaper

    profile_mode = _select_profile_mode(profile, mode)
    if profile_mode is None:
        return _create_image(_quantize(samples / np.float32(65535), np.uint8), mode).convert("RGB")
    if profile_mode != mode:
        samples = samples.repeat(3, axis=2)
    try:
        if profile_mode == "L":
            return _transform_to_srgb(samples[..., 0], profile, "gray")
        if profile_mode == "RGB" and (shaper := fit_matrix_shaper(profile)):
            return Image.fromarray(shaper.convert_samples(samples))
        return _transform_to_srgb(samples, profile, profile_mode.lower())
    except imagecodecs.CmsError as error:
        raise UnsupportedImageError(DAMAGED_PROFILE) from error


def _convert_lab(lab: np.ndarray) -> Image.Image:
    import imagecodecs

    return _transform_to_srgb(lab.astype(np.float64), imagecodecs.cms_profile("lab4"), "lab")


def _transform_to_srgb(samples: np.ndarray, profile: bytes, color_space: str) -> Image.Image:
    import imagecodecs

    pixels = imagecodecs.cms_transform(
        np.ascontiguousarray(samples),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=color_space,
        outcolorspace="rgb",
        outdtype=np.uint8,
        flags=imagecodecs.CMS.FLAGS.NOOPTIMIZE,  # The optimized lookup table is inaccurate in shadows.
    )
    return Image.fromarray(pixels)
