"""The lexical pass over the command line: quoting values that Hydra's grammar would misparse."""

import dataclasses
import difflib
import os
import re
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString

from painting2photo.config.validation import escape_interpolation
from painting2photo.errors import require

MIN_SUGGESTION_SIMILARITY = 0.8
HYDRA_DIRECTORY_KEYS = {"hydra.run.dir", "hydra.sweep.dir"}
QUOTED = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
UNQUOTED_ITEM = re.compile(r"[\w./:+@%*-]+|\$\{[\w.:]+\}[\w./-]*", re.ASCII)
NUMBER_OR_BOOLEAN = re.compile(r"[+-]?([\d_.]+(e[+-]?\d+)?|inf|nan)|true|false", re.IGNORECASE)
SWEEP_SYNTAX = re.compile(r"(choice|range|glob|interval|sort|shuffle|tag|str)\(.*\)|\[.*\]")


def has_multirun_flag(arguments: list[str]) -> bool:
    return bool({"-m", "--multirun"} & set(arguments))


def get_override_key(override: str) -> str:
    """Return the key of `override`, without Hydra's + and ~ prefixes."""
    return override.partition("=")[0].lstrip("+~")


def quote_text_overrides(arguments: list[str], schema: type) -> list[str]:
    """Quote the value of each text, path or path list setting, so that it arrives as the shell passed it."""
    text_types = {key: hint for key, hint in _iterate_settings(schema) if hint in (str, Path, list[Path])}
    text_types |= dict.fromkeys(HYDRA_DIRECTORY_KEYS, Path)
    is_multirun = has_multirun_flag(arguments)
    return [_quote_override(argument, text_types, is_multirun) for argument in arguments]


def _quote_override(argument: str, text_types: dict[str, Any], is_multirun: bool) -> str:
    prefixed_key, separator, value = argument.partition("=")
    key = prefixed_key.lstrip("+")
    value_type = text_types.get(key) or text_types.get(f"{key.rpartition('.')[0]}.*")
    if not separator or not value_type:
        return argument
    require(value, f"{prefixed_key}= has no value")
    is_sweep = is_multirun and "," in value and key not in ("output", *HYDRA_DIRECTORY_KEYS)
    if value_type == list[Path]:
        value = _quote_path_list(value, is_sweep)
    elif not is_sweep or _is_existing_path(value):
        value = _quote_value(value, interpolate=key in HYDRA_DIRECTORY_KEYS)
    elif not SWEEP_SYNTAX.fullmatch(value):
        value = _quote_items(value, is_path=value_type is Path)
    return f"{prefixed_key}={value}"


def _quote_path_list(value: str, is_sweep: bool = False) -> str:
    """Return a Hydra list for one path, or for comma-separated paths with or without brackets."""
    if _is_existing_path(value):
        return f"[{_quote_value(value)}]"
    if value.startswith("[") and value.endswith("]"):
        lists = re.split(r"\],\s*\[", value[1:-1]) if is_sweep else [value[1:-1]]
        return ",".join(f"[{_quote_items(items)}]" for items in lists)
    if is_sweep:
        return ",".join(f"[{_quote_value(item)}]" for item in _split_items(value))
    is_several_paths = all(map(_is_existing_path, _split_items(value)))
    return f"[{_quote_items(value) if is_several_paths else _quote_value(value)}]"


def _quote_items(text: str, is_path: bool = True) -> str:
    """Items that Hydra reads correctly stay as typed, since they name the directories of a sweep's jobs."""
    return ",".join(
        item
        if UNQUOTED_ITEM.fullmatch(item) and not (is_path and NUMBER_OR_BOOLEAN.fullmatch(item))
        else _quote_value(item)
        for item in _split_items(text)
    )


def _split_items(text: str) -> list[str]:
    """Split at each comma that is neither inside quotes nor part of the name of an existing path."""
    pieces = re.findall(rf"\s*(?:{QUOTED.pattern})\s*(?=,|$)|[^,]+", text)
    items = []
    while pieces:
        candidates = [",".join(pieces[: end + 1]).strip() for end in range(len(pieces))]
        end = next((end for end, candidate in enumerate(candidates) if _is_existing_path(candidate)), 0)
        items.append(candidates[end])
        pieces = pieces[end + 1 :]
    return [item for item in items if item]


def _quote_value(value: str, interpolate: bool = False) -> str:
    if not os.path.exists(value):
        if QUOTED.fullmatch(value) and value[1:].startswith("~/"):
            value = value[1:-1]
        elif value == "null" or QUOTED.fullmatch(value):
            return value
        value = os.path.expanduser(value)
    return QuotedString(value if interpolate else escape_interpolation(value), Quote.single).with_quotes()


def _is_existing_path(text: str) -> bool:
    return os.path.exists(text) or os.path.exists(os.path.expanduser(text))


def suggest_setting(unknown_key: str, schema: type) -> str | None:
    """Return the key of `schema` that has the same last part as `unknown_key`, or a similar spelling."""
    keys = list(dict.fromkeys(key for key, _ in _iterate_settings(schema) if key != unknown_key))
    suffix = f".{unknown_key.rpartition('.')[2]}"
    if keys_with_suffix := [key for key in keys if key.endswith(suffix)]:
        matches = difflib.get_close_matches(unknown_key, keys_with_suffix, n=1, cutoff=0)
    else:
        matches = difflib.get_close_matches(unknown_key, keys, n=1, cutoff=MIN_SUGGESTION_SIMILARITY)
    return matches[0] if matches else None


def _iterate_settings(schema: type, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each dotted key of `schema`, once with each type that its value may have."""
    for name, hint in typing.get_type_hints(schema).items():
        if hint == dict[str, Path]:
            yield f"{prefix}{name}.*", Path
        is_union = typing.get_origin(hint) not in (None, list, dict)
        for value_type in typing.get_args(hint) if is_union else [hint]:
            yield prefix + name, value_type
            if isinstance(value_type, type) and dataclasses.is_dataclass(value_type):
                yield from _iterate_settings(value_type, f"{prefix}{name}.")
