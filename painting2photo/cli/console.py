"""What the commands print."""

import logging
import sys
from pathlib import Path

from painting2photo.io.output_plan import Job
from painting2photo.reporting.published import FEATURE_NETWORK_NOTE
from painting2photo.storage.results import RunResults

LIGHTNING_LOGGERS = ("pytorch_lightning", "lightning_fabric")
METRIC_LEGEND = (
    "kid (x 1000), fid and dino_kid are distances from photos; structure and colour, from the painting."
)


def configure_logging() -> None:
    """Log to standard output. Standard error is reserved for errors and progress bars."""
    handler = logging.StreamHandler(sys.stdout)
    handler.addFilter(_should_print_record)
    logging.basicConfig(format="%(message)s", level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("painting2photo").setLevel(logging.INFO)


def _should_print_record(record: logging.LogRecord) -> bool:
    """Importing Lightning resets its log levels, and the commands import it after `silence_lightning`."""
    return record.levelno >= logging.ERROR or not record.name.startswith(LIGHTNING_LOGGERS)


def print_batch_summary(jobs: list[Job], failure_count: int, output_directory: Path) -> None:
    """Print what a batch command wrote. Exit with status 1 if `failure_count` is positive."""
    skipped_count = sum(job.done for job in jobs)
    if replaced_count := sum(job.replaces for job in jobs):
        print(f"Replaced earlier files of the same name: {replaced_count}")
    if len(jobs) > 1:
        written_count = len(jobs) - failure_count - skipped_count
        skipped_note = f"; {skipped_count} were there already" if skipped_count else ""
        print(f"Wrote {written_count} of {len(jobs)} images to {output_directory}{skipped_note}")
    elif not failure_count:
        paths = [jobs[0].target, *jobs[0].extras.values()]
        print("Up to date:" if skipped_count else "Wrote", " and ".join(map(str, paths)))
    if failure_count:
        sys.exit(1)


def format_score_lines(results: RunResults) -> list[str]:
    """Return a table of the raw and the translated metrics, or no lines if there are none."""
    if not results.translated:
        return []
    lines = [METRIC_LEGEND, FEATURE_NETWORK_NOTE] if "kid" in results.translated else []
    width = max(map(len, results.translated)) + 1
    lines.append(f"{'':<{width}}{'raw':>10}{'translated':>12}")
    for metric, value in results.translated.items():
        raw_text = f"{results.raw[metric]:.4g}" if metric in results.raw else ""
        lines.append(f"{metric:<{width}}{raw_text:>10}{value:>12.4g}")
    return lines
