import copy

import pytest
import torch
from torch import nn

from painting2photo.networks.layers import PaddedConv
from painting2photo.performance.winograd import WinogradConv, apply_winograd


@pytest.mark.parametrize("size", [(32, 36), (33, 36)])
def test_winograd_matches_direct_convolution_in_value_and_gradient(size):
    torch.manual_seed(0)
    plain = nn.Sequential(
        PaddedConv(128, 136, 3, "reflect"), nn.Conv2d(136, 128, 3, 1, 1), nn.Conv2d(128, 128, 3, 2)
    )
    tuned = copy.deepcopy(plain)
    apply_winograd(tuned)
    assert [isinstance(layer, WinogradConv) for layer in tuned] == [True, True, False]
    features = torch.randn(2, 128, *size, requires_grad=True)

    def compute_output_and_gradients(network):
        output = network(features)
        return output, *torch.autograd.grad(output.square().sum(), [features, *network.parameters()])

    for actual, expected in zip(*map(compute_output_and_gradients, (tuned, plain)), strict=True):
        assert (actual - expected).norm() < 2e-5 * expected.norm()
