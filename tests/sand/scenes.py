"""A synthetic photo with a known subject, shared by the sand tests."""

import numpy as np
from PIL import Image, ImageDraw

RECT = [40, 15, 85, 90]
MASK = Image.new("L", (160, 120))
ImageDraw.Draw(MASK).ellipse((50, 25, 115, 95), 255)
TRUE_MASK = np.asarray(MASK) > 0
NOISE = np.random.default_rng(0).integers(0, 12, (120, 160, 3))
PHOTO = Image.fromarray(
    (np.where(TRUE_MASK[..., None], (230, 190, 40), (30, 80, 60)) + NOISE).astype(np.uint8)
)


def get_luma(image):
    return np.asarray(image.convert("L"), float)
