"""The request guards, with the survey behind a reverse proxy on loopback.

The host names here are header values only: every connection goes to 127.0.0.1.
"""

import http.client
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from painting2photo.web.server import create_base_app

PUBLIC_HOST = "study.invalid"
PATH_PREFIX = "/study"


class ProxyHandler(BaseHTTPRequestHandler):
    """Forwards `PATH_PREFIX` with its own Host, and each body as chunks."""

    def forward_request(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name.lower() != "content-length"}
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.upstream_port)) as connection:
            path = self.path.removeprefix(PATH_PREFIX)
            connection.request(self.command, path, iter([body]), headers | {"Host": PUBLIC_HOST})
            response = connection.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.read())

    do_GET = do_POST = do_PUT = forward_request


@pytest.fixture
def start_proxied_survey(start_server, tmp_path):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (8, 8)).save(tmp_path / "images/1.png")
    with ThreadingHTTPServer(("127.0.0.1", 0), ProxyHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()

        def start_proxied_survey(*overrides):
            design = "protocol=rating", "+methods.a=images", "trials=1", "practice=0"
            _, url = start_server("survey", *design, *overrides)
            proxy.upstream_port = int(url.rpartition(":")[2])
            return f"http://127.0.0.1:{proxy.server_port}{PATH_PREFIX}/"

        yield start_proxied_survey
        proxy.shutdown()


def test_secure_context_proxy_needs_no_setting(start_proxied_survey, page):
    url = start_proxied_survey()
    page.goto(url)  # Chromium sends Sec-Fetch-Site to loopback, as it does to HTTPS.
    page.get_by_role("button", name="Start").click()
    page.get_by_role("button", name="good").click()
    expect(page.get_by_text("Thank you")).to_be_visible()
    response = httpx.get(url, trust_env=False)  # Has the headers of a DNS rebinding page.
    assert response.status_code == 400 and "public_host=NAME" in response.text


def test_plain_http_proxy_with_public_host(start_proxied_survey):
    url = start_proxied_survey(f"public_host=http://{PUBLIC_HOST.upper()}:8080/")
    with httpx.Client(
        base_url=url, headers={"Origin": f"http://{PUBLIC_HOST}:8080"}, trust_env=False
    ) as client:
        assert client.post("api/participants", headers={"Origin": "http://other.invalid"}).status_code == 403
        path = f"api/participants/{client.post('api/participants').json()['token']}/answers/0"
        answer = {"answer": 3, "exposure_ms": 1, "response_ms": 1}
        response = client.put(path, json=answer | {"padding": "x" * 10_000})
        assert (response.status_code, response.json()["detail"]) == (413, "Too large: the limit is 0.01 MB.")
        assert client.put(path, json=answer).json()["trial"] == 1


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:8000"}, 403),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "http://other.invalid:8000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://["}, 403),
        ({"Origin": f"http://{PUBLIC_HOST}", "X-Forwarded-Host": PUBLIC_HOST}, 200),
        ({"Host": PUBLIC_HOST, "Sec-Fetch-Site": "same-origin"}, 400),
        ({"Content-Length": "101"}, 413),
    ],
)
def test_default_guards(headers, expected_status):
    app = create_base_app(["localhost"], 100)
    app.post("/")(lambda: {})
    response = TestClient(app, "http://localhost:8000").post("/", headers=headers)  # In process, no socket.
    assert response.status_code == expected_status
