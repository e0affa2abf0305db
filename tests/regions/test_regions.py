"""The geometry of regions, given the probabilities of an ideal probe."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from painting2photo.regions.finder import locate_regions
from painting2photo.regions.probabilities import MAX_TOKEN_COUNT, RegionProbabilities, compute_grid_size
from painting2photo.regions.scan_regions import DETAIL_STRIDE, Rect

SIZE = (640, 512)
PAPER, MOUNT, RED, INK = (200, 185, 150), (120, 140, 160), (200, 50, 40), (20, 20, 20)


def draw_mask(shape, coordinates):
    mask = Image.new("L", SIZE)
    getattr(ImageDraw.Draw(mask), shape)(coordinates, fill=255)
    return mask


def draw_scan(area_mask):
    return Image.composite(Image.new("RGB", SIZE, PAPER), Image.new("RGB", SIZE, MOUNT), area_mask)


def locate_with_masks(scan, painting=None, inscription=None, seal=None):
    masks = (
        painting or Image.new("L", SIZE, 255),
        inscription or Image.new("L", SIZE),
        seal or Image.new("L", SIZE),
    )
    maps = (np.asarray(mask.reduce(DETAIL_STRIDE), np.float32) / 255 for mask in masks)
    return locate_regions(SIZE, np.asarray(scan), RegionProbabilities(*maps))


@pytest.mark.parametrize("seed", range(6))
def test_rectangle_is_located_within_one_pixel(seed):
    rng = np.random.default_rng(seed)
    left, top, right, bottom = (rng.integers(12, 150, 4) * (rng.random(4) < 0.75)).tolist()
    expected = left, top, SIZE[0] - right, SIZE[1] - bottom
    area_mask = draw_mask("rectangle", (left, top, expected[2] - 1, expected[3] - 1))
    pixels = np.asarray(draw_scan(area_mask)) + rng.normal(0, 3, (*SIZE[::-1], 3))
    regions = locate_with_masks(pixels.astype(np.uint8), area_mask)
    assert regions.outline is None
    assert regions.rect.box == pytest.approx(expected, abs=1)


def test_empty_paper_without_an_edge_is_not_cropped():
    regions = locate_with_masks(Image.new("RGB", SIZE, PAPER), draw_mask("rectangle", (0, 200, *SIZE)))
    assert regions.is_plain


def test_straight_horizon_inside_the_painting_is_not_cropped():
    assert locate_with_masks(draw_scan(draw_mask("rectangle", (0, 200, *SIZE)))).is_plain


def test_fan_has_an_outline_and_its_mount_does_not_reach_the_generator():
    area_mask = draw_mask("ellipse", (60, 30, 580, 480))
    scan = draw_scan(area_mask)
    regions = locate_with_masks(scan, area_mask)
    assert cv2.contourArea(np.float32(regions.outline)) == pytest.approx(np.pi * 260 * 225, rel=0.02)
    assert np.abs(np.asarray(regions.extract_painting(scan)) - PAPER).max() <= 2
    regions.paste_painting(scan, Image.new("RGB", regions.rect[2:], RED))
    assert (scan.getpixel((320, 250)), scan.getpixel((80, 50))) == (RED, MOUNT)


def test_asymmetric_subject_is_not_a_fan():
    subject = draw_mask("polygon", [(40, 60), (600, 330), (420, 480), (130, 400)])
    assert locate_with_masks(draw_scan(subject), subject).is_plain


def test_marks_are_counted_and_filled_from_the_paper_not_the_mount():
    area_mask = draw_mask("rectangle", (64, 64, 575, 447))
    scan = draw_scan(area_mask)
    draw = ImageDraw.Draw(scan)
    seal_boxes = [(64, 380, 94, 410), (104, 380, 134, 410)]
    for box in seal_boxes:
        draw.rectangle(box, outline=RED, width=3)
    for top in range(110, 240, 24):
        draw.line((500, top, 524, top + 8), INK, 4)
    draw.line((200, 150, 400, 300), INK, 4)  # A branch.
    text_mask, seal_mask = (
        draw_mask("rectangle", (480, 96, 543, 255)),
        draw_mask("rectangle", (64, 352, 159, 447)),
    )
    regions = locate_with_masks(scan, area_mask, text_mask, seal_mask)

    (inscription,) = regions.inscriptions
    assert inscription.rect.box == pytest.approx((500, 109, 525, 240), abs=3)
    assert np.array(sorted(seal.rect.box for seal in regions.seals)) == pytest.approx(
        np.array(seal_boxes), abs=3
    )
    regions.paste_painting(scan, regions.extract_painting(scan))
    pixels = np.asarray(scan)
    assert np.abs(pixels[370:420, 64:150] - PAPER).max() <= 2
    assert np.abs(pixels[100:250, 490:540] - PAPER).max() <= 2
    assert scan.getpixel((300, 225)) == INK


@given(st.integers(64, 60_000), st.integers(64, 60_000))
def test_token_count_is_bounded(width, height):
    columns, rows = compute_grid_size((width, height))
    assert 1 <= columns * rows <= 1.2 * MAX_TOKEN_COUNT


@given(st.integers(0, 99), st.integers(1, 100), st.integers(1, 500))
def test_rescaled_rect_is_nonempty_and_inside_the_image(x, width, side):
    rect = Rect(x, x, min(width, 100 - x), 1).rescale((100, 100), (side, side))
    assert min(rect.x, rect.y) >= 0 and min(rect.width, rect.height) >= 1 and max(rect.box) <= side
