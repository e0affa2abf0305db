"""The analysis of one scan: regions, genre, translation, motif and birds."""

import math
import threading
from collections.abc import Sequence

import torch
from PIL import Image

from painting2photo.analysis.bird_finder import BirdFinder
from painting2photo.analysis.classifiers import (
    GENRE_TASK,
    Prediction,
    TokenProbeClassifier,
    load_motif_classifier,
)
from painting2photo.analysis.detectors import load_detector
from painting2photo.analysis.embedding import ImageEmbedder
from painting2photo.analysis.scan_analysis import ScanAnalysis
from painting2photo.analysis.segmentation import BIRD_TASK, BirdSegmenter
from painting2photo.config.analyze import RAW, TRANSLATED, VIEWS, AnalysisSettings
from painting2photo.features.token_probe import TokenProbe
from painting2photo.inference.model_file import load_model
from painting2photo.inference.translator import Translator
from painting2photo.io.reader import normalize_image
from painting2photo.performance.devices import choose_device
from painting2photo.regions.finder import RegionFinder
from painting2photo.regions.scan_regions import ScanRegions

LANDSCAPE = "landscape"
FLOWER = "flower"
BIRD = "bird"
WORKING_SHORT_SIDE = 1024
MAX_WORKING_PIXELS = 40_000_000


class Analyzer:
    """Analyzes scans with pretrained networks, which it downloads once. Several threads may share it.

    Args:
        settings: None means the defaults of the analyze command.

    Raises:
        ValueError: If a model or a probe cannot be loaded.

    Example:
        >>> analysis = Analyzer().analyze_image(Image.open("scan.jpg"))  # doctest: +SKIP
        >>> analysis.genre, analysis.motif, len(analysis.birds)  # doctest: +SKIP
    """

    def __init__(self, settings: AnalysisSettings | None = None) -> None:
        self.settings = settings = settings or AnalysisSettings()
        device = choose_device(settings.device)
        genre_probe = TokenProbe.load(GENRE_TASK, settings.genre_probe)
        embedder = ImageEmbedder(str(settings.backbone or genre_probe.backbone), device)
        self.region_finder = RegionFinder(embedder.backbone, settings.region_probe)
        self.genre_classifier = TokenProbeClassifier(genre_probe, embedder)
        self.translator = None
        if TRANSLATED in VIEWS[settings.view]:
            self.translator = Translator(load_model(settings.model), device=device)
        self.motif_classifier = load_motif_classifier(settings.classifier, embedder, device)
        segmenter = BirdSegmenter(TokenProbe.load(BIRD_TASK, settings.bird_probe), embedder)
        self.bird_finder = BirdFinder(load_detector(settings.detector, device), segmenter, settings.tiles)
        self._lock = threading.Lock()

    def analyze_image(self, image: Image.Image, rect: Sequence[int] | None = None) -> ScanAnalysis:
        """Return the analysis of `image`, which is not modified. Coordinates refer to the upright image.

        Args:
            image: A PIL image of any mode. Its EXIF orientation and color profile are applied.
            rect: The painting area as [x, y, width, height]. None detects it.
        """
        return self.analyze_decoded_image(normalize_image(image), rect)

    def analyze_decoded_image(self, image: Image.Image, rect: Sequence[int] | None = None) -> ScanAnalysis:
        """As `analyze_image`, without a copy, for an upright sRGB `image` such as `read_image` returns."""
        with self._lock, torch.no_grad():
            regions = self.region_finder.find_regions(image, rect)
            painting = _crop_to_working_size(image, regions.rect.box)
            genre = self.genre_classifier.classify_views([painting])
            views = [
                painting if view == RAW else self._translate_painting(image, regions)
                for view in VIEWS[self.settings.view]
            ]
            birds = self.bird_finder.find_birds(views, regions.rect)
            motif = None if self._may_be_landscape(genre) else self.motif_classifier.classify_views(views)
        if birds:
            genre = self._merge_flower_into_bird(genre)
        return ScanAnalysis(
            size=image.size,
            rect=regions.rect,
            outline=None if regions.outline is None else regions.outline.astype(float).round(1).tolist(),
            inscriptions=regions.inscriptions,
            seals=regions.seals,
            genre=genre.label,
            genre_probabilities=genre.probabilities,
            motif=motif.label if motif else None,
            motif_probabilities=motif.probabilities if motif else {},
            birds=birds,
        )

    def _translate_painting(self, image: Image.Image, regions: ScanRegions) -> Image.Image:
        assert self.translator is not None
        painting = regions.extract_painting(image)
        painting = _crop_to_working_size(painting, (0, 0, *painting.size))
        return self.translator.translate_in_place([painting])[0]

    def _may_be_landscape(self, genre: Prediction) -> bool:
        """Whether landscape leads, or the other genres together stay below the threshold for "unknown"."""
        other_probability = 1 - genre.probabilities.get(LANDSCAPE, 0)
        return genre.top_class == LANDSCAPE or other_probability < self.genre_classifier.threshold

    def _merge_flower_into_bird(self, genre: Prediction) -> Prediction:
        """A flower painting that shows a bird belongs to the bird genre. A landscape stays a landscape."""
        probabilities = genre.probabilities
        if genre.top_class == LANDSCAPE or not {FLOWER, BIRD} <= probabilities.keys():
            return genre
        merged = probabilities | {BIRD: probabilities[BIRD] + probabilities[FLOWER], FLOWER: 0.0}
        return Prediction.from_probabilities(merged, self.genre_classifier.threshold)


def _crop_to_working_size(image: Image.Image, box: tuple[int, int, int, int]) -> Image.Image:
    """Return a copy of `box`, reduced to WORKING_SHORT_SIDE and MAX_WORKING_PIXELS."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    ratio = min(WORKING_SHORT_SIDE / min(width, height), math.sqrt(MAX_WORKING_PIXELS / (width * height)), 1)
    size = max(round(width * ratio), 1), max(round(height * ratio), 1)
    return image.resize(size, Image.Resampling.BICUBIC, box, reducing_gap=2)
