"""Image grids of some paintings and their translations, and of the training photo nearest to each."""

from collections.abc import Iterable

from PIL import Image
from torchmetrics.functional import pairwise_cosine_similarity

from painting2photo.data.image_cache import ImageCache
from painting2photo.evaluation.base import EvaluationContext, EvaluationResult, Evaluator
from painting2photo.evaluation.metric_specs import NEAREST_SPECS
from painting2photo.features.extractor import EVALUATION_SIZE, FeatureExtractor, ImageCollection, get_image
from painting2photo.io.image_ops import crop_center_square, sample_evenly
from painting2photo.io.manifest import hash_file_set

EXAMPLE_COUNT = 8


def select_example_indices(image_count: int) -> list[int]:
    """Return the indices of the images that a grid shows."""
    return sample_evenly(range(image_count), EXAMPLE_COUNT)


def _crop_grid_row(images: ImageCollection, indices: Iterable[int]) -> list[Image.Image]:
    return [crop_center_square(get_image(images, index), EVALUATION_SIZE) for index in indices]


class ExampleGridEvaluator(Evaluator):
    """Shows a row of paintings above their translations, and records the hash of the test set."""

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        paths = context.paintings.paths
        indices = select_example_indices(len(paths))
        rows = {side: _crop_grid_row(images, indices) for side, images in context.get_image_sets().items()}
        details = {
            "shown": [paths[index].name for index in indices],
            "test_set": f"sha256:{hash_file_set(paths)}",
        }
        return EvaluationResult(details=details, image_rows={"examples": rows})


class NearestNeighborEvaluator(Evaluator):
    """Reports the cosine distance to the nearest of `photos`. Near 0, the generator has memorized a photo.

    The grid's rows are the paintings, their nearest photos, the translations, and their nearest photos.
    """

    metric_specs = NEAREST_SPECS

    def __init__(self, photos: ImageCache, extractor: FeatureExtractor) -> None:
        self.photos = photos
        self.extractor = extractor

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        photo_vectors = self.extractor(self.photos, whole=True).vectors
        indices = select_example_indices(len(context.paintings))
        metrics = {}
        rows = {}
        for side, images in context.get_image_sets().items():
            vectors = context.extract_features(self.extractor, images, whole=True).vectors
            similarities, nearest_indices = pairwise_cosine_similarity(vectors, photo_vectors).max(1)
            distances = 1 - similarities.numpy()
            metrics[side] = {"nearest_mean": float(distances.mean()), "nearest_least": float(distances.min())}
            rows[f"{side}_queries"] = _crop_grid_row(images, indices)
            rows[side] = _crop_grid_row(self.photos, nearest_indices[indices].tolist())
        return EvaluationResult(metrics["raw"], metrics["translated"], image_rows={"nearest": rows})
