"""The built-in data set: procedural mountain scenes, as ink paintings and as daylight photos."""

from pathlib import Path

import numpy as np
from PIL import Image

from painting2photo.io.paths import get_cache_directory
from painting2photo.io.writer import write_image

SAMPLE_FILE_NAME = "sample.png"
SAMPLE_SEED = (9, 4)
SAMPLE_SIZE = (768, 512)
IMAGE_SIZE = (96, 96)
IMAGE_COUNTS = {"trainA": 48, "trainB": 48, "testA": 12, "testB": 12}
RIDGE_COUNT = 5

type Color = tuple[int, int, int] | np.ndarray

NEW_PAPER_COLOR = (238, 232, 216)
AGED_PAPER_COLOR = (205, 180, 130)
INK_COLOR = (28, 36, 34)
ZENITH_COLOR = (70, 125, 205)
HORIZON_COLOR = (200, 220, 238)
CLOUD_COLOR = (250, 250, 252)
ROCK_COLOR = (135, 125, 110)
TREE_COLOR = (45, 85, 35)
HAZE_COLOR = (150, 175, 205)


def ensure_builtin_dataset() -> Path:
    """Return the data set's root, generating it on first use. SAMPLE_FILE_NAME there is a larger painting."""
    root = get_cache_directory() / "builtin-1"
    sample_path = root / SAMPLE_FILE_NAME
    if not sample_path.exists():  # It is written last, so it marks a complete data set.
        for stream, (directory, count) in enumerate(IMAGE_COUNTS.items()):
            for index in range(count):
                image = draw_scene((stream, index), *IMAGE_SIZE, ink=directory.endswith("A"))
                write_image(image, root / directory / f"{index:02}.png")
        write_image(draw_scene(SAMPLE_SEED, *SAMPLE_SIZE, ink=True), sample_path)
    return root


def draw_scene(seed: tuple[int, int], width: int, height: int, ink: bool) -> Image.Image:
    """Return an RGB scene that depends only on the arguments: a painting if `ink`, otherwise a photo."""
    rng = np.random.default_rng(seed)

    def generate_noise(rows: int, columns: int, octaves: int, persistence: float = 0.55) -> np.ndarray:
        """Return (height, width, 1) fractal noise whose first octave is a `rows` by `columns` grid."""
        layers = []
        for octave in range(octaves):
            grid = rng.standard_normal((rows * 2**octave, columns * 2**octave), np.float32)
            layer = Image.fromarray(grid).resize((width, height), Image.Resampling.BICUBIC)
            layers.append(persistence**octave * np.asarray(layer))
        return np.sum(layers, 0)[..., None]

    y = np.linspace(0, 1, height)[:, None, None]
    if ink:
        paper_color = _blend_colors(NEW_PAPER_COLOR, AGED_PAPER_COLOR, rng.uniform(0, 0.8, 1))
        canvas = paper_color + 2 * generate_noise(4, 4, octaves=7, persistence=0.85)
    else:
        canvas = _blend_colors(np.array(ZENITH_COLOR) + rng.normal(0, 12, 3), HORIZON_COLOR, 2 * y)
        canvas = _blend_colors(canvas, CLOUD_COLOR, 0.7 * generate_noise(6, 3, octaves=4) - 0.2)
    for proximity in np.linspace(0, 1, RIDGE_COUNT):
        ridge_relief = np.abs(generate_noise(1, 4, octaves=6, persistence=0.48)[:1])
        ridge_y = 0.36 + 0.5 * proximity - 0.2 * ridge_relief
        depth = y - ridge_y + 0.004 * generate_noise(16, 24, octaves=3)  # The distance below the ridge.
        rock = generate_noise(5, 14, octaves=5, persistence=0.7)
        trees = generate_noise(6, 8, octaves=2) + generate_noise(48, 64, octaves=2) - 1.6 + proximity
        if ink:
            terrain = _blend_colors(
                paper_color, INK_COLOR, _compute_ink_density(depth, rock, trees, proximity)
            )
        else:
            terrain = _blend_colors(ROCK_COLOR, TREE_COLOR, trees + 0.5) * (1 + 0.15 * rock)
            terrain = _blend_colors(terrain, HAZE_COLOR, np.array(0.7 * (1 - proximity)))
        canvas = _blend_colors(canvas, terrain, depth * height)
    return Image.fromarray(canvas.clip(0, 255).astype(np.uint8))


def _compute_ink_density(
    depth: np.ndarray, rock: np.ndarray, trees: np.ndarray, proximity: float
) -> np.ndarray:
    wash = np.exp(-depth.clip(0) / 0.13) * (0.5 + 0.14 * rock + 0.6 * trees.clip(0, 1))
    outline = 0.5 * np.exp(-depth.clip(0) / 0.005)
    texture_strokes = 0.4 * wash * np.exp(-((rock / 0.15) ** 2))
    return (0.35 + 0.65 * proximity) * (wash + (outline + texture_strokes))


def _blend_colors(base: Color, overlay: Color, opacity: np.ndarray) -> np.ndarray:
    base = np.asarray(base)
    return base + (np.asarray(overlay) - base) * opacity.clip(0, 1)
