"""Search by photo in the `collection` directory."""

import base64
import shutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from painting2photo.config.studio import StudioConfig
from painting2photo.errors import UserError, require
from painting2photo.io.reader import read_image
from painting2photo.io.writer import write_image
from painting2photo.web.studio.file_store import FileStore
from painting2photo.web.studio.imports import import_modules_exclusively
from painting2photo.web.studio.jobs import Job, JobResult
from painting2photo.web.studio.results import ImageRequest

if TYPE_CHECKING:
    from painting2photo.analysis.search.engine import PaintingSearch

MATCH_COUNT = 24


class MatchRequest(BaseModel):
    """`name` is that of a match that a search has returned."""

    name: str


class SearchService:
    """Ranks the collection as `search` does. Its searches must not run concurrently."""

    def __init__(self, files: FileStore, config: StudioConfig) -> None:
        self._files = files
        self._config = config
        self._matched_pages: dict[str, tuple[Path, int | None]] = {}

    def find_matches(self, request: ImageRequest, job: Job) -> JobResult:
        """Update the index, and return the best matches, each with its thumbnail as a data URL."""

        def report_indexing(finished_count: int, file_count: int) -> None:
            job.raise_if_cancelled()
            job.progress = finished_count / file_count
            job.message = f"Indexing the collection, once: {finished_count} of {file_count} files"

        update = self._search.update_index(report_indexing)
        job.message = None
        matches = []
        for match in self._search.find_matches(self._files.load_pyramid(request.image).image, MATCH_COUNT):
            name = match.path.relative_to(self._get_directory()).as_posix()
            if match.page_number:
                name += f", page {match.page_number}"
            self._matched_pages[name] = match.path, match.page
            thumbnail = f"data:image/jpeg;base64,{base64.b64encode(match.thumbnail).decode()}"
            matches.append({"name": name, "score": float(match.score), "thumbnail": thumbnail})
        return {"matches": matches, "imageCount": update.image_count, "errors": update.errors}

    def copy_match(self, request: MatchRequest, job: Job) -> JobResult:
        """Copy a match into the store, where it serves as an upload. The collection is only read."""
        require(request.name in self._matched_pages, f"{request.name} is not a search result")
        path, page = self._matched_pages[request.name]
        if page is None:
            file = job.create_file(path.name)
            shutil.copyfile(path, file.path)
        else:
            file, image = job.create_file(f"{path.stem}.png"), read_image(path, page=page)
            write_image(image, file.path, dpi=image.info.get("dpi"))
        return {"id": file.id, "size": self._files.load_pyramid(file.id).image.size}

    def _get_directory(self) -> Path:
        if self._config.collection is None:
            raise UserError("start the studio with collection=DIRECTORY to search its paintings")
        return self._config.collection

    @cached_property
    def _search(self) -> PaintingSearch:
        import_modules_exclusively("painting2photo.inference.translator")
        from painting2photo.analysis.search.engine import PaintingSearch

        return PaintingSearch(self._get_directory(), self._config.search)
