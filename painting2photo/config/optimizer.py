"""The schema of the `optimizer` settings. conf/train.yaml gives their values and explains each."""

from dataclasses import dataclass

from painting2photo.errors import require


@dataclass
class OptimizerConfig:
    """The optimizers of the generators and the discriminators, and their learning rate schedule."""

    lr: float
    betas: list[float]
    epochs: int
    warmup_steps: int
    decay_from: float
    whiten: bool = False
    kind: str = "adam"
    critic_steps: int = 1
    clip: float | None = None
    discriminator_lr_ratio: float = 1.0

    def __post_init__(self) -> None:
        require(self.kind in ("adam", "rmsprop"), f"optimizer.kind={self.kind} is not one of adam, rmsprop")
        for name in "lr", "epochs", "critic_steps", "clip", "discriminator_lr_ratio":
            value = getattr(self, name)
            require(value is None or value > 0, f"optimizer.{name} must be positive, not {value}")
        require(
            len(self.betas) == 2 and all(0 <= beta < 1 for beta in self.betas),
            f"optimizer.betas must be two numbers, each at least 0 and below 1, not {self.betas}",
        )
        require(self.warmup_steps >= 0, f"optimizer.warmup_steps must be 0 or more, not {self.warmup_steps}")
        require(
            0 <= self.decay_from < 1,
            f"optimizer.decay_from must be at least 0 and below 1, not {self.decay_from}",
        )
