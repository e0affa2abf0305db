"""The commands `evaluate` and `finetune`: import the pipeline late, run it, and print its scores."""

from painting2photo.cli.console import configure_logging, format_score_lines
from painting2photo.cli.runner import pause_garbage_collection
from painting2photo.config.evaluate import EvaluateConfig, FinetuneConfig
from painting2photo.config.evaluator import CLASSIFICATION
from painting2photo.storage.results import RESULTS_FILE_NAME


def run_evaluate(config: EvaluateConfig) -> None:
    """Score `config.model_file` or `config.input`, and print the raw and translated metrics."""
    configure_logging()
    with pause_garbage_collection():
        from painting2photo.evaluation.pipeline import run_evaluation
        from painting2photo.loggers.lightning_output import silence_lightning

    silence_lightning()
    results = run_evaluation(config)
    print(*format_score_lines(results), f"Wrote {config.output / RESULTS_FILE_NAME}", sep="\n")


def run_finetune(config: FinetuneConfig) -> None:
    """Fit a linear probe, and print its scores on the test photos."""
    configure_logging()
    print(f"Fitting a linear probe for {config.task} on {config.backbone}...", flush=True)
    with pause_garbage_collection():
        from painting2photo.evaluation.pipeline import run_finetuning

    scores = dict(run_finetuning(config).held_out)
    photo_count = scores.pop("photos", 0)
    if scores:
        summary = ", ".join(f"{name} {value:.1%}" for name, value in scores.items())
    else:
        annotation_name = "label" if config.task == CLASSIFICATION else "mask"
        summary = f"not scored, since no test photo has a {annotation_name}"
    print(f"Held-out photos: {photo_count}, {summary}")
    print(f"Wrote {config.output}")
