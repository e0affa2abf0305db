import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from painting2photo.sand import loss as objective
from painting2photo.sand.lbfgs import BoxLBFGS
from painting2photo.sand.loss import PAPER, StyleLoss, compute_gram_matrix, load_vgg
from painting2photo.sand.module import apply_differentiable_ramp
from painting2photo.sand.styles import load_style


def minimize_function(function, start, steps):
    x = start.clone().requires_grad_()
    optimizer, history = BoxLBFGS(x), []

    def compute_losses():
        losses = function(x)
        losses.sum().backward()
        return losses

    for _ in range(steps):
        optimizer.step(compute_losses)
        history.append(optimizer.loss[:, 0])
    return optimizer.best, torch.stack(history)


@given(st.integers(0, 1000))
def test_lbfgs_finds_bounded_minimum_of_each_batch_element(seed):
    generator = torch.Generator().manual_seed(seed)
    target = 1.4 * torch.rand(2, 30, generator=generator) - 0.2
    stiffness = torch.logspace(0, 2, 30) * torch.tensor([[1e-6], [1e3]])  # A tiny loss must not stall it.
    best, history = minimize_function(
        lambda x: (stiffness * (x - target) ** 2).sum(1), torch.full((2, 30), 0.5), 90
    )
    torch.testing.assert_close(best, target.clamp(0, 1), atol=0.02, rtol=0)
    assert (history[1:] <= history[:-1]).all()


def test_lbfgs_rejects_nan_steps():
    best, history = minimize_function(
        lambda x: (-x + 0 * (0.8 - x).sqrt()).sum(1), torch.full((1, 4), 0.5), 40
    )
    assert history.isfinite().all() and best.min() > 0.7 and best.max() <= 0.8


def test_gram_matrix_has_correct_gradient_and_no_fp16_overflow():
    x, weights = torch.rand(2, 3, 4, 5, requires_grad=True), torch.rand(2, 3, 3)
    plain = x.flatten(2) @ x.flatten(2).mT / 20
    torch.testing.assert_close(
        *(torch.autograd.grad((g * weights).sum(), x) for g in (compute_gram_matrix(x), plain))
    )
    assert compute_gram_matrix(
        torch.full((1, 2, 300, 300), 200.0, dtype=torch.half)
    ).flatten().tolist() == pytest.approx([4e4] * 4, rel=0.01)


@pytest.mark.parametrize("shape", [(2, 16, 200, 300), (2, 64, 9, 7)])
def test_gram_matrix_of_bf16_features_exceeds_bf16_precision(shape):
    x = (torch.randn(shape, generator=torch.Generator().manual_seed(0)) + 1).bfloat16()
    rows = x.double().flatten(2)
    torch.testing.assert_close(
        compute_gram_matrix(x).double(), rows @ rows.mT / rows.shape[2], atol=0, rtol=6e-4
    )


def test_ramp_has_positive_gradient_at_both_bounds():
    ramp = torch.from_numpy(load_style("amber").ramp) / 255
    lightness = torch.linspace(0, 1, 256).view(1, 1, 16, 16).requires_grad_()
    colors = apply_differentiable_ramp(lightness, ramp)
    torch.testing.assert_close(colors[0].flatten(1).T, ramp, atol=0.02, rtol=0)
    assert (torch.autograd.grad(colors.sum(), lightness)[0] > 0).all()


@pytest.mark.parametrize("name, convolutions", [("vgg16", 11), ("vgg19", 13)])
@pytest.mark.parametrize("bf16, tolerance", [(False, 1e-3), (True, 0.1)])
def test_style_loss_matches_paper_formula(
    create_vgg_weights, monkeypatch, name, convolutions, bf16, tolerance
):
    monkeypatch.setattr(objective, "has_native_bf16", lambda _: bf16)
    vgg = load_vgg(name, create_vgg_weights(name), PAPER, torch.device("cpu"))
    kinds = [type(layer).__name__ for layer in vgg.features]
    assert (kinds.count("Conv2d"), kinds.count("AvgPool2d")) == (convolutions, 4)
    x, content, style = torch.rand(3, 1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)

    def extract_rows(image, layer):
        return vgg((image - mean) / std, [layer])[layer][0].flatten(1).numpy()

    expected = 2 * np.mean((extract_rows(x, "conv4_2") - extract_rows(content, "conv4_2")) ** 2)
    for layer in "conv1_1", "conv2_1", "conv3_1", "conv4_1", "conv5_1":
        a, b = extract_rows(x, layer), extract_rows(style, layer)
        expected += 300 * 0.2 / (4 * len(a) ** 2) * np.sum(((a @ a.T - b @ b.T) / a.shape[1]) ** 2)
    assert float(StyleLoss(vgg, PAPER, content, style, 2, 300)(x)) == pytest.approx(expected, rel=tolerance)
