"""The app set-up and the HTTP server that the survey and the studio share."""

import ipaddress
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Lifespan, Scope

from painting2photo.errors import UserError
from painting2photo.io.signals import exit_on_sigterm
from painting2photo.web.guards import ANY_HOST, RequestGuardMiddleware

LISTEN_BACKLOG = 2048
SHUTDOWN_TIMEOUT_SECONDS = 3


def create_base_app(
    hosts: list[str],
    max_body_bytes: int,
    lifespan: Lifespan[FastAPI] | None = None,
    *,
    allow_proxy: bool = False,
    public_host: str | None = None,
) -> FastAPI:
    """Return an app without routes that reports each error as JSON with a one-line `detail`.

    `lifespan` is FastAPI's; the other arguments are those of `RequestGuardMiddleware`.
    """
    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.add_middleware(RequestGuardMiddleware, hosts, max_body_bytes, allow_proxy, public_host)

    @app.exception_handler(UserError)
    async def handle_user_error(_: Request, error: UserError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    async def handle_validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
        first_error = error.errors()[0]
        return JSONResponse({"detail": f"{first_error['loc'][-1]}: {first_error['msg']}"}, 422)

    return app


class RevalidatedStaticFiles(StaticFiles):
    """Makes the browser revalidate each file, so that a page never mixes scripts of two releases."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def mount_static_page(app: FastAPI, directory: Path) -> None:
    """Serve `directory` at the root. Call this after adding the routes, since it matches every path."""
    app.mount("/", RevalidatedStaticFiles(directory=directory, html=True))


def run_server(create_app: Callable[[list[str]], FastAPI], host: str, port: int) -> None:
    """Serve until SIGINT or SIGTERM. There is no access log, since it would hold client addresses.

    Args:
        create_app: Builds the app from the host names that it should accept.
        host: The IPv4 address or name to listen on.
        port: The port, or 0 for a free one. The first line of output gives the URL.
    """
    try:
        listener = socket.create_server((host, port), backlog=LISTEN_BACKLOG)
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on {host}:{port} ({error}): choose another port= or host=") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()
    # On loopback, any other host name may be a DNS rebinding attack.
    is_loopback = ipaddress.ip_address(address).is_loopback
    app = create_app([address, "localhost"] if is_loopback else [ANY_HOST])
    print(f"Open http://{host}:{port}  (Ctrl-C stops)", flush=True)
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
    )
    with exit_on_sigterm():  # So that the callers' context managers run.
        uvicorn.Server(config).run([listener])
