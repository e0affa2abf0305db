"""A generator that gives each image to one of several experts, chosen by a linear probe on DINOv2."""

from collections.abc import Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.errors import UserError, require
from painting2photo.features.dinov2 import DinoV2
from painting2photo.networks.generators.base import Generator, TileFunction
from painting2photo.networks.generators.registry import build_generator, register_generator

MAX_ASPECT_RATIO = 2
"""The probe receives the center of a longer image."""
OVERSAMPLING = 4


@register_generator("mixture")
class MixtureGenerator(Generator):
    """Each image's output is that of exactly one expert.

    Args:
        experts: The description of each expert by its name, in the order of the probe's classes.
        token_layer: DINOv2's last layer, whose class token the probe reads.
        token_weights: DINOv2's Hugging Face name or file. Its tensors are not saved with the generator.
        probe_size: The side of the square to which the probe's input is resized, a multiple of 16.
    """

    def __init__(
        self, experts: Mapping[str, Mapping[str, Any]], token_layer: str, token_weights: str, probe_size: int
    ) -> None:
        super().__init__()
        try:
            self.backbone = DinoV2([token_layer], token_weights, "model.generator.token_weights")
        except UserError as error:
            raise UserError(
                f"this model needs {token_weights}, which could not be downloaded or read: "
                "retry online, or name model=landscape, flower or bird, which download nothing"
            ) from error
        require(token_layer in self.backbone.channels, f"{token_weights} has no token_layer={token_layer}")
        generators = [build_generator(description) for description in experts.values()]
        self.expert_names = list(experts)
        self.experts = nn.ModuleList(generators)
        self.probe = nn.Linear(self.backbone.channels[token_layer], len(generators))
        self.probe_size = probe_size
        self.size_multiple = max(generator.size_multiple for generator in generators)
        self.min_input_size = max(generator.min_input_size for generator in generators)
        self.receptive_radius = max(generator.receptive_radius for generator in generators)

    def forward(self, images: Tensor) -> Tensor:
        indices = self.select_experts(images)
        if torch.compiler.is_exporting():  # An exported graph cannot branch on a value.
            outputs = [
                (indices == index).view(-1, 1, 1, 1) * expert(images)
                for index, expert in enumerate(self.experts)
            ]
            return torch.stack(outputs).sum(0)
        pairs = zip(indices.tolist(), images.split(1), strict=True)
        return torch.cat([self.experts[index](image) for index, image in pairs])

    def create_tile_function(self, image: Tensor) -> TileFunction:
        """All tiles of `image` use one expert."""
        expert = cast(Generator, self.experts[int(self.select_experts(image))])
        return expert.create_tile_function(image)

    def record_selections(self, names: list[str]) -> None:
        """From now on, append the name of each translated image's expert to `names`."""

        def append_names(module: nn.Module, inputs: object, logits: Tensor) -> None:
            names.extend([self.expert_names[index] for index in logits.argmax(1).tolist()])

        self.probe.register_forward_hook(append_names)

    def select_experts(self, images: Tensor) -> Tensor:
        """Return the (batch,) index of each image's expert."""
        for axis, other_axis in (2, 3), (3, 2):
            length = torch.sym_min(images.shape[axis], MAX_ASPECT_RATIO * images.shape[other_axis])
            images = images.narrow(axis, (images.shape[axis] - length) // 2, length)
        # Averaging an oversampled copy limits aliasing, with operators that all ONNX runtimes have.
        resized = F.avg_pool2d(
            F.interpolate(images, OVERSAMPLING * self.probe_size, mode="bilinear"), OVERSAMPLING
        )
        return self.probe(self.backbone.compute_class_token(resized)).argmax(1)
