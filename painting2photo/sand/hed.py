"""Holistically-nested edge detection (Xie and Tu), from weights in the layout of the pytorch-hed port."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from painting2photo.features.pretrained import load_frozen_weights
from painting2photo.features.vgg import BLOCK_DEPTHS, BLOCK_WIDTHS

STAGES = ("One", "Two", "Thr", "Fou", "Fiv")
BGR_MEAN = (104.007, 116.669, 122.679)


class HED(nn.Module):
    """Maps mean-subtracted BGR images (N, 3, H, W), on a scale of 255, to probabilities (N, 1, H, W)."""

    def __init__(self) -> None:
        super().__init__()
        channels = 3
        for stage, depth, width in zip(STAGES, BLOCK_DEPTHS["vgg16"], BLOCK_WIDTHS, strict=True):
            block = nn.Sequential()
            if stage != STAGES[0]:
                block.append(nn.MaxPool2d(2, ceil_mode=True))
            for _ in range(depth):
                block.extend([nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
                channels = width
            self.add_module(f"moduleVgg{stage}", block)
            self.add_module(f"moduleScore{stage}", nn.Conv2d(width, 1, 1))
        self.moduleCombine = nn.Sequential(nn.Conv2d(5, 1, 1), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        size, scores = features.shape[2:], []
        for stage in STAGES:
            features = self.get_submodule(f"moduleVgg{stage}")(features)
            score = self.get_submodule(f"moduleScore{stage}")(features)
            scores.append(F.interpolate(score, size, mode="bilinear"))
        return self.moduleCombine(torch.cat(scores, 1))


@lru_cache(1)
def _load_network(weights: str) -> HED:
    with torch.device("meta"):
        network = HED()
    load_frozen_weights(network, weights, "edges.weights")
    return network


def predict_edges(image: np.ndarray, weights: str) -> np.ndarray:
    """Return the edge probability of each pixel of a uint8 RGB image."""
    bgr = torch.from_numpy(image[..., ::-1] - np.array(BGR_MEAN, np.float32))
    return _load_network(weights)(bgr.permute(2, 0, 1)[None])[0, 0].numpy()
