"""inputs.json: the content that a training run started from, which resuming must find unchanged."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from painting2photo.config.formats import require_supported_format
from painting2photo.errors import UserError, require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.manifest import Manifest, describe_changes

FORMAT = 1
FILE_NAME = "inputs.json"


@dataclass(frozen=True)
class RunInputs:
    """The content hashes of a run's training and test images, and of its `init_from` model file."""

    manifest: Manifest
    init_from_hash: str | None


def save_inputs(inputs: RunInputs, run_directory: Path) -> None:
    """Write inputs.json in `run_directory`."""
    with open_atomic_file(run_directory / FILE_NAME) as file:
        file.write(json.dumps({"format": FORMAT, **asdict(inputs)}, indent=2).encode() + b"\n")


def load_inputs(run_directory: Path) -> RunInputs | None:
    """Return None if the run has no inputs.json."""
    path = run_directory / FILE_NAME
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        require_supported_format(stored["format"], FORMAT, path)
        return RunInputs(dict(stored["manifest"]), stored["init_from_hash"])
    except UserError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged: remove it to resume with a check of file counts only") from error


def require_same_manifest(previous: Manifest, current: Manifest, run_directory: Path) -> None:
    """Raise UserError, naming the files that were added, removed or edited, unless the manifests match."""
    changes = describe_changes(previous, current)
    require(not changes, _format_error_message(changes, run_directory))


def require_same_counts(previous: list[int], current: list[int], run_directory: Path) -> None:
    """For a run without inputs.json. Each list holds the training painting count and photo count."""
    changes = [
        f"{current_count} training {kind}, where the checkpoint has {previous_count}"
        for kind, previous_count, current_count in zip(
            ("paintings", "photos"), previous, current, strict=True
        )
        if previous_count != current_count
    ]
    require(not changes, _format_error_message("; ".join(changes), run_directory))


def _format_error_message(changes: str, run_directory: Path) -> str:
    return (
        f"cannot resume, since the data set has changed: {changes}. "
        f"Restore the files, or start a new run with init_from={run_directory}"
    )
