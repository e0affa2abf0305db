"""Realism, as distances from the reference photos, and faithfulness, as distances from the input."""

from torchmetrics import MeanMetric

from painting2photo.data.image_cache import ImageCache
from painting2photo.evaluation.base import EvaluationContext, EvaluationResult, Evaluator
from painting2photo.evaluation.metric_specs import QUALITY_SPECS
from painting2photo.evaluation.metrics import (
    compute_color_distance,
    compute_fid,
    compute_kid,
    compute_structure_distance,
)
from painting2photo.features.extractor import (
    FeatureExtractor,
    ImageCollection,
    iterate_batches,
    stack_square_images,
)
from painting2photo.io.manifest import hash_file_set
from painting2photo.storage.results import MetricSpec

BATCH_SIZE = 16
KID_MULTIPLIER = 1000


class QualityEvaluator(Evaluator):
    """Reports KID, FID and the DINO distance from `photos`, and the structure and color distances.

    Args:
        photos: The reference photos.
        inception: The network of KID and FID.
        dino: The network of the DINO distance and the structure distance.
        training_photo_count: How many of `photos` are training photos.
    """

    metric_specs = QUALITY_SPECS

    def __init__(
        self,
        photos: ImageCache,
        inception: FeatureExtractor,
        dino: FeatureExtractor,
        training_photo_count: int = 0,
    ) -> None:
        self.photos = photos
        self.inception = inception
        self.dino = dino
        self.reference = {
            "hash": hash_file_set(photos.paths),
            "test_photos": len(photos) - training_photo_count,
            "training_photos": training_photo_count,
            "networks": {extractor.label: extractor.describe_network() for extractor in (inception, dino)},
        }

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        faithfulness = {
            "structure": self._compute_mean_structure_distance(context),
            "colour": self._compute_mean_color_distance(context),
        }
        return EvaluationResult(
            raw=self._compute_realism(context, context.paintings) | dict.fromkeys(faithfulness, 0.0),
            translated=self._compute_realism(context, context.translations) | faithfulness,
            details={
                "count": {"paintings": len(context.paintings), "photos": len(self.photos)},
                "reference": self.reference,
            },
        )

    def _compute_realism(self, context: EvaluationContext, images: ImageCollection) -> dict[str, float]:
        inception_vectors = context.extract_features(self.inception, images).vectors
        # With maps, this shares its forward pass with the structure distance.
        dino_vectors = context.extract_features(self.dino, images, maps=True).vectors
        photo_vectors = self.inception(self.photos).vectors
        kid, kid_std = compute_kid(inception_vectors, photo_vectors)
        dino_kid, _ = compute_kid(dino_vectors, self.dino(self.photos).vectors)
        return {
            "kid": KID_MULTIPLIER * kid,
            "kid_spread": KID_MULTIPLIER * kid_std,
            "fid": compute_fid(inception_vectors, photo_vectors),
            "dino_kid": dino_kid,
        }

    def _compute_mean_structure_distance(self, context: EvaluationContext) -> float:
        painting_maps = context.extract_features(self.dino, context.paintings, maps=True).maps
        translation_maps = context.extract_features(self.dino, context.translations, maps=True).maps
        mean = MeanMetric(sync_on_compute=False)
        for before, after in zip(
            painting_maps.split(BATCH_SIZE), translation_maps.split(BATCH_SIZE), strict=True
        ):
            mean.update(compute_structure_distance(before.flatten(2).mT, after.flatten(2).mT))
        return float(mean.compute())

    def _compute_mean_color_distance(self, context: EvaluationContext) -> float:
        painting_batches = iterate_batches(context.paintings, BATCH_SIZE)
        translation_batches = iterate_batches(context.translations, BATCH_SIZE)
        mean = MeanMetric(sync_on_compute=False)
        for before, after in zip(painting_batches, translation_batches, strict=True):
            mean.update(compute_color_distance(stack_square_images(before), stack_square_images(after)))
        return float(mean.compute())


class KernelDistanceEvaluator(Evaluator):
    """Reports NETWORK_kid: KID x 1000 from `photos`, on a further network's features.

    A model that is trained on a network's features can lower the distance on that network without looking
    more real, so choose one that no loss reads. It sees whole images, and so shares its forward pass with
    the nearest-photo search and the classifier.
    """

    def __init__(self, photos: ImageCache, extractor: FeatureExtractor) -> None:
        self.photos = photos
        self.extractor = extractor
        self.key = f"{extractor.label}_kid"
        self.metric_specs = {self.key: MetricSpec(f"{extractor.label} distance x 1000", ".2f", "min")}

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        photo_vectors = self.extractor(self.photos, whole=True).vectors
        metrics = {}
        for side, images in context.get_image_sets().items():
            vectors = context.extract_features(self.extractor, images, whole=True).vectors
            kid, _ = compute_kid(vectors, photo_vectors)
            metrics[side] = {self.key: KID_MULTIPLIER * kid}
        details = {f"kid/{self.extractor.label}": self.extractor.describe_network()}
        return EvaluationResult(metrics["raw"], metrics["translated"], details)
