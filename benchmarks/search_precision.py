"""Precision at 5 of search, with photos of plants as queries against labeled flower paintings.

python benchmarks/search_precision.py DATA_DIRECTORY --split trainA --model flower

DATA_DIRECTORY holds plants/CLASS/, flower/SPLIT/ and flower/labels.csv with the columns file and kind. The
two splits use disjoint photos.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from painting2photo.analysis.search.encoder import SearchEncoder
from painting2photo.config.search import PHOTO, SearchSettings
from painting2photo.io.discovery import find_images
from painting2photo.io.image_ops import sample_evenly
from painting2photo.io.reader import read_image
from painting2photo.reporting.bootstrap import estimate_ratio

RANK_COUNT = 5
QUERIES_PER_KIND = 36
SPLITS = ["trainA", "testA"]
PLANTS_BY_KIND = {
    "lotus": ["lotus"],
    "peony": ["peony"],
    "plum_or_peach_blossom": ["plum_blossom", "peach_blossom", "cherry_blossom"],
}
"""The kinds with at least RANK_COUNT paintings in each split. Paintings of other kinds are distractors."""


def list_queries(root: Path, split: str) -> dict[Path, str]:
    """Return the kind of each query photo."""
    queries = {}
    for kind, plants in PLANTS_BY_KIND.items():
        paths = [path for plant in plants for path in find_images(root / "plants" / plant)]
        queries |= dict.fromkeys(sample_evenly(paths[SPLITS.index(split) :: 2], QUERIES_PER_KIND), kind)
    return queries


def list_paintings(root: Path, split: str) -> dict[Path, str]:
    """Return the kind of each labeled painting."""
    with (root / "flower/labels.csv").open() as file:
        kinds = {row["file"]: row["kind"] for row in csv.DictReader(file)}
    return {path: kinds[path.name] for path in find_images(root / "flower" / split) if path.name in kinds}


def print_precision(
    query_vectors: np.ndarray, query_kinds: np.ndarray, segment_vectors: list[np.ndarray], kinds: np.ndarray
) -> None:
    """`segment_vectors` has a (segments, channels) array for each painting, with both views."""
    is_relevant = query_kinds[:, None] == kinds
    print(f"{len(query_kinds)} queries, {len(kinds)} paintings; chance {100 * is_relevant.mean():.1f}")
    vectors = np.concatenate(segment_vectors)
    first_rows = np.cumsum([0, *map(len, segment_vectors[:-1])])
    view_width = vectors.shape[1] // 2
    terms = {}
    for view, channels in {
        "raw": np.s_[:view_width],
        "translated": np.s_[view_width:],
        "both": np.s_[:],
    }.items():
        scores = query_vectors[:, channels] @ vectors[:, channels].T
        scores = np.maximum.reduceat(scores, first_rows, axis=1)
        precision = np.take_along_axis(is_relevant, np.argsort(-scores)[:, :RANK_COUNT], 1).mean(1)
        terms[view] = np.stack([precision, np.ones_like(precision)], 1)[None]
        by_kind = ", ".join(
            f"{kind} {100 * precision[query_kinds == kind].mean():.1f}" for kind in PLANTS_BY_KIND
        )
        difference = estimate_ratio(terms[view], terms["raw"]).format_interval()
        print(
            f"{view:<11} {estimate_ratio(terms[view]).format_interval()}; minus raw {difference}; {by_kind}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="trainA")
    parser.add_argument("--model", default="auto")
    options = parser.parse_args()
    encoder = SearchEncoder(SearchSettings(view="both", model=options.model))
    queries, paintings = (
        list_queries(options.root, options.split),
        list_paintings(options.root, options.split),
    )
    query_vectors = np.concatenate([encoder.encode_query(read_image(path), PHOTO) for path in queries])
    segment_vectors = [
        np.stack([segment.vector for segment in encoder.encode_painting(read_image(path))])
        for path in paintings
    ]
    print_precision(
        query_vectors, np.array([*queries.values()]), segment_vectors, np.array([*paintings.values()])
    )


if __name__ == "__main__":
    main()
