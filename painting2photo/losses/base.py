"""The base class of loss terms, and what a term receives. Images are (batch, 3, size, size), in [-1, 1]."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.data.batch import DomainBatch
from painting2photo.features.backbone import FeatureMaps
from painting2photo.networks.generators import Generator


class GeneratorOutputs(NamedTuple):
    """What the generators made for one direction. Images are float32.

    Attributes:
        translation: The generator's output for the source images.
        identity: Its output for the reference images, if a term sets `needs_identity`.
        reconstruction: The opposite generator's output for `translation`, if a term sets
            `needs_reconstruction`.
        source_activations: The generator's own activations at the terms' `generator_layers`, for the source.
        reference_activations: The same for the reference images, if a term sets `needs_identity`.
    """

    translation: Tensor
    identity: Tensor | None = None
    reconstruction: Tensor | None = None
    source_activations: FeatureMaps | None = None
    reference_activations: FeatureMaps | None = None


class LossTarget(NamedTuple):
    """What a translation is compared with: the source images, unless `loss.backdrop` changes them.

    Attributes:
        images: The target images.
        pixel_weights: (batch, 1, size, size): how much each pixel's color counts.
        background_mask: (batch, 1, size, size): 1 where the target replaces the source's background.
        feature_weights: (batch, 1, size, size), aligned with the feature maps; None weights all alike.
    """

    images: Tensor
    pixel_weights: Tensor
    background_mask: Tensor
    feature_weights: Tensor | None = None

    def average_feature_errors(self, errors: Tensor) -> Tensor:
        """Reduce (batch, channels, height, width) `errors` to each image's weighted mean, as (batch,)."""
        if self.feature_weights is not None:
            errors = errors * F.adaptive_avg_pool2d(self.feature_weights, (errors.shape[2], errors.shape[3]))
        return errors.mean((1, 2, 3))


class LossContext(NamedTuple):
    """One direction's part of a training step.

    Attributes:
        direction: "to_photo" or "to_painting".
        source: The images to translate.
        reference: Unpaired real images of the output domain.
        outputs: The generators' outputs.
        target: What the translation is compared with.
        translation_features: The backbone's `feature_layers` for the translation.
        target_features: The same for the target images. Both are computed after the step's random shift.
        generator: This direction's generator.
        extract_features: Maps images and layer names to the backbone's features, with the step's shift.
        translate_back: Applies the opposite direction's generator to images.
        compute_adversarial_loss: Maps features and a direction to the generator's loss under that
            direction's discriminator. The features must include the discriminator's layers.
        add_discriminator_fakes: Takes features and a direction, and adds them to the generated samples that
            this direction's discriminator learns from in this step.
    """

    direction: str
    source: DomainBatch
    reference: DomainBatch
    outputs: GeneratorOutputs
    target: LossTarget
    translation_features: FeatureMaps
    target_features: FeatureMaps
    generator: Generator
    extract_features: Callable[[Tensor, Sequence[str]], FeatureMaps]
    translate_back: Callable[[Tensor], Tensor]
    compute_adversarial_loss: Callable[[FeatureMaps, str], Tensor]
    add_discriminator_fakes: Callable[[FeatureMaps, str], None]


class LossTerm(nn.Module):
    """One term of the generators' objective. Each direction has its own instance.

    Trainable parameters join the generators' optimizer. Parameters and buffers are stored in checkpoints.
    `torch.rand` and the like, on the images' device, are seeded for each step.

    Attributes:
        feature_layers: The backbone layers that the term reads from the context's feature maps.
        generator_layers: The generator layers that it reads from `context.outputs`.
        needs_identity: Whether it reads `context.outputs.identity`.
        needs_reconstruction: Whether it reads `context.outputs.reconstruction`.
        capturable: False runs training without a CUDA graph. Reading a value back from the GPU, changing a
            Python attribute and using a host random generator are detected without it.
    """

    feature_layers: Sequence[str] = ()
    generator_layers: Sequence[str] = ()
    needs_identity: bool = False
    needs_reconstruction: bool = False
    capturable: bool = True

    def setup(self, generator: Generator) -> None:
        """Create any parameters whose shapes depend on `generator`. Called once, before training."""

    def forward(self, context: LossContext) -> Tensor | dict[str, Tensor]:
        """Return the unweighted scalar loss, or several by name, which are logged separately and summed."""
        raise NotImplementedError
