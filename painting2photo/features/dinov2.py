"""A frozen DINOv2 vision transformer (Oquab et al. 2023) that returns one token for each 16x16 pixels."""

from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.errors import require
from painting2photo.features.backbone import Backbone, FeatureMaps
from painting2photo.features.pretrained import locate_weights, read_tensors
from painting2photo.features.token_linear import compute_token_linear
from painting2photo.features.vgg import ImageNetNormalization

DINOV2_SMALL = "timm/vit_small_patch14_dinov2.lvd142m"
TOKEN_STRIDE = 16
HEAD_WIDTH = 64
NORM_EPSILON = 1e-6


class FrozenLinear(nn.Module):
    """A linear layer on (batch, tokens, channels), stored in non-persistent buffers."""

    weight: Tensor
    bias: Tensor

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.register_buffer("weight", weight, persistent=False)
        self.register_buffer("bias", bias, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return compute_token_linear(tokens, self.weight, self.bias)


class TransformerBlock(nn.Module):
    """A pre-norm block. The norms' parameters and the layer scales are folded into the linear layers."""

    def __init__(self, tensors: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def fold_norm(linear: str, norm: str) -> FrozenLinear:
            weight, bias = tensors[f"{prefix}{linear}.weight"], tensors[f"{prefix}{linear}.bias"]
            gain, offset = tensors[f"{prefix}{norm}.weight"], tensors[f"{prefix}{norm}.bias"]
            return FrozenLinear(weight * gain, bias + weight @ offset)

        def fold_scale(linear: str, layer_scale: str) -> FrozenLinear:
            weight, bias = tensors[f"{prefix}{linear}.weight"], tensors[f"{prefix}{linear}.bias"]
            gain = tensors[f"{prefix}{layer_scale}.gamma"]
            return FrozenLinear(weight * gain[:, None], bias * gain)

        self.query_key_value = fold_norm("attn.qkv", "norm1")
        self.projection = fold_scale("attn.proj", "ls1")
        self.expansion = fold_norm("mlp.fc1", "norm2")
        self.contraction = fold_scale("mlp.fc2", "ls2")

    def forward(self, tokens: Tensor) -> Tensor:
        heads = self.query_key_value(normalize_tokens(tokens)).unflatten(2, (3, -1, HEAD_WIDTH))
        query, key, value = heads.permute(2, 0, 3, 1, 4).unbind()
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = tokens + self.projection(attended)
        return tokens + self.contraction(F.gelu(self.expansion(normalize_tokens(tokens))))


def normalize_tokens(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:], eps=NORM_EPSILON)


class DinoV2(Backbone):
    """Maps images in [-1, 1], whose sides are multiples of 16, to layer-normalized token maps.

    The layers are named "block0", "block1", ...; only blocks up to the deepest of `layers` are built.
    `weights` is a Hugging Face name or a file in timm's layout, and `setting` is the key that errors name.
    All tensors are non-persistent buffers, so an enclosing module neither trains nor saves them.
    """

    patch_weight: Tensor
    patch_bias: Tensor
    class_token: Tensor
    positions: Tensor
    output_gain: Tensor
    output_offset: Tensor

    def __init__(
        self,
        layers: Collection[str],
        weights: str = DINOV2_SMALL,
        setting: str = "model.extra_backbone.weights",
    ) -> None:
        super().__init__()
        with torch.device("cpu"):  # An enclosing generator may be built on the meta device.
            tensors = {
                name: value.float() for name, value in read_tensors(locate_weights(weights, setting)).items()
            }
            block_count = sum(name.endswith(".ls1.gamma") for name in tensors)
            require(block_count > 0, f"{setting}: {weights} does not hold a DINOv2 network")
            self.channels = {f"block{index}": len(tensors["norm.weight"]) for index in range(block_count)}
            depth = max((index + 1 for index, name in enumerate(self.channels) if name in layers), default=0)
            self.blocks = nn.ModuleList(
                TransformerBlock(tensors, f"blocks.{index}.") for index in range(depth)
            )
            self.normalize = ImageNetNormalization()
            class_position, positions = tensors["pos_embed"][:, :1], tensors["pos_embed"][:, 1:]
            buffers = {
                "patch_weight": _resample_kernel(tensors["patch_embed.proj.weight"]),
                "patch_bias": tensors["patch_embed.proj.bias"],
                "class_token": tensors["cls_token"] + class_position,
                "positions": positions.mT.unflatten(2, (round(positions.shape[1] ** 0.5), -1)),
                "output_gain": tensors["norm.weight"],
                "output_offset": tensors["norm.bias"],
            }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)

    def forward(self, images: Tensor, layers: Collection[str]) -> FeatureMaps:
        tokens = self._embed_patches(images)
        rows, columns = (side // TOKEN_STRIDE for side in images.shape[2:])
        outputs: FeatureMaps = {}
        for index, block in enumerate(self.blocks):
            if all(layer in outputs for layer in layers):
                break
            tokens = block(tokens)
            if f"block{index}" in layers:
                output = normalize_tokens(tokens[:, 1:])
                if index == len(self.channels) - 1:  # The final norm's affine parameters fit only this block.
                    output = output * self.output_gain + self.output_offset
                outputs[f"block{index}"] = output.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        return outputs

    def compute_class_token(self, images: Tensor) -> Tensor:
        """Return the (batch, channels) class token. The network must be built up to its last block."""
        tokens = self._embed_patches(images)
        for block in self.blocks:
            tokens = block(tokens)
        return normalize_tokens(tokens[:, 0]) * self.output_gain + self.output_offset

    def _embed_patches(self, images: Tensor) -> Tensor:
        """Return the class token followed by the patch tokens, as (batch, tokens, channels)."""
        patches = F.conv2d(self.normalize(images), self.patch_weight, self.patch_bias, TOKEN_STRIDE)
        patches = patches + F.interpolate(self.positions, patches.shape[2:], mode="bicubic")
        return torch.cat([self.class_token.expand(patches.shape[0], -1, -1), patches.flatten(2).mT], 1)


def _resample_kernel(kernel: Tensor) -> Tensor:
    """Return the 16x16 kernel that equals resizing each patch to the size of `kernel`, then applying it."""
    identity = torch.eye(TOKEN_STRIDE)[None, None]
    resize = F.interpolate(identity, (kernel.shape[2], TOKEN_STRIDE), mode="bicubic", antialias=True)[0, 0]
    return resize.T @ kernel @ resize
