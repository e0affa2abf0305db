"""Paintings to photos, with the pretrained models and those under `runs`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from painting2photo.config.sand import ProgressCallback
from painting2photo.config.studio import StudioConfig
from painting2photo.errors import require
from painting2photo.inference.catalog import list_pretrained_models
from painting2photo.io.paths import MODEL_FILE_NAME
from painting2photo.web.studio.file_store import FileStore
from painting2photo.web.studio.imports import import_modules_exclusively
from painting2photo.web.studio.jobs import Job
from painting2photo.web.studio.results import ImageRequest, RenderedImage, format_result_stem

if TYPE_CHECKING:
    from torch import nn

    from painting2photo.inference.model_file import TrainedModel

PREFERRED_MODELS = ("auto",)
RUN_PREFIX = "run: "
CACHED_MODEL_COUNT = 3


class TranslationRequest(ImageRequest):
    """The settings of `translate` with the same names."""

    model: str
    strength: float = 1
    regions: bool | None = None
    crop: bool = False


class TranslationService:
    """Lists the models, and translates uploads. Jobs of one model must not run concurrently."""

    def __init__(self, files: FileStore, config: StudioConfig) -> None:
        self._files = files
        self._config = config

    def list_models(self) -> dict[str, Path]:
        """Return the model files by their names on the page. The first is preselected."""
        runs, pretrained = self._config.runs, list_pretrained_models()
        preferred = {name: pretrained[name] for name in PREFERRED_MODELS if name in pretrained}
        run_paths = sorted(runs.rglob(MODEL_FILE_NAME))
        return (
            preferred
            | pretrained
            | {f"{RUN_PREFIX}{path.parent.relative_to(runs)}": path for path in run_paths}
        )

    def render_image(self, request: TranslationRequest, job: Job, _: ProgressCallback) -> RenderedImage:
        """Translate one upload. The details give the painting area, and the part that the result covers."""
        import_modules_exclusively("painting2photo.inference.translator")
        from painting2photo.inference.translator import Translator
        from painting2photo.performance.devices import choose_device

        models = self.list_models()
        require(request.model in models, f"there is no model named {request.model}")
        path, analysis_config = models[request.model], self._config.analysis
        translator = Translator(
            _load_model_version(path, path.stat().st_mtime_ns),
            strength=request.strength,
            device=choose_device(self._config.device),
            regions=request.regions,
            crop=request.crop,
            rect=request.rect,
            # Naming either file would turn detection on.
            region_probe=analysis_config.region_probe if request.regions else None,
            region_backbone=Path(analysis_config.backbone)
            if request.regions and analysis_config.backbone
            else None,
        )
        image = self._files.load_pyramid(request.image).image
        with _cancel_between_layers(translator.generator, job):
            regions = translator.find_regions(image, request.rect)
            result = translator.translate_regions(image, regions, request.crop)
        source, model_label = self._files.get_file(request.image), request.model.removeprefix(RUN_PREFIX)
        details = {
            "area": regions.rect if regions.has_mount else None,
            "extent": regions.rect if request.crop else None,
        }
        return RenderedImage(result, format_result_stem(source, request, "photo", model_label), details)


@lru_cache(CACHED_MODEL_COUNT)
def _load_model_version(path: Path, modification_time: int) -> TrainedModel:
    """`modification_time` is part of the cache key, since a run in progress replaces its file."""
    from painting2photo.inference.model_file import load_model

    return load_model(path)


@contextmanager
def _cancel_between_layers(network: nn.Module, job: Job) -> Iterator[None]:
    with ExitStack() as hooks:
        for module in network.modules():
            hooks.enter_context(module.register_forward_pre_hook(lambda *_: job.raise_if_cancelled()))
        yield
