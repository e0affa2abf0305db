"""Every sample format gives the pixels of its 8-bit sRGB equivalent."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from painting2photo.errors import UserError
from painting2photo.io import srgb, tiff_samples
from painting2photo.io.reader import normalize_image, read_image

RGB = np.random.default_rng(0).integers(0, 256, (40, 52, 3), np.uint8)
RGB[0, :2] = [[255] * 3, [0] * 3]
GRAY = RGB[..., :1]
ALPHA = RGB[::-1, :, 1:2]
ENCODERS = {
    "uint8": lambda values: values.round().astype(np.uint8),
    "int8": lambda values: (values - 128).round().astype(np.int8),
    "uint16": lambda values: (values * 257).round().astype(np.uint16),
    "int16": lambda values: (values * 257 - 32768).round().astype(np.int16),
    "positive_int16": lambda values: (values / 255 * 32767).round().astype(np.int16),
    "uint32": lambda values: (values * 0x01010101).round().astype(np.uint32),
    "unscaled_int32": lambda values: (values * 257).round().astype(np.int32),
    "float16": lambda values: (values / 255).astype(np.float16),
    "float32": lambda values: (values / 255).astype(np.float32),
    "unscaled_float64": lambda values: values,
}


@pytest.fixture(autouse=True)
def use_small_bands(monkeypatch):
    monkeypatch.setattr(srgb, "BAND_PIXELS", 600)
    monkeypatch.setattr(tiff_samples, "BAND_PIXELS", 600)


def assert_pixels(path, expected, tolerance=0):
    actual = np.asarray(read_image(path), float)
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), atol=tolerance)
    assert actual.shape[:2] == expected.shape[:2]


def composite_on_white(color):
    return color * (ALPHA / 255) + (255 - ALPHA)


def write_tiff(directory, samples, **options):
    tifffile.imwrite(directory / "a.tif", samples.squeeze(), metadata=None, **options)
    return directory / "a.tif"


def overwrite_tag(path, name, value):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags[name].overwrite(value)


@pytest.mark.parametrize("sample_type", ENCODERS)
@pytest.mark.parametrize(
    "photometric, stored, expected",
    [
        ("minisblack", GRAY, GRAY),
        ("miniswhite", 255 - GRAY, GRAY),
        ("rgb", RGB, RGB),
        ("separated", np.dstack([255 - RGB, 0 * GRAY]), RGB),
    ],
    ids=["minisblack", "miniswhite", "rgb", "cmyk"],
)
def test_tiff_sample_types(tmp_path, sample_type, photometric, stored, expected):
    samples = ENCODERS[sample_type](stored.astype(float))
    assert_pixels(write_tiff(tmp_path, samples, photometric=photometric), expected)


@pytest.mark.parametrize("bit_depth", [1, 2, 4, 10, 12, 14])
def test_tiff_packed_bit_depths(tmp_path, bit_depth):
    maximum = 2**bit_depth - 1
    samples = (GRAY / 255 * maximum).round().astype(np.uint8 if bit_depth < 8 else np.uint16)
    assert_pixels(write_tiff(tmp_path, samples, bitspersample=bit_depth), samples / maximum * 255, 0.51)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">", "bigtiff": True},
        {"compression": "lzw", "predictor": True, "rowsperstrip": 7},
        {"compression": "zstd", "byteorder": ">"},
        {"tile": (16, 32)},
    ],
)
def test_tiff_layouts(tmp_path, planar, options):
    samples = RGB * np.uint16(256) + 127
    samples = np.moveaxis(samples, 2, 0) if planar else samples
    planarconfig = "separate" if planar else "contig"
    path = write_tiff(tmp_path, samples, photometric="rgb", planarconfig=planarconfig, **options)
    assert_pixels(path, RGB)


@pytest.mark.parametrize("sample_type", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("photometric, color", [("minisblack", GRAY), ("rgb", RGB)], ids=["gray", "rgb"])
@pytest.mark.parametrize("meaning", ["unassalpha", "assocalpha", "unspecified"])
def test_tiff_extra_samples(tmp_path, sample_type, photometric, color, meaning):
    stored = color * (ALPHA / 255 if meaning == "assocalpha" else 1.0)
    samples = ENCODERS[sample_type](np.dstack([stored, ALPHA]))
    path = write_tiff(tmp_path, samples, photometric=photometric, extrasamples=[meaning])
    assert_pixels(path, color if meaning == "unspecified" else composite_on_white(color), 1.5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_tiff_palette(tmp_path, dtype):
    palette = np.random.default_rng(1).integers(0, 256, (np.iinfo(dtype).max + 1, 3), np.uint16)
    indices = ENCODERS[dtype.__name__](GRAY[..., 0].astype(float))
    path = write_tiff(tmp_path, indices, photometric="palette", colormap=palette.T * 257)
    assert_pixels(path, palette[indices])


@pytest.mark.parametrize(
    "photometric, samples",
    [
        (8, np.uint8([138, 81, 70])),
        (8, np.uint16([35579, 80.8 * 256, 69.9 * 256])),
        (9, np.uint8([138, 209, 198])),
        (9, np.uint16([35441, 208.8 * 256, 197.9 * 256])),
        (10, np.uint8([138, 249, 185])),
    ],
)
def test_tiff_lab_red(tmp_path, photometric, samples):
    path = write_tiff(tmp_path, np.tile(samples, (4, 5, 1)), photometric="rgb")
    overwrite_tag(path, "PhotometricInterpretation", photometric)
    assert_pixels(path, np.tile([255, 0, 0], (4, 5, 1)), 4)


def test_tiff_lab_with_negative_chroma(tmp_path):
    path = write_tiff(tmp_path, np.tile(np.uint8([122, 256 - 30, 256 - 9]), (4, 5, 1)), photometric="cielab")
    assert_pixels(path, np.tile([0, 128, 128], (4, 5, 1)), 6)


@pytest.mark.parametrize("dtype, scale", [(np.uint8, 1), (np.uint16, 256)])
def test_tiff_ycbcr(tmp_path, dtype, scale):
    luma = RGB @ [0.299, 0.587, 0.114]
    chroma = (RGB[..., [2, 0]] - luma[..., None]) / [1.772, 1.402]
    samples = np.dstack([luma / 255 * np.iinfo(dtype).max, (chroma + 128) * scale]).round().astype(dtype)
    assert_pixels(write_tiff(tmp_path, samples, photometric="ycbcr", subsampling=(1, 1)), RGB, 1)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiff_subsampled_ycbcr_is_upright(tmp_path, orientation):
    luma = GRAY[:4, :6, 0]
    blocks = luma.reshape(2, 2, 3, 2).transpose(0, 2, 1, 3).reshape(6, 4)
    samples = np.resize(np.hstack([blocks, np.full((6, 2), 128, np.uint8)]), (4, 6, 3))
    tags = [(274, "H", 1, orientation)]
    upright = np.asarray(read_image(write_tiff(tmp_path, luma, extratags=tags)))
    path = write_tiff(tmp_path, samples, photometric="ycbcr", subsampling=(1, 1), extratags=tags)
    overwrite_tag(path, "YCbCrSubSampling", (2, 2))
    assert_pixels(path, upright, 1)


def test_tiff_jpeg_compression(tmp_path):
    color = np.full((32, 48, 3), (200, 100, 50), np.uint8)
    assert_pixels(write_tiff(tmp_path, color, compression="jpeg", tile=(16, 16)), color, 2)


@pytest.mark.parametrize(
    "samples, options, cause",
    [
        (np.float32([[0, np.nan]] * 2), {}, "NaN"),
        (np.ones((2, 2), np.complex64), {}, "sample format"),
        (GRAY, {"photometric": "cfa"}, "CFA"),
    ],
)
def test_unsupported_tiff_names_the_cause(tmp_path, samples, options, cause):
    with pytest.raises(UserError, match=f"a.tif: .*{cause}"):
        read_image(write_tiff(tmp_path, samples, **options))


@pytest.mark.parametrize("container", ["jp2", "j2k"])
@pytest.mark.parametrize("bit_depth, is_signed", [(8, False), (12, False), (16, False), (16, True)])
@pytest.mark.parametrize("has_alpha", [False, True])
@pytest.mark.parametrize("color", [GRAY, RGB], ids=["gray", "rgb"])
def test_jpeg2000_sample_types(tmp_path, container, bit_depth, is_signed, has_alpha, color):
    values = (np.dstack([color, ALPHA]) if has_alpha else color) / 255 * (2**bit_depth - 1)
    dtype = np.int16 if is_signed else np.uint8 if bit_depth == 8 else np.uint16
    samples = (values.round() - 32768 * is_signed).astype(dtype).squeeze()
    options = {"colorspace": "gray" if color is GRAY else "srgb"}
    if has_alpha:
        options["extrasample"] = imagecodecs.JPEG2K.EXTRA.UNASSALPHA
    path = tmp_path / "a.jp2"
    path.write_bytes(
        imagecodecs.jpeg2k_encode(samples, codecformat=container, bitspersample=bit_depth, **options)
    )
    assert_pixels(path, composite_on_white(color) if has_alpha else color, has_alpha)


def test_jpeg2000_cmyk(tmp_path):
    Image.fromarray(RGB).convert("CMYK").save(tmp_path / "a.jp2")
    assert_pixels(tmp_path / "a.jp2", RGB)


def test_16_bit_jpeg2000_opened_by_the_caller(tmp_path):
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(RGB * np.uint16(257)))
    with Image.open(tmp_path / "a.jp2") as image:
        np.testing.assert_array_equal(normalize_image(image), RGB)


@pytest.mark.parametrize("color", [GRAY, RGB], ids=["gray", "rgb"])
def test_16_bit_png_with_alpha(tmp_path, color):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(np.dstack([color, ALPHA]) * np.uint16(257)))
    assert_pixels(tmp_path / "a.png", composite_on_white(color), 1)
