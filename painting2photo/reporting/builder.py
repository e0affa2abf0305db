"""The work of the command `report`: find runs and studies, build their sections, and write the files."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

from painting2photo.config.logger import LoggerConfig
from painting2photo.config.report import ReportConfig
from painting2photo.errors import UserError, require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.loggers.wandb_run import start_wandb
from painting2photo.reporting.document import Section, is_report, render_documents, render_results_csv
from painting2photo.reporting.figures import build_figures
from painting2photo.reporting.probe_tables import build_probe_tables
from painting2photo.reporting.runs import Run, group_runs
from painting2photo.reporting.summary_table import build_summary_table
from painting2photo.reporting.survey_tables import (
    ANSWERS_FILE_NAME,
    build_answers_csv,
    build_survey_table,
    read_studies,
    remove_stale_answers,
)
from painting2photo.storage.results import RESULTS_FILE_NAME, RunResults
from painting2photo.storage.survey_database import SURVEY_FILE_NAME

MAX_REASONS_IN_ERROR = 3
log = logging.getLogger(__name__)


@dataclass
class _RunSearchResult:
    runs: list[Run] = field(default_factory=list)
    omission_reasons: list[str] = field(default_factory=list)
    unreadable_count: int = 0


def write_report(config: ReportConfig) -> int:
    """Report every finished run, evaluation and study below `config.input`, in `config.output`.

    Returns the number of results files and studies that were left out because they could not be read.
    """
    found = _find_runs(config.input)
    studies, study_errors = read_studies(_find_directories(config.input, {SURVEY_FILE_NAME}))
    omission_reasons = study_errors + found.omission_reasons
    empty_message = f"no finished run or study in {', '.join(map(str, config.input))}"
    require(
        found.runs or studies,
        "; ".join([empty_message, *omission_reasons[:MAX_REASONS_IN_ERROR]]),
    )
    methods_by_title = group_runs(found.runs)
    sections = [
        Section(title, [build_summary_table(methods), *build_probe_tables(methods)], build_figures(methods))
        for title, methods in methods_by_title.items()
    ]
    files = {"results.csv": render_results_csv(methods_by_title)}
    for study in studies:
        sections.append(Section(f"{study.name} (people)", [build_survey_table(study)], []))
        log.info(f"Participants of {study.name}: {study.format_participant_counts()}")
    if studies:
        files[ANSWERS_FILE_NAME] = build_answers_csv(studies)
    files = render_documents(sections, omission_reasons) | files
    if is_report(config.output) and (study_errors or not studies):
        remove_stale_answers(config.output, keep_backup=bool(study_errors))
    _write_files(files, config.output, config.overwrite)
    for reason in omission_reasons:
        log.warning(f"Left out: {reason}")
    if config.logger == "wandb":
        _log_to_wandb(sections, config.output)
    return found.unreadable_count + len(study_errors)


def _find_directories(roots: list[Path], file_names: set[str]) -> list[Path]:
    """Return each directory below `roots` that contains one of `file_names`, once."""
    directories = {
        Path(directory).resolve()
        for root in roots
        for directory, _, names in os.walk(root)
        if file_names.intersection(names)
    }
    return sorted(directories)


def _find_runs(roots: list[Path]) -> _RunSearchResult:
    found = _RunSearchResult()
    for directory in _find_directories(roots, {RESULTS_FILE_NAME, "config.yaml"}):
        results_file = directory / RESULTS_FILE_NAME
        try:
            results = RunResults.load(results_file) if results_file.exists() else None
        except UserError as error:
            found.omission_reasons.append(str(error))
            found.unreadable_count += 1
            continue
        if results and results.finished:
            found.runs.append(Run(directory, results))
        elif (directory / "train.log").exists():
            found.omission_reasons.append(f"{directory.parent.name}/{directory.name} is not finished")
    return found


def _write_files(files: dict[str, bytes], directory: Path, overwrite: bool) -> None:
    if not overwrite and not is_report(directory):
        for name in files:
            require(
                not (directory / name).exists(),
                f"{directory / name} exists and is not part of a report: "
                "choose another output, or pass overwrite=true",
            )
    for name, content in files.items():
        with open_atomic_file(directory / name) as file:
            file.write(content)


def _log_to_wandb(sections: list[Section], directory: Path) -> None:
    with start_wandb(LoggerConfig("wandb"), directory, f"report {directory.resolve().name}", {}, None) as run:
        import wandb

        for section in sections:
            # W&B makes a dashboard section of each key's prefix.
            prefix = "".join(char if char.isalnum() or char in " -_" else "_" for char in section.title)
            media: dict[str, object] = {}
            for table in section.tables:
                media[f"{prefix}/{table.key}"] = wandb.Table([*table.header], table.rows)
            for figure in section.figures:
                caption = " | ".join([figure.title, *figure.columns])
                media[f"{prefix}/{figure.key}"] = [
                    wandb.Image(image, caption=caption, file_type="jpg") for image in figure.images
                ]
            run.log(media)
