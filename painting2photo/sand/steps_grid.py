"""The image grid of a painting's intermediate results."""

import numpy as np
from PIL import Image

from painting2photo.io.image_ops import make_image_grid
from painting2photo.sand.image_ops import convert_to_uint8, resize_array
from painting2photo.sand.pipeline import SandPainting

MAX_CELL_SIDE = 480


def render_steps_grid(painting: SandPainting) -> Image.Image:
    """Rows: the five layers and the mask; their edge maps; the method's stages and the result."""
    layers, mask = painting.layers, painting.scene.mask
    ratio = min(MAX_CELL_SIDE / max(mask.shape), 1)
    height, width = (max(round(side * ratio), 1) for side in mask.shape)
    rows: list[list[np.ndarray]] = [
        [*layers.images, convert_to_uint8(mask)],
        [convert_to_uint8(1 - edges) for edges in layers.edges],
        [
            painting.style.apply_ramp(stage) if stage.ndim == 2 else convert_to_uint8(stage)
            for stage in painting.stages
        ],
    ]
    cells = [[Image.fromarray(resize_array(array, (height, width))) for array in row] for row in rows]
    cells[-1].append(painting.image.resize((width, height)))
    return make_image_grid(cells)
