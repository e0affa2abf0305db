"""Reject DNS rebinding, cross-site writes and oversized bodies before a request reaches a route."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ANY_HOST = "*"
SAFE_METHODS = ("GET", "HEAD")
PROXY_EVIDENCE_HEADERS = ("sec-fetch-site", "via")
"""A page that reaches loopback by DNS rebinding is plain HTTP. Browsers send Sec-Fetch-Site only to HTTPS
and localhost, and let no script set either header, so such a page's requests have neither."""


@dataclass
class RequestGuardMiddleware:
    """ASGI middleware that answers with a JSON `detail` and status 400, 403 or 413.

    Attributes:
        hosts: The accepted host names of the Host header, or `[ANY_HOST]`.
        max_body_bytes: The limit of a request body, with a Content-Length or chunked.
        allow_proxy: Also accept any Host of a request that has one of `PROXY_EVIDENCE_HEADERS`.
        public_host: The host name of a reverse proxy, accepted in Host and in Origin.
    """

    app: ASGIApp
    hosts: list[str]
    max_body_bytes: int
    allow_proxy: bool = False
    public_host: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_host(headers)
            if scope["method"] not in SAFE_METHODS:
                self._check_origin(headers)
            self._check_body_size(int(headers.get("content-length", 0)))
        except HTTPException as error:
            return await JSONResponse({"detail": error.detail}, error.status_code)(scope, receive, send)

        received_bytes = 0

        async def receive_within_limit() -> Message:
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            self._check_body_size(received_bytes)
            return message

        await self.app(scope, receive_within_limit, send)

    def _check_host(self, headers: Headers) -> None:
        host, _ = _parse_authority(f"//{headers.get('host', '')}")
        is_proxied = self.allow_proxy and any(name in headers for name in PROXY_EVIDENCE_HEADERS)
        if not (ANY_HOST in self.hosts or host in self.hosts or host == self.public_host or is_proxied):
            raise HTTPException(400, f"Host {host} is not accepted.{self._get_proxy_hint()}")

    def _check_origin(self, headers: Headers) -> None:
        """Use Sec-Fetch-Site, or Origin if it is absent. A request with neither is not from a browser."""
        if "sec-fetch-site" in headers:
            is_same_origin = headers["sec-fetch-site"] == "same-origin"
        else:
            is_same_origin = "origin" not in headers or self._is_own_origin(headers)
        if not is_same_origin:
            raise HTTPException(403, f"Cross-site requests are not accepted.{self._get_proxy_hint()}")

    def _is_own_origin(self, headers: Headers) -> bool:
        origin_host, origin_port = _parse_authority(headers["origin"])
        if origin_host == self.public_host:
            return True
        # A cross-site page cannot set X-Forwarded-Host, because no CORS preflight succeeds.
        for authority in *headers.getlist("host"), *headers.getlist("x-forwarded-host"):
            host, port = _parse_authority(f"//{authority}")
            if host and host == origin_host and port in (None, origin_port):  # A proxy may drop the port.
                return True
        return False

    def _check_body_size(self, byte_count: int) -> None:
        if byte_count > self.max_body_bytes:
            raise HTTPException(413, f"Too large: the limit is {self.max_body_bytes / 1e6:g} MB.")

    def _get_proxy_hint(self) -> str:
        return " Behind a proxy, start the server with public_host=NAME." if self.allow_proxy else ""


def _parse_authority(url: str) -> tuple[str, int | None]:
    """Return the lower-case host name and the port of `url`. The name is empty if `url` is malformed."""
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None
