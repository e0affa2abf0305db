"""Birds in a painting: a detector proposes boxes, and the bird probe verifies and segments each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torchvision.ops import box_area, box_iou, clip_boxes_to_image, nms

from painting2photo.analysis.detectors import BirdDetector, Detections
from painting2photo.analysis.scan_analysis import Bird
from painting2photo.analysis.segmentation import BirdSegmenter, Box, CropMask, add_margin
from painting2photo.analysis.tiles import BirdMap, list_magnified_tiles, list_overview_windows
from painting2photo.regions.scan_regions import Rect

MIN_IMAGE_SIDE = 32
MIN_BOX_SIDE = 6
MIN_SCORE = 0.3
MAX_DUPLICATE_IOU = 0.55
MIN_MAP_RESPONSE = 0.2
"""A box with no higher value of the `BirdMap` is rejected, unless it is small and has MIN_SMALL_BOX_SCORE."""
MIN_SMALL_BOX_SCORE = 0.75
MIN_WINDOW_RESPONSE = 0.12
"""The detector is not run on a window with no higher value of the `BirdMap`."""
MIN_MASK_FILL = 0.1
"""The fraction of its box that a mask must fill."""
MIN_UNCLAIMED_FRACTION = 0.5
"""The fraction of a mask that must lie outside the birds with higher scores."""
SMALL_BOX_FRACTION = 0.2
SMALL_BOX_SCALE = 176
"""A box below SMALL_BOX_FRACTION of the painting's short side is segmented at this cheaper scale."""
MIN_ZOOM_RESPONSE = 0.35
MAX_ZOOMS_PER_WINDOW = 2
ZOOM_MARGIN = 0.6
MIN_ZOOM_FRACTION = 0.3
"""The minimum side of a zoomed tile, as a fraction of the painting's short side."""
MIN_GROUP_MEMBER_SCORE = 0.7


class _Instance(NamedTuple):
    mask: CropMask
    score: float
    is_on_map: bool
    """False for a small bird that the `BirdMap` missed. It counts only beside a bird that is on the map."""


class BirdFinder:
    """Runs `detector` on the overview of a painting, then on tiles where the probe sees further birds.

    Args:
        detector: Proposes the boxes.
        segmenter: Rejects the boxes that hold no bird, and segments the others.
        tiles: False disables the tiles.
    """

    def __init__(self, detector: BirdDetector, segmenter: BirdSegmenter, tiles: bool = True) -> None:
        self.detector = detector
        self.segmenter = segmenter
        self.tiles = tiles

    def find_birds(self, views: Sequence[Image.Image], rect: Rect) -> list[Bird]:
        """Return the birds in descending order of score.

        Args:
            views: RGB renderings of one painting, of one size. The detector runs on each, and the probe on
                the first.
            rect: The painting's rectangle in the scan, to whose pixels the results are mapped.
        """
        image = views[0]
        if min(image.size) < MIN_IMAGE_SIDE:
            return []
        windows = list_overview_windows(image.size)
        bird_map = BirdMap(self.segmenter, image, windows + self.tiles * list_magnified_tiles(image.size))
        instances: list[_Instance] = []
        active_windows = [box for box in windows if bird_map.get_region(box).max() >= MIN_WINDOW_RESPONSE]
        self._add_instances(instances, image, self._detect_boxes(views, active_windows), bird_map)

        for _ in range(MAX_ZOOMS_PER_WINDOW * len(windows) if self.tiles else 0):
            for instance in instances:
                bird_map.get_region(add_margin(instance.mask.compute_box(), image.size))[:] = 0
            peak_box = bird_map.find_peak_box(MIN_ZOOM_RESPONSE)
            if peak_box is None:
                break
            tile = _create_zoom_tile(peak_box, image.size)
            self._add_instances(instances, image, self._detect_boxes(views, [tile]), bird_map)
            bird_map.get_region(add_margin(peak_box, image.size))[:] = 0
        if not any(instance.is_on_map for instance in instances):
            return []
        instances.sort(key=lambda instance: -instance.score)
        birds = (_convert_to_bird(instance, image.size, rect) for instance in instances)
        return [bird for bird in birds if bird]

    def _detect_boxes(self, views: Sequence[Image.Image], windows: list[Box]) -> Detections:
        """Return the boxes of all views and windows, in image pixels."""
        boxes, scores = [torch.empty(0, 4)], [torch.empty(0)]
        for window in windows:
            for view in views:
                crop = view.crop(window)
                detections = self.detector.detect_birds(crop)
                boxes.append(
                    clip_boxes_to_image(detections.boxes, crop.size[::-1]) + torch.tensor(2 * window[:2])
                )
                scores.append(detections.scores)
        detections = Detections(torch.cat(boxes), torch.cat(scores))
        short_sides = (detections.boxes[:, 2:] - detections.boxes[:, :2]).amin(1)
        return detections.select((detections.scores >= MIN_SCORE) & (short_sides >= MIN_BOX_SIDE))

    def _add_instances(
        self, instances: list[_Instance], image: Image.Image, detections: Detections, bird_map: BirdMap
    ) -> None:
        """Append the verified `detections` that are not among `instances`."""
        responses = [float(bird_map.get_region(box).max()) for box in detections.boxes.tolist()]
        small_side = SMALL_BOX_FRACTION * min(image.size)
        long_sides = (detections.boxes[:, 2:] - detections.boxes[:, :2]).amax(1)
        is_exempt = (long_sides < small_side) & (detections.scores >= MIN_SMALL_BOX_SCORE)
        detections = detections.select(is_exempt | (torch.tensor(responses) >= MIN_MAP_RESPONSE))
        detections = _move_groups_last(detections.select(nms(*detections, MAX_DUPLICATE_IOU)))
        for box, score in zip(detections.boxes.tolist(), detections.scores.tolist(), strict=True):
            width, height = box[2] - box[0], box[3] - box[1]
            scale = SMALL_BOX_SCALE if max(width, height) < small_side else None
            mask = self.segmenter.segment_box(image, box, scale)
            unclaimed = mask.subtract_masks([instance.mask for instance in instances])
            if unclaimed.area >= max(MIN_UNCLAIMED_FRACTION * mask.area, MIN_MASK_FILL * width * height):
                is_on_map = bool(bird_map.get_region(box).max() >= MIN_MAP_RESPONSE)
                instances.append(_Instance(unclaimed, score, is_on_map))


def _move_groups_last(detections: Detections) -> Detections:
    """Order a box that encloses two separate, confident boxes last, so that each keeps its bird."""
    boxes, scores = detections
    corners = torch.maximum(boxes[:, None, :2], boxes[:, :2]), torch.minimum(boxes[:, None, 2:], boxes[:, 2:])
    overlaps = (corners[1] - corners[0]).clamp(min=0).prod(2) / box_area(boxes)
    is_member = ((overlaps > 0.8) & (scores >= MIN_GROUP_MEMBER_SCORE)).fill_diagonal_(False).float()
    is_separate = (box_iou(boxes, boxes) < 0.2).float()
    is_group = ((is_member @ is_separate) * is_member).sum(1) > 0
    return detections.select(is_group.argsort(stable=True))


def _create_zoom_tile(box: Sequence[float], size: tuple[int, int]) -> Box:
    """Return a square around `box`, shifted to lie inside an image of `size`."""
    left, top, right, bottom = box
    side = max((1 + 2 * ZOOM_MARGIN) * max(right - left, bottom - top), MIN_ZOOM_FRACTION * min(size))
    width, height = (min(round(side), length) for length in size)
    x = min(max(round((left + right - width) / 2), 0), size[0] - width)
    y = min(max(round((top + bottom - height) / 2), 0), size[1] - height)
    return x, y, x + width, y + height


def _convert_to_bird(instance: _Instance, size: tuple[int, int], rect: Rect) -> Bird | None:
    """Map an instance in an image of `size` to `rect`. None if its mask has no outline."""
    ratio = np.divide(rect[2:], size)
    outlines = [(outline * ratio + rect[:2]).round(1) for outline in instance.mask.trace_outlines()]
    if not outlines:
        return None
    points = np.concatenate(outlines)
    left, top = np.floor(points.min(0)).astype(int).tolist()
    right, bottom = np.ceil(points.max(0)).astype(int).tolist()
    bird_rect = Rect(left, top, max(right - left, 1), max(bottom - top, 1))
    return Bird(bird_rect, instance.score, [outline.ravel().tolist() for outline in outlines])
