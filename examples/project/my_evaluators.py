"""An evaluator. Its metric appears in results.json, the loggers and a report's tables."""

from collections.abc import Sequence

from PIL import Image, ImageStat

from painting2photo.evaluation.base import EvaluationContext, EvaluationResult, Evaluator, MetricSpec


class SaturationEvaluator(Evaluator):
    """The mean HSV saturation of the paintings and of their translations, from 0 to 1."""

    def __init__(self) -> None:
        self.metric_specs = {"saturation": MetricSpec(label="Saturation", format=".2f", direction="max")}

    def evaluate(self, context: EvaluationContext) -> EvaluationResult:
        return EvaluationResult(
            raw={"saturation": compute_mean_saturation(context.list_paintings())},
            translated={"saturation": compute_mean_saturation(context.translations)},
        )


def compute_mean_saturation(images: Sequence[Image.Image]) -> float:
    return sum(ImageStat.Stat(image.convert("HSV")).mean[1] / 255 for image in images) / len(images)
