import numpy as np
import pytest
from PIL import Image, ImageFilter

from painting2photo.errors import UserError
from painting2photo.io.masks import read_mask

Y, X = np.mgrid[:96, :128]
SUBJECT = np.hypot(Y - 44, X - 58) < 30
OUTLINE = (np.hypot(Y - 44, X - 58) < 35) & ~SUBJECT
INSTANCES = SUBJECT * np.where(X < 58, 1, 2)
NOISE = np.random.default_rng(0).integers(0, 256, (96, 128, 3))
BLACK, WHITE, RED = (0, 0, 0), (255, 255, 255), (255, 0, 0)


def create_image(*channels, dtype=np.uint8):
    return Image.fromarray(np.dstack(channels).squeeze().astype(dtype))


def create_indexed(indices, colors, **info):
    image = create_image(indices)
    palette = np.zeros((256, 3), np.uint8)
    palette[: len(colors)], palette[255] = colors, (224, 224, 192)
    image.putpalette(palette.tobytes())
    image.info.update(info)
    return image


PLAIN = create_image(SUBJECT * 255)
VOC = create_indexed(INSTANCES + OUTLINE * 255, [BLACK, (128, 0, 0), (0, 64, 0)])
RED_ON_BLACK = create_indexed(SUBJECT, [BLACK, RED]).convert("RGB")
RED_ON_WHITE = create_indexed(SUBJECT, [WHITE, RED]).convert("RGB")
EXACT_FORMS = {
    "plain.png": PLAIN,
    "plain.gif": PLAIN,
    "plain.jpg": PLAIN,
    "one_bit.tif": PLAIN.convert("1"),
    "opaque_rgba.png": PLAIN.convert("RGBA"),
    "gray_palette.png": PLAIN.convert("P"),
    "zero_one.png": create_image(SUBJECT),
    "void_outline.png": create_image(SUBJECT + OUTLINE * 255),
    "void_outline_rgb.png": create_image(INSTANCES + OUTLINE * 255).convert("RGB"),
    "instances.png": create_image(INSTANCES),
    "instances.gif": create_image(INSTANCES),
    "many_instances.png": create_image(SUBJECT * (1 + X // 6 + 22 * (Y // 12))),
    "gray_instances.png": create_image(SUBJECT * np.where(X < 58, 85, 255)),
    "instances_16_bit.png": create_image(SUBJECT * np.where(X < 58, 1, 26001), dtype=np.uint16),
    "ignore_minus_one.tif": create_image(INSTANCES - OUTLINE, dtype=np.int32),
    "probabilities.tif": create_image(SUBJECT * 0.8 + NOISE[..., 0] / 2000, dtype=np.float32),
    "dark_gray_background.png": create_image(np.where(SUBJECT, 235, 16)),
    "voc.png": VOC,
    "voc.gif": VOC,
    "voc_rgb.png": VOC.convert("RGB"),
    "voc_transparent.png": create_indexed(INSTANCES + OUTLINE * 255, [BLACK, RED, WHITE], transparency=0),
    "viridis.png": create_indexed(INSTANCES, [(68, 1, 84), (33, 145, 140), (253, 231, 37)]),
    "subject_at_index_0.png": create_indexed(~SUBJECT, [RED, BLACK]),
    "red_on_black.gif": RED_ON_BLACK,
    "red_on_white.png": RED_ON_WHITE,
    "red_on_white.gif": RED_ON_WHITE,
    "overlay.png": create_image(RED_ON_BLACK, SUBJECT * 102),
    "black_overlay.png": create_image(NOISE * 0, SUBJECT * 255),
    "cut_out.png": create_image(NOISE, SUBJECT * 255),
    "transparent_column.png": create_image(PLAIN.convert("RGB"), (X < 127) * 255),
    "translucent.png": create_image(PLAIN.convert("RGB"), X * 0 + 102),
}
BLURRED = PLAIN.filter(ImageFilter.GaussianBlur(3))
APPROXIMATE_FORMS = {
    "plain.jpg": PLAIN,
    "plain.webp": PLAIN,
    "red_on_black.jpg": RED_ON_BLACK,
    "red_on_white.jpg": RED_ON_WHITE,
    "gray_instances.jpg": EXACT_FORMS["gray_instances.png"],
    "anti_aliased.png": PLAIN.resize((512, 384), Image.Resampling.BICUBIC).reduce(4),
    "feathered.png": BLURRED,
    "feathered.gif": create_image(BLURRED, X * 0, X * 0),
    "feathered_cut_out.png": create_image(NOISE, BLURRED),
    "saliency.png": create_image(np.maximum(BLURRED, X > 20)),
}


@pytest.mark.parametrize("name", EXACT_FORMS)
def test_mask_form_gives_the_exact_foreground(tmp_path, name):
    EXACT_FORMS[name].save(tmp_path / name)
    mask = read_mask(tmp_path / name)
    assert mask.dtype == bool and np.array_equal(mask, SUBJECT)


@pytest.mark.parametrize("name", APPROXIMATE_FORMS)
def test_lossy_or_soft_mask_differs_only_at_the_edge(tmp_path, name):
    APPROXIMATE_FORMS[name].save(tmp_path / name, quality=60)
    errors = read_mask(tmp_path / name) != SUBJECT
    assert errors.sum() < 0.03 * SUBJECT.sum()


@pytest.mark.parametrize("value", [0, 1, 255])
def test_uniform_mask_is_empty_or_full(tmp_path, value):
    Image.new("L", (4, 3), value).save(tmp_path / "mask.png")
    assert read_mask(tmp_path / "mask.png").tolist() == [[value > 0] * 4] * 3


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    PLAIN.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "mask.png", exif=exif)
    assert np.array_equal(read_mask(tmp_path / "mask.png"), SUBJECT)


@pytest.mark.parametrize(
    "image, message",
    [
        (create_image(NOISE[..., 0]), "is not a mask"),
        (create_image(2 - SUBJECT + OUTLINE), "values 1 to 3: give its background the value 0"),
    ],
)
def test_image_without_a_recognizable_background_is_rejected(tmp_path, image, message):
    image.save(tmp_path / "mask.png")
    with pytest.raises(UserError, match=message):
        read_mask(tmp_path / "mask.png")
