"""Photos to sand paintings: the preview, the full image and the video."""

import dataclasses
from functools import lru_cache
from pathlib import Path

from pydantic import Field

from painting2photo.config.sand import (
    TRANSFER_METHODS,
    AnimationSettings,
    Edges,
    ProgressCallback,
    SandSettings,
    scale_progress,
)
from painting2photo.io.resolution import copy_resolution
from painting2photo.sand import edges
from painting2photo.sand.image_ops import blur_image, convert_to_gray, estimate_quantiles
from painting2photo.sand.layers import SUBJECT_LAYER_INDEX, Scene
from painting2photo.sand.pipeline import SandPainting, paint_scene, prepare_scene
from painting2photo.sand.styles import BUILTIN_STYLES, Style, load_style
from painting2photo.web.studio.file_store import FileStore
from painting2photo.web.studio.imports import import_modules_exclusively
from painting2photo.web.studio.jobs import Job, JobResult
from painting2photo.web.studio.pyramid import encode_jpeg
from painting2photo.web.studio.results import ImageRequest, RenderedImage, format_result_stem

PREVIEW_METHOD = "instant"
CACHED_SCENE_COUNT = 8
CACHED_STYLE_COUNT = 4
MAX_THRESHOLD_GAIN = 4
"""The edge threshold at `simplification=1`, as a multiple of the automatic one."""
VIDEO_PAINTING_FRACTION = 0.1
"""The part of a video job's progress that the still image takes."""


class SubjectRequest(ImageRequest):
    """`method` is that of the full painting. It selects the segmenter, for the preview too."""

    method: str


class SandRequest(SubjectRequest):
    """The page's sand controls. Fields without a description are those of `SandSettings`.

    Attributes:
        style: A built-in style's name, or an upload's id.
        simplification: From 0, the automatic edge threshold, to 1, which leaves the fewest lines.
        emphasis: The weight of the subject's layer in `blend`. The other layers share the rest.
    """

    style: str = "amber"
    simplification: float = Field(0, ge=0, le=1)
    emphasis: float = Field(0.55, ge=0, le=1)
    grain: float = 1
    output_size: int | None = None
    dpi: float | None = None


class VideoRequest(SandRequest):
    """`duration` is in seconds."""

    duration: float | None = None


class SandService:
    """Paints uploads as `sand_paint` does. `base_config` holds the settings that the page does not show."""

    def __init__(self, files: FileStore, base_config: SandSettings) -> None:
        self._files = files
        self._base_config = base_config
        self._get_scene = lru_cache(CACHED_SCENE_COUNT)(self._prepare_scene)
        self._get_style = lru_cache(CACHED_STYLE_COUNT)(self._load_style)

    def find_subject(self, request: SubjectRequest, _: Job) -> JobResult:
        """Segment the photo and cache its scene, so that previews are fast. It may download weights."""
        return {"hasSubject": self._get_scene(request.image, request.rect, request.method).has_subject}

    def render_preview(self, request: SandRequest) -> bytes:
        """Return a JPEG at the working size."""
        scene = self._get_scene(request.image, request.rect, request.method)
        config = dataclasses.replace(self._create_config(request, scene), method=PREVIEW_METHOD)
        height, width = scene.mask.shape
        painting = paint_scene(scene, self._get_style(request.style), config, (width, height))
        return encode_jpeg(painting.image)

    def render_image(self, request: SandRequest, _: Job, report: ProgressCallback) -> RenderedImage:
        """Paint one upload at its own size, or at `output_size`."""
        image = self._paint_request(request, report).image
        copy_resolution(self._files.load_pyramid(request.image).image, image)
        return RenderedImage(image, self._format_stem(request), {})

    def save_video(self, request: VideoRequest, job: Job) -> JobResult:
        """Write the making of the painting as an MP4 file."""
        from painting2photo.sand.animation import write_sand_animation

        animation_config = AnimationSettings(duration=request.duration)
        painting = self._paint_request(request, scale_progress(job.report_progress, VIDEO_PAINTING_FRACTION))
        file = job.create_file(f"{self._format_stem(request)}.mp4")
        report_frames = scale_progress(job.report_progress, 1 - VIDEO_PAINTING_FRACTION)
        write_sand_animation(painting, file.path, animation_config, report=report_frames)
        return {"id": file.id, "name": file.name}

    def _paint_request(self, request: SandRequest, report: ProgressCallback) -> SandPainting:
        if request.method in TRANSFER_METHODS:
            import_modules_exclusively("painting2photo.sand.module")
        scene = self._get_scene(request.image, request.rect, request.method)
        config = self._create_config(request, scene)
        size = config.get_output_size(self._files.get_file(request.image).size)
        return paint_scene(scene, self._get_style(request.style), config, size, report)

    def _create_config(self, request: SandRequest, scene: Scene) -> SandSettings:
        base_blend = self._base_config.blend
        ratio = (1 - request.emphasis) / (1 - base_blend[SUBJECT_LAYER_INDEX])
        blend = [weight * ratio for weight in base_blend]
        blend[SUBJECT_LAYER_INDEX] = request.emphasis
        return dataclasses.replace(
            self._base_config,
            edges=Edges(threshold=compute_edge_threshold(scene, request.simplification)),
            blend=blend,
            **request.model_dump(include={"method", "grain", "output_size", "dpi"}),
        )

    def _prepare_scene(self, image_id: str, rect: tuple[int, ...] | None, method: str) -> Scene:
        config = dataclasses.replace(self._base_config, method=method)
        if config.subject_kind == "dinov2":
            import_modules_exclusively("painting2photo.sand.subject.detector")
        photo, name = self._files.load_pyramid(image_id).image, self._files.get_file(image_id).name
        return prepare_scene(photo, config, rect, name=name)

    def _load_style(self, style: str) -> Style:
        return load_style(style if style in BUILTIN_STYLES else str(self._files.get_file(style).path))

    def _format_stem(self, request: SandRequest) -> str:
        style = request.style
        style_label = style if style in BUILTIN_STYLES else Path(self._files.get_file(style).name).stem
        return format_result_stem(self._files.get_file(request.image), request, "sand", style_label)


def compute_edge_threshold(scene: Scene, simplification: float) -> float | None:
    """Return None at 0. Above, start from the scene's automatic thresholds, so that lines only get fewer."""
    if not simplification:
        return None
    gradient = edges.compute_gradient_magnitude(blur_image(convert_to_gray(scene.image), scene.scale))
    quantiles = [estimate_quantiles(gradient, 1 - edges.EDGE_FRACTION, mask) for mask in (None, scene.mask)]
    automatic_threshold = max(*map(float, quantiles), edges.MIN_GRADIENT_THRESHOLD)
    return min(automatic_threshold * MAX_THRESHOLD_GAIN**simplification, 1)
