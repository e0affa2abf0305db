"""`run_training`: a training run, assembled from its config."""

import copy
import logging
import shlex
from contextlib import ExitStack

import pytorch_lightning as pl
import torch

from painting2photo.callbacks.builder import RunCallbacks, build_callbacks, instantiate_callbacks
from painting2photo.callbacks.evaluation import EvaluationCallback
from painting2photo.config.serialization import convert_to_container, extract_recipe
from painting2photo.config.train import TrainConfig
from painting2photo.data.splits import Split, find_training_splits
from painting2photo.errors import require
from painting2photo.evaluation.suite import EvaluationScores
from painting2photo.io.manifest import hash_files
from painting2photo.loggers.builder import open_loggers
from painting2photo.loggers.log_file import open_log_file
from painting2photo.storage.results import RunResults
from painting2photo.storage.run_directory import RunDirectory, parse_checkpoint_step
from painting2photo.storage.run_inputs import save_inputs
from painting2photo.training.builder import build_module
from painting2photo.training.devices import acquire_free_gpu, is_main_process, is_requeued_slurm_job
from painting2photo.training.inputs import hash_recipe_inputs, resolve_run_inputs
from painting2photo.training.job_state import get_peak_gpu_gigabytes, reset_process_state
from painting2photo.training.module import GANModule
from painting2photo.training.trainer import build_trainer, fit_module

log = logging.getLogger(__name__)


def run_training(
    config: TrainConfig,
    *,
    resume: bool = False,
    sweep_name: str | None = None,
    splits: tuple[Split, Split] | None = None,
) -> RunResults:
    """Train the run that `config` describes, in the directory `config.output`.

    SIGINT and SIGTERM end the current step, save it, and return results that are not `finished`.

    Args:
        config: The run's config, which is not modified. To resume, pass the result of
            `RunDirectory.build_resume_config`.
        resume: Continue from the directory's last checkpoint. `config.resume` implies it.
        sweep_name: The name of the run's sweep, if any. It is the W&B group, and the run takes a free GPU.
        splits: The result of `find_training_splits(config.dataset)`, if the caller has it already.

    Returns:
        The contents of results.json. On other ranks than 0, they lack the evaluation.

    Raises:
        UserError: For an invalid setting or file, a directory that is in use, or divergence.
    """
    config = copy.deepcopy(config)
    run_directory = RunDirectory(config.output)
    splits = splits or find_training_splits(config.dataset)
    is_resuming = resume or bool(config.resume) or _adopt_requeued_run(config, run_directory)
    is_main = is_main_process(config.trainer)
    with ExitStack() as stack:
        if is_main:
            stack.enter_context(run_directory.acquire_lock(is_resuming))
            stack.enter_context(open_log_file(run_directory.log_file))
        checkpoint = max(run_directory.list_checkpoints(), key=parse_checkpoint_step, default=None)
        step = parse_checkpoint_step(checkpoint) if checkpoint else 0
        inputs = resolve_run_inputs(config, splits, checkpoint)
        hashes = hash_recipe_inputs(config, splits, inputs)
        gpu_count = torch.cuda.device_count() if sweep_name and config.trainer.accelerator != "cpu" else 0
        gpu_index = stack.enter_context(acquire_free_gpu(gpu_count)) if gpu_count > 1 else None

        configured_callbacks = instantiate_callbacks(config)
        pl.seed_everything(config.seed, verbose=False)
        trainer = build_trainer(config, list(configured_callbacks.values()), gpu_index)
        if is_main:
            _log_run_summary(config, splits, trainer, step)
            if is_resuming and checkpoint is None:
                log.warning(f"{config.output} has no checkpoint, so training starts from step 0.")
        module = build_module(config, splits, trainer, is_new_run=checkpoint is None)
        reset_process_state(module.options)
        callbacks = build_callbacks(config, splits, configured_callbacks, trainer, is_main)
        trainer.callbacks = callbacks.ordered  # type: ignore[attr-defined]
        if is_main:
            techniques = [name for name, is_enabled in module.get_tuning_flags().items() if is_enabled]
            log.info(f"Tuning: {', '.join(techniques) or 'none'}")
            run_directory.save_config(config)
            save_inputs(inputs, config.output)
            hyperparameters = convert_to_container(config)
            loggers = open_loggers(
                config.logger, config.output, config.name, hyperparameters, step, sweep_name
            )
            trainer.loggers = list(stack.enter_context(loggers))

        fit_module(trainer, module, checkpoint)
        if is_main and callbacks.evaluation:
            _complete_evaluation(callbacks.evaluation, trainer, module)
        results = _collect_results(module, callbacks, hashes)
        if is_main:
            _save_outputs(results, module, run_directory)
        return results


def _adopt_requeued_run(config: TrainConfig, run_directory: RunDirectory) -> bool:
    """Return whether Slurm restarted the run in `run_directory`, with the recipe and seed of `config`."""
    if not (is_requeued_slurm_job() and run_directory.config_file.exists()):
        return False
    stored = run_directory.build_resume_config(config, [])
    if config.init_from:  # The first start took these from the model file.
        config.model.generator = stored.model.generator
        config.model.reverse_generator = stored.model.reverse_generator
    return (extract_recipe(config), config.seed) == (extract_recipe(stored), stored.seed)


def _log_run_summary(
    config: TrainConfig, splits: tuple[Split, Split], trainer: pl.Trainer, step: int
) -> None:
    log.info(f"{config.name} on {config.dataset.root or config.dataset.name}, in {config.output}")
    for domain, split in zip(("Paintings", "Photos"), splits, strict=True):
        log.info(f"{domain}: {len(split.train)} to train on, {len(split.test)} kept for testing")
    processes = f"{trainer.world_size} processes" if trainer.world_size > 1 else "One process"
    resumption = f", resuming from step {step}" if step else ""
    log.info(f"{processes}, on {trainer.strategy.root_device.type}{resumption}")


def _complete_evaluation(evaluation: EvaluationCallback, trainer: pl.Trainer, module: GANModule) -> None:
    """Raise the error of a periodic evaluation, or else score the model of a finished run."""
    try:
        if evaluation.error:
            raise evaluation.error
        if module.is_finished:
            log.info("Scoring the test paintings...")
            evaluation.evaluate_model(trainer, module)
    except Exception as error:
        directory = shlex.quote(str(module.config.output))
        error.add_note(f"The run is saved at step {trainer.global_step}: continue with resume={directory}")
        raise


def _collect_results(module: GANModule, callbacks: RunCallbacks, hashes: dict[str, str]) -> RunResults:
    config = module.config
    scores = (
        callbacks.evaluation.scores if callbacks.evaluation and module.is_finished else EvaluationScores()
    )
    return RunResults(
        name=config.name,
        dataset=config.dataset.name,
        recipe=extract_recipe(config),
        finished=module.is_finished,
        published_row=config.published_row,
        hashes=hashes,
        raw=scores.raw,
        translated=scores.translated,
        details=scores.details,
        metric_specs=scores.metric_specs,
        seed=config.seed,
        steps=module.global_step,
        pairs=module.pair_count,
        seconds=round(module.elapsed_seconds, 1),
        warm_up_seconds=round(module.compile_seconds, 1),
        max_time=config.trainer.max_seconds,
        stopped_early=module.stopped_early,
        device=module.options.device.type,
        tuning=module.get_tuning_flags(),
        gpu_gigabytes=round(get_peak_gpu_gigabytes(module.options.device), 2),
        losses=module.losses,
        stop_signal=callbacks.graceful_stop.signal_number,
    )


def _save_outputs(results: RunResults, module: GANModule, run_directory: RunDirectory) -> None:
    """Write the model file and the completed `results`, even if `optimized_metric` is unknown."""
    module.save_model(run_directory.model_file)
    results.model_hash = hash_files([run_directory.model_file])[0]
    # A finished run that is resumed takes no step, so its losses are not in callback_metrics.
    metrics = {f"loss/{name}": value for name, value in module.losses.items()}
    metrics |= {name: float(value) for name, value in module.trainer.callback_metrics.items()}
    metric_name = module.config.optimized_metric if results.finished else None
    results.optimized_metric = metrics.get(metric_name or "")
    results.save(run_directory.results_file)
    require(
        not metric_name or metric_name in metrics,
        f"the run is saved, but optimized_metric={metric_name} is not one of {', '.join(metrics)}",
    )
