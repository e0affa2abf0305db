"""The studio's app. Images are read, changed and written by the commands' own functions."""

import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles
from xstatic.pkg import leaflet

from painting2photo.config.studio import StudioConfig
from painting2photo.web.server import create_base_app, mount_static_page
from painting2photo.web.studio.file_routes import create_file_router
from painting2photo.web.studio.file_store import FileStore
from painting2photo.web.studio.job_routes import create_job_router
from painting2photo.web.studio.shutdown import manage_temporary_directory

MAX_UPLOAD_BYTES = 2_000_000_000


def create_app(config: StudioConfig, hosts: list[str]) -> FastAPI:
    """Return the app, which accepts the host names `hosts`. While it runs, a stop signal ends the process."""
    files = FileStore(Path(tempfile.gettempdir(), f"painting2photo-studio-{secrets.token_hex(8)}"))

    @asynccontextmanager
    async def manage_lifespan(_: FastAPI) -> AsyncIterator[None]:
        with manage_temporary_directory(files.directory):
            yield

    app = create_base_app(hosts, MAX_UPLOAD_BYTES, manage_lifespan)
    app.include_router(create_file_router(files))
    app.include_router(create_job_router(files, config))
    app.mount("/leaflet", StaticFiles(directory=leaflet.BASE_DIR))
    mount_static_page(app, Path(__file__).with_name("page"))
    return app
