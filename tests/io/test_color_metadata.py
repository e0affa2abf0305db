import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

from painting2photo.errors import UserError
from painting2photo.io.color_profiles import ROMM_CHROMATICITIES, build_profile
from painting2photo.io.matrix_shaper import fit_matrix_shaper
from painting2photo.io.reader import normalize_image, read_image

COLOR = (200, 100, 50)
IMAGE = Image.new("RGB", (64, 64), COLOR)
# COLOR in each color space, converted to sRGB with the published matrices and curves.
FROM_DISPLAY_P3, FROM_ADOBE_RGB, FROM_LINEAR = (215, 93, 31), (227, 100, 42), (229, 168, 122)
P3_CHROMATICITIES = (31270, 32900, 68000, 32000, 26500, 69000, 15000, 6000)


def assert_color(path, expected, tolerance=1):
    assert read_image(path).getpixel((1, 1)) == pytest.approx(expected, abs=tolerance)


def convert_exactly(samples, profile):
    options = {"colorspace": "rgb", "outcolorspace": "rgb", "flags": imagecodecs.CMS.FLAGS.NOOPTIMIZE}
    return imagecodecs.cms_transform(
        samples, profile, imagecodecs.cms_profile("srgb"), outdtype="u1", **options
    )


def save_heif(path, **options):
    pillow_heif.from_pillow(IMAGE).save(path, quality=-1, chroma=444, **options)


@pytest.mark.parametrize(
    "chunks, expected",
    [
        ({b"gAMA": struct.pack(">I", 100_000)}, FROM_LINEAR),
        ({b"gAMA": struct.pack(">I", 45_455)}, COLOR),
        ({b"gAMA": struct.pack(">I", 100_000), b"sRGB": b"\0"}, COLOR),
        ({b"cHRM": struct.pack(">8I", *P3_CHROMATICITIES)}, FROM_DISPLAY_P3),
        ({b"cICP": bytes([12, 13, 0, 1]), b"gAMA": struct.pack(">I", 100_000)}, FROM_DISPLAY_P3),
    ],
)
def test_png_color_chunks(tmp_path, chunks, expected):
    info = PngImagePlugin.PngInfo()
    for chunk_type, data in chunks.items():
        info.add(chunk_type, data)
    IMAGE.save(tmp_path / "a.png", pnginfo=info)
    assert_color(tmp_path / "a.png", expected, tolerance=0 if expected == COLOR else 1)


@pytest.mark.parametrize(
    "primaries, transfer, expected", [(1, 13, COLOR), (12, 13, FROM_DISPLAY_P3), (1, 8, FROM_LINEAR)]
)
def test_nclx(tmp_path, primaries, transfer, expected):
    save_heif(tmp_path / "a.heic", color_primaries=primaries, transfer_characteristics=transfer)
    assert_color(tmp_path / "a.heic", expected, 3)
    avif = imagecodecs.avif_encode(np.asarray(IMAGE), primaries=primaries, transfer=transfer)
    (tmp_path / "a.avif").write_bytes(avif)
    assert_color(tmp_path / "a.avif", expected, 3)


def test_hdr_is_rejected(tmp_path):
    save_heif(tmp_path / "a.heic", color_primaries=9, transfer_characteristics=16)
    with pytest.raises(UserError, match=r"a.heic: HDR \(PQ\)"):
        read_image(tmp_path / "a.heic")


def test_exif_adobe_rgb(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    IMAGE.save(tmp_path / "a.jpg", exif=exif, quality=100)
    assert_color(tmp_path / "a.jpg", FROM_ADOBE_RGB, 2)


def test_tiff_colorimetry_tags(tmp_path):
    rationals = [number for value in P3_CHROMATICITIES for number in (value, 100_000)]
    tags = [(318, "2I", 2, rationals[:4]), (319, "2I", 6, rationals[4:])]
    tifffile.imwrite(tmp_path / "p3.tif", np.asarray(IMAGE), extratags=tags)
    assert_color(tmp_path / "p3.tif", FROM_DISPLAY_P3)
    tags = [(301, "H", 256, list(range(0, 65536, 257)))]
    tifffile.imwrite(tmp_path / "linear.tif", np.asarray(IMAGE), extratags=tags)
    assert_color(tmp_path / "linear.tif", FROM_LINEAR)


def test_bmp_embedded_profile(tmp_path):
    profile, pixels = imagecodecs.cms_profile("displayp3"), bytes(COLOR[::-1]) * 16
    header = struct.pack("<IiiHH40x4s52xII4x", 124, 4, 4, 1, 24, b"DEBM", 124 + len(pixels), len(profile))
    (tmp_path / "a.bmp").write_bytes(b"BM" + struct.pack("<8xI", 138) + header + pixels + profile)
    assert_color(tmp_path / "a.bmp", FROM_DISPLAY_P3)


@pytest.mark.parametrize("dtype, scale", [(np.uint8, 1), (np.uint16, 257)])
def test_jpeg2000_profile(tmp_path, dtype, scale):
    samples, profile = np.asarray(IMAGE, dtype) * scale, imagecodecs.cms_profile("displayp3")
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(samples, iccprofile=profile))
    assert_color(tmp_path / "a.jp2", FROM_DISPLAY_P3)


@pytest.mark.parametrize("is_gray", [False, True])
def test_linear_16_bit_samples_keep_their_shadows(tmp_path, is_gray):
    expected = np.random.default_rng(0).integers(0, 256, (32, 32, 1 if is_gray else 3))
    encoded = expected / 255
    linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
    profile = imagecodecs.cms_profile("gray", gamma=1.0) if is_gray else imagecodecs.cms_profile("linearrgb")
    samples = (linear * 65535).round().astype(np.uint16).squeeze()
    tifffile.imwrite(tmp_path / "a.tif", samples, iccprofile=profile)
    assert np.abs(np.asarray(read_image(tmp_path / "a.tif")) - expected).max() <= 1


@pytest.mark.parametrize("name", ["srgb", "adobergb", "displayp3", "linearrgb", "romm"])
def test_16_bit_matrix_profile_matches_little_cms(tmp_path, name):
    profile = build_profile(ROMM_CHROMATICITIES, 1.8) if name == "romm" else imagecodecs.cms_profile(name)
    samples = (65535 * np.random.default_rng(1).random((200, 200, 3)) ** 3).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", samples, iccprofile=profile, byteorder=">")
    assert fit_matrix_shaper(profile) is not None
    assert (
        np.abs(np.asarray(read_image(tmp_path / "a.tif"), int) - convert_exactly(samples, profile)).max() <= 1
    )


def test_16_bit_profile_with_a_tinted_black_point_uses_little_cms(tmp_path):
    tinted_black = np.linspace([12000, 0, 0], 65535, 256, axis=1).astype(np.uint16, order="C")
    profile = build_profile(ROMM_CHROMATICITIES, curves=tinted_black)
    samples = np.random.default_rng(1).integers(0, 65536, (32, 32, 3), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", samples, iccprofile=profile)
    assert fit_matrix_shaper(profile) is None
    assert np.array_equal(read_image(tmp_path / "a.tif"), convert_exactly(samples, profile))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif"])
@pytest.mark.parametrize("profile", [b"not a profile", imagecodecs.cms_profile("adobergb")[:300]], ids=len)
def test_damaged_profile_is_rejected(tmp_path, suffix, profile):
    IMAGE.save(tmp_path / f"a{suffix}", icc_profile=profile)
    with pytest.raises(UserError, match=f"a{suffix}: its ICC profile is damaged"):
        read_image(tmp_path / f"a{suffix}")


def test_profile_for_other_channels_is_ignored():
    image = IMAGE.copy()
    image.info["icc_profile"] = imagecodecs.cms_profile("gray", gamma=1.0)
    assert normalize_image(image).getpixel((0, 0)) == COLOR


def test_normalize_image_does_not_modify_its_argument():
    image = IMAGE.copy()
    image.info["icc_profile"] = imagecodecs.cms_profile("displayp3")
    assert normalize_image(image).getpixel((0, 0)) == pytest.approx(FROM_DISPLAY_P3, abs=1)
    assert image.getpixel((0, 0)) == COLOR
