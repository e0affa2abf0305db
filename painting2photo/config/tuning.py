"""The schema of the `trainer.tuning` settings. conf/trainer/ gives their values and explains each."""

from dataclasses import dataclass


@dataclass
class TuningConfig:
    """The requested speed techniques. None enables one on the devices where it is faster."""

    bf16: bool | None
    compile: bool | None
    cuda_graph: bool
    channels_last: bool | None
    batch_calls: bool
    fused_adam: bool
    kernels: bool = True
    winograd: bool = False
