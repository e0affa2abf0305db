"""The networks and loss terms of one direction of translation."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, cast

import torch
from torch import Tensor, nn

from painting2photo.data.batch import GeneratorInput
from painting2photo.errors import require
from painting2photo.features.backbone import FeatureMaps
from painting2photo.losses.base import LossTerm
from painting2photo.losses.builder import WeightedTerm
from painting2photo.losses.target import TargetBuilder
from painting2photo.networks.color_statistics import compute_color_statistics
from painting2photo.networks.discriminators import Discriminator
from painting2photo.networks.generators import Generator


class DirectionNetworks(nn.Module):
    """A generator, its moving average, the discriminator of its output domain, and its loss terms.

    Args:
        generator: The trained generator.
        discriminator: The discriminator of the generator's outputs.
        weighted_terms: The loss terms, by name.
        target_builder: Builds what the terms compare a translation with.
        input_transform: Maps images and their (batch, count) random values to the images that the generator
            receives in training; or None.
    """

    term_weights: Tensor

    def __init__(
        self,
        generator: Generator,
        discriminator: Discriminator,
        weighted_terms: Mapping[str, WeightedTerm],
        target_builder: TargetBuilder,
        input_transform: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.generator = generator
        self.average = copy.deepcopy(generator).requires_grad_(False).eval()
        self.discriminator = discriminator
        self.target_builder = target_builder
        self.input_transform = input_transform
        self.terms = nn.ModuleDict()
        for name, (_, term) in weighted_terms.items():
            require(not hasattr(self.terms, name), f"loss.terms.{name} has a reserved name: choose another")
            term.setup(generator)
            self.terms[name] = term
        # A buffer, so that compiled code does not depend on the weights' values.
        weights = torch.tensor([float(weight) for weight, _ in weighted_terms.values()])
        self.register_buffer("term_weights", weights, persistent=False)
        terms = cast(Iterable[LossTerm], self.terms.values())
        self.needs_identity = any(term.needs_identity for term in terms)
        self.needs_reconstruction = any(term.needs_reconstruction for term in terms)
        self.generator_layers = list(dict.fromkeys(name for term in terms for name in term.generator_layers))
        self.feature_layers = list(dict.fromkeys(name for term in terms for name in term.feature_layers))

    def prepare_input(self, generator_input: GeneratorInput, random_values: Tensor) -> GeneratorInput:
        """Apply the input transform, and fill in color statistics if the generator needs them."""
        images, color_statistics = generator_input
        if self.input_transform is not None:
            images = self.input_transform(images, random_values)
        if color_statistics is None and self.generator.uses_color_statistics:
            color_statistics = compute_color_statistics(images.detach())
        return GeneratorInput(images, color_statistics)

    def generate_images(
        self, inputs: list[GeneratorInput], batch_calls: bool
    ) -> list[tuple[Tensor, FeatureMaps]]:
        """Return the output and the activations for each of `inputs`, in one call if `batch_calls`."""
        if not batch_calls or len(inputs) == 1:
            return [self._call_generator(generator_input) for generator_input in inputs]
        images = torch.cat([generator_input.images for generator_input in inputs])
        color_statistics = None
        if self.generator.uses_color_statistics:
            color_statistics = torch.cat([cast(Tensor, item.color_statistics) for item in inputs])
        outputs, activations = self._call_generator(GeneratorInput(images, color_statistics))
        return list(zip(outputs.chunk(len(inputs)), split_features(activations, len(inputs)), strict=True))

    def _call_generator(self, generator_input: GeneratorInput) -> tuple[Tensor, FeatureMaps]:
        images, color_statistics = generator_input
        if self.generator_layers:
            return self.generator.forward_with_activations(images, self.generator_layers)
        arguments: list[Any] = (
            [images, color_statistics] if self.generator.uses_color_statistics else [images]
        )
        return self.generator(*arguments), {}


def split_features(features: FeatureMaps, count: int) -> list[FeatureMaps]:
    """Split each tensor of `features` into `count` equal parts along the batch axis."""
    chunks = {name: tensor.chunk(count) for name, tensor in features.items()}
    return [{name: parts[index] for name, parts in chunks.items()} for index in range(count)]
