"""Synthetic inscriptions and seals, which label the training data of the region probe."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from painting2photo.errors import UserError, require

GLYPH_SIDE = 48
GLYPH_COUNT = 600
CJK_CODE_POINTS = range(0x4E00, 0x9FA6)
SUPERSAMPLING = 3
INK_COLOR = np.float32([0.1, 0.09, 0.09])
SEAL_COLORS = np.float32([[0.95, 0.3, 0.22], [0.8, 0.15, 0.15], [0.7, 0.3, 0.25], [1.0, 0.45, 0.35]])


def render_glyphs(font_file: Path, rng: np.random.Generator) -> list[np.ndarray]:
    """Return the float32 opacity of random Chinese characters, each cropped to its ink."""
    try:
        font = ImageFont.truetype(font_file, GLYPH_SIDE)
    except OSError as error:
        raise UserError(f"font={font_file} is not a readable font file") from error
    glyphs = {}  # Keyed by pixels, since all missing characters render as one glyph.
    for code_point in rng.choice(CJK_CODE_POINTS, 3 * GLYPH_COUNT, replace=False):
        canvas = Image.new("L", (2 * GLYPH_SIDE, 2 * GLYPH_SIDE))
        ImageDraw.Draw(canvas).text((GLYPH_SIDE // 2, 0), chr(code_point), 255, font)
        if box := canvas.getbbox():
            glyphs[canvas.tobytes()] = np.asarray(canvas.crop(box), np.float32) / 255
    require(len(glyphs) > GLYPH_COUNT // 10, f"font={font_file} has no Chinese characters")
    return list(glyphs.values())[:GLYPH_COUNT]


def generate_smooth_noise(shape: tuple[int, ...], period: float, rng: np.random.Generator) -> np.ndarray:
    """Return float32 noise of (height, width) `shape`, with features of about `period` pixels."""
    height, width = shape[:2]
    coarse = rng.standard_normal((int(height / period) + 2, int(width / period) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def draw_inscription(
    glyphs: list[np.ndarray], column_count: int, row_count: int, glyph_side: float, rng: np.random.Generator
) -> np.ndarray:
    """Return the opacity of columns of warped characters, with a common top edge and unequal lengths."""
    side = round(glyph_side * SUPERSAMPLING)
    row_pitch, column_pitch = (round(side * rng.uniform(1.02, limit)) for limit in (1.3, 1.6))
    cursiveness = rng.random()
    opacity: np.ndarray = np.zeros((row_count * row_pitch, column_count * column_pitch), np.float32)
    for column in range(column_count):
        length = row_count if rng.random() < 0.6 else rng.integers(row_count // 2, row_count) + 1
        for row in range(length):
            width, height = (max(round(side * (1 - 0.4 * cursiveness * rng.random())), 1) for _ in range(2))
            top, left = row * row_pitch, column * column_pitch + rng.integers(column_pitch - width + 1)
            glyph = glyphs[rng.integers(len(glyphs))]
            opacity[top : top + height, left : left + width] = cv2.resize(glyph, (width, height))
    coordinates: np.ndarray = np.indices(opacity.shape, np.float32)
    amplitude = side * (0.02 + 0.07 * cursiveness)
    for axis in range(2):
        coordinates[axis] += amplitude * generate_smooth_noise(opacity.shape, side / 2, rng)
    opacity = cv2.remap(opacity, coordinates[1], coordinates[0], cv2.INTER_LINEAR)
    # A lower threshold on the blurred strokes makes them wider, as more pressure on the brush does.
    threshold = rng.uniform(0.1, 0.4) + 0.06 * generate_smooth_noise(opacity.shape, side / 2, rng)
    blurred = cv2.GaussianBlur(opacity, (0, 0), side * rng.uniform(0.015, 0.04))
    return _downsample((6 * (blurred - threshold.clip(0.05))).clip(0, 1))


def draw_seal(glyphs: list[np.ndarray], side: float, rng: np.random.Generator) -> np.ndarray:
    """Return the opacity of a worn rectangular or oval seal, with red or with white characters."""
    is_square = rng.random() < 0.7
    width = round(side * SUPERSAMPLING * (1 if is_square else 0.7))
    height = width if is_square else round(width * rng.uniform(1.3, 2.2))
    column_count, row_count = (rng.integers(2, 4), 2) if is_square else (1, rng.integers(2, 4))
    cells = [
        [
            cv2.resize(glyphs[index], (GLYPH_SIDE, GLYPH_SIDE))
            for index in rng.integers(len(glyphs), size=column_count)
        ]
        for _ in range(row_count)
    ]
    text = cv2.dilate(np.block(cells), np.ones((rng.integers(1, 4),) * 2, np.uint8))
    text = cv2.resize(np.pad(text, GLYPH_SIDE // 7), (width, height), interpolation=cv2.INTER_AREA)

    canvas = Image.new("L", (width, height))
    radius = width // 2 if rng.random() < 0.2 else width // 16
    line_width = max(round(width * rng.uniform(0.03, 0.08)), 2)
    ImageDraw.Draw(canvas).rounded_rectangle((0, 0, width - 1, height - 1), radius, 1, 2, line_width)
    interior, frame = np.asarray(canvas) == 1, np.asarray(canvas) == 2
    opacity = frame + interior * (text if rng.random() < 0.55 else 1 - text)
    wear = (0.9 + 0.2 * generate_smooth_noise(opacity.shape, width / 5, rng)).clip(0, 1)
    return _downsample(opacity * wear)


def _downsample(opacity: np.ndarray) -> np.ndarray:
    height, width = (max(side // SUPERSAMPLING, 1) for side in opacity.shape)
    return cv2.resize(opacity, (width, height), interpolation=cv2.INTER_AREA)
