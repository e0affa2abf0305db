"""The endpoints that upload, show, download and delete files."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from painting2photo.errors import UserError, require
from painting2photo.io.sources import require_single_page
from painting2photo.web.studio.file_store import FileStore, StoredFile

MAX_TILE_SIDE = 1024
NO_STORE = {"Cache-Control": "no-store"}
"""The browser's disk cache would keep the images after the studio stops."""


class TileQuery(BaseModel):
    """A box as fractions of the image's sides, and the size in pixels at which to render it."""

    left: float = Field(0, ge=0, le=1)
    top: float = Field(0, ge=0, le=1)
    right: float = Field(1, ge=0, le=1)
    bottom: float = Field(1, ge=0, le=1)
    width: int = Field(ge=1, le=MAX_TILE_SIDE)
    height: int = Field(ge=1, le=MAX_TILE_SIDE)


def create_file_router(files: FileStore) -> APIRouter:
    """Return the routes under /api/files."""
    router = APIRouter(prefix="/api/files")

    def decode_upload(file: StoredFile) -> None:
        try:
            require_single_page(file.path)
            files.load_pyramid(file.id)
        except UserError as error:
            raise UserError(str(error).replace(str(file.path), file.name)) from error

    @router.post("")
    async def upload_image(name: str, request: Request) -> dict[str, Any]:
        file, is_delivered = files.create_file(name), False
        try:
            with file.path.open("wb") as stream:
                async for chunk in request.stream():
                    stream.write(chunk)
            await run_in_threadpool(decode_upload, file)
            is_delivered = not await request.is_disconnected()
        except ClientDisconnect:
            pass  # The page cancelled the upload.
        except OSError as error:
            raise UserError(f"cannot store {name}: {error.strerror}") from error
        finally:
            if not is_delivered:
                files.delete_file(file.id)
        return {"id": file.id, "size": file.size}

    @router.get("/{file_id}/tile")
    def get_tile(file_id: str, query: Annotated[TileQuery, Query()]) -> Response:
        box = query.left, query.top, query.right, query.bottom
        require(query.left < query.right and query.top < query.bottom, f"the box {box} is empty")
        content = files.load_pyramid(file_id).render_tile(box, (query.width, query.height))
        return Response(content, media_type="image/jpeg", headers=NO_STORE)

    @router.get("/{file_id}")
    def download_file(file_id: str) -> FileResponse:
        file = files.get_file(file_id)
        return FileResponse(file.path, filename=file.name, headers=NO_STORE)

    @router.delete("/{file_id}")
    def delete_file(file_id: str) -> None:
        files.delete_file(file_id)

    return router
