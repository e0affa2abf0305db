"""One-line messages for user errors, including those that Hydra and OmegaConf raise."""

import re
import sys
from typing import NoReturn

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import ConfigKeyError, MissingMandatoryValue, OmegaConfBaseException

from painting2photo.cli.overrides import suggest_setting
from painting2photo.errors import UserError, get_first_line

USER_ERRORS = (UserError, OSError, HydraException, OmegaConfBaseException)


def exit_with_error(error: Exception, schema: type) -> NoReturn:
    print(f"error: {describe_error(error, schema)}", file=sys.stderr)
    sys.exit(1)


def describe_error(error: Exception, schema: type) -> str:
    """Return one line for `error`. An unknown setting is matched against the fields of `schema`."""
    line = get_first_line(error)
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key}= is required; see --help"
    if isinstance(error, ConfigKeyError):
        return _describe_unknown_setting(str(error.full_key), schema)
    if isinstance(error, OmegaConfBaseException):
        return f"{error.full_key}: {line}"
    if isinstance(error, OverrideParseException):
        return f"cannot parse {error.override!r}: write settings as key=value, and quote a value with spaces"
    if isinstance(error, MissingConfigException) and error.options:
        choice = re.sub(r"^((hydra/)?\w+)/", r"\1=", str(error.missing_cfg_file))
        message = f"{choice} is not one of {', '.join(error.options)}"
        if choice.startswith("dataset="):
            message += "; for a directory of your own, write dataset.root=DIR"
        return message
    if match := re.match(r"Could not override '(.*?)'", line):
        return _describe_unknown_setting(match[1], schema)
    if match := re.match(r"Ambiguous value for argument '(.*?)=(.*)'", line):
        return f"write a list in brackets, {match[1]}=[{match[2]}]; only train --multirun sweeps"
    return line


def _describe_unknown_setting(key: str, schema: type) -> str:
    suggestion = suggest_setting(key, schema)
    hint = f"did you mean {suggestion}?" if suggestion else "see --help"
    return f"unknown setting {key}; {hint}"
