"""The config of the `survey` command."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from painting2photo.config.survey_design import (
    DEFAULT_PRACTICE_COUNT,
    DEFAULT_TRIAL_COUNTS,
    REAL,
    REAL_OR_FAKE,
    SurveyDesign,
    hash_directory,
)
from painting2photo.errors import UserError, require

HEX_KEY_PREFIX = "__hex_"
METHOD_OVERRIDE = re.compile(r"\+*methods\.(.+?)=(.+)", re.DOTALL)
HOST_OR_URL = re.compile(r"(https?://)?(?P<host>[\w.-]+)(:\d+)?(/.*)?")
PLAIN_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


@dataclass
class SurveyConfig:
    """See conf/apply/survey.yaml. None is the stored value of a study, or the default for a new one."""

    real: Path | None
    methods: dict[str, Path]
    protocol: str | None
    trials: int | None
    practice: int | None
    output: Path
    host: str
    port: int
    public_host: str | None

    def __post_init__(self) -> None:
        if self.public_host is not None:
            match = HOST_OR_URL.fullmatch(self.public_host)
            if not match:
                raise UserError(f"public_host={self.public_host} is not a host name, such as example.org")
            self.public_host = match["host"].lower()

    def get_source_directories(self) -> dict[str, str]:
        """Return the absolute directory of each method, by name, and of `REAL` if it is set."""
        sources = {_decode_method_name(key): directory for key, directory in self.methods.items()}
        require(REAL not in sources, f"methods.{REAL} is reserved: choose another method name")
        if self.real:
            sources[REAL] = self.real
        return {name: os.path.abspath(directory) for name, directory in sources.items()}

    def build_design(self) -> SurveyDesign:
        """Return the design of a new study."""
        protocol = REAL_OR_FAKE if self.protocol is None else self.protocol
        trials = DEFAULT_TRIAL_COUNTS.get(protocol, 1) if self.trials is None else self.trials
        practice = DEFAULT_PRACTICE_COUNT if self.practice is None else self.practice
        return SurveyDesign(protocol, self.get_source_directories(), trials, practice)

    def require_matching_design(self, stored: SurveyDesign, study_id: str) -> None:
        """Raise `UserError` if a setting that is not None differs from the `stored` design."""
        conflicts = []
        for key in "protocol", "trials", "practice":
            requested = getattr(self, key)
            if requested is not None and requested != getattr(stored, key):
                conflicts.append(f"it has {key}={getattr(stored, key)}, not {key}={requested}")
        sources = self.get_source_directories()
        methods = sorted(set(sources) - {REAL})
        if methods and methods != stored.methods:
            conflicts.append(f"its methods are {', '.join(stored.methods)}, not {', '.join(methods)}")
        else:
            for name, directory in sources.items():
                if hash_directory(directory, study_id) != stored.sources.get(name):
                    key = name if name == REAL else f"methods.{name}"
                    conflicts.append(f"it was not created with {key}={directory}")
        require(
            not conflicts,
            f"output={self.output} holds a study of another design ({'; '.join(conflicts)}): "
            "pass output= alone to continue it, or choose another output",
        )


def quote_method_names(arguments: list[str]) -> list[str]:
    """Encode as hexadecimal each NAME of `+methods.NAME=DIRECTORY` that is not a valid Hydra key."""
    return [_quote_method_name(argument) for argument in arguments]


def _quote_method_name(argument: str) -> str:
    match = METHOD_OVERRIDE.fullmatch(argument)
    if not match:
        return argument
    name, directory = match.groups()
    key = name if PLAIN_KEY.fullmatch(name) else HEX_KEY_PREFIX + name.encode().hex()
    return f"++methods.{key}={directory}"


def _decode_method_name(key: str) -> str:
    if key.startswith(HEX_KEY_PREFIX):
        return bytes.fromhex(key.removeprefix(HEX_KEY_PREFIX)).decode()
    return key
