"""A report's sections, rendered as one self-contained page and as Markdown, LaTeX and CSV."""

import base64
import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path

import jinja2
from PIL import Image

from painting2photo.reporting.figures import Figure
from painting2photo.reporting.notes import describe_reference
from painting2photo.reporting.published import FEATURE_NETWORK_NOTE
from painting2photo.reporting.runs import Method, Run
from painting2photo.reporting.tables import Table, render_csv, render_latex, render_markdown

GENERATOR_TAG = b'<meta name="generator" content="painting2photo">'
GENERATOR_TAG_SEARCH_BYTES = 500
JPEG_QUALITY = 88


@dataclass
class Section:
    """The part of a report about one test set, or one study."""

    title: str
    tables: list[Table]
    figures: list[Figure]

    def __post_init__(self) -> None:
        self.tables = [table.drop_empty_columns() for table in self.tables]


def render_results_csv(methods_by_title: dict[str, list[Method]]) -> bytes:
    """Return results.csv, which has a row for each run and a column for each metric."""
    rows = [
        {"dataset": title, "method": method.label} | _describe_run(run)
        for title, methods in methods_by_title.items()
        for method in methods
        for run in method.runs
    ]
    header = list(dict.fromkeys(["dataset", "method", *(key for row in rows for key in row)]))
    return render_csv(header, ([row.get(key) for key in header] for row in rows))


def _describe_run(run: Run) -> dict[str, object]:
    results = run.results
    columns: dict[str, object] = {
        "folder": str(run.directory),
        "seed": results.seed,
        "steps": results.steps,
        "pairs": results.pairs,
        "seconds": results.seconds,
    }
    columns |= {f"translated/{key}": value for key, value in results.translated.items()}
    columns |= {f"raw/{key}": value for key, value in results.raw.items()}
    columns["version"] = results.version
    columns["model_hash"] = results.model_hash or results.hashes.get("model_file")
    if run.has_kid:
        columns["reference"] = f"{describe_reference(run)} {FEATURE_NETWORK_NOTE}"
    return columns


def render_documents(sections: list[Section], omission_reasons: list[str]) -> dict[str, bytes]:
    """Return index.html, tables.md and tables.tex, by file name."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("painting2photo", "reporting"), autoescape=True
    )
    page = environment.get_template("index.html").render(
        sections=sections, omission_reasons=omission_reasons, encode_data_url=_encode_data_url
    )
    tables = [
        dataclasses.replace(table, title=f"{section.title}. {table.title}")
        for section in sections
        for table in section.tables
    ]
    texts = {
        "index.html": page,
        "tables.md": "\n".join(map(render_markdown, tables)),
        "tables.tex": "\n".join(map(render_latex, tables)),
    }
    return {name: text.encode() for name, text in texts.items()}


def _encode_data_url(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def is_report(directory: Path) -> bool:
    """Return whether `directory` has an index.html that this command wrote."""
    page = directory / "index.html"
    return page.is_file() and GENERATOR_TAG in page.read_bytes()[:GENERATOR_TAG_SEARCH_BYTES]
