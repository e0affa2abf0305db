"""The endpoints that start, follow and delete jobs, and the sand preview."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Body, Response

from painting2photo.config.studio import StudioConfig
from painting2photo.io.writer import FORMATS
from painting2photo.sand.styles import BUILTIN_STYLES
from painting2photo.web.studio.analysis import AnalysisService
from painting2photo.web.studio.file_store import FileStore
from painting2photo.web.studio.imports import import_torch_in_background
from painting2photo.web.studio.jobs import JobRunner
from painting2photo.web.studio.results import ImageRequest, save_archive, save_image
from painting2photo.web.studio.sand import SandRequest, SandService, SubjectRequest, VideoRequest
from painting2photo.web.studio.search import MatchRequest, SearchService
from painting2photo.web.studio.translation import TranslationRequest, TranslationService

MAX_FILE_COUNT = 500
POLL_TIMEOUT_SECONDS = 0.2
BATCH_BODY = Body(min_length=1, max_length=MAX_FILE_COUNT)


def create_job_router(files: FileStore, config: StudioConfig) -> APIRouter:
    """Return the routes under /api. A route that starts a job returns the job's id."""
    router, jobs = APIRouter(prefix="/api"), JobRunner(files)
    sand_config = config.create_sand_settings()
    translation, sand = TranslationService(files, config), SandService(files, sand_config)
    analysis = AnalysisService(files, config.analysis)
    search = SearchService(files, config)

    @router.get("/options")
    def get_options() -> dict[str, Any]:
        import_torch_in_background()
        return {
            "models": list(translation.list_models()),
            "styles": list(BUILTIN_STYLES),
            "method": sand_config.method,
            "collection": config.collection,
            "suffixes": list(FORMATS),
            "maxFileCount": MAX_FILE_COUNT,
        }

    @router.post("/translation")
    def start_translation(request: TranslationRequest) -> str:
        function = partial(save_image, files, translation.render_image, request)
        return jobs.start_job(f"translation {request.model}", function)

    @router.post("/translation/archive")
    def start_translation_archive(requests: Annotated[list[TranslationRequest], BATCH_BODY]) -> str:
        function = partial(save_archive, files, translation.render_image, requests, "photos")
        return jobs.start_job(f"translation {requests[0].model}", function)

    @router.post("/analysis")
    def start_analysis(request: ImageRequest) -> str:
        return jobs.start_job("analysis", partial(analysis.analyze_upload, request))

    @router.post("/search")
    def start_search(request: ImageRequest) -> str:
        return jobs.start_job("search", partial(search.find_matches, request))

    @router.post("/search/match")
    def start_match_copy(request: MatchRequest) -> str:
        return jobs.start_job("match", partial(search.copy_match, request))

    @router.post("/sand/subject")
    def start_subject_search(request: SubjectRequest) -> str:
        return jobs.start_job(f"subject {request.method}", partial(sand.find_subject, request))

    @router.post("/sand/preview")
    def render_sand_preview(request: SandRequest) -> Response:
        return Response(sand.render_preview(request), media_type="image/jpeg")

    @router.post("/sand")
    def start_sand_image(request: SandRequest) -> str:
        return jobs.start_job(
            f"sand {request.method}", partial(save_image, files, sand.render_image, request)
        )

    @router.post("/sand/archive")
    def start_sand_archive(requests: Annotated[list[SandRequest], BATCH_BODY]) -> str:
        function = partial(save_archive, files, sand.render_image, requests, "sand-paintings")
        return jobs.start_job(f"sand {requests[0].method}", function)

    @router.post("/sand/video")
    def start_sand_video(request: VideoRequest) -> str:
        return jobs.start_job(f"sand {request.method}", partial(sand.save_video, request))

    @router.get("/jobs/{job_id}")
    def poll_job(job_id: str) -> dict[str, Any]:
        jobs.get_job(job_id).finished.wait(POLL_TIMEOUT_SECONDS)
        return jobs.get_status(job_id)

    @router.delete("/jobs/{job_id}")
    def delete_job(job_id: str) -> None:
        jobs.delete_job(job_id)

    return router
