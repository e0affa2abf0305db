"""An ordinary Lightning callback."""

from pathlib import Path

import pytorch_lightning as pl
from my_losses import EdgeLoss


class EdgeGainLogger(pl.Callback):
    """Appends the step and the learned gain of `EdgeLoss` to edge_gain.txt, in the run directory."""

    def on_train_end(self, trainer: pl.Trainer, pl_module: pl.LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        with Path(trainer.default_root_dir, "edge_gain.txt").open("a") as file:
            for module in pl_module.modules():
                if isinstance(module, EdgeLoss):
                    print(trainer.global_step, module.log_gain.exp().item(), file=file)
