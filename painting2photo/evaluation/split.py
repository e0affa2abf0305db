"""Choose the split that `evaluate` scores: by default, none of the model's training images."""

import logging
from pathlib import Path

from painting2photo.config.evaluate import EvaluationDatasetConfig
from painting2photo.data.splits import DEFAULT_TEST_FRACTION, find_splits
from painting2photo.errors import require
from painting2photo.inference.catalog import list_pretrained_models
from painting2photo.inference.model_file import SplitSettings, TrainedModel
from painting2photo.storage.run_directory import RunDirectory

log = logging.getLogger(__name__)


def find_training_split(model: TrainedModel, model_path: Path) -> SplitSettings | None:
    """Return the split in the model file, or else the one in its run directory's config.yaml."""
    run = RunDirectory(model_path.parent)
    if model.split is None and model_path == run.model_file and run.config_file.exists():
        dataset = run.read_config()["dataset"]
        return SplitSettings(dataset.get("test_share", DEFAULT_TEST_FRACTION), dataset["holdout"])
    return model.split


def choose_split(
    dataset: EvaluationDatasetConfig, model_path: Path | None, training: SplitSettings | None
) -> SplitSettings:
    """Values given in `dataset` take precedence over those of `training`."""
    test_share = dataset.test_share
    if test_share is None:
        test_share = training.test_share if training else DEFAULT_TEST_FRACTION
    paintings, _ = find_splits(dataset.root, 0, test_share)
    has_test_directory = len(paintings.directories) > 1
    holdout = dataset.holdout
    if holdout is None:
        holdout = training.holdout if training and not paintings.test else 0.0
    if training:
        # Both splits are thresholds on a hash of the name, so a smaller fraction selects a subset.
        if holdout > training.holdout:
            _warn_of_overlap("holdout", holdout, training.holdout)
        elif not holdout and not has_test_directory and test_share > training.test_share:
            _warn_of_overlap("test_share", test_share, training.test_share)
    elif model_path and model_path not in list_pretrained_models().values():
        require(
            has_test_directory or holdout or dataset.test_share is not None,
            f"{model_path} does not store its data split and {dataset.root} has no testA/, so training "
            f"images could be scored: pass the dataset.test_share that it was trained with "
            f"(train's default is {DEFAULT_TEST_FRACTION})",
        )
    return SplitSettings(test_share, holdout)


def _warn_of_overlap(setting: str, value: float, training_value: float) -> None:
    log.warning(
        f"dataset.{setting}={value:g} exceeds the model's {training_value:g}: "
        "if it was trained on this data set, training images are scored."
    )
