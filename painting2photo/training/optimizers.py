"""The optimizers of the generators and the discriminators, and the generators' moving average."""

from typing import Any

import torch
from torch import Tensor

from painting2photo.config.optimizer import OptimizerConfig
from painting2photo.performance.options import PerformanceOptions
from painting2photo.training.objective import GANObjective
from painting2photo.training.whitening import whiten_gradients


def get_optimizer_arguments(config: OptimizerConfig, options: PerformanceOptions) -> dict[str, Any]:
    """Return the optimizers' keyword arguments, other than the learning rate."""
    is_fused = options.fused_adam and config.kind == "adam"
    is_capturable = options.device.type == "cuda" and (is_fused or options.cuda_graph)
    if config.kind == "rmsprop":
        return {"alpha": config.betas[1], "capturable": is_capturable}
    return {"betas": tuple(config.betas), "fused": is_fused or None, "capturable": is_capturable}


class GANOptimizers:
    """Updates the parameters of `objective`, without reading any value back from the device."""

    def __init__(self, objective: GANObjective, config: OptimizerConfig, options: PerformanceOptions) -> None:
        self.config = config
        self.generator_parameters = list(objective.iterate_parameters("generator"))
        self.average_parameters = list(objective.iterate_parameters("average"))
        self.discriminator_parameters = [
            parameter
            for parameter in objective.iterate_parameters("discriminator")
            if parameter.requires_grad
        ]
        term_parameters = [
            parameter for parameter in objective.iterate_parameters("terms") if parameter.requires_grad
        ]
        arguments = get_optimizer_arguments(config, options)
        optimizer_class = torch.optim.RMSprop if config.kind == "rmsprop" else torch.optim.Adam
        self.generator = optimizer_class(
            [*self.generator_parameters, *term_parameters], config.lr, **arguments
        )
        self.discriminator = optimizer_class(self.discriminator_parameters, config.lr, **arguments)
        self.is_capturable = arguments["capturable"]
        self.learning_rates = [torch.zeros((), device=options.device) for _ in range(2)]
        self.batch_whitening = options.batch_calls and options.device.type == "cuda"

    def align_state_layouts(self) -> None:
        """Give loaded optimizer state its parameter's memory layout: fused Adam pairs values by address."""
        for optimizer in self.generator, self.discriminator:
            for parameter, state in optimizer.state.items():
                for name in state.keys() - {"step"}:
                    state[name] = torch.empty_like(parameter).copy_(state[name])

    def set_learning_rate(self, learning_rate: float) -> None:
        """Set the generators' rate, and the discriminators' in proportion."""
        values = learning_rate, learning_rate * self.config.discriminator_lr_ratio
        for optimizer, tensor, value in zip(
            (self.generator, self.discriminator), self.learning_rates, values, strict=True
        ):
            # A CUDA graph can only follow a learning rate that is stored in a tensor.
            optimizer.param_groups[0]["lr"] = tensor.fill_(value) if self.is_capturable else value

    def set_discriminators_trainable(self, is_trainable: bool) -> None:
        for parameter in self.discriminator_parameters:
            parameter.requires_grad = is_trainable

    def update_generators(self) -> None:
        if self.config.whiten:
            whiten_gradients(self.generator_parameters, self.batch_whitening)
        self.generator.step()

    @torch.no_grad()
    def update_discriminators(self) -> None:
        self.discriminator.step()
        if self.config.clip:
            for parameter in self.discriminator_parameters:
                parameter.clamp_(-self.config.clip, self.config.clip)

    @torch.no_grad()
    def update_averages(self, decay: Tensor) -> None:
        """Move each average toward its generator by 1 - `decay`."""
        averages = list[Tensor](self.average_parameters)
        differences = torch._foreach_sub(list[Tensor](self.generator_parameters), averages)
        torch._foreach_mul_(differences, 1 - decay)
        torch._foreach_add_(averages, differences)
