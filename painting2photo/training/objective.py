"""The networks of a run, and their losses on a batch (Eq. 10)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from painting2photo.config.directions import DIRECTIONS, OPPOSITE_DIRECTION, TO_PAINTING, TO_PHOTO
from painting2photo.config.loss import LossConfig
from painting2photo.config.model import ModelConfig
from painting2photo.data.batch import DomainBatch, GeneratorInput
from painting2photo.errors import UserError, require
from painting2photo.extensions import instantiate
from painting2photo.features.backbone import PIXELS, FeatureMaps, build_loss_backbone
from painting2photo.losses.adversarial import compute_gan_loss
from painting2photo.losses.base import GeneratorOutputs, LossContext
from painting2photo.losses.builder import build_target_builder, build_terms
from painting2photo.networks.discriminators import build_discriminator
from painting2photo.networks.generators import build_generator
from painting2photo.training.direction import DirectionNetworks, split_features

PART_COUNT = 3
"""Subject, empty, and the rest."""

type Sources = dict[str, DomainBatch]
"""By the direction that translates them: paintings under TO_PHOTO, photos under TO_PAINTING."""


class DiscriminatorSamples(NamedTuple):
    """Detached features of a batch, with the genres and the shifted part masks of its source images."""

    features: FeatureMaps
    genres: Tensor
    part_masks: Tensor | None


class DiscriminatorBatch(NamedTuple):
    """What one discriminator learns from. The first of `fakes` is the direction's own translation."""

    real: DiscriminatorSamples
    fakes: list[DiscriminatorSamples]


class GANObjective(nn.Module):
    """Builds the networks that `model` and `loss` describe, and computes their weighted losses.

    Args:
        model: The networks' config.
        loss: The loss terms' config.
        genre_count: The number of genres in the data set.
        batch_calls: Join the inputs of each network into as few calls as possible.
    """

    def __init__(
        self, model: ModelConfig, loss: LossConfig, genre_count: int = 1, batch_calls: bool = True
    ) -> None:
        super().__init__()
        self.adversarial_form = loss.adversarial
        self.batch_calls = batch_calls
        self.has_shift = model.shift > 0
        self.discriminator_layers: list[str] = model.discriminator["layers"]
        directions = DIRECTIONS if model.two_way else (TO_PHOTO,)
        terms = {direction: build_terms(loss, direction) for direction in directions}
        layers = set(self.discriminator_layers)
        for name, (_, term) in (item for by_name in terms.values() for item in by_name.items()):
            layers.update(term.feature_layers)
            require(
                model.two_way or not term.needs_reconstruction,
                f"the loss term {name} needs model.two_way=true",
            )
        self.backbone = build_loss_backbone(model.backbone, model.extra_backbone, layers)
        feature_channels = {layer: self.backbone.channels[layer] for layer in self.discriminator_layers}
        logit_channels = 1 if model.parts == "none" else PART_COUNT

        self.networks = nn.ModuleDict()
        for direction in directions:
            is_reverse = direction == TO_PAINTING
            input_transform = None
            if model.input_transform and not is_reverse:
                input_transform = instantiate(model.input_transform, nn.Module, "model.input_transform")
            self.networks[direction] = DirectionNetworks(
                build_generator((is_reverse and model.reverse_generator) or model.generator),
                build_discriminator(model.discriminator, feature_channels, logit_channels, genre_count),
                terms[direction],
                build_target_builder(loss, direction),
                input_transform,
            )
        self.directions = cast(dict[str, DirectionNetworks], dict(self.networks.items()))

    def iterate_parameters(self, submodule_name: str) -> Iterator[nn.Parameter]:
        """Yield the parameters of each direction's "generator", "average", "discriminator" or "terms"."""
        for networks in self.directions.values():
            yield from networks.get_submodule(submodule_name).parameters()

    def compute_generator_losses(
        self, sources: Sources, shift: Tensor
    ) -> tuple[dict[str, Tensor], dict[str, DiscriminatorBatch]]:
        """Return each weighted term as "<term>_<direction>", and each discriminator's training batch.

        `shift` holds the step's row and column offsets, in pixels.
        """
        outputs = self._run_generators(sources)
        real_features = {name: self._extract_real_features(name, sources[name], shift) for name in DIRECTIONS}
        batches = {}
        for direction in self.directions:
            opposite = OPPOSITE_DIRECTION[direction]
            real = self._select_samples(real_features[opposite], sources[opposite], shift)
            batches[direction] = DiscriminatorBatch(real, [])

        losses = {}
        for direction, networks in self.directions.items():
            context = self._build_context(
                direction, sources, outputs[direction], real_features[direction], batches, shift
            )
            batches[direction].fakes.insert(
                0, self._select_samples(context.translation_features, context.source, shift)
            )
            for index, (name, term) in enumerate(networks.terms.items()):
                result = term(context)
                values = (
                    {f"{name}_{key}": value for key, value in result.items()}
                    if isinstance(result, dict)
                    else {name: result}
                )
                for key, value in values.items():
                    if value.ndim:
                        raise UserError(
                            f"the loss term {key} must return a scalar, not the shape {tuple(value.shape)}"
                        )
                    losses[f"{key}_{direction}"] = networks.term_weights[index] * value
        return losses, batches

    def compute_discriminator_losses(self, batches: dict[str, DiscriminatorBatch]) -> dict[str, Tensor]:
        """Return "discriminator_<direction>": the mean of its loss on real and on generated samples."""
        losses = {}
        for direction, (real, fakes) in batches.items():
            real_logits, *fake_logits = self._compute_group_logits(direction, [real, *fakes])
            real_loss = self._reduce_logits(direction, real_logits, True, real.part_masks)
            fake_losses = [
                self._reduce_logits(direction, logits, False, samples.part_masks)
                for logits, samples in zip(fake_logits, fakes, strict=True)
            ]
            losses[f"discriminator_{direction}"] = (real_loss + torch.stack(fake_losses).mean()) / 2
        return losses

    def _run_generators(self, sources: Sources) -> dict[str, GeneratorOutputs]:
        """Run the generators. With `batch_calls`: G on [x, y], F on [y, x, G(x)], and G on F(y)."""
        outputs: dict[str, GeneratorOutputs] = {}
        for direction, networks in self.directions.items():
            opposite = OPPOSITE_DIRECTION[direction]
            real_batches = (
                [sources[direction], sources[opposite]] if networks.needs_identity else [sources[direction]]
            )
            inputs = [
                networks.prepare_input(batch.generator_input, batch.random_values) for batch in real_batches
            ]
            reconstructs_opposite = opposite in outputs and self.directions[opposite].needs_reconstruction
            if reconstructs_opposite:
                translation = GeneratorInput(outputs[opposite].translation.float(), None)
                inputs.append(networks.prepare_input(translation, sources[opposite].random_values))
            results = networks.generate_images(inputs, self.batch_calls)
            outputs[direction] = GeneratorOutputs(results[0][0], source_activations=results[0][1])
            if networks.needs_identity:
                identity, activations = results[1]
                outputs[direction] = outputs[direction]._replace(
                    identity=identity.float(), reference_activations=activations
                )
            if reconstructs_opposite:
                outputs[opposite] = outputs[opposite]._replace(reconstruction=results[-1][0].float())
        if TO_PAINTING in outputs and self.directions[TO_PAINTING].needs_reconstruction:
            reconstruction = self._translate_generated(
                TO_PHOTO, outputs[TO_PAINTING].translation, sources[TO_PAINTING]
            )
            outputs[TO_PAINTING] = outputs[TO_PAINTING]._replace(reconstruction=reconstruction)
        return {name: item._replace(translation=item.translation.float()) for name, item in outputs.items()}

    def _translate_generated(self, direction: str, generated_images: Tensor, origin: DomainBatch) -> Tensor:
        if direction not in self.directions:
            raise UserError("a loss term that calls translate_back needs model.two_way=true")
        networks = self.directions[direction]
        generator_input = networks.prepare_input(
            GeneratorInput(generated_images.float(), None), origin.random_values
        )
        return networks.generate_images([generator_input], self.batch_calls)[0][0].float()

    def _extract_real_features(self, direction: str, source: DomainBatch, shift: Tensor) -> FeatureMaps:
        """One backbone pass serves the terms of `direction` and the discriminator of the opposite one."""
        layers = []
        if OPPOSITE_DIRECTION[direction] in self.directions:
            layers += self.discriminator_layers
        if direction in self.directions and not self.directions[direction].target_builder.changes_images:
            layers += self.directions[direction].feature_layers
        return self.backbone(self._shift_images(source.images, shift), layers)

    def _build_context(
        self,
        direction: str,
        sources: Sources,
        outputs: GeneratorOutputs,
        source_features: FeatureMaps,
        batches: dict[str, DiscriminatorBatch],
        shift: Tensor,
    ) -> LossContext:
        networks = self.directions[direction]
        source = sources[direction]

        def shift_images(images: Tensor) -> Tensor:
            return self._shift_images(images, shift)

        def extract_features(images: Tensor, layers: Sequence[str]) -> FeatureMaps:
            return self.backbone(shift_images(images), [*self.discriminator_layers, *layers])

        def translate_back(images: Tensor) -> Tensor:
            return self._translate_generated(OPPOSITE_DIRECTION[direction], images, source)

        def compute_adversarial_loss(features: FeatureMaps, discriminator_direction: str) -> Tensor:
            logits = self.directions[discriminator_direction].discriminator.compute_logits(
                features, source.genres
            )
            part_masks = None if source.part_masks is None else shift_images(source.part_masks)
            return self._reduce_logits(discriminator_direction, logits, True, part_masks)

        def add_discriminator_fakes(features: FeatureMaps, discriminator_direction: str) -> None:
            batches[discriminator_direction].fakes.append(self._select_samples(features, source, shift))

        target = networks.target_builder(source, shift_images)
        target_features = source_features
        if networks.target_builder.changes_images:
            target_features = self.backbone(shift_images(target.images), networks.feature_layers)
        return LossContext(
            direction,
            source,
            sources[OPPOSITE_DIRECTION[direction]],
            outputs,
            target,
            extract_features(outputs.translation, networks.feature_layers),
            target_features,
            networks.generator,
            extract_features,
            translate_back,
            compute_adversarial_loss,
            add_discriminator_fakes,
        )

    def _select_samples(
        self, features: FeatureMaps, source: DomainBatch, shift: Tensor
    ) -> DiscriminatorSamples:
        detached = {layer: features[layer].detach() for layer in (PIXELS, *self.discriminator_layers)}
        part_masks = None if source.part_masks is None else self._shift_images(source.part_masks, shift)
        return DiscriminatorSamples(detached, source.genres, part_masks)

    def _compute_group_logits(
        self, direction: str, groups: list[DiscriminatorSamples]
    ) -> list[dict[str, Tensor]]:
        discriminator = self.directions[direction].discriminator
        if not self.batch_calls:
            return [discriminator.compute_logits(samples.features, samples.genres) for samples in groups]
        features = {
            layer: torch.cat([samples.features[layer] for samples in groups]) for layer in groups[0].features
        }
        genres = torch.cat([samples.genres for samples in groups])
        return split_features(discriminator.compute_logits(features, genres), len(groups))

    def _reduce_logits(
        self, direction: str, logits: dict[str, Tensor], is_real: bool, part_masks: Tensor | None
    ) -> Tensor:
        discriminator = self.directions[direction].discriminator
        head_losses = [
            discriminator.get_head_weight(head)
            * compute_gan_loss(head_logits, is_real, self.adversarial_form, part_masks)
            for head, head_logits in logits.items()
        ]
        return torch.stack(head_losses).sum()

    def _shift_images(self, images: Tensor, shift: Tensor) -> Tensor:
        """Translate by `shift` with reflection, so that no pattern aligns with a discriminator's strides."""
        if not self.has_shift:
            return images
        last_index = images.shape[2] - 1
        indices = torch.arange(last_index + 1, device=images.device) + shift[:, None]
        rows, columns = last_index - (last_index - indices.abs()).abs()
        return images.permute(0, 2, 3, 1)[:, rows][:, :, columns].permute(0, 3, 1, 2)
