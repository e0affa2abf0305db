"""The TIFF decoder: every bit depth and photometric interpretation, converted to sRGB."""

from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TIFF, TiffFile, TiffPage

from painting2photo.io.color_profiles import SRGB_CHROMATICITIES, build_profile
from painting2photo.io.decoder_context import UnsupportedImageError
from painting2photo.io.geometry import normalize_resolution, orient_image
from painting2photo.io.srgb import (
    CHANNEL_COUNTS,
    SampleFormat,
    convert_array_to_srgb,
    convert_bands_to_srgb,
    infer_sample_range,
)
from painting2photo.io.tiff_pages import read_directories, select_full_pages
from painting2photo.io.tiff_samples import check_complete, read_bands

MODES: dict[int, str] = {
    **dict.fromkeys([PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MASK], "L"),
    **dict.fromkeys([PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.YCBCR], "RGB"),
    **dict.fromkeys([PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB], "LAB"),
    PHOTOMETRIC.SEPARATED: "CMYK",
}
JPEG_COMPRESSIONS = {COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG}
ITU_LAB_RANGES = (0, 100, -21760 / 255, 21590 / 255, -19200 / 255, 31800 / 255)
DECODE_TAG = 433


class TiffDecoder:
    """Reads the pages of a TIFF or BigTIFF file."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        file.seek(0)
        self.directories = read_directories(TiffFile(file))

    def list_pages(self) -> list[int]:
        return select_full_pages(self.directories)

    def get_size(self, page_index: int) -> tuple[int, int]:
        page = self.directories[page_index]
        return page.imagewidth, page.imagelength

    def decode(self, page_index: int, minimum_side: int | None) -> Image.Image:
        page = self.directories[page_index]
        check_complete(page)
        orientation = page.tags.valueof("Orientation", 1)
        if _requires_libtiff(page):
            image = self._decode_with_libtiff(page_index, orientation)
        else:
            bands, sample_format = _interpret_samples(page)
            image = convert_bands_to_srgb(bands, self.get_size(page_index), sample_format)
        x, y = (_get_rationals(page, name, (0,))[0] for name in ("XResolution", "YResolution"))
        resolution = normalize_resolution(x, y, page.tags.valueof("ResolutionUnit", 2))
        return orient_image(image, orientation, resolution)

    def _decode_with_libtiff(self, page_index: int, orientation: int) -> Image.Image:
        import imagecodecs

        page = self.directories[page_index]
        self.file.seek(0)
        try:
            samples = imagecodecs.tiff_decode(self.file.read(), index=page_index, asrgb=True)
        except imagecodecs.TiffError as error:
            compression = getattr(page.compression, "name", page.compression)
            raise UnsupportedImageError(f"TIFF with compression {compression}: {error}") from error
        # libtiff applies the flips of an orientation but not its transposition: restore the stored order.
        flipped_axes = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation, ())
        sample_format = SampleFormat("RGB", 255, profile=_find_profile(page))
        return convert_array_to_srgb(np.flip(samples, flipped_axes), sample_format)


def _is_decoded_as_rgb(page: TiffPage) -> bool:
    """Whether the codec itself converts the YCbCr samples of `page`."""
    return page.compression in JPEG_COMPRESSIONS and page.planarconfig == PLANARCONFIG.CONTIG


def _requires_libtiff(page: TiffPage) -> bool:
    """tifffile decodes neither subsampled YCbCr nor the legacy codecs, such as old-style JPEG and LogLuv."""
    if page.compression == COMPRESSION.OJPEG or page.compression not in TIFF.DECOMPRESSORS:
        return True
    is_subsampled = tuple(page.tags.valueof("YCbCrSubSampling", (2, 2))) != (1, 1)
    return page.photometric == PHOTOMETRIC.YCBCR and is_subsampled and not _is_decoded_as_rgb(page)


def _get_rationals(page: TiffPage, tag: str | int, default: tuple[float, ...]) -> np.ndarray:
    if tag not in page.tags:
        return np.array(default, float)
    values = np.array(page.tags[tag].value, float).ravel()
    if page.tags[tag].dtype not in (5, 10):  # RATIONAL and SRATIONAL
        return values
    return values[::2] / np.where(values[1::2], values[1::2], np.inf)


def _find_profile(page: TiffPage) -> bytes | None:
    if profile := page.tags.valueof("InterColorProfile"):
        return bytes(profile)
    chromaticities = [
        *_get_rationals(page, "WhitePoint", SRGB_CHROMATICITIES[:2]),
        *_get_rationals(page, "PrimaryChromaticities", SRGB_CHROMATICITIES[2:]),
    ]
    curves = page.tags.valueof("TransferFunction")
    if curves is not None:
        curves = np.array(curves, np.uint16).reshape(-1, 2**page.bitspersample)
        entry_step = 17 if page.bitspersample == 16 else 1  # Little CMS takes at most 32,767 entries.
        curves = np.ascontiguousarray(curves[:, ::entry_step].squeeze())
    return build_profile(chromaticities if all(chromaticities) else SRGB_CHROMATICITIES, curves=curves)


def _check_supported(page: TiffPage) -> None:
    if page.photometric not in MODES:
        name = getattr(page.photometric, "name", page.photometric)
        raise UnsupportedImageError(f"TIFF photometric interpretation {name} is not supported")
    if page.dtype is None or page.dtype.kind not in "buif":
        raise UnsupportedImageError(
            f"TIFF sample format {page.sampleformat} with {page.bitspersample} bits is not supported"
        )
    if page.imagedepth > 1:
        raise UnsupportedImageError(f"a TIFF volume of depth {page.imagedepth} is not supported")
    has_other_inks = page.tags.valueof("InkSet", 1) != 1 or page.samplesperpixel - len(page.extrasamples) != 4
    if page.photometric == PHOTOMETRIC.SEPARATED and has_other_inks:
        raise UnsupportedImageError("TIFF separations other than CMYK are not supported")


def _interpret_samples(page: TiffPage) -> tuple[Iterator[np.ndarray], SampleFormat]:
    """Return the bands of `page`, with gray, RGB, CMYK or L*a*b* channels, and their format."""
    _check_supported(page)
    assert page.dtype is not None
    mode, bands = MODES[page.photometric], read_bands(page)
    if page.photometric == PHOTOMETRIC.PALETTE:
        return _apply_palette(page, bands)
    if isinstance(page.bitspersample, tuple):  # RGB565, which tifffile expands to 8 bits.
        minimum, maximum = 0.0, 255.0
    elif mode == "LAB":
        minimum, maximum = 0.0, 1.0 if page.dtype.kind == "f" else 2**page.bitspersample - 1
    else:
        minimum, maximum = infer_sample_range(read_bands(page), page.dtype, page.bitspersample)
    sample_format = SampleFormat(
        mode,
        maximum,
        minimum,
        *_find_alpha(page, CHANNEL_COUNTS[mode]),
        is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
        profile=_find_profile(page),
    )
    if mode == "LAB":
        return (_decode_lab(page, band, maximum) for band in bands), replace(sample_format, maximum=1)
    if page.photometric == PHOTOMETRIC.YCBCR and not _is_decoded_as_rgb(page):
        bands = (_convert_ycbcr(page, band, maximum) for band in bands)
    return bands, sample_format


def _find_alpha(page: TiffPage, color_channel_count: int) -> tuple[int | None, bool]:
    """Return the index of the alpha channel, if any, and whether the colors are premultiplied by it."""
    first_extra_index = page.samplesperpixel - len(page.extrasamples)
    for index, meaning in enumerate(page.extrasamples, first_extra_index):
        if meaning != EXTRASAMPLE.UNSPECIFIED and index >= color_channel_count:
            return index, meaning == EXTRASAMPLE.ASSOCALPHA
    is_untagged_rgba = first_extra_index == 4 and color_channel_count == 3
    return 3 if is_untagged_rgba else None, False


def _apply_palette(page: TiffPage, bands: Iterator[np.ndarray]) -> tuple[Iterator[np.ndarray], SampleFormat]:
    if page.colormap is None:
        raise UnsupportedImageError("the TIFF palette image has no color map")
    palette = page.colormap.T
    if palette.max() > 255:  # Some encoders store 8-bit entries, and others shift them by 8 bits.
        palette = palette >> 8
    palette = palette.astype(np.uint8)
    alpha_index, _ = _find_alpha(page, 1)

    def look_up_colors(band: np.ndarray) -> np.ndarray:
        colors = palette.take(band[..., 0], axis=0)
        if alpha_index is None:
            return colors
        return np.dstack([colors, band[..., alpha_index] * (255 / (2**page.bitspersample - 1))])

    sample_format = SampleFormat("RGB", 255, alpha_index=alpha_index and 3, profile=_find_profile(page))
    return map(look_up_colors, bands), sample_format


def _decode_lab(page: TiffPage, band: np.ndarray, maximum: float) -> np.ndarray:
    """Return L*, a* and b*, followed by any extra channels scaled to 0..1."""
    color_count = 3 if page.samplesperpixel - len(page.extrasamples) >= 3 else 1
    if band.dtype.kind == "i":
        band = band.view(f"u{band.itemsize}")
    lab = np.zeros((*band.shape[:2], 3), np.float32)
    lab[..., :color_count] = band[..., :color_count]
    if page.photometric == PHOTOMETRIC.ITULAB:
        lower, upper = _get_rationals(page, DECODE_TAG, ITU_LAB_RANGES).reshape(-1, 2).T
        lab[..., :color_count] = (lower + lab / maximum * (upper - lower))[..., :color_count]
    elif band.dtype.kind != "f":
        step = (maximum + 1) / 256
        chroma = lab[..., 1:color_count]
        chroma /= step
        if page.photometric == PHOTOMETRIC.CIELAB:  # Two's complement.
            chroma[chroma >= 128] -= 256
            lab[..., 0] *= 100 / maximum
        else:
            chroma -= 128
            lab[..., 0] *= 100 / (255 * step)
    return np.dstack([lab, band[..., color_count:] / np.float32(maximum)])


def _convert_ycbcr(page: TiffPage, band: np.ndarray, maximum: float) -> np.ndarray:
    """Return `band` with RGB in its first three channels, still on the scale of `maximum`."""
    midpoint = 0.5 if band.dtype.kind == "f" else (maximum + 1) / 2
    references = _get_rationals(page, "ReferenceBlackWhite", (0, maximum, *(midpoint, maximum) * 2))
    if references.max() <= 255 < maximum:  # 8-bit reference values in a file of greater depth.
        references = np.where(references == 255, maximum, references * (maximum + 1) / 256)
    black, white = references.reshape(3, 2).T
    scales = np.array([maximum, maximum - midpoint, maximum - midpoint]) / (white - black)
    luma, blue_difference, red_difference = np.moveaxis((band[..., :3] - black) * scales, 2, 0)
    red_weight, green_weight, blue_weight = _get_rationals(page, "YCbCrCoefficients", (0.299, 0.587, 0.114))
    red = luma + red_difference * (2 - 2 * red_weight)
    blue = luma + blue_difference * (2 - 2 * blue_weight)
    green = (luma - red_weight * red - blue_weight * blue) / green_weight
    return np.dstack([red, green, blue, band[..., 3:]])
