"""The regions, labels and bird masks of an upload."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from painting2photo.config.analyze import AnalysisSettings
from painting2photo.errors import UserError
from painting2photo.web.studio.file_store import FileStore
from painting2photo.web.studio.imports import import_modules_exclusively
from painting2photo.web.studio.jobs import Job, JobResult
from painting2photo.web.studio.results import ImageRequest

if TYPE_CHECKING:
    from painting2photo.analysis.analyzer import Analyzer


class AnalysisService:
    """Analyzes uploads as `analyze` does. Its jobs must not run concurrently."""

    def __init__(self, files: FileStore, config: AnalysisSettings) -> None:
        self._files = files
        self._config = config

    def analyze_upload(self, request: ImageRequest, job: Job) -> JobResult:
        """Return the values of `ScanAnalysis.serialize`."""
        analyzer = self._analyzer
        job.raise_if_cancelled()
        return analyzer.analyze_decoded_image(
            self._files.load_pyramid(request.image).image, request.rect
        ).serialize()

    @cached_property
    def _analyzer(self) -> Analyzer:
        import_modules_exclusively("torchvision", "painting2photo.analysis.analyzer")
        from painting2photo.analysis.analyzer import Analyzer
        from painting2photo.features.pretrained import locate_weights

        if not Path(self._config.detector).exists():
            # `transformers` would download the same file without reporting progress.
            with suppress(UserError):  # The analyzer reports the failure, with its own remedy.
                locate_weights(self._config.detector, "detector")
        return Analyzer(self._config)
