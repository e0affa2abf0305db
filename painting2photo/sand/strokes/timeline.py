"""Replay a stroke plan over time, each stroke growing along its path."""

from collections.abc import Iterator

import numpy as np

from painting2photo.sand.rendering import SandShader
from painting2photo.sand.strokes.brushes import Tool
from painting2photo.sand.strokes.stroke import Stroke, StrokePlan, Window

DIRTY_TILE_SIDE = 160
"""Only the tiles that a stroke touched are shaded again for the next frame."""
LENGTH_EXPONENT = 1.2
"""A stroke's duration is proportional to this power of its length, so that long sweeps are easy to follow."""
TOOL_DURATIONS = {Tool.SCATTER: 0.45, Tool.COMB: 2.0, Tool.BLADE: 1.3, Tool.FINGER: 1.5}


def replay_strokes(plan: StrokePlan, shader: SandShader, frame_count: int) -> Iterator[np.ndarray]:
    """Yield `frame_count` uint8 RGB frames, from bare glass to the finished painting.

    All frames are the same array, which is updated in place.
    """
    width, height = shader.size
    zoom, region = plan.get_zoom(shader.size), (slice(0, height), slice(0, width))
    strokes = [stroke for group in plan.groups for stroke in _order_by_proximity(group)]
    durations = np.array(
        [TOOL_DURATIONS.get(stroke.tool, 1) * stroke.half_length**LENGTH_EXPONENT for stroke in strokes]
    )
    end_times = durations.cumsum()
    thickness = np.zeros((height, width), np.float32)
    frame = np.empty((height, width, 3), np.uint8)
    is_dirty = np.ones((-(-height // DIRTY_TILE_SIDE), -(-width // DIRTY_TILE_SIDE)), bool)

    def draw_stroke(stroke: Stroke, window: Window, progress: float) -> None:
        stroke.apply_footprint(thickness[window], stroke.rasterize_footprint(zoom, window, progress))
        rows, columns = (
            slice(part.start // DIRTY_TILE_SIDE, -(-part.stop // DIRTY_TILE_SIDE)) for part in window
        )
        is_dirty[rows, columns] = True

    index = 0
    for time in np.linspace(0, end_times[-1] if strokes else 0, frame_count):
        while index < len(strokes) and end_times[index] <= time:
            if window := strokes[index].get_window(zoom, region):
                draw_stroke(strokes[index], window, 1)
            index += 1
        partial_window = strokes[index].get_window(zoom, region) if index < len(strokes) else None
        if partial_window:
            saved_thickness = thickness[partial_window].copy()
            draw_stroke(
                strokes[index], partial_window, float(1 - (end_times[index] - time) / durations[index])
            )
        for top, left in (np.argwhere(is_dirty) * DIRTY_TILE_SIDE).tolist():
            tile = (
                slice(top, min(top + DIRTY_TILE_SIDE, height)),
                slice(left, min(left + DIRTY_TILE_SIDE, width)),
            )
            frame[tile] = shader.shade_window(thickness[tile], tile)
        is_dirty[:] = False
        if partial_window:  # The next frame draws this stroke again, further along its path.
            thickness[partial_window] = saved_thickness
        yield frame


def _order_by_proximity(group: list[Stroke]) -> list[Stroke]:
    """Go from each stroke to the nearest one left. Strokes of one tool commute, so the result is the same."""
    centers = np.array([complex(*stroke.center) for stroke in group])
    ordered, position = [], 0j
    for _ in group:
        index = int(np.abs(centers - position).argmin())
        ordered.append(group[index])
        position, centers[index] = centers[index], np.inf
    return ordered
