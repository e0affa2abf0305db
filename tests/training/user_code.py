"""A loss term, callbacks and an evaluator as a user would write them."""

import os

import pytorch_lightning as pl
import torch

from painting2photo.evaluation.base import EvaluationResult, Evaluator
from painting2photo.losses.base import LossTerm


class RunningMeanLoss(LossTerm):
    """Has a trainable parameter, a buffer that depends on the rank's data, and random noise."""

    def __init__(self):
        super().__init__()
        self.projection = torch.nn.Conv2d(3, 3, 1)
        self.register_buffer("running_mean", torch.zeros(()))

    def forward(self, context):
        self.running_mean.lerp_(context.source.images.float().mean(), 0.5)
        translation = context.outputs.translation
        projected = self.projection(translation + 0.1 * torch.randn_like(translation)).float()
        return (projected - self.running_mean.clone()).square().mean()


class SendSignals(pl.Callback):
    def __init__(self, step, signal_numbers):
        self.step = step
        self.signal_numbers = signal_numbers

    def on_train_batch_start(self, trainer, *_):
        if trainer.global_step + 1 == self.step:
            for signal_number in self.signal_numbers:
                os.kill(os.getpid(), signal_number)


class StopAtStep(pl.Callback):
    def __init__(self, step):
        self.step = step

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == self.step:
            trainer.should_stop = True


class ScriptedEvaluator(Evaluator):
    def __init__(self, should_fail=False):
        self.should_fail = should_fail

    def evaluate(self, context):
        if self.should_fail:
            raise ZeroDivisionError("scripted failure")
        return EvaluationResult(translated={"score": 1.0})
