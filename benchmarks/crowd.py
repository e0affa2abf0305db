"""Scripted participants on a local survey server, which is killed and restarted halfway.

python -m benchmarks.crowd [--people 100] [--pause 0.3]

Each participant fetches an image, waits about --pause seconds, and answers. Every tenth answer is sent twice
at once, like a double click. The study is deleted afterwards.
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.timing import run_server
from painting2photo.storage.survey_database import SURVEY_FILE_NAME, SurveyDatabase

MAX_ATTEMPT_COUNT = 600
RETRY_DELAY_SECONDS = 0.1
DUPLICATE_INTERVAL = 10
SOURCE_KEYS = "real", "+methods.a", "+methods.b"


class CrowdResult(NamedTuple):
    """`sent` and `stored` map (token, trial) to the answer."""

    sent: dict[tuple[str, int], int]
    stored: dict[tuple[str, int], int | None]
    latencies_seconds: list[float]


class HttpConnection:
    """One keep-alive connection. A full HTTP client would use more CPU time than the server."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.streams = None

    async def send_request(
        self, method: str, path: str, body: dict | None = None
    ) -> tuple[bytes, float | None]:
        """Return the response body, and the latency in seconds, which is None after a retry."""
        data = json.dumps(body).encode() if body else b""
        request_head = (
            f"{method} /api/{path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
        )
        start_time = time.perf_counter()
        for attempt in range(MAX_ATTEMPT_COUNT):
            try:
                self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
                reader, writer = self.streams
                writer.write(request_head.encode() + data)
                headers = (await reader.readuntil(b"\r\n\r\n")).lower()
                content = await reader.readexactly(int(headers.split(b"content-length: ")[1].split()[0]))
            except OSError, asyncio.IncompleteReadError:
                self.close()
                await asyncio.sleep(RETRY_DELAY_SECONDS)
                continue
            assert headers.startswith(b"http/1.1 200"), content
            return content, None if attempt else time.perf_counter() - start_time
        raise TimeoutError(f"no response from port {self.port} in {MAX_ATTEMPT_COUNT} attempts")

    def close(self) -> None:
        if self.streams:
            self.streams[1].close()
        self.streams = None


async def simulate_crowd(
    directory: Path, participant_count: int, trials: int, pause_seconds: float
) -> CrowdResult:
    """Run a study in `directory`, with `trials` from each of three sources."""
    image_directory = directory / "images"
    image_directory.mkdir()
    for index in range(2 * trials):  # The two methods need different scenes.
        Image.effect_noise((256, 256), 40).save(image_directory / f"{index}.jpg")
    design = *(f"{key}={image_directory}" for key in SOURCE_KEYS), f"trials={trials}", "practice=0"
    output = f"output={directory / 'study'}"
    trial_count = len(SOURCE_KEYS) * trials
    sent, latencies = {}, []

    async def run_participant(seed: int) -> None:
        rng = random.Random(seed)
        connection, duplicate_connection = HttpConnection(port), HttpConnection(port)
        content, _ = await connection.send_request("POST", "participants")
        token = json.loads(content)["token"]
        for trial in range(trial_count):
            await connection.send_request("GET", f"participants/{token}/images/{trial}")
            await asyncio.sleep(pause_seconds * rng.uniform(0.5, 1.5))
            sent[token, trial] = rng.randrange(2)
            path = f"participants/{token}/answers/{trial}"
            body = {"answer": sent[token, trial], "exposure_ms": 1000, "response_ms": 1}
            requests = [connection.send_request("PUT", path, body)]
            if trial % DUPLICATE_INTERVAL == 0:
                requests.append(duplicate_connection.send_request("PUT", path, body))
            latencies.extend(latency for _, latency in await asyncio.gather(*requests) if latency)
        connection.close()
        duplicate_connection.close()

    with run_server("survey", output, *design, "port=0") as (process, port):
        participants = asyncio.gather(*map(run_participant, range(participant_count)))
        while len(sent) < participant_count * trial_count / 2 and not participants.done():
            await asyncio.sleep(0.005)
        process.kill()
    with ExitStack() as stack:  # Restart on a thread, so that the participants keep retrying meanwhile.
        await asyncio.to_thread(stack.enter_context, run_server("survey", output, f"port={port}"))
        await participants

    with SurveyDatabase(directory / "study" / SURVEY_FILE_NAME) as database:
        tokens = {participant.id: participant.token for participant in database.read_participants()}
        rows = database.read_answers()
    stored = {(tokens[row["participant"]], row["trial"]): row["answer"] for row in rows}
    assert len(stored) == len(rows), "an answer was stored twice"
    return CrowdResult(sent, stored, latencies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=100)
    parser.add_argument("--pause", type=float, default=0.3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        sent, stored, latencies = asyncio.run(
            simulate_crowd(Path(directory), options.people, 50, options.pause)
        )
    median_ms, p99_ms = 1000 * np.quantile(latencies, [0.5, 0.99])
    print(f"{len(sent)} answers sent, {len(stored)} stored, identical: {sent == stored}")
    print(f"acknowledged in {median_ms:.1f} ms at the median, 99% within {p99_ms:.1f} ms")


if __name__ == "__main__":
    main()
