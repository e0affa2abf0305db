"""The results of studies with people: the DSTN paper's Table 5, the sand paper's ratings, and answers.csv."""

import codecs
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from painting2photo.config.survey_design import EXPOSURE_MS, RATING, REAL, REAL_OR_FAKE
from painting2photo.errors import UserError
from painting2photo.reporting.bootstrap import estimate_ratio
from painting2photo.reporting.published import PUBLISHED_FOOLING_RATES, PUBLISHED_NOTE, PUBLISHED_RATINGS
from painting2photo.reporting.tables import Table, render_csv
from painting2photo.storage.survey_database import SURVEY_FILE_NAME, AnswerRow, SurveyDatabase

ANSWERS_FILE_NAME = "answers.csv"
ANSWERS_BACKUP_FILE_NAME = "answers.backup.csv"
ANSWER_COLUMNS = ["study", "protocol", *AnswerRow.__annotations__, "finished", "counted", "exclusion"]
EXPOSURE_TOLERANCE_MS = 50
MIN_RELIABLE_PARTICIPANTS = 10


class Exclusion(StrEnum):
    """Why an answer is not counted: the values of the `exclusion` column."""

    PRACTICE = "practice"
    UNFINISHED = "unfinished"
    INTERRUPTED = "interrupted"
    EXPOSURE = "exposure"


@dataclass(frozen=True)
class StudyResults:
    """One study. `name` is unique within a report; `finished_ids` are participants who reached the end."""

    name: str
    protocol: str
    started_count: int
    finished_ids: set[int]
    answers: list[AnswerRow]

    def get_exclusion(self, answer: AnswerRow) -> Exclusion | None:
        """Return the first reason not to count `answer`, or None if it counts."""
        if answer["practice"]:
            return Exclusion.PRACTICE
        if answer["participant"] not in self.finished_ids:
            return Exclusion.UNFINISHED
        if answer["answer"] is None:
            return Exclusion.INTERRUPTED
        exposure_error_ms = abs((answer["exposure_ms"] or 0) - EXPOSURE_MS)
        if self.protocol == REAL_OR_FAKE and exposure_error_ms > EXPOSURE_TOLERANCE_MS:
            return Exclusion.EXPOSURE
        return None

    def format_participant_counts(self) -> str:
        return f"{self.started_count} started, {len(self.finished_ids)} finished"


def read_studies(directories: Sequence[Path]) -> tuple[list[StudyResults], list[str]]:
    """Return the readable studies in the distinct, absolute `directories`, and a message for each other."""
    studies, errors = [], []
    for directory in directories:
        try:
            with SurveyDatabase(directory / SURVEY_FILE_NAME) as database:
                # Participants first: on a running study, those who have finished then have all answers.
                participants = database.read_participants()
                answers = database.read_answers()
        except UserError as error:
            errors.append(str(error))
            continue
        finished_ids = {participant.id for participant in participants if participant.is_finished}
        name = _get_unique_name(directory, directories)
        studies.append(StudyResults(name, database.design.protocol, len(participants), finished_ids, answers))
    return studies, errors


def _get_unique_name(directory: Path, directories: Sequence[Path]) -> str:
    """Return the shortest trailing part of `directory` with which no other of `directories` ends."""
    depth = 1
    while any(
        other != directory and other.parts[-depth:] == directory.parts[-depth:] for other in directories
    ):
        depth += 1
    return Path(*directory.parts[-depth:]).as_posix()


def build_survey_table(study: StudyResults) -> Table:
    """Return the mean counted answer of each source, with an interval from resampling participants."""
    values: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for answer in study.answers:
        if study.get_exclusion(answer) is None and answer["answer"] is not None:
            values[answer["source"]][answer["participant"]].append(answer["answer"])

    is_rating = study.protocol == RATING
    if is_rating:
        title, score_heading = "Ratings from 1 to 5", "mean rating"
        published = {"published (other data)": PUBLISHED_RATINGS}
    else:
        title, score_heading = "Real or fake, as in the paper's Table 5", "called real %"
        published = {
            f"published: {domain} (other data)": scores for domain, scores in PUBLISHED_FOOLING_RATES.items()
        }

    rows = []
    for source in sorted(values, key=lambda source: (source != REAL, source)):
        sums_and_counts = [(sum(each), len(each)) for each in values[source].values()]
        mean = estimate_ratio(np.array([sums_and_counts], float))
        score = mean.format_interval(1, ".2f") if is_rating else mean.format_interval()
        answer_count = sum(count for _, count in sums_and_counts)
        published_scores = [_get_published_score(scores, source) for scores in published.values()]
        rows.append([source, score, str(len(sums_and_counts)), str(answer_count), *published_scores])
    header = ["images", score_heading, "participants", "answers", *published]
    return Table(study.protocol, title, _build_note(study), header, rows)


def _build_note(study: StudyResults) -> str:
    exclusions = Counter(study.get_exclusion(answer) for answer in study.answers)
    sentences = [
        f"Participants: {study.format_participant_counts()}.",
        f"Not counted: practice, and {exclusions[Exclusion.UNFINISHED]} trials of unfinished participants.",
    ]
    if study.protocol == REAL_OR_FAKE:
        sentences.append(
            f"Also not counted: {exclusions[Exclusion.INTERRUPTED]} interrupted trials, and "
            f"{exclusions[Exclusion.EXPOSURE]} with an exposure outside "
            f"{EXPOSURE_MS - EXPOSURE_TOLERANCE_MS} to {EXPOSURE_MS + EXPOSURE_TOLERANCE_MS} ms."
        )
        exposures = [answer["exposure_ms"] for answer in study.answers if not study.get_exclusion(answer)]
        if exposures:
            sentences.append(f"Median exposure {np.median(np.array(exposures, float)):.0f} ms.")
    sentences.append("Brackets are 95% intervals from resampling participants.")
    if len(study.finished_ids) < MIN_RELIABLE_PARTICIPANTS:
        sentences.append(f"With fewer than {MIN_RELIABLE_PARTICIPANTS} participants they are too narrow.")
    return " ".join([*sentences, PUBLISHED_NOTE])


def _get_published_score(scores: dict[str, float], source: str) -> str:
    """Return the score of the published row that `source` is named after, such as no_content, or ""."""
    for name, score in scores.items():
        if _normalize_method_name(name) == _normalize_method_name(source):
            return f"{score:.2f}"
    return ""


def _normalize_method_name(name: str) -> str:
    letters = re.sub("[^a-z]", "", name.lower())
    return re.sub("^dstn(?=no)", "", letters)


def build_answers_csv(studies: Sequence[StudyResults]) -> bytes:
    """Return every answer of `studies`, marked with whether it is counted, and if not, why."""
    rows = []
    for study in studies:
        for answer in study.answers:
            exclusion = study.get_exclusion(answer)
            is_finished = answer["participant"] in study.finished_ids
            marks = int(is_finished), int(exclusion is None), exclusion
            rows.append([study.name, study.protocol, *answer.values(), *marks])
    return render_csv(ANSWER_COLUMNS, rows)


def remove_stale_answers(report_directory: Path, keep_backup: bool) -> None:
    """Remove the answers.csv of an earlier report. A file of that name with other columns stays.

    `keep_backup` renames it instead, unless there is a backup already: it may be the last copy of the
    answers of a damaged study.
    """
    path = report_directory / ANSWERS_FILE_NAME
    if not path.is_file() or not path.read_bytes().removeprefix(codecs.BOM_UTF8).startswith(
        b"study,protocol,"
    ):
        return
    backup_path = report_directory / ANSWERS_BACKUP_FILE_NAME
    if keep_backup and not backup_path.exists():
        path.rename(backup_path)
    else:
        path.unlink()
