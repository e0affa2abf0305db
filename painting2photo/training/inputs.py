"""Content hashes of what a training run reads, and the check that they are unchanged on resuming."""

import os
from pathlib import Path

from painting2photo.callbacks.checkpoint import SafeCheckpointIO
from painting2photo.config.serialization import extract_recipe
from painting2photo.config.train import TrainConfig
from painting2photo.data.splits import Split, build_dataset_manifest
from painting2photo.inference.catalog import find_model
from painting2photo.io.manifest import combine_hashes, hash_file_set, hash_files
from painting2photo.storage.migrations import CHECKPOINT_KEY
from painting2photo.storage.run_inputs import (
    RunInputs,
    load_inputs,
    require_same_counts,
    require_same_manifest,
)


def resolve_run_inputs(
    config: TrainConfig, splits: tuple[Split, Split], checkpoint: Path | None
) -> RunInputs:
    """Return the run's inputs. With a `checkpoint`, refuse a data set that differs from the stored one."""
    manifest = build_dataset_manifest(config.dataset, splits)
    if checkpoint is None:
        init_from_hash = hash_files([find_model(config.init_from)])[0] if config.init_from else None
        return RunInputs(manifest, init_from_hash)
    if stored_inputs := load_inputs(config.output):
        require_same_manifest(stored_inputs.manifest, manifest, config.output)
        return stored_inputs
    file_counts = [len(split.train) for split in splits]
    state = SafeCheckpointIO().load_checkpoint(checkpoint).get(CHECKPOINT_KEY, {})
    require_same_counts(state.get("files", file_counts), file_counts, config.output)
    return RunInputs(manifest, None)


def hash_recipe_inputs(config: TrainConfig, splits: tuple[Split, Split], inputs: RunInputs) -> dict[str, str]:
    """Return the content hash of the training set, and of each file in the recipe under its setting."""
    hashes = {"training_set": combine_hashes(hash_file_set(split.train) for split in splits)}
    if inputs.init_from_hash:
        hashes["init_from"] = inputs.init_from_hash
    for key, value in extract_recipe(config).items():
        if key.endswith(".weights") and isinstance(value, str) and os.path.isfile(value):
            hashes[key] = hash_files([Path(value)])[0]
    return hashes
