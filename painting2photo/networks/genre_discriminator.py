"""A discriminator that compares each generated image with the real images of its source's genre."""

from collections.abc import Mapping

from torch import Tensor

from painting2photo.features.backbone import FeatureMaps
from painting2photo.networks.discriminators import MultiHeadDiscriminator


class GenreDiscriminator(MultiHeadDiscriminator):
    """Each head has separate logits for each genre. The feature heads' weights sum to `feature_weight`."""

    def __init__(
        self,
        width: int,
        patch_weight: float,
        head_width: int,
        feature_weight: float,
        feature_channels: Mapping[str, int],
        logit_channels: int,
        genre_count: int,
    ) -> None:
        super().__init__(width, patch_weight, head_width, feature_channels, genre_count * logit_channels)
        self.genre_count = genre_count
        for layer in feature_channels:
            self.head_weights[layer] *= feature_weight

    def compute_logits(self, features: FeatureMaps, genres: Tensor) -> dict[str, Tensor]:
        indices = genres.view(-1, 1, 1, 1, 1)
        return {
            head_name: logits.unflatten(1, (self.genre_count, -1)).take_along_dim(indices, 1)[:, 0]
            for head_name, logits in super().compute_logits(features, genres).items()
        }
