"""The training progress bar."""

import math
import sys
from typing import Any

import pytorch_lightning as pl
from tqdm import tqdm

BAR_FORMAT = "{percentage:3.0f}%|{bar}| {desc}"
TERMINAL_REFRESH_SECONDS = 0.5
FILE_REFRESH_SECONDS = 10
MIN_DURATION_SECONDS = 1e-9


class TrainingProgressBar(pl.Callback):
    """Shows progress toward the step, pair or time limit. Lightning's own bar only counts epochs."""

    def __init__(self) -> None:
        self.bar: tqdm | None = None

    def on_train_start(self, trainer: pl.Trainer, pl_module: Any) -> None:
        self.first_step = trainer.global_step + 1
        self.reference_step = trainer.global_step
        self.reference_seconds = pl_module.elapsed_seconds
        refresh_seconds = TERMINAL_REFRESH_SECONDS if sys.stderr.isatty() else FILE_REFRESH_SECONDS
        self.bar = tqdm(total=1, bar_format=BAR_FORMAT, mininterval=refresh_seconds, miniters=0)

    def on_train_batch_end(self, trainer: pl.Trainer, pl_module: Any, *_: Any) -> None:
        assert self.bar is not None
        step, elapsed_seconds, schedule = trainer.global_step, pl_module.elapsed_seconds, pl_module.schedule
        duration = max(elapsed_seconds - self.reference_seconds, MIN_DURATION_SECONDS)
        steps_per_second = (step - self.reference_step) / duration
        if step == self.first_step:  # The first step is slow, so later estimates exclude it.
            self.reference_step, self.reference_seconds = step, elapsed_seconds
        last_step = trainer.max_steps
        if last_step <= 0:
            last_step = step + (schedule.total_pairs - pl_module.pair_count) / pl_module.pairs_per_step
        remaining_seconds = min(
            (last_step - step) / steps_per_second, (schedule.max_seconds or math.inf) - elapsed_seconds
        )
        self.bar.set_description_str(
            f"step {step}, {steps_per_second * pl_module.pairs_per_step:.1f} pairs/s, "
            f"{tqdm.format_interval(max(remaining_seconds, 0))} left",
            refresh=False,
        )
        progress = max(step / last_step, schedule.compute_progress(pl_module.pair_count, elapsed_seconds))
        self.bar.update(min(progress, 1) - self.bar.n)

    def on_train_end(self, *_: Any) -> None:
        self._close_bar()

    def on_exception(self, *_: Any) -> None:
        self._close_bar()

    def _close_bar(self) -> None:
        if self.bar is not None:
            self.bar.close()
