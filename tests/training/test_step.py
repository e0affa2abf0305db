import torch
from torch.utils._python_dispatch import TorchDispatchMode

from painting2photo.config.optimizer import OptimizerConfig
from painting2photo.config.tuning import TuningConfig
from painting2photo.performance.options import resolve_options
from painting2photo.training.image_pool import ImagePool
from painting2photo.training.optimizers import GANOptimizers
from painting2photo.training.step import StepInputs, TrainingStep
from tests.objectives import BATCH, NO_SHIFT, SOURCES, build_objective

POOL_SLOTS = dict.fromkeys(SOURCES, torch.tensor([[0, 1], [0, 0]]))
INPUTS = StepInputs(BATCH, torch.tensor([2, -3]), POOL_SLOTS, torch.tensor(0.75))


def build_step(objective):
    pools = {direction: ImagePool(2, 32) for direction in SOURCES}
    options = resolve_options(TuningConfig(False, False, False, True, True, True), torch.device("cpu"))
    optimizers = GANOptimizers(objective, OptimizerConfig(0.01, [0.5, 0.999], 1, 0, 0.5), options)
    return TrainingStep(objective, pools, optimizers, options, torch.Tensor.backward)


def test_one_backward_pass_gives_each_network_only_its_own_gradient(weights):
    objective, reference = build_objective(weights), build_objective(weights)
    generator_losses, batches = reference.compute_generator_losses(SOURCES, NO_SHIFT)
    losses_by_role = {
        "generator": generator_losses,
        "discriminator": reference.compute_discriminator_losses(batches),
    }
    build_step(objective)(INPUTS)
    for role, losses in losses_by_role.items():
        gradients = torch.autograd.grad(sum(losses.values()), list(reference.iterate_parameters(role)))
        expected = torch.cat([gradient.flatten() for gradient in gradients])
        actual = torch.cat([parameter.grad.flatten() for parameter in objective.iterate_parameters(role)])
        assert (actual - expected).norm() < 1e-3 * expected.norm()
    for average, updated, initial in zip(
        objective.iterate_parameters("average"),
        objective.iterate_parameters("generator"),
        reference.iterate_parameters("generator"),
        strict=True,
    ):
        torch.testing.assert_close(average, 0.75 * initial + 0.25 * updated)


def test_step_reads_no_value_back_from_the_device(weights):
    operator_names = set()

    class OperatorRecorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            operator_names.add(function.__name__.split(".")[0])
            return function(*args, **(kwargs or {}))

    step = build_step(build_objective(weights, shift=4, layers=["relu2_2"], backdrop=[0, 90, 0]))
    step(INPUTS)
    with OperatorRecorder():
        step(INPUTS)
    assert "_fused_adam_" in operator_names
    assert not operator_names & {"_local_scalar_dense", "nonzero", "lift_fresh", "masked_select"}
