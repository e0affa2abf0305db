"""Upgrades of stored data from earlier formats."""

import logging
from typing import Any

from painting2photo.config.formats import require_supported_format
from painting2photo.config.published_rows import PUBLISHED_ROWS

CHECKPOINT_KEY = "painting2photo"
CHECKPOINT_FORMAT = 2
CYCLEGAN_WEIGHTS = (10, 10, 0)
"""`loss.alpha_g`, `loss.alpha_f` and `loss.gamma`."""

log = logging.getLogger(__name__)


def migrate_config(config: dict[str, Any]) -> None:
    """Add and convert the keys that the config.yaml of an earlier release lacks, in place."""
    if "name" not in config:
        config["name"] = _infer_run_name(config)
        config["published_row"] = config["name"] if config["name"] in PUBLISHED_ROWS else None
    evaluator = config["evaluator"]
    if evaluator and isinstance(evaluator.get("more"), list):
        if evaluator["more"]:
            log.warning(f"Ignoring the stored evaluator.more={evaluator['more']}: each now needs a _target_.")
        evaluator["more"] = {}


def _infer_run_name(config: dict[str, Any]) -> str:
    """Return the name that releases without the `name` setting gave to `config`."""
    loss, model = config["loss"], config["model"]
    if model["generator"].get("kind") == "dualgan":
        return "DualGAN"
    if model["discriminator"]["layers"]:
        return "fast"
    if (loss["alpha_g"], loss["alpha_f"], loss["gamma"]) == CYCLEGAN_WEIGHTS:
        return "CycleGAN + identity" if loss["beta"] else "CycleGAN"
    weights = {
        "cycle": loss["alpha_g"] or loss["alpha_f"],
        "identity": loss["beta"],
        "content": loss["gamma"],
    }
    if not any(weights.values()):
        return "GANs"
    return ", ".join(["DSTN", *(f"no {term}" for term, weight in weights.items() if not weight)])


def migrate_checkpoint(checkpoint: dict[str, Any]) -> None:
    """Bring a loaded Lightning `checkpoint` to CHECKPOINT_FORMAT, in place."""
    state = checkpoint.get(CHECKPOINT_KEY, {})
    stored_format = state.get("format")
    require_supported_format(stored_format, CHECKPOINT_FORMAT, "the checkpoint")
    if stored_format == 1:
        checkpoint["state_dict"] = {
            key.replace(".discriminator.judges.", ".discriminator.heads."): value
            for key, value in checkpoint["state_dict"].items()
        }
        # Format 1 orders the cycle losses differently, so the next log row averages from this step on.
        state["totals"] = 0.0
        state["logged_at"] = (checkpoint["global_step"], state["elapsed"])
        state["format"] = 2
