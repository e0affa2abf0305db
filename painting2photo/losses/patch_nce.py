"""PatchNCE, the contrastive loss of CUT (Park et al. 2020, Eq. 2 to 5)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.errors import require
from painting2photo.losses import LossContext, LossTerm
from painting2photo.networks.antialiasing import initialize_xavier
from painting2photo.networks.generators import Generator

NORM_EPSILON = 1e-7
"""Added to each embedding's length. The initial embeddings are so short that its value matters."""


class PatchNCELoss(LossTerm):
    """Asks each patch of the translation to be closer to its own source patch than to the image's others.

    Patches are positions in the generator's activations, embedded by a two-layer MLP for each layer.

    Args:
        layers: The generator layers to compare.
        identity: Average the loss with that of the reference images and their own translations, as CUT does.
        flip_equivariance: On half of the steps, compare the mirrored activations of the translation with
            the activations of the mirrored source, as FastCUT does.
        patch_count: The positions sampled in each layer.
        embedding_size: The width of the MLPs.
        temperature: Divides the cosine similarities.
    """

    def __init__(
        self,
        layers: Sequence[int | str],
        identity: bool = True,
        flip_equivariance: bool = False,
        patch_count: int = 256,
        embedding_size: int = 256,
        temperature: float = 0.07,
    ) -> None:
        super().__init__()
        require(layers, "PatchNCELoss needs at least one entry in layers")
        for name, value in (
            ("patch_count", patch_count),
            ("embedding_size", embedding_size),
            ("temperature", temperature),
        ):
            require(value > 0, f"PatchNCELoss: {name} must be positive, not {value}")
        self.generator_layers = [str(layer) for layer in layers]
        self.needs_identity = identity
        self.flip_equivariance = flip_equivariance
        self.patch_count = patch_count
        self.embedding_size = embedding_size
        self.temperature = temperature
        self.projections = nn.ModuleDict()

    @torch.no_grad()
    def setup(self, generator: Generator) -> None:
        side = 2 * generator.min_input_size
        size = self.embedding_size
        for layer, activations in generator.encode_images(
            torch.zeros(1, 3, side, side), self.generator_layers
        ).items():
            self.projections[layer] = nn.Sequential(
                nn.Linear(activations.shape[1], size), nn.ReLU(), nn.Linear(size, size)
            )
        initialize_xavier(self)

    def forward(self, context: LossContext) -> Tensor:
        outputs = context.outputs
        assert outputs.source_activations is not None
        inputs, translations, key_maps = (
            context.source.images,
            outputs.translation,
            [outputs.source_activations],
        )
        if self.needs_identity:
            assert outputs.identity is not None and outputs.reference_activations is not None
            inputs = torch.cat([inputs, context.reference.images])
            translations = torch.cat([translations, outputs.identity])
            key_maps.append(outputs.reference_activations)
        query_map = context.generator.encode_images(translations, self.generator_layers)
        if self.flip_equivariance:
            is_flipped = torch.rand((), device=inputs.device) < 0.5
            query_map = {
                name: torch.where(is_flipped, maps.flip(3), maps) for name, maps in query_map.items()
            }
            with torch.no_grad():
                inputs = torch.where(is_flipped, inputs.flip(3), inputs)
                key_maps = [context.generator.encode_images(inputs, self.generator_layers)]

        losses = []
        for layer, queries in query_map.items():
            indices = self.sample_positions(queries.shape[2] * queries.shape[3], queries.device)
            with torch.no_grad():
                keys = torch.cat(
                    [self._embed_patches(layer, key_map[layer], indices) for key_map in key_maps]
                )
            losses.append(self._compute_contrastive_loss(self._embed_patches(layer, queries, indices), keys))
        return torch.stack(losses).mean()

    def sample_positions(self, position_count: int, device: torch.device) -> Tensor:
        """Return up to `patch_count` distinct random indices below `position_count`."""
        return torch.rand(position_count, device=device).topk(min(self.patch_count, position_count)).indices

    def _embed_patches(self, layer: str, activations: Tensor, indices: Tensor) -> Tensor:
        patches = activations.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, indices)
        embeddings = self.projections[layer](patches).float()
        return embeddings / (embeddings.norm(dim=2, keepdim=True) + NORM_EPSILON)

    def _compute_contrastive_loss(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Both are (batch, patches, embedding_size). The positive of each query is the key of equal index."""
        with torch.autocast(queries.device.type, enabled=False):
            logits = queries @ keys.mT / self.temperature
        return -F.log_softmax(logits, 2).diagonal(dim1=1, dim2=2).mean()
