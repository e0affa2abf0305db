"""A table, and its rendering as CSV, Markdown and LaTeX. Cells hold users' text, which is escaped."""

import csv
import dataclasses
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "\n": " ",
    }
)
MARKDOWN_SYNTAX = re.compile(r"([\\`*_|<>&~$]|\](?=[(\[]))")
SPREADSHEET_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


@dataclass(frozen=True)
class Table:
    """Unescaped text cells, with a `note` to show below them. `key` names the table in W&B."""

    key: str
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]

    def drop_empty_columns(self) -> Table:
        """Return a copy without the columns whose cells are all empty."""
        if not self.rows:
            return self
        indices = [index for index in range(len(self.header)) if any(row[index] for row in self.rows)]
        header, *rows = ([row[index] for index in indices] for row in (self.header, *self.rows))
        return dataclasses.replace(self, header=header, rows=rows)


def render_markdown(table: Table) -> str:
    """Return a heading, a pipe table and the note."""
    header, *rows = ([_escape_markdown(cell) for cell in row] for row in (table.header, *table.rows))
    separator = ["---"] * len(header)
    body = "\n".join(f"| {' | '.join(row)} |" for row in (header, separator, *rows))
    return f"### {_escape_markdown(table.title)}\n\n{body}\n\n{_escape_markdown(table.note)}\n"


def _escape_markdown(text: str) -> str:
    return MARKDOWN_SYNTAX.sub(r"\\\1", " ".join(text.split()))


def render_latex(table: Table) -> str:
    """Return a `table*` environment that needs no package."""
    header, *rows = (
        " & ".join(cell.translate(LATEX_ESCAPES) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    )
    caption = f"{table.title}. {table.note}".translate(LATEX_ESCAPES)
    alignments = "l" + "r" * (len(table.header) - 1)
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\hline",
        header,
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def render_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return UTF-8 with a byte order mark. An apostrophe precedes text that looks like a formula."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_escape_formula, row) for row in (header, *rows))
    return buffer.getvalue().encode("utf-8-sig")


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and SPREADSHEET_FORMULA.match(cell) else cell
