"""The objective's terms against values computed here in NumPy, and the calls that it makes."""

import numpy as np
import pytest
import torch

from painting2photo.config.loss import WEIGHT_NAMES
from painting2photo.losses import LossTerm
from painting2photo.performance.kernels import apply_tuned_kernels
from tests.objectives import NO_SHIFT, PAINTINGS, PHOTOS, SOURCES, build_objective


class BackTranslationLoss(LossTerm):
    """Uses every callable of the context."""

    def forward(self, context):
        images = context.translate_back(context.outputs.translation)
        features = context.extract_features(images, [])
        context.add_discriminator_fakes(features, "to_photo")
        return {
            "pixels": (images - context.source.images).abs().mean(),
            "realism": context.compute_adversarial_loss(features, "to_photo"),
        }


BACK_TERM = {
    "back": {"_target_": f"{__name__}.BackTranslationLoss", "weight": 3, "directions": ["to_painting"]}
}


def compute_losses(objective):
    losses, batches = objective.compute_generator_losses(SOURCES, NO_SHIFT)
    return losses | objective.compute_discriminator_losses(batches)


@pytest.mark.parametrize("batch_calls", [True, False])
@pytest.mark.parametrize("adversarial, form", [("least_squares", "relative"), ("log", "plain")])
@torch.no_grad()
def test_each_term_matches_its_equation(weights, batch_calls, adversarial, form):
    objective = build_objective(weights, batch_calls, adversarial=adversarial, content_form=form)

    def extract_features(images, layer):
        return objective.backbone(images, [layer])[layer].numpy()

    def standardize_features(images):
        features = extract_features(images, "relu1_2")
        variance = features.var((2, 3), keepdims=True)
        centered = features - features.mean((2, 3), keepdims=True)
        return centered / np.sqrt(variance + variance.mean(1, keepdims=True) / 20)

    def compute_gan_loss(networks, images, label):
        logits = networks.discriminator.heads["pixels"](images).numpy()
        probability = 1 / (1 + np.exp(-logits))
        if adversarial == "log":
            return -np.log(probability if label else 1 - probability).mean()
        return ((logits - label) ** 2).mean()

    expected = {}
    for name, opposite, source, reference, alpha in (
        ("to_photo", "to_painting", PAINTINGS, PHOTOS, 2),
        ("to_painting", "to_photo", PHOTOS, PAINTINGS, 3),
    ):
        networks = objective.directions[name]
        fake = networks.generator(source)
        reconstruction = objective.directions[opposite].generator(fake)
        fake_features, source_features = (
            extract_features(fake, "relu2_2"),
            extract_features(source, "relu2_2"),
        )
        scale = (source_features**2).mean((1, 2, 3), keepdims=True) if form == "relative" else 1
        block_errors = (fake - source).numpy().reshape(2, 3, 2, 16, 2, 16).mean((3, 5))
        expected |= {
            f"adversarial_{name}": compute_gan_loss(networks, fake, 1),
            f"discriminator_{name}": (
                compute_gan_loss(networks, reference, 1) + compute_gan_loss(networks, fake, 0)
            )
            / 2,
            f"cycle_{name}": alpha * np.abs((reconstruction - source).numpy()).mean(),
            f"identity_{name}": 5 * np.abs((networks.generator(reference) - reference).numpy()).mean(),
            f"content_{name}": 7 * ((fake_features - source_features) ** 2 / scale).mean(),
            f"structure_{name}": 11
            * ((standardize_features(fake) - standardize_features(source)) ** 2).mean(),
            f"colour_{name}": 13 * np.abs(block_errors).mean(),
        }
    losses = {name: float(value) for name, value in compute_losses(objective).items()}
    assert losses == pytest.approx(expected, rel=1e-3)


def compute_generator_gradients(objective):
    sum(objective.compute_generator_losses(SOURCES, NO_SHIFT)[0].values()).backward()
    return [
        torch.cat([parameter.grad.flatten() for parameter in networks.generator.parameters()])
        for networks in objective.directions.values()
    ]


@pytest.mark.parametrize("weight_name", sorted(set(WEIGHT_NAMES) - {"paper"}))
def test_each_weight_changes_both_generators_gradients(weights, weight_name):
    zero_weights = dict.fromkeys(WEIGHT_NAMES, 0)
    baseline = compute_generator_gradients(build_objective(weights, **zero_weights))
    changed = compute_generator_gradients(build_objective(weights, **zero_weights | {weight_name: 1}))
    for baseline_gradient, gradient in zip(baseline, changed, strict=True):
        assert (gradient - baseline_gradient).norm() > 1e-3 * baseline_gradient.norm()


@pytest.mark.parametrize(
    "zero_weights, expected_batch_sizes",
    [
        ((), [4, 6, 2]),
        (("beta",), [2, 4, 2]),
        (("alpha_f",), [4, 6]),
        (("alpha_g", "alpha_f", "beta"), [2, 2]),
    ],
)
def test_zero_weight_skips_generator_calls(weights, zero_weights, expected_batch_sizes):
    objective = build_objective(weights, **dict.fromkeys(zero_weights, 0))
    batch_sizes = []
    for networks in objective.directions.values():
        networks.generator.register_forward_hook(lambda _, inputs, output: batch_sizes.append(len(output)))
    objective.compute_generator_losses(SOURCES, NO_SHIFT)
    assert batch_sizes == expected_batch_sizes


def test_user_term_returns_several_values_and_adds_discriminator_fakes(weights):
    objective = build_objective(weights, terms=BACK_TERM)
    losses, batches = objective.compute_generator_losses(SOURCES, NO_SHIFT)
    assert [name for name in losses if name.startswith("back")] == [
        "back_pixels_to_painting",
        "back_realism_to_painting",
    ]
    torch.testing.assert_close(losses["back_pixels_to_painting"], losses["cycle_to_painting"])
    assert [len(batch.fakes) for batch in batches.values()] == [2, 1]


def test_losses_compile_as_whole_graphs(weights):
    objective = build_objective(weights, shift=4, layers=["relu2_2"], backdrop=[0, 90, 0], terms=BACK_TERM)
    expected = compute_losses(objective)
    apply_tuned_kernels(objective)
    for name in "compute_generator_losses", "compute_discriminator_losses":
        setattr(objective, name, torch.compile(getattr(objective, name), backend="eager", fullgraph=True))
    torch.testing.assert_close(compute_losses(objective), expected, rtol=1e-3, atol=1e-4)
