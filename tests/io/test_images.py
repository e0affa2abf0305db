import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from painting2photo.data.builtin import draw_scene
from painting2photo.errors import UserError
from painting2photo.io.discovery import find_images
from painting2photo.io.reader import read_image
from painting2photo.io.writer import FORMATS, read_stamp, write_image

SCENE = draw_scene((0, 0), 96, 64, ink=False)


def compute_mean_error(a, b):
    assert a.size == b.size and a.mode == "RGB"
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


def write_png(path, width, height, depth, rows, extra=()):
    chunks = [(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)), *extra]
    chunks += [(b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    body = (struct.pack(">I", len(d)) + k + d + struct.pack(">I", zlib.crc32(k + d)) for k, d in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(body))
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, orientation, suffix):
    a = np.asarray(SCENE)
    transposed = a.transpose(1, 0, 2)
    stored = [
        a,
        a[:, ::-1],
        a[::-1, ::-1],
        a[::-1],
        transposed,
        transposed[::-1],
        transposed[::-1, ::-1],
        transposed[:, ::-1],
    ]
    exif = Image.Exif()
    exif[274] = orientation
    options = {} if suffix == ".tif" else {"quality": 98}
    Image.fromarray(stored[orientation - 1]).save(tmp_path / f"a{suffix}", exif=exif, **options)
    assert compute_mean_error(read_image(tmp_path / f"a{suffix}"), SCENE) < 4


def test_icc_profile_is_applied(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"tmp_").replace(b"bXYZ", b"rXYZ").replace(b"tmp_", b"bXYZ")
    for mode in "RGB", "RGBA", "P":
        image = Image.new("RGB", (4, 4), (200, 100, 50))
        image = image.quantize() if mode == "P" else image.convert(mode)
        image.save(tmp_path / "a.png", icc_profile=swapped)
        assert read_image(tmp_path / "a.png").getpixel((0, 0)) == pytest.approx((50, 100, 200), abs=1)


@pytest.mark.parametrize("mode, color", [("RGBA", (0, 0, 0, 64)), ("LA", (0, 64))])
def test_alpha_is_composited_on_white(tmp_path, mode, color):
    Image.new(mode, (2, 2), color).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").getpixel((0, 0)) == (191, 191, 191)


def test_transparent_color_key_becomes_white(tmp_path):
    Image.new("P", (2, 2), 0).save(tmp_path / "a.png", transparency=0)
    assert read_image(tmp_path / "a.png").getpixel((0, 0)) == (255, 255, 255)
    key, gray = struct.pack(">3H", 0x1234, 0x5678, 0x9ABC), struct.pack(">3H", *[0x8080] * 3)
    image = read_image(write_png(tmp_path / "b.png", 2, 1, 16, b"\0" + key + gray, [(b"tRNS", key)]))
    assert np.asarray(image).tolist() == [[[255] * 3, [128] * 3]]


@pytest.mark.parametrize(
    "name, values",
    [("a.png", np.uint16(32896)), ("a.tif", np.uint16(32896)), ("a.tif", np.float32(0.502))],
)
def test_high_bit_depth_mid_gray_is_preserved(tmp_path, name, values):
    Image.fromarray(np.full((3, 3), values)).save(tmp_path / name)
    assert read_image(tmp_path / name).getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_is_written_and_read(tmp_path, suffix):
    path = tmp_path / f"山水 [1], a=b~{suffix.upper()}"
    write_image(SCENE, path)
    assert find_images(tmp_path) == [path]
    assert compute_mean_error(read_image(path), SCENE) < 5
    assert (read_stamp(path) is not None) == (FORMATS[suffix] != "BMP")


def test_format_is_detected_from_content(tmp_path):
    SCENE.save(tmp_path / "png.jpg", "PNG")
    SCENE.save(tmp_path / "progressive.jpg", progressive=True, quality=98, subsampling=0)
    SCENE.convert("CMYK").save(tmp_path / "cmyk.jpg", quality=98)
    SCENE.save(tmp_path / "two.gif", save_all=True, append_images=[Image.new("RGB", SCENE.size)])
    for path in tmp_path.iterdir():
        assert compute_mean_error(read_image(path), SCENE) < 4


def test_hidden_and_non_image_files_are_skipped(tmp_path):
    names = [
        "._a.jpg",
        ".DS_Store",
        "Thumbs.db",
        ".ipynb_checkpoints/a.png",
        "a.txt",
        "__MACOSX/a.jpg",
        "b/a.JPG",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert find_images(tmp_path) == [tmp_path / "b/a.JPG"]


@given(st.sampled_from([".jpg", ".png", ".webp", ".tif", ".gif"]), st.floats(0, 0.9))
def test_truncated_image_error_names_the_file(tmp_path_factory, suffix, kept_fraction):
    path = tmp_path_factory.mktemp("cut") / f"cut{suffix}"
    SCENE.save(path)
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(UserError, match=f"cannot read .*cut{suffix}: "):
        read_image(path)


def test_gigapixel_image_is_rejected_from_its_header(tmp_path):
    with pytest.raises(UserError, match="40000x25000: the limit is one gigapixel"):
        read_image(write_png(tmp_path / "a.png", 40_000, 25_000, 8, b""))


def test_200_megapixel_jpeg_is_decoded_at_reduced_size(tmp_path):
    Image.new("L", (20_000, 10_000), 90).save(tmp_path / "a.jpg")
    image = read_image(tmp_path / "a.jpg", at_least=256)
    assert image.size == (2500, 1250) and image.getpixel((0, 0)) == (90, 90, 90)


def test_real_files_with_unusual_encodings_are_read(real_data):
    images = {path.name: read_image(path) for path in find_images(real_data / "awkward")}
    assert len(images) == len(list((real_data / "awkward").iterdir()))
    assert (
        compute_mean_error(
            images["cmyk_icc.jpg"], read_image(real_data / "landscape/trainA/museum_01a69cb5.jpg")
        )
        < 3
    )
    upright = images["exif_orientation_1.jpg"]
    for image in (images[f"exif_orientation_{n}.jpg"] for n in range(2, 9)):  # Each shows its own digit.
        assert 10 * compute_mean_error(image, upright) < min(
            compute_mean_error(image.transpose(method), upright) for method in (0, 1, 3)
        )


def test_tiff_metadata_is_not_copied_to_the_output(tmp_path):
    SCENE.save(tmp_path / "a.tif", tiffinfo={700: b"<x>private</x>"}, dpi=(600, 600))
    write_image(read_image(tmp_path / "a.tif"), tmp_path / "b.tif")
    assert b"private" in (tmp_path / "a.tif").read_bytes()
    assert b"private" not in (tmp_path / "b.tif").read_bytes()
