"""The analyses of many scans as a CSV table, as COCO annotations and as an HTML gallery."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from painting2photo.analysis.overlay import COLORS
from painting2photo.analysis.records import list_mask_paths
from painting2photo.analysis.scan_analysis import Polygon, ScanAnalysis, convert_rect_to_polygon
from painting2photo.io.paths import format_path
from painting2photo.regions.scan_regions import Rect
from painting2photo.reporting.tables import render_csv

COCO_FORMAT = "1"
CATEGORY_IDS = {"painting": 1, "inscription": 2, "seal": 3, "bird": 4}
LISTED_MOTIF_COUNT = 3
CSV_HEADER = [
    *("file", "page", "width", "height", "area_x", "area_y", "area_width", "area_height"),
    *("genre", "genre_probability", "motif"),
    *(f"motif_{rank + 1}{suffix}" for rank in range(LISTED_MOTIF_COUNT) for suffix in ("", "_probability")),
    *("bird_count", "inscription_count", "seal_count"),
]


class AnalyzedScan(NamedTuple):
    """One row of the exports.

    Attributes:
        file: The scan's path, relative to the input directory.
        page: The page number from 1, or None in a single-page file.
        overlay: The overlay's path, relative to the output directory.
    """

    file: Path
    page: int | None
    overlay: Path
    analysis: ScanAnalysis


def render_results_csv(scans: Sequence[AnalyzedScan]) -> bytes:
    """Return a row for each scan, under CSV_HEADER."""
    return render_csv(CSV_HEADER, map(_build_csv_row, scans))


def _build_csv_row(scan: AnalyzedScan) -> list[object]:
    analysis = scan.analysis
    motifs = [*analysis.motif_probabilities.items(), *LISTED_MOTIF_COUNT * [(None, None)]]
    return [
        *(format_path(scan.file), scan.page, *analysis.size, *analysis.rect),
        *(analysis.genre, max(analysis.genre_probabilities.values()), analysis.motif),
        *(cell for motif in motifs[:LISTED_MOTIF_COUNT] for cell in motif),
        *(len(analysis.birds), len(analysis.inscriptions), len(analysis.seals)),
    ]


def render_coco(scans: Sequence[AnalyzedScan]) -> bytes:
    """Return a COCO instance file. It is ASCII, since pycocotools reads it in the locale's encoding."""
    images = []
    annotations: list[dict[str, Any]] = []
    for image_id, scan in enumerate(scans, 1):
        width, height = scan.analysis.size
        image = {"id": image_id, "file_name": scan.file.as_posix(), "width": width, "height": height}
        images.append(image | {"page": scan.page, "genre": scan.analysis.genre, "motif": scan.analysis.motif})
        for annotation in _build_annotations(scan):
            annotations.append({"id": len(annotations) + 1, "image_id": image_id, **annotation})
    document = {
        "info": {"description": "Model-labelled by painting2photo.analyze", "version": COCO_FORMAT},
        "licenses": [],
        "categories": [{"id": id, "name": name, "supercategory": name} for name, id in CATEGORY_IDS.items()],
        "images": images,
        "annotations": annotations,
    }
    return json.dumps(document, separators=(",", ":")).encode()


def _build_annotations(scan: AnalyzedScan) -> Iterator[dict[str, Any]]:
    analysis = scan.analysis
    yield _build_annotation("painting", analysis.rect, [analysis.get_area_polygon()])
    for category, marks in ("inscription", analysis.inscriptions), ("seal", analysis.seals):
        for rect, score in marks:
            yield _build_annotation(category, rect, [convert_rect_to_polygon(rect)]) | {"score": score}
    for bird, mask_path in zip(analysis.birds, list_mask_paths(scan.overlay, analysis), strict=True):
        annotation = _build_annotation("bird", bird.rect, bird.polygons)
        yield annotation | {"score": bird.score, "mask_file": mask_path.as_posix()}


def _build_annotation(category: str, rect: Rect, polygons: list[Polygon]) -> dict[str, Any]:
    area = round(sum(map(_compute_polygon_area, polygons)), 1)
    return {
        "category_id": CATEGORY_IDS[category],
        "bbox": rect,
        "segmentation": polygons,
        "area": area,
        "iscrowd": 0,
    }


def _compute_polygon_area(polygon: Polygon) -> float:
    """The shoelace formula."""
    x, y = np.array([*polygon, *polygon[:2]], float).reshape(-1, 2).T
    return float(abs(x[:-1] @ y[1:] - x[1:] @ y[:-1])) / 2


def render_gallery(scans: Sequence[AnalyzedScan], missing_files: Sequence[Path] = ()) -> bytes:
    """Return a page that holds its data and scripts, since a page opened from disk cannot fetch files."""
    import jinja2

    items = [
        {
            "name": format_path(scan.file) + (f", page {scan.page}" if scan.page else ""),
            "url": quote(os.fsencode(scan.overlay.as_posix())),
            "genre": scan.analysis.genre,
            "motif": scan.analysis.motif,
            "motifProbability": max(scan.analysis.motif_probabilities.values(), default=None),
            "birds": len(scan.analysis.birds),
            "inscriptions": len(scan.analysis.inscriptions),
            "seals": len(scan.analysis.seals),
        }
        for scan in scans
    ]
    loader = jinja2.PackageLoader("painting2photo", "analysis")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("gallery.html")
    return template.render(
        items=items, colors=COLORS, missing_names=list(map(format_path, missing_files))
    ).encode()
