"""The learning rate and the moving average's decay, by step."""

from dataclasses import dataclass

from painting2photo.config.optimizer import OptimizerConfig

EMA_WARMUP_STEPS = 10


@dataclass(frozen=True)
class LearningRateSchedule:
    """Linear warm-up, a constant rate, then linear decay to 0.

    Attributes:
        optimizer: The peak rate, the warm-up steps and the start of the decay.
        total_pairs: The length in image pairs, which does not depend on the number of devices.
        max_seconds: A time limit. The decay ends at `total_pairs` or at this limit, whichever comes first.
    """

    optimizer: OptimizerConfig
    total_pairs: int
    max_seconds: float | None = None

    def compute_progress(self, pair_count: int, elapsed_seconds: float) -> float:
        """Return the completed fraction of the schedule, which is 1 or more at its end."""
        time_fraction = elapsed_seconds / self.max_seconds if self.max_seconds else 0
        return max(pair_count / self.total_pairs, time_fraction)

    def compute_learning_rate(self, step: int, pair_count: int, elapsed_seconds: float) -> float:
        warmup_factor = min((step + 1) / (self.optimizer.warmup_steps + 1), 1)
        decay_factor = (1 - self.compute_progress(pair_count, elapsed_seconds)) / (
            1 - self.optimizer.decay_from
        )
        return self.optimizer.lr * warmup_factor * min(max(decay_factor, 0), 1)


def compute_ema_decay(max_decay: float, step: int) -> float:
    """The decay starts low, so that the average of a short run is not mostly the random initialization."""
    return min(max_decay, (1 + step) / (EMA_WARMUP_STEPS + step))
