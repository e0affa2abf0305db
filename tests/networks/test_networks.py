import shutil

import pytest
import torch
import torchvision
from safetensors.torch import load_file

from painting2photo.config.model import BackboneConfig
from painting2photo.features.backbone import ImageNetBackbone
from painting2photo.networks.color_statistics import compute_color_statistics
from painting2photo.networks.discriminators import PatchGAN
from painting2photo.networks.generators import build_generator
from painting2photo.networks.layers import InstanceNorm
from painting2photo.performance.kernels import TunedInstanceNorm, TunedPaddedConv


def count_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def test_parameter_counts_match_the_paper():
    assert count_parameters(build_generator({"kind": "resnet", "width": 64, "blocks": 9})) == 11_378_179
    assert count_parameters(PatchGAN(64)) == 2_764_737


def test_patchgan_receptive_field_is_70_pixels():
    convolutions = torch.nn.Sequential(*(m for m in PatchGAN(2) if isinstance(m, torch.nn.Conv2d)))
    x = torch.rand(1, 3, 256, 256, requires_grad=True)
    convolutions(x)[0, 0, 15, 15].backward()
    assert (x.grad.abs().sum((0, 1, 2)) > 0).sum() == 70


def test_plain_and_compiled_instance_norm_match_torch():
    x = (3 * torch.randn(2, 4, 9, 7) + 1).contiguous(memory_format=torch.channels_last)
    for norm in InstanceNorm(4), torch.compile(TunedInstanceNorm(4), backend="eager"):
        torch.testing.assert_close(norm(x), torch.nn.functional.instance_norm(x), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.bfloat16, 0.04)])
def test_instance_norm_gradients_match_torch_and_preserve_layout(layout, dtype, tolerance):
    x, weights = torch.randn(2, 3, 4, 9, 7, generator=torch.Generator().manual_seed(0)).to(dtype)
    x = x.contiguous(memory_format=layout).requires_grad_()
    tuned, reference = TunedInstanceNorm(4)(x), torch.nn.functional.instance_norm(x.double())
    assert tuned.dtype == dtype and tuned.is_contiguous(memory_format=layout)
    actual, expected = (
        [y.double(), *torch.autograd.grad((y * weights).sum(), x)] for y in (tuned, reference)
    )
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=0)


def test_instance_norm_is_accurate_on_large_low_variance_input():
    x = 1 + 0.01 * torch.randn(1, 4, 1024, 1024, generator=torch.Generator().manual_seed(0))
    actual = InstanceNorm(4)(x.contiguous(memory_format=torch.channels_last))
    torch.testing.assert_close(actual, torch.nn.functional.instance_norm(x), atol=0.02, rtol=0)


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
@pytest.mark.parametrize("bf16", [False, True])
def test_padded_convolution_matches_torch(mode, bf16):
    tuned, reference = TunedPaddedConv(3, 4, 7, mode, 2), torch.nn.Conv2d(3, 4, 7, 2, 3, padding_mode=mode)
    tuned.load_state_dict(reference.state_dict())
    x = torch.rand(2, 3, 9, 12, dtype=torch.bfloat16 if bf16 else torch.float32)
    with torch.autocast("cpu", enabled=bf16):
        assert torch.equal(tuned(x), reference(x))


@pytest.mark.skipif(not shutil.which("g++"), reason="compiling for a CPU needs g++")
def test_compiled_replicate_padding_gradients_match_eager(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    layer = TunedPaddedConv(4, 4, 3, "replicate").to(memory_format=torch.channels_last)
    x = torch.rand(2, 6, 7, 4).movedim(3, 1).requires_grad_()
    results = (network(x) for network in (layer, torch.compile(layer)))
    torch.testing.assert_close(*([y, *torch.autograd.grad(y.square().sum(), x)] for y in results))


@pytest.mark.parametrize("name, file, layer", [("vgg16", "vgg", "relu2_2"), ("resnet18", "resnet", "layer2")])
def test_backbones_match_torchvision(weights, name, file, layer):
    if name == "vgg16":
        reference = torch.nn.Sequential()
        reference.add_module("features", torchvision.models.vgg.make_layers([64, 64, "M", 128, 128]))
    else:
        reference = torchvision.models.resnet18()
    reference.eval().load_state_dict(load_file(weights[file]), strict=False)
    stages = torch.nn.Sequential(*list(reference.children())[:6])
    x = torch.rand(2, 3, 32, 32)
    normalized = torchvision.transforms.functional.normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    features = ImageNetBackbone(BackboneConfig(name, str(weights[file])), [layer]).train()(
        2 * x - 1, [layer]
    )[layer]
    torch.testing.assert_close(features, stages(normalized), atol=1e-4, rtol=1e-4)


def test_paper_color_is_found_when_it_covers_less_than_half():
    image = 2 * torch.rand(1, 3, 64, 64, generator=torch.Generator().manual_seed(0)) - 1
    image[..., :24] = torch.tensor([0.6, 0.4, 0.1]).view(3, 1, 1)
    assert compute_color_statistics(image).flatten()[6:].tolist() == pytest.approx([0.6, 0.4, 0.1], abs=0.01)
