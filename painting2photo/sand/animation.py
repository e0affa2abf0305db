"""Write the making of a painting as a video or a GIF."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from painting2photo.config.sand import AnimationSettings, ProgressCallback, ignore_progress
from painting2photo.errors import require
from painting2photo.io.video import write_video
from painting2photo.io.writer import SOFTWARE, write_animation
from painting2photo.sand.image_ops import convert_to_gray, normalize_range, resize_array
from painting2photo.sand.pipeline import SandPainting
from painting2photo.sand.rendering import SandShader, compute_grain_fraction
from painting2photo.sand.strokes.guide import LIGHTNESS_RANGE, build_guide
from painting2photo.sand.strokes.planner import plan_strokes
from painting2photo.sand.strokes.stroke import StrokePlan
from painting2photo.sand.strokes.timeline import replay_strokes

DEFAULT_VIDEO_SECONDS = 20
DEFAULT_FPS = 30
DEFAULT_VIDEO_SIZE = 1080
VIDEO_ASPECT_RATIO = 16 / 9
VIDEO_HOLD_FRACTION = 0.08
"""The part of the duration that shows the finished painting."""
DEFAULT_GIF_SECONDS = 7
GIF_HOLD_FRACTION = 0.25
GIF_FRAME_MILLISECONDS = 80
MAX_GIF_FRAME_COUNT = 150
"""A GIF's frames are all held in memory, so a longer one gets a lower frame rate."""
MAX_GIF_SIDE = 740
DISSOLVE_FRACTION = 0.1


def check_animation_path(path: Path) -> None:
    """Reject a path that `write_sand_animation` cannot write."""
    require(path.suffix.lower() in (".mp4", ".gif"), f"animation={path}: expected the suffix .mp4 or .gif")


def write_sand_animation(
    painting: SandPainting,
    path: Path,
    config: AnimationSettings | None = None,
    stamp: str = "",
    report: ProgressCallback = ignore_progress,
) -> None:
    """Save an animation from bare glass to `painting` atomically, as MP4 or GIF by the suffix of `path`.

    `stamp` is stored in the file's comment. `report` is called for each frame.
    """
    check_animation_path(path)
    write_file = _write_mp4 if path.suffix.lower() == ".mp4" else _write_gif
    write_file(painting, path, config or AnimationSettings(), stamp, report)


def _write_mp4(
    painting: SandPainting, path: Path, config: AnimationSettings, stamp: str, report: ProgressCallback
) -> None:
    fps, short_side = config.fps or DEFAULT_FPS, config.video_size or DEFAULT_VIDEO_SIZE
    size = painting.image.size
    ratio = min(short_side / min(size), short_side * VIDEO_ASPECT_RATIO / max(size))
    width, height = (2 * max(round(side * ratio / 2), 1) for side in size)
    frame_count = max(round((config.duration or DEFAULT_VIDEO_SECONDS) * fps), 2)
    hold_count = int(VIDEO_HOLD_FRACTION * frame_count)
    frames = _generate_frames(painting, (width, height), frame_count - hold_count, hold_count, report)
    write_video(frames, (width, height), fps, path, f"{SOFTWARE} {stamp}".strip())


def _write_gif(
    painting: SandPainting, path: Path, config: AnimationSettings, stamp: str, report: ProgressCallback
) -> None:
    ratio = min(MAX_GIF_SIDE / max(painting.image.size), 1)
    width, height = (max(round(side * ratio), 1) for side in painting.image.size)
    total_milliseconds = round(1000 * (config.duration or DEFAULT_GIF_SECONDS))
    drawing_milliseconds = (1 - GIF_HOLD_FRACTION) * total_milliseconds
    frame_count = min(round(drawing_milliseconds / GIF_FRAME_MILLISECONDS), MAX_GIF_FRAME_COUNT)
    milliseconds = [int(round(drawing_milliseconds / frame_count, -1))] * (frame_count - 1)
    milliseconds.append(total_milliseconds - sum(milliseconds))

    # One palette for all frames, so that finished areas do not flicker.
    still = np.asarray(painting.image.resize((width, height), reducing_gap=2)).reshape(-1, 3)
    colors = np.concatenate([still[:: max(len(still) // 4096, 1)], painting.style.ramp.repeat(4, 0)])
    palette = Image.fromarray(colors[None]).quantize(255, Image.Quantize.MEDIANCUT)
    frames = [
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in _generate_frames(painting, (width, height), frame_count, 0, report)
    ]
    write_animation(frames, milliseconds, path, stamp)


def _generate_frames(
    painting: SandPainting,
    size: tuple[int, int],
    drawing_count: int,
    hold_count: int,
    report: ProgressCallback,
) -> Iterator[np.ndarray]:
    """Yield `drawing_count` frames that end on the still, then `hold_count` copies of it."""
    config, frame_fraction = painting.config, 1 / (drawing_count + hold_count)
    grain_fraction = compute_grain_fraction(painting.image.size, config.dpi)
    shader = SandShader(size, painting.style, config.grain, grain_fraction, config.seed)
    # The other methods have no strokes: strokes that approximate their result dissolve into it.
    still = None if painting.plan else np.asarray(painting.image.resize(size, reducing_gap=2))
    frames = replay_strokes(painting.plan or _approximate_with_strokes(painting), shader, drawing_count)
    weights = normalize_range(np.linspace(0, 1, drawing_count), 1 - DISSOLVE_FRACTION, 1)
    for frame, weight in zip(frames, weights.tolist(), strict=True):
        if still is not None and weight:
            frame = cv2.addWeighted(frame, 1 - weight, still, weight, 0)
        report(frame_fraction, None)
        yield frame
    for _ in range(hold_count):
        report(frame_fraction, None)
        yield frame


def _approximate_with_strokes(painting: SandPainting) -> StrokePlan:
    guide = build_guide(painting.scene, painting.layers, painting.config.seed)
    gray = convert_to_gray(resize_array(np.asarray(painting.image), guide.lightness.shape))
    darkest, lightest = convert_to_gray(painting.style.ramp[None, [0, -1]])[0]
    lightness = normalize_range(gray, darkest, max(lightest, darkest + 1e-3)).clip(*LIGHTNESS_RANGE)
    guide = dataclasses.replace(guide, lightness=lightness, detail=np.ones_like(lightness))
    return plan_strokes(guide, painting.config.seed)[0]
