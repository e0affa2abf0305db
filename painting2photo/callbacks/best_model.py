"""The best model of a run, by one metric."""

import json
import logging
import math
from pathlib import Path
from typing import Any

import pytorch_lightning as pl

from painting2photo.config.formats import require_supported_format
from painting2photo.errors import UserError, require
from painting2photo.io.atomic import open_atomic_file
from painting2photo.io.paths import MODEL_FILE_NAME

FORMAT = 1
RECORD_FILE_NAME = "best.json"
CHECKPOINT_FILE_NAME = "best.ckpt"

log = logging.getLogger(__name__)


class BestModelCallback(pl.Callback):
    """Keeps the model file and the checkpoint of the step at which `monitor` was best.

    The best value is stored beside them, in best.json. A value in the run's checkpoints would be out of date
    after a crash.

    Args:
        dirpath: The directory for the three files. In a config, it defaults to the callback's name.
        monitor: The metric's name, as in metrics.csv.
        mode: "min" or "max".
    """

    def __init__(self, dirpath: str, monitor: str = "translated/kid", mode: str = "min") -> None:
        require(mode in ("min", "max"), f"BestModelCallback: mode is min or max, not {mode}")
        self.directory = Path(dirpath)
        self.monitor = monitor
        self.mode = mode
        self.best_value = math.inf if mode == "min" else -math.inf

    def on_train_start(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if trainer.is_global_zero and trainer.global_step and (self.directory / RECORD_FILE_NAME).exists():
            self._load_record(self.directory / RECORD_FILE_NAME)

    def on_validation_end(self, trainer: pl.Trainer, pl_module: Any) -> None:
        value = float(trainer.callback_metrics[self.monitor])
        is_better = value < self.best_value if self.mode == "min" else value > self.best_value
        if not trainer.strategy.broadcast(is_better):
            return
        self.best_value = value
        trainer.save_checkpoint(self.directory / CHECKPOINT_FILE_NAME, weights_only=False)
        if trainer.is_global_zero:
            pl_module.save_model(self.directory / MODEL_FILE_NAME)
            self._save_record(trainer.global_step)
            log.info(f"Step {trainer.global_step}: best {self.monitor}, {value:.4g}. Wrote {self.directory}")

    def _save_record(self, step: int) -> None:
        record = {"monitor": self.monitor, "mode": self.mode, "value": self.best_value, "step": step}
        with open_atomic_file(self.directory / RECORD_FILE_NAME) as file:
            file.write(json.dumps({"format": FORMAT, **record}, indent=2).encode() + b"\n")

    def _load_record(self, path: Path) -> None:
        try:
            record = json.loads(path.read_bytes())
            require_supported_format(record["format"], FORMAT, path)
            if (record["monitor"], record["mode"]) == (self.monitor, self.mode):
                self.best_value = float(record["value"])
        except UserError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged: remove it to select a new best model") from error
