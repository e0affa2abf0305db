"""A study in one SQLite file: its design, its images and every answer. It holds no personal data."""

import dataclasses
import json
import secrets
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TypedDict, cast

from painting2photo.config.formats import require_supported_format
from painting2photo.config.survey_design import SurveyDesign
from painting2photo.errors import UserError, get_first_line, require

FORMAT = 2
"""Format 1 held the paths of the source directories instead of their hashes, and no `NO_ANSWER`."""
SURVEY_FILE_NAME = "study.sqlite"
NO_ANSWER = -1
"""The stored `answer` of a trial that was shown, and then interrupted."""
BUSY_TIMEOUT_SECONDS = 30

# `answers` is a rowid table, so an insert appends and moves no earlier row. Read without its index, a copy
# of the file that overlaps an insert then still has every earlier answer.
SCHEMA = f"""
CREATE TABLE study (id TEXT NOT NULL, design TEXT NOT NULL);
CREATE TABLE participants (id INTEGER PRIMARY KEY, token TEXT NOT NULL UNIQUE, plan TEXT NOT NULL);
CREATE TABLE answers (
    participant INTEGER NOT NULL REFERENCES participants, trial INTEGER NOT NULL,
    picture INTEGER NOT NULL REFERENCES pictures, answer INTEGER NOT NULL, exposure_ms REAL, response_ms REAL,
    PRIMARY KEY (participant, trial)
);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, source TEXT NOT NULL, name TEXT NOT NULL, png BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
"""


class Stimulus(NamedTuple):
    """An image of a study. `name` is its path relative to the directory of `source`."""

    id: int
    source: str
    name: str


class Answer(NamedTuple):
    """A row of the `answers` table. The times are None if `answer` is `NO_ANSWER`."""

    participant: int
    trial: int
    image_id: int
    answer: int
    exposure_ms: float | None
    response_ms: float | None


class AnswerRow(TypedDict):
    """An answer joined with its image, keyed by the column names of answers.csv."""

    participant: int
    trial: int
    practice: int
    source: str
    picture: str
    answer: int | None
    exposure_ms: float | None
    response_ms: float | None


@dataclasses.dataclass
class Participant:
    """`plan` holds the image id of each trial, practice first. `answered` counts the completed trials."""

    id: int
    token: str
    plan: list[int]
    answered: int = 0

    @property
    def is_finished(self) -> bool:
        return self.answered >= len(self.plan)


def create_survey_database(
    path: Path, design: SurveyDesign, images: Iterable[tuple[Stimulus, bytes]]
) -> None:
    """Write a study without participants to `path`, atomically. `images` pairs each stimulus with its PNG."""
    path.parent.mkdir(parents=True, exist_ok=True)
    study_id = secrets.token_hex(8)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as temporary_directory:
        temporary_path = Path(temporary_directory, SURVEY_FILE_NAME)
        with (
            _convert_errors(f"cannot write {path}"),
            closing(sqlite3.connect(temporary_path)) as connection,
            connection,
        ):
            connection.executescript(SCHEMA)
            serialized_design = _serialize_design(design.hash_sources(study_id))
            connection.execute("INSERT INTO study VALUES (?, ?)", (study_id, serialized_design))
            rows = ((*stimulus, png) for stimulus, png in images)
            connection.executemany("INSERT INTO pictures VALUES (?, ?, ?, ?)", rows)
        temporary_path.rename(path)


class SurveyDatabase:
    """One connection, for one thread at a time. A write is in the main file when its method returns.

    Raises:
        UserError: The file is damaged, is not a study, or has a newer format.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_error = f"{path} is damaged, or is not a study"
        with _convert_errors(self._read_error):
            self._connection = sqlite3.connect(path, timeout=BUSY_TIMEOUT_SECONDS, check_same_thread=False)
        try:
            self._read_header()
        except UserError:
            self._connection.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def _read_header(self) -> None:
        with _convert_errors(self._read_error):
            (self.version,) = self._connection.execute("PRAGMA user_version").fetchone()
            require_supported_format(self.version, FORMAT, self.path)
            self.id, design = self._connection.execute("SELECT id, design FROM study").fetchone()
            self.design = SurveyDesign(**json.loads(design))
        if self.version == 1:
            self.design = self.design.hash_sources(self.id)

    def enable_writes(self) -> None:
        """Check the tables that will be written, make commits durable, and migrate an older format."""
        with _convert_errors(self._read_error):
            for table in "participants", "answers":
                (status,) = self._connection.execute(f"PRAGMA integrity_check({table})").fetchone()
                require(status == "ok", f"{self._read_error} (table {table} fails the integrity check)")
        with _convert_errors(f"cannot write {self.path}"):
            # A rollback journal: a write-ahead log would hold committed answers outside the main file.
            self._connection.executescript(
                "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;"
            )
            if self.version == 1:
                self._migrate_format()

    def _migrate_format(self) -> None:
        """Overwrite the paths of format 1 with their hashes, in the file's free space too."""
        self._connection.execute("PRAGMA secure_delete = ON")
        with self._connection:
            self._connection.execute("UPDATE study SET design = ?", (_serialize_design(self.design),))
            self._connection.execute(f"PRAGMA user_version = {FORMAT}")
        self.version = FORMAT

    def read_stimuli(self) -> list[Stimulus]:
        with _convert_errors(self._read_error):
            rows = self._connection.execute("SELECT id, source, name FROM pictures ORDER BY id")
            return [Stimulus(*row) for row in rows]

    def read_png(self, image_id: int) -> bytes:
        return self._connection.execute("SELECT png FROM pictures WHERE id = ?", (image_id,)).fetchone()[0]

    def read_participants(self) -> list[Participant]:
        with _convert_errors(self._read_error):
            query = "SELECT participant, count(*) FROM answers NOT INDEXED GROUP BY participant"
            answer_counts = dict(self._connection.execute(query))
            rows = self._connection.execute("SELECT id, token, plan FROM participants ORDER BY id")
            return [
                Participant(participant_id, token, json.loads(plan), answer_counts.get(participant_id, 0))
                for participant_id, token, plan in rows
            ]

    def read_answers(self) -> list[AnswerRow]:
        """Return every answer, by participant and trial. `answer` is None for an interrupted trial."""
        query = (
            "SELECT participant, trial, trial < ? AS practice, source, name AS picture, "
            "nullif(answer, ?) AS answer, exposure_ms, response_ms "
            "FROM answers NOT INDEXED CROSS JOIN pictures ON pictures.id = answers.picture "
            "ORDER BY participant, trial"
        )
        with _convert_errors(self._read_error):
            cursor = self._connection.execute(query, (self.design.practice, NO_ANSWER))
            columns = [column[0] for column in cursor.description]
            return [cast(AnswerRow, dict(zip(columns, row, strict=True))) for row in cursor]

    def save_records(self, records: Iterable[Participant | Answer]) -> None:
        """Insert `records` in one transaction. A second answer to a trial is ignored."""
        with self._connection:
            for record in records:
                if isinstance(record, Answer):
                    self._connection.execute(
                        "INSERT OR IGNORE INTO answers VALUES (?, ?, ?, ?, ?, ?)", record
                    )
                else:
                    row = record.id, record.token, json.dumps(record.plan)
                    self._connection.execute("INSERT INTO participants VALUES (?, ?, ?)", row)


def _serialize_design(design: SurveyDesign) -> str:
    return json.dumps(dataclasses.asdict(design))


@contextmanager
def _convert_errors(message: str) -> Iterator[None]:
    """Raise `UserError` for an error of SQLite, or for a missing or malformed row."""
    try:
        yield
    except (sqlite3.Error, json.JSONDecodeError, TypeError) as error:
        raise UserError(f"{message} ({get_first_line(error)})") from error
