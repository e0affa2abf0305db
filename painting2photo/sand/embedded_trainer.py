"""Run a Lightning Trainer inside a host program, without exiting it or changing its global state."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, override

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.rank_zero import rank_zero_only
from pytorch_lightning.utilities.seed import isolate_rng

from painting2photo.io.signals import get_signal_handlers, propagate_keyboard_interrupt, set_signal_handlers
from painting2photo.loggers.lightning_output import suppress_lightning_banners


class EmbeddedEnvironment(LightningEnvironment):
    @override
    def teardown(self) -> None:
        """The base class deletes WORLD_SIZE from the host's environment."""


class HostSignalHandlers(pl.Callback):
    """Reinstalls the host's handlers. Lightning's own would turn SIGTERM into exit status 0."""

    def __init__(self) -> None:
        self.handlers = get_signal_handlers()

    @override
    def on_train_start(self, *_: Any) -> None:
        set_signal_handlers(self.handlers)


def fit_module(module: pl.LightningModule, batches: Iterable[Any], device: torch.device) -> None:
    """Train `module` for one pass over `batches`. Ctrl-C raises KeyboardInterrupt."""
    signal_handlers = HostSignalHandlers()
    with ExitStack() as stack:
        stack.enter_context(suppress_lightning_banners())
        stack.enter_context(isolate_rng(torch.cuda.is_initialized()))  # Trainer reapplies PL_GLOBAL_SEED.
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.cuda.device(device if device.type == "cuda" else -1))
        stack.callback(setattr, rank_zero_only, "rank", vars(rank_zero_only)["rank"])
        stack.callback(set_signal_handlers, signal_handlers.handlers)
        trainer = pl.Trainer(
            accelerator=device.type,
            devices=[device.index] if device.index else 1,
            plugins=[EmbeddedEnvironment()],
            callbacks=[signal_handlers],
            max_epochs=1,
            barebones=True,
        )
        with propagate_keyboard_interrupt():
            trainer.fit(module, batches)
