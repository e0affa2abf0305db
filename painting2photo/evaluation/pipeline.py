"""The work of the commands `evaluate` and `finetune`, without Hydra."""

import dataclasses
import hashlib
import os

from painting2photo.config.dataset import get_dataset_name
from painting2photo.config.evaluate import EvaluateConfig, FinetuneConfig
from painting2photo.config.serialization import convert_to_container
from painting2photo.data.splits import DEFAULT_TEST_FRACTION, find_photos, find_splits
from painting2photo.errors import require
from painting2photo.evaluation.annotations import find_annotations
from painting2photo.evaluation.builder import build_evaluation_suite, fit_linear_probe
from painting2photo.evaluation.external import find_translations, load_external_translations
from painting2photo.evaluation.grid_files import EVALUATION_DIRECTORY_NAME
from painting2photo.evaluation.linear_probe import LinearProbe, save_probe
from painting2photo.evaluation.split import choose_split, find_training_split
from painting2photo.evaluation.suite import run_evaluators
from painting2photo.features.extractor import EVALUATION_SIZE, FeatureExtractor
from painting2photo.inference.catalog import find_model
from painting2photo.inference.model_file import load_model
from painting2photo.inference.translator import Translator
from painting2photo.io.image_ops import sample_evenly
from painting2photo.io.manifest import combine_hashes, hash_files
from painting2photo.loggers.builder import open_loggers
from painting2photo.performance.devices import choose_device
from painting2photo.storage.results import RunResults
from painting2photo.storage.run_directory import RunDirectory

RECIPE_KEYS = ("model_file", "input", "scale", "strength")


def run_evaluation(config: EvaluateConfig) -> RunResults:
    """Score a model or a directory of translations, and write the results to `config.output`."""
    run_directory = RunDirectory(config.output)
    with run_directory.acquire_lock(resuming=False):
        results = _compute_results(config, run_directory)
        results.save(run_directory.results_file)
    return results


def _compute_results(config: EvaluateConfig, run_directory: RunDirectory) -> RunResults:
    root = config.dataset.root
    device = choose_device(config.device)
    translator = model_path = training_split = None
    if config.model_file:
        model_path = find_model(config.model_file)
        model = load_model(model_path)
        hashes = {"model_file": hash_files([model_path])[0]}
        training_split = find_training_split(model, model_path)
        translator = Translator(model, scale=config.scale, strength=config.strength, device=device)
    split = choose_split(config.dataset, model_path, training_split)
    paintings, photos = find_splits(root, split.holdout, split.test_share)
    require(
        len(paintings.test) > 1,
        f"{root} has fewer than two test paintings with dataset.test_share={split.test_share:g} "
        f"and dataset.holdout={split.holdout:g}",
    )

    # A missing translation is reported before any network is downloaded or any probe is fitted.
    painting_paths = sample_evenly(paintings.test, config.evaluator.paintings)
    translation_paths = find_translations(config.input, painting_paths) if config.input else []
    scale = translator.scale if translator else EVALUATION_SIZE
    suite = build_evaluation_suite(config.evaluator, root, (paintings, photos), scale, device)
    if translator:
        translations = suite.translate_paintings(translator)
    else:
        translations = load_external_translations(translation_paths, suite.paintings)
        pixel_hashes = (hashlib.sha256(image.tobytes()).hexdigest() for image in translations)
        hashes = {"input": combine_hashes(pixel_hashes)}

    source_name = os.path.basename(os.path.abspath(config.input or config.model_file or ""))
    name = config.name or source_name
    config_values = convert_to_container(config)
    with open_loggers(config.logger, run_directory.path, name, config_values, 0) as loggers:
        scores = run_evaluators(suite, translations, run_directory.path / EVALUATION_DIRECTORY_NAME, loggers)
    return RunResults(
        name=name,
        published_row=config.published_row,
        dataset=get_dataset_name(root, split.holdout),
        split=dataclasses.asdict(split),
        recipe={key: config_values[key] for key in RECIPE_KEYS},
        hashes=hashes,
        finished=True,
        raw=scores.raw,
        translated=scores.translated,
        details=scores.details,
        metric_specs=scores.metric_specs,
    )


def run_finetuning(config: FinetuneConfig) -> LinearProbe:
    """Fit a linear probe on the data set's training photos, and write it to `config.output`."""
    root = config.dataset.root
    test_fraction = config.dataset.test_share
    photos = find_photos(root, DEFAULT_TEST_FRACTION if test_fraction is None else test_fraction)
    annotations = find_annotations(root, [photos], config.labels, config.masks)
    network = getattr(config.evaluator.networks, config.backbone)
    if os.path.isfile(network.weights):
        network = dataclasses.replace(network, weights=os.path.abspath(network.weights))
    extractor = FeatureExtractor(config.backbone, network, choose_device(config.device))
    probe = fit_linear_probe(config.task, extractor, photos, annotations)
    save_probe(probe, config.output)
    return probe
