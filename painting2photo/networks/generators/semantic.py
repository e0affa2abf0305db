"""A U-Net conditioned on frozen DINOv2 tokens, which tell it what each region of a painting depicts."""

import math
from collections.abc import Sequence
from itertools import pairwise, product

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.errors import require
from painting2photo.features.dinov2 import DINOV2_SMALL, TOKEN_STRIDE, DinoV2
from painting2photo.networks.generators.base import Generator, TileFunction
from painting2photo.networks.generators.registry import register_generator

LEVEL_COUNT = 4
COLOR_STATISTICS = 6
"""The mean and the standard deviation of red, green and blue, with which a summary starts."""
SUMMARY_WIDTH = 128
NOISE_CHANNELS, NOISE_PERIOD = 6, 127
NOISE_PHASE_GAIN = 8.0
"""Radians of noise phase for each unit of an image's mean color, so that images get different noise."""
MAX_ATTENTION_SIDE, WINDOW_SIDE = 1024, 512
"""An image with a side above MAX_ATTENTION_SIDE pixels gets its tokens from windows of WINDOW_SIDE."""


def _normalize_pixels(features: Tensor) -> Tensor:
    """RMS norm over each pixel's channels. It has no spatial statistics, so tiles are exact."""
    if features.is_cpu and not features.requires_grad and not torch.compiler.is_compiling():
        # The same value without a temporary of the input's size.
        mean_square = torch.linalg.vector_norm(features, dim=1, keepdim=True).square() / features.shape[1]
    else:
        mean_square = features.square().mean(1, keepdim=True)
    return features * torch.rsqrt(mean_square + 1e-4).to(features.dtype)


def _build_conv(input_width: int, output_width: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(input_width, output_width, 3, stride, 1)


class ModulatedBlock(nn.Module):
    """A residual block whose normalized input is scaled and shifted by the embedded summary."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation = nn.Linear(SUMMARY_WIDTH, 2 * width)
        self.first, self.second = _build_conv(width, width), _build_conv(width, width)
        nn.init.zeros_(self.modulation.weight)

    def forward(self, features: Tensor, embedding: Tensor) -> Tensor:
        scale, shift = self.modulation(embedding)[..., None, None].chunk(2, 1)
        modulated = torch.addcmul(shift, _normalize_pixels(features), 1 + scale)
        return features + self.second(F.silu(self.first(F.silu(modulated))))


@register_generator("semantic")
class SemanticGenerator(Generator):
    """Translates with two kinds of context: a token for each 16x16 pixels, and a summary of the whole image.

    Args:
        widths: Channels at 1/2, 1/4, 1/8 and 1/16 of the input's size.
        blocks: Residual blocks of the decoder at each of those levels.
        token_layers: DINOv2 layers whose tokens join the coarsest level. Empty: DINOv2 is not loaded.
        token_weights: DINOv2's Hugging Face name or file. Its tensors are not saved with the generator.
    """

    size_multiple = min_input_size = TOKEN_STRIDE
    noise_phases: Tensor

    def __init__(
        self,
        widths: Sequence[int],
        blocks: Sequence[int],
        token_layers: Sequence[str],
        token_weights: str = DINOV2_SMALL,
    ) -> None:
        super().__init__()
        require(len(widths) == LEVEL_COUNT and min(widths) > 0, "widths must be 4 positive numbers")
        require(
            len(blocks) == LEVEL_COUNT and all(0 <= count <= 16 for count in blocks),
            "blocks must be 4 numbers from 0 to 16",
        )
        self.receptive_radius = sum(2 ** (level + 1) * (2 * count + 5) for level, count in enumerate(blocks))
        self.token_layers = list(token_layers)
        self.backbone, token_width = None, 0
        if token_layers:
            self.backbone = DinoV2(token_layers, token_weights, "model.generator.token_weights")
            require(
                set(token_layers) <= self.backbone.channels.keys(),
                f"token_layers={self.token_layers} must be among {', '.join(self.backbone.channels)}",
            )
            token_width = sum(self.backbone.channels[layer] for layer in token_layers)
            self.token_projection = nn.Conv2d(token_width, widths[-1], 1)
        self.embedding = nn.Sequential(
            nn.Linear(COLOR_STATISTICS + token_width, SUMMARY_WIDTH), nn.LayerNorm(SUMMARY_WIDTH), nn.SiLU()
        )
        self.stem = nn.Conv2d(6, widths[0], 4, 2, 1)
        self.downsamplers = nn.ModuleList(_build_conv(fine, coarse, 2) for fine, coarse in pairwise(widths))
        self.encoder = nn.ModuleList(ModulatedBlock(width) for width in widths[1:-1])
        self.upsamplers = nn.ModuleList(_build_conv(coarse, fine) for fine, coarse in pairwise(widths))
        self.noise_projections = nn.ModuleList(
            nn.Conv2d(NOISE_CHANNELS, width, 1, bias=False) for width in widths
        )
        self.decoder = nn.ModuleList(
            nn.ModuleList(ModulatedBlock(width) for _ in range(count))
            for width, count in zip(widths, blocks, strict=True)
        )
        self.head = _build_conv(widths[0], 4 * 3)
        for parameter in *self.head.parameters(), *self.noise_projections.parameters():
            nn.init.zeros_(parameter)
        noise_phases = nn.init.uniform_(torch.empty(NOISE_PERIOD**2, NOISE_CHANNELS), 0, 2 * math.pi)
        self.register_buffer("noise_phases", noise_phases)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self._compute_tokens(images)
        return self._translate(images, tokens, _summarize_images(images, tokens), (0, 0))

    def create_tile_function(self, image: Tensor) -> TileFunction:
        """Tiles share the tokens, the summary and the noise of `image`, so they equal a single pass."""
        tokens = self._compute_tokens(image)
        summary = _summarize_images(image, tokens)

        def translate_tile(tile: Tensor, origin: tuple[int, int]) -> Tensor:
            top, left = (offset // TOKEN_STRIDE for offset in origin)
            rows, columns = (side // TOKEN_STRIDE for side in tile.shape[2:])
            return self._translate(
                tile, tokens[..., top : top + rows, left : left + columns], summary, origin
            )

        return translate_tile

    def _translate(self, images: Tensor, tokens: Tensor, summary: Tensor, origin: tuple[int, int]) -> Tensor:
        mean, deviation = summary[:, :COLOR_STATISTICS, None, None].chunk(2, 1)
        embedding = self.embedding(summary)
        # The standardized copy looks alike on white paper and on dark silk.
        features = self.stem(torch.cat([images, (images - mean) / (deviation + 0.1)], 1))
        skips = []
        for level, downsampler in enumerate(self.downsamplers):
            if level:
                features = self.encoder[level - 1](features, embedding)
            skips.append(features)
            features = downsampler(F.silu(_normalize_pixels(features)))
        if self.backbone is not None:
            features = features + self.token_projection(tokens)
        for level in reversed(range(LEVEL_COUNT)):
            if level < len(skips):
                coarse = self.upsamplers[level](F.silu(_normalize_pixels(features)))
                with torch.autocast(images.device.type, enabled=False):  # Autocast would resize in float32.
                    features = skips[level] + F.interpolate(coarse, scale_factor=2.0, mode="bilinear")
            noise = self._sample_noise(mean, level, origin, features.shape[2:])
            features = features + self.noise_projections[level](noise)
            for block in self.decoder[level].children():
                features = block(features, embedding)
        return torch.tanh(F.pixel_shuffle(self.head(F.silu(_normalize_pixels(features))), 2))

    def _sample_noise(self, mean: Tensor, level: int, origin: tuple[int, int], size: Sequence[int]) -> Tensor:
        """Return noise that depends only on the position in the image and, smoothly, on its `mean` color."""
        color = mean.detach().flatten(1).float()
        # In training, the mean's low-order digits shift the table, so that it cannot be memorized.
        shift = (color * 1e6).long() if self.training else torch.zeros_like(color, dtype=torch.long)
        rows, columns = (
            (
                torch.arange(side, device=mean.device)
                + (start >> (level + 1))
                + 31 * level
                + shift[:, axis, None]
            )
            % NOISE_PERIOD
            for axis, (start, side) in enumerate(zip(origin, size, strict=True))
        )
        phases = self.noise_phases[rows[:, :, None] * NOISE_PERIOD + columns[:, None, :]]
        phase_offset = NOISE_PHASE_GAIN * color.repeat(1, NOISE_CHANNELS // 3)
        return torch.sin(phases + phase_offset[:, None, None]).permute(0, 3, 1, 2)

    def _compute_tokens(self, images: Tensor) -> Tensor:
        """Attention costs the square of the area, so a large image blends overlapping windows."""
        images = images.detach()
        if torch.compiler.is_exporting() or max(images.shape[2:]) <= MAX_ATTENTION_SIDE:
            return self._run_backbone(images)
        rows, columns = (side // TOKEN_STRIDE for side in images.shape[2:])
        window = WINDOW_SIDE // TOKEN_STRIDE
        total, weight_sum = None, images.new_zeros(rows, columns)
        for top, left in product(_list_window_starts(rows, window), _list_window_starts(columns, window)):
            y, x = top * TOKEN_STRIDE, left * TOKEN_STRIDE
            tokens = self._run_backbone(images[..., y : y + WINDOW_SIDE, x : x + WINDOW_SIDE])
            if total is None:
                total = images.new_zeros(*tokens.shape[:2], rows, columns)
            weight = torch.outer(*(torch.hann_window(side + 2, False)[1:-1] for side in tokens.shape[2:])).to(
                images
            )
            total[..., top : top + window, left : left + window] += weight * tokens
            weight_sum[top : top + window, left : left + window] += weight
        assert total is not None
        return total.div_(weight_sum)

    def _run_backbone(self, images: Tensor) -> Tensor:
        if self.backbone is None:
            return images[:, :0, ::TOKEN_STRIDE, ::TOKEN_STRIDE]
        return torch.cat(list(self.backbone(images, self.token_layers).values()), 1)


def _list_window_starts(length: int, window: int) -> list[int]:
    """Return the starts of windows that cover `length` and overlap by at least a quarter."""
    last = max(length - window, 0)
    return [*range(0, last, 3 * window // 4), last]


def _summarize_images(images: Tensor, tokens: Tensor) -> Tensor:
    """Return each image's color statistics and mean token, as (batch, channels)."""
    pixels = images.detach().float()
    # Two reductions keep float32 accurate in runtimes that sum sequentially.
    mean = pixels.mean(3).mean(2)
    variance = (pixels - mean[..., None, None]).square().mean(3).mean(2)
    return torch.cat([mean, (variance + 1e-6).sqrt(), tokens.float().mean((2, 3))], 1)
