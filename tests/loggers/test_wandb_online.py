"""W&B's online mode, against a stand-in for its API on loopback.

The stand-in is also the HTTP and HTTPS proxy, and forwards nothing: a request for any other host is recorded
and rejected.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from painting2photo.cli.runner import RESOURCE_DIRECTORY

ENTITY = "test-entity"
LOG_ONE_VALUE = """
import logging
from pathlib import Path
from painting2photo.config.logger import LoggerConfig
from painting2photo.loggers.wandb_run import start_wandb
logging.basicConfig(level=logging.INFO)
with start_wandb(LoggerConfig("wandb"), Path("run"), "name", {}, None) as run:
    run.log({"later_value": 1})
"""


class StandInHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        if not self.path.startswith("/"):
            self.server.external_targets.append(self.path)
            return self.send_json({}, HTTPStatus.FORBIDDEN)
        body = self.read_body()
        self.server.requests.append((self.path, body))
        if self.server.rejects_key:
            return self.send_json({"errors": [{"message": "user is not logged in"}]}, HTTPStatus.UNAUTHORIZED)
        self.send_json({"data": self.resolve_query(json.loads(body))} if self.path == "/graphql" else {})

    do_CONNECT = do_GET = do_POST = do_PUT = handle_request

    def read_body(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = b""
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                body += chunk
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body

    def resolve_query(self, request):
        variables = request.get("variables") or {}
        match re.search(r"(?:query|mutation) (\w+)", request["query"])[1]:
            case "UpsertBucket":
                self.server.run_ids.add(variables["name"])
                project = {"name": variables["project"], "entity": {"name": ENTITY}}
                return {
                    "upsertBucket": {"bucket": {"id": "1", "name": variables["name"], "project": project}}
                }
            case "CreateRunFiles":
                base_url = f"http://127.0.0.1:{self.server.server_port}"
                files = [
                    {"name": name, "uploadUrl": f"{base_url}/upload/{name}"} for name in variables["files"]
                ]
                return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}
            case "RunResumeStatus":
                return {"model": {"bucket": None}}
            case _:
                return {"viewer": {"id": "1", "entity": ENTITY, "username": ENTITY, "flags": "{}"}}

    def send_json(self, value, status=HTTPStatus.OK):
        body = json.dumps(value).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHandler) as server:
        server.requests, server.external_targets, server.run_ids, server.rejects_key = [], [], set(), False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
    assert not server.external_targets


@pytest.fixture
def run_python(stand_in, tmp_path):
    """Run Python with a dummy W&B key, in a new process since W&B reads its environment once."""
    url = f"http://127.0.0.1:{stand_in.server_port}"
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().endswith("_proxy") and name != "WANDB_SERVICE"
    }
    environment |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
    environment |= {"WANDB_BASE_URL": url, "WANDB_API_KEY": "0" * 40, "WANDB_HOST": "private-host"}

    def run_python(*arguments):
        command = [sys.executable, *arguments]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=240
        )
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    return run_python


def test_train_streams_metrics_and_no_private_data(run_python, stand_in, tiny_overrides, tmp_path):
    output = run_python(
        "-m", "painting2photo.train", *tiny_overrides, "logger=wandb", f"output={tmp_path / 'run'}"
    )
    run_id = (tmp_path / "run/wandb-id.txt").read_text()
    assert f"/{ENTITY}/painting2photo/runs/{run_id}" in output
    streamed = b"".join(body for path, body in stand_in.requests if path.endswith("/file_stream"))
    assert b"loss/cycle_to_photo" in streamed and b'"exitcode":0' in streamed
    sent = b"".join(path.encode() + body for path, body in stand_in.requests)
    assert b"alpha_g" in sent
    for private_text in tmp_path.parent, RESOURCE_DIRECTORY, sys.prefix, "private-host", "media/images":
        assert str(private_text).encode() not in sent

    run_python("-c", LOG_ONE_VALUE)
    assert stand_in.run_ids == {run_id}
    assert any(b"later_value" in body for path, body in stand_in.requests if run_id in path)


def test_rejected_key_falls_back_to_offline(run_python, stand_in, tmp_path):
    stand_in.rejects_key = True
    assert "W&B logs offline" in run_python("-c", LOG_ONE_VALUE)
    (transaction_log,) = tmp_path.glob("run/wandb/offline-run-*/*.wandb")
    assert stand_in.requests and b"later_value" in transaction_log.read_bytes()
