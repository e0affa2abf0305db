"""Cancellable background jobs, and the files that they produce."""

import logging
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from painting2photo.errors import UserError, get_first_line
from painting2photo.features.download_progress import download_listener
from painting2photo.web.studio.file_store import FileStore, StoredFile

log = logging.getLogger(__name__)

BYTES_PER_MEGABYTE = 1e6
WAITING_MESSAGE = "Waiting for an earlier job"

type JobResult = dict[str, Any]
"""JSON values for the page."""


class JobCancelledError(Exception):
    """Unwinds the thread of a deleted job."""


class Job:
    """The progress and outcome of one job.

    Attributes:
        progress: The completed fraction, or 0 while it is unknown.
        message: Describes the current stage, where the page's own label does not.
        download: The message and the completed fraction of a weight download in progress.
    """

    def __init__(self, files: FileStore) -> None:
        self.id = secrets.token_hex(16)
        self.progress = 0.0
        self.message: str | None = None
        self.download: tuple[str, float] | None = None
        self.result: JobResult | None = None
        self.error: str | None = None
        self.is_cancelled = False
        self.finished = threading.Event()
        self._files = files
        self._own_files: list[StoredFile] = []

    def raise_if_cancelled(self) -> None:
        if self.is_cancelled:
            raise JobCancelledError

    def report_progress(self, fraction: float, losses: object = None) -> None:
        """A `ProgressCallback` that raises once the job is cancelled."""
        self.raise_if_cancelled()
        self.progress += fraction

    def report_download(self, source: str, received_bytes: int, total_bytes: int) -> None:
        """A `DownloadListener`. A download outlives its cancelled job, since the next job needs it too."""
        received, total = received_bytes / BYTES_PER_MEGABYTE, total_bytes / BYTES_PER_MEGABYTE
        message = f"Downloading {source}, once: {received:.0f} of {total:.0f} MB"
        self.download = (message, received / total) if received < total else None

    def create_file(self, name: str) -> StoredFile:
        """Register a result that is downloaded as `name`, and deleted with the job."""
        self.raise_if_cancelled()
        file = self._files.create_file(name, Path(name).suffix)
        self._own_files.append(file)
        return file

    def delete_files(self) -> None:
        for file in self._own_files:
            self._files.delete_file(file.id)
            file.path.unlink(missing_ok=True)  # A write may have completed after an earlier deletion.


class JobRunner:
    """Runs each job on a daemon thread. Only jobs of the same queue wait for each other."""

    def __init__(self, files: FileStore) -> None:
        self._files = files
        self._jobs: dict[str, tuple[Job, str]] = {}
        self._queue_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._running_jobs: dict[str, Job] = {}

    def start_job(self, queue_name: str, function: Callable[[Job], JobResult]) -> str:
        """Start `function` once the queue is free, and return the job's id."""
        job = Job(self._files)
        self._jobs[job.id] = job, queue_name
        threading.Thread(target=self._run_job, args=(job, queue_name, function), daemon=True).start()
        return job.id

    def get_job(self, job_id: str) -> Job:
        return self._get_entry(job_id)[0]

    def get_status(self, job_id: str) -> dict[str, Any]:
        """Return JSON values. A job that waits for another's download shows that download."""
        job, queue_name = self._get_entry(job_id)
        running_job = self._running_jobs.get(queue_name, job)
        is_waiting = running_job is not job and not running_job.is_cancelled
        message, progress = running_job.download or (
            WAITING_MESSAGE if is_waiting else job.message,
            job.progress,
        )
        return {"progress": progress, "message": message, "result": job.result, "error": job.error}

    def delete_job(self, job_id: str) -> None:
        """Cancel the job if it is unfinished, and delete its files."""
        if entry := self._jobs.pop(job_id, None):
            entry[0].is_cancelled = True
            entry[0].delete_files()

    def _get_entry(self, job_id: str) -> tuple[Job, str]:
        if entry := self._jobs.get(job_id):
            return entry
        raise UserError("The studio no longer has this job. If it was restarted, load the image again.")

    def _run_job(self, job: Job, queue_name: str, function: Callable[[Job], JobResult]) -> None:
        download_listener.set(job.report_download)
        with self._queue_locks[queue_name]:
            self._running_jobs[queue_name] = job
            try:
                job.raise_if_cancelled()
                job.result = function(job)
            except Exception as error:  # The page waits for an outcome, whatever the cause.
                job.error = get_first_line(error)
                if not (isinstance(error, UserError) or job.is_cancelled):
                    log.exception(job.error)
            del self._running_jobs[queue_name]
        if job.is_cancelled or job.error:
            job.delete_files()
        job.finished.set()
