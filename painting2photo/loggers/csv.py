"""metrics.csv, which a resumed run continues."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from painting2photo.io.atomic import open_atomic_file
from painting2photo.loggers.base import ImageGridLogger


class ResumableCSVLogger(ImageGridLogger):
    """Appends one row for each call. Lightning's CSVLogger would empty the file on resuming.

    Args:
        path: The CSV file.
        start_step: The step that the run continues from. The first call removes the rows of later steps.
    """

    name = "csv"
    version = 0

    def __init__(self, path: Path, start_step: int) -> None:
        self.path = path
        self.max_step = start_step
        self.columns: list[str] = []

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {"step": step or 0, **metrics}
        if not set(row) <= set(self.columns):
            self._add_columns(row)
        with self.path.open("a", newline="") as file:
            csv.DictWriter(file, self.columns).writerow(row)
        self.max_step = max(self.max_step, step or 0)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """Do nothing: they are in config.yaml."""

    def _add_columns(self, columns: Iterable[str]) -> None:
        """Rewrite the file with `columns` added to its header, and with the rows up to `max_step`."""
        stored_text = self.path.read_text() if self.path.exists() else ""
        complete_lines = stored_text[: stored_text.rfind("\n") + 1]  # SIGKILL can leave a partial line.
        reader = csv.DictReader(io.StringIO(complete_lines))
        self.columns = list(dict.fromkeys([*(reader.fieldnames or []), *columns]))
        buffer = io.StringIO()
        writer = csv.DictWriter(buffer, self.columns)
        writer.writeheader()
        writer.writerows(row for row in reader if int(row["step"]) <= self.max_step)
        with open_atomic_file(self.path) as file:
            file.write(buffer.getvalue().encode())
