"""Pages, truncation, resolution, failed writes, and isolation from the host program."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image

from painting2photo.errors import UserError
from painting2photo.io.reader import list_pages, open_image_file, read_image, read_stored_size
from painting2photo.io.writer import read_stamp, write_animation, write_image

PIXELS = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
IMAGE = Image.fromarray(PIXELS)
SUFFIXES = [".jpg", ".png", ".tif", ".webp", ".avif", ".heic", ".jp2", ".bmp", ".gif"]


def run_python(source, *arguments):
    command = [sys.executable, "-c", source, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


def test_tiff_pages_exclude_previews_levels_and_masks(tmp_path):
    path = tmp_path / "album.tif"
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(PIXELS[::4, ::4], subfiletype=1)
        tiff.write(PIXELS, tile=(16, 16))
        tiff.write(PIXELS[::2, ::2], tile=(16, 16))
        tiff.write(PIXELS[..., 0] > 0, subfiletype=4, photometric="mask")
        tiff.write(255 - PIXELS[::2, ::2], subfiletype=2)
    assert list_pages(path) == [1, 4]
    assert (read_stored_size(path), read_stored_size(path, 4)) == ((96, 64), (48, 32))
    np.testing.assert_array_equal(read_image(path), PIXELS)
    np.testing.assert_array_equal(read_image(path, page=4), 255 - PIXELS[::2, ::2])
    with pytest.raises(UserError, match="no full page with index 0"):
        read_image(path, page=0)


def test_full_page_in_a_subifd_of_the_preview(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(PIXELS[::4, ::4], subfiletype=1, subifds=1)
        tiff.write(PIXELS, subfiletype=0)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), PIXELS)


def test_heif_pages_start_with_the_primary_image(tmp_path):
    heif = pillow_heif.from_pillow(Image.new("RGB", (64, 64), "red"))
    heif.add_from_pillow(Image.new("RGB", (96, 64), "blue"))
    heif.save(tmp_path / "a.heic", primary_index=1)
    assert list_pages(tmp_path / "a.heic") == [1, 0]
    assert read_image(tmp_path / "a.heic").getpixel((80, 0)) == pytest.approx((0, 0, 255), abs=3)
    assert read_image(tmp_path / "a.heic", page=0).getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)


def test_tiff_truncated_between_pages_is_rejected(tmp_path):
    path = tmp_path / "a.tif"
    IMAGE.save(path, save_all=True, append_images=[IMAGE, IMAGE])
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages[2].offset
    data = path.read_bytes()
    for length in offset, offset + 1, offset + 20:
        path.write_bytes(data[:length])
        with pytest.raises(UserError, match="TIFF page 3 is truncated"):
            list_pages(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_truncated_file_is_rejected(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    write_image(IMAGE, path)
    data = path.read_bytes()
    for fraction in 0.001, 0.01, 0.25, 0.5, 0.75, 0.98:
        path.write_bytes(data[: int(fraction * len(data))])
        with pytest.raises(UserError, match=f"cannot read .*a{suffix}: "):
            read_image(path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dpi", [None, (300, 300), (72, 600)])
def test_resolution_and_stamp_round_trip(tmp_path, suffix, dpi):
    path = tmp_path / f"a{suffix}"
    write_image(IMAGE, path, "v2 a=b c", dpi)
    assert read_image(path).info == ({"dpi": dpi} if dpi and suffix != ".gif" else {})
    assert read_stamp(path) == (None if suffix == ".bmp" else "v2 a=b c")
    if dpi and suffix in (".jpg", ".png", ".tif", ".jp2", ".bmp"):
        with Image.open(path) as image:
            assert image.info["dpi"] == pytest.approx(dpi, abs=0.02)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".avif", ".heic"])
def test_resolution_is_rotated_with_the_image(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    exif = Image.Exif()
    exif.update({274: 6, 282: 100.0, 283: 200.0, 296: 3})
    (pillow_heif.from_pillow(IMAGE) if suffix == ".heic" else IMAGE).save(path, exif=exif.tobytes())
    image = read_image(path)
    assert (image.size, image.info["dpi"]) == ((64, 96), (508, 254))


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
def test_write_that_does_not_fit_fails_and_leaves_no_file(tmp_path):
    for suffix in SUFFIXES:
        write_image(IMAGE, tmp_path / f"a{suffix}")
    source = """
import resource, sys
from pathlib import Path
from painting2photo.io.reader import read_image
from painting2photo.io.writer import write_image

image = read_image(Path(sys.argv[1], "a.png"))
for path in sorted(Path(sys.argv[1]).iterdir()):
    for limit in 1000, path.stat().st_size - 10:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
        try:
            write_image(image, path.with_stem("b"))
        except OSError as error:
            assert "cannot write" in str(error), error
        else:
            sys.exit(f"{path.suffix} was written within {limit} bytes")
"""
    run_python(source, tmp_path)
    assert len(list(tmp_path.iterdir())) == len(SUFFIXES)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_host_pixel_limit_applies_only_to_the_host(tmp_path, monkeypatch, suffix):
    path, host_path = tmp_path / f"a{suffix}", tmp_path / "host.png"
    write_image(IMAGE, path)
    IMAGE.save(host_path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_image(path).size == IMAGE.size
    with ThreadPoolExecutor(1) as host_thread, open_image_file(path):
        assert isinstance(host_thread.submit(Image.open, host_path).exception(), Image.DecompressionBombError)
    with pytest.raises(Image.DecompressionBombError):
        Image.open(host_path)


def test_reading_a_jpeg_changes_no_setting_and_imports_no_other_codec(tmp_path):
    IMAGE.save(tmp_path / "a.jpg")
    source = """
import sys, warnings, numpy
from pathlib import Path
from PIL import Image

before = Image.MAX_IMAGE_PIXELS, list(warnings.filters)
from painting2photo.io.reader import read_image
from painting2photo.io.writer import write_image

write_image(read_image(Path(sys.argv[1])), Path(sys.argv[1]))
assert before == (Image.MAX_IMAGE_PIXELS, warnings.filters)
assert not sys.modules.keys() & {"tifffile", "imagecodecs", "pillow_heif"}
"""
    run_python(source, tmp_path / "a.jpg")


def test_animation_stores_its_frames_and_stamp(tmp_path):
    write_animation([IMAGE, IMAGE.rotate(180)], [40, 500], tmp_path / "a.gif", "v2 a")
    assert read_stamp(tmp_path / "a.gif") == "v2 a"
    with Image.open(tmp_path / "a.gif") as animation:
        assert (animation.n_frames, animation.info["duration"]) == (2, 40)


@pytest.mark.parametrize("has_exif", [False, True])
def test_jpeg_without_a_resolution_is_written_without_one(tmp_path, has_exif):
    """Pillow's `info["dpi"]` is 72 for any JPEG with EXIF and no resolution, so this reads the tags."""
    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "scanner"
    IMAGE.save(tmp_path / "in.jpg", exif=exif if has_exif else b"")
    image = read_image(tmp_path / "in.jpg")
    write_image(image, tmp_path / "out.jpg", dpi=image.info.get("dpi"))
    with Image.open(tmp_path / "out.jpg") as result:
        assert (result.info["jfif_unit"], result.info["jfif_density"]) == (0, (1, 1))
        assert list(result.getexif()) == [ExifTags.Base.Software]
