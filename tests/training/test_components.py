import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from painting2photo.callbacks.sample_logger import diagnose_samples
from painting2photo.config.optimizer import OptimizerConfig
from painting2photo.data.builtin import draw_scene
from painting2photo.training.image_pool import ImagePool
from painting2photo.training.schedule import LearningRateSchedule
from painting2photo.training.whitening import whiten_gradients


@given(st.integers(1, 8), st.integers(1, 5), st.integers(0, 1000))
def test_pool_fills_then_swaps_and_returns_no_image_more_than_twice(capacity, batch_size, seed):
    pool, rng, returned_ids = ImagePool(capacity, 1), np.random.default_rng(seed), []
    for previous_count in range(0, 60 * batch_size, batch_size):
        images = (
            torch.arange(previous_count + 1.0, previous_count + batch_size + 1)
            .view(-1, 1, 1, 1)
            .repeat(1, 3, 1, 1)
        )
        slots = torch.from_numpy(pool.draw_slots(rng, previous_count, batch_size))
        returned_ids += pool(images, slots)[:, 0, 0, 0].tolist()
    assert returned_ids[:capacity] == list(range(1, capacity + 1))
    assert all(
        0 < value <= index + 1 and returned_ids.count(value) <= 2 for index, value in enumerate(returned_ids)
    )
    swap_fraction = np.mean([value != index + 1 for index, value in enumerate(returned_ids)][capacity:])
    assert swap_fraction == pytest.approx(0.5 * min(capacity / batch_size, 1), abs=0.25)


def test_learning_rate_is_constant_then_decays_with_steps_or_time():
    config = OptimizerConfig(2e-4, [0.5, 0.999], 200, 0, 0.5)
    by_steps, by_time = LearningRateSchedule(config, 200), LearningRateSchedule(config, 200, 60)
    step_rates = [by_steps.compute_learning_rate(step, step, 9e9) for step in (0, 100, 150, 200)]
    assert step_rates == pytest.approx([2e-4, 2e-4, 1e-4, 0])
    time_rates = [by_time.compute_learning_rate(1, 1, seconds) for seconds in (30, 45, 61)]
    assert time_rates == pytest.approx([2e-4, 1e-4, 0])


@pytest.mark.parametrize("batch_calls", [False, True])
def test_whitening_keeps_singular_vectors_and_equalizes_singular_values(batch_calls):
    gradients = torch.randn(2, 6, 4, 3, 3, generator=torch.Generator().manual_seed(0))
    gradients[:, 0] *= 20
    parameters = [torch.zeros_like(gradient, requires_grad=True) for gradient in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient.clone()
    whiten_gradients(parameters, batch_calls)
    for parameter, gradient in zip(parameters, gradients, strict=True):
        left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
        torch.testing.assert_close(
            left.T @ parameter.grad.flatten(1) @ right.T, torch.eye(6), atol=0.35, rtol=0
        )


def test_sample_diagnosis_recognizes_copying_collapse_and_inversion():
    inputs = [draw_scene((0, index), 48, 48, ink=True) for index in range(4)]
    assert "copies" in diagnose_samples(inputs, inputs)
    assert "collapsed" in diagnose_samples(inputs, inputs[:1] * 4)
    assert "inverts" in diagnose_samples(inputs, [ImageOps.invert(image) for image in inputs])
    colorized = [ImageOps.colorize(image.convert("L"), "green", "skyblue") for image in inputs]
    assert diagnose_samples(inputs, colorized) is None


def test_inherited_generator_arguments_are_named_with_their_overrides(
    run_command, assert_command_fails, tiny_fast_overrides
):
    overrides = [*tiny_fast_overrides, "model.generator.kind=resnet", "++model.generator.width=4"]
    suggestion = assert_command_fails("train", *overrides).rpartition(": set ")[2].split()
    assert "model.generator.widths=null" in suggestion
    run_command("train", *overrides, *suggestion, "trainer.max_steps=1", "output=run")
