"""The image grid of one query and its matches."""

import io
from collections.abc import Sequence
from itertools import batched

from PIL import Image, ImageDraw, ImageFont, ImageOps

from painting2photo.io.image_ops import make_image_grid

THUMBNAIL_SIDE = 224
THUMBNAIL_QUALITY = 80
MARGIN = 6
CAPTION_HEIGHT = 22
FONT_SIZE = 13
COLUMN_COUNT = 7
MAX_GRID_MATCHES = 200
QUERY_COLOR = "#ffe9b3"
ELLIPSIS = "..."


def create_thumbnail(image: Image.Image) -> Image.Image:
    """Return a copy of `image` whose long side is THUMBNAIL_SIDE."""
    width, height = (max(round(side * THUMBNAIL_SIDE / max(image.size)), 1) for side in image.size)
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)


def encode_thumbnail(image: Image.Image) -> bytes:
    """Return the thumbnail of an RGB `image` as a JPEG file."""
    buffer = io.BytesIO()
    create_thumbnail(image).save(buffer, "JPEG", quality=THUMBNAIL_QUALITY)
    return buffer.getvalue()


def draw_match_grid(query: Image.Image, matches: Sequence[tuple[bytes, float, str]]) -> Image.Image:
    """Draw `query`, then the first MAX_GRID_MATCHES of `matches`: each a thumbnail, a score and a name.

    The built-in font has only Latin glyphs, so a name that is not ASCII is omitted. The rank identifies it.
    """
    font = ImageFont.load_default(FONT_SIZE)
    cells = [_draw_cell(create_thumbnail(query), "query", font, QUERY_COLOR)]
    for rank, (thumbnail, score, name) in enumerate(matches[:MAX_GRID_MATCHES], 1):
        prefix = f"{rank}.  {score:.2f}  "
        name = name if name.isascii() and name.isprintable() else ""
        while font.getlength(prefix + name) > THUMBNAIL_SIDE:
            name = ELLIPSIS + name.removeprefix(ELLIPSIS)[1:]
        cells.append(_draw_cell(Image.open(io.BytesIO(thumbnail)), prefix + name, font, "white"))
    return make_image_grid(list(batched(cells, COLUMN_COUNT, strict=False)))


def _draw_cell(
    thumbnail: Image.Image, caption: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, color: str
) -> Image.Image:
    cell = Image.new("RGB", (THUMBNAIL_SIDE, THUMBNAIL_SIDE + CAPTION_HEIGHT), color)
    cell.paste(thumbnail, ((THUMBNAIL_SIDE - thumbnail.width) // 2, (THUMBNAIL_SIDE - thumbnail.height) // 2))
    ImageDraw.Draw(cell).text((cell.width // 2, cell.height), caption, "black", font, anchor="md")
    return ImageOps.expand(cell, MARGIN, color)
