"""The output paths of a batch command, assigned and validated before any image is processed."""

import dataclasses
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count
from pathlib import Path

from PIL import Image

from painting2photo.errors import require
from painting2photo.io.provenance import Stamp, create_stamp, hash_config
from painting2photo.io.sources import Source, find_input_files, list_sources, match_masks
from painting2photo.io.writer import FORMATS, read_stamp, write_image

# Suffixes of the auxiliary files that are written next to a result.
COMPARE_SUFFIX = "compare.jpg"
STEPS_SUFFIX = "steps.jpg"
ANIMATION_SUFFIX = "pour.gif"


@dataclass(frozen=True)
class Job:
    """One input image and its output files.

    Attributes:
        source: The input file.
        page: The page index for `read_image`, or None in a single-page file.
        mask: The subject mask file, if any.
        target: The result file, which is written last.
        extras: The auxiliary files by suffix: for a.jpg, "compare.jpg" maps to a.compare.jpg.
        stamp: The provenance stamp of `target`.
        overwrite: Whether existing files are replaced regardless of their stamps.
        done: Whether all output files exist with the expected stamps.
        replaces: Whether the job replaces an existing `target`.
    """

    source: Path
    page: int | None
    mask: Path | None
    target: Path
    extras: dict[str, Path]
    stamp: Stamp
    overwrite: bool
    done: bool = False
    replaces: bool = False

    def get_stamp(self, suffix: str) -> Stamp:
        """Return the stamp of `extras[suffix]`."""
        return dataclasses.replace(self.stamp, role=suffix)

    def get_output_stamps(self) -> dict[Path, Stamp]:
        """Return the expected stamp of each output file."""
        return {self.target: self.stamp} | {path: self.get_stamp(key) for key, path in self.extras.items()}

    def check_replaceable(self) -> None:
        """Raise UserError if an output file holds another result.

        It is called when planning and again before writing, since another process may share `output`.
        """
        for path, stamp in self.get_output_stamps().items():
            if path.exists() and not self.overwrite:
                conflict = stamp.describe_conflict(read_stamp(path))
                require(not conflict, f"{path} {conflict}: choose another output, or pass overwrite=true")

    def write_result(self, image: Image.Image) -> None:
        """Write `image` to `target`, with its stamp and resolution."""
        write_image(image, self.target, self.stamp.serialize(), image.info.get("dpi"))

    def write_extra(self, suffix: str, image: Image.Image) -> None:
        """Write `image` to `extras[suffix]`, with its stamp."""
        write_image(image, self.extras[suffix], self.get_stamp(suffix).serialize())


def plan_outputs(
    input: Path,
    output: Path,
    format: str | None = None,
    overwrite: bool = False,
    extras: Mapping[str, bool] | None = None,
    config: Mapping[str, object] | None = None,
    mask: Path | None = None,
) -> list[Job]:
    """Return one job for each page of each file in `input`, with the same relative path in `output`.

    No target is an input or another job's target. Without `overwrite`, an existing file is replaced only if
    it is the result of the same input and `config`; with it, finished jobs are redone too. `config` holds
    the command's name and all that affects the pixels; a `Path` value is a file that the command reads.
    `extras` says which auxiliary files are requested. One that belongs to the existing target is rewritten
    too, so that it does not show the replaced result.
    """
    require(input.exists(), f"input {input} does not exist")
    is_file = output.is_file() or (output.suffix.lower() in FORMATS and not output.is_dir())
    require(not is_file, f"output {output} is a file name: name a directory, and set the type with format=")
    suffix = f".{format.lower().lstrip('.')}" if format else None
    format_names = " ".join(name.removeprefix(".") for name in FORMATS)
    require(suffix in (None, *FORMATS), f"format={format} is not one of {format_names}")
    paths, excluded = find_input_files(input, output)
    require(paths, f"no images in {input}" + (", apart from earlier results" if excluded else ""))
    reserved: set[str] = set()
    root = input if input.is_dir() else input.parent
    targets = _assign_targets(paths, root, output, suffix, reserved)
    masks = match_masks(list(targets), root, mask)
    config = config or {}
    extras = extras or {}
    config_digest = hash_config(config)
    read_cached_stamp = cache(lambda path: read_stamp(path) if path.exists() else None)

    jobs = []
    for (source, target), mask_path in zip(targets.items(), masks, strict=True):
        stored_stamp = Stamp.parse(read_cached_stamp(target))
        extra_paths = {}
        for role, is_requested in extras.items():
            path = _find_free_path(target.with_suffix(f".{role}"), reserved)
            if is_requested or (
                target.exists() and _is_extra_of(read_cached_stamp(path), role, stored_stamp)
            ):
                extra_paths[role] = _reserve_path(path, reserved)
        stamp = create_stamp(config_digest, source.path, source.page_number, mask_path, stored_stamp)
        job = Job(source.path, source.page, mask_path, target, extra_paths, stamp, overwrite)
        done = not overwrite and all(
            expected.has_same_result(Stamp.parse(read_cached_stamp(path)))
            for path, expected in job.get_output_stamps().items()
        )
        jobs.append(dataclasses.replace(job, done=done, replaces=target.exists() and not done))

    config_files = [value for value in config.values() if isinstance(value, Path)]
    _check_outputs(jobs, [*paths, *filter(None, masks), *config_files])
    output_paths = {path.resolve() for job in jobs for path in job.get_output_stamps()} if excluded else set()
    if skipped := [path for path in excluded if path.resolve() not in output_paths]:
        print(f"Skipped earlier results inside {input}: {len(skipped)}, such as {skipped[0]}")
    return jobs


def _assign_targets(
    paths: list[Path], root: Path, output: Path, suffix: str | None, reserved: set[str]
) -> dict[Source, Path]:
    names = _convert_suffixes([path.relative_to(root) for path in paths], suffix)
    preferred = {
        source: output / source.add_page_number(name)
        for path, name in zip(paths, names, strict=True)
        for source in list_sources(path, root)
    }
    # Single-page files reserve their names first, so a page never displaces one.
    by_priority = sorted(preferred, key=lambda source: source.page is not None)
    targets = {source: _reserve_path(preferred[source], reserved) for source in by_priority}
    return {source: targets[source] for source in preferred}


def _is_extra_of(stamp_text: str | None, role: str, target_stamp: Stamp | None) -> bool:
    """Whether the file stamped with `stamp_text` was written with the target that has `target_stamp`."""
    if target_stamp is None:
        return stamp_text == ""  # The first stamp format left those of auxiliary files empty.
    return dataclasses.replace(target_stamp, role=role).describe_conflict(stamp_text) is None


def _check_outputs(jobs: list[Job], input_paths: Sequence[Path]) -> None:
    inputs = {_get_file_id(path) for path in input_paths if path.exists()}
    existing_outputs = [path for job in jobs for path in job.get_output_stamps() if path.exists()]
    for path in existing_outputs:
        require(_get_file_id(path) not in inputs, f"{path} is an input: choose another output directory")
    for job in jobs:
        if not job.done:
            job.check_replaceable()


def _convert_suffixes(names: list[Path], suffix: str | None) -> list[Path]:
    """With format=png, a.jpg becomes a.png; if a.tif or a.png is an input too, it becomes a.jpg.png."""
    preferred_names = [name.with_suffix(suffix or _get_writable_suffix(name)) for name in names]
    name_counts = Counter(map(_normalize_path, preferred_names))
    results = []
    for name, preferred in zip(names, preferred_names, strict=True):
        has_collision = name_counts[_normalize_path(preferred)] > 1 and preferred != name
        results.append(name.with_name(name.name + preferred.suffix) if has_collision else preferred)
    return results


def _get_writable_suffix(path: Path) -> str:
    return path.suffix if path.suffix.lower() in FORMATS else ".png"


def _find_free_path(path: Path, reserved: set[str]) -> Path:
    """Return `path`, or a-2.jpg if a.jpg is reserved."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in chain([path], numbered) if _normalize_path(name) not in reserved)


def _reserve_path(path: Path, reserved: set[str]) -> Path:
    free_path = _find_free_path(path, reserved)
    reserved.add(_normalize_path(free_path))
    return free_path


def _normalize_path(name: Path) -> str:
    """Return a key that ignores case and Unicode normalization form, as some file systems do."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _get_file_id(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_dev, stat.st_ino
