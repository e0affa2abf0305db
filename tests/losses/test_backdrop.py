from types import SimpleNamespace

import pytest
import torch

from painting2photo.losses import GeneratorOutputs, LossTarget
from painting2photo.losses.adversarial import compute_gan_loss
from painting2photo.losses.backdrop import BackdropTarget
from painting2photo.losses.background import BackgroundColorLoss, BackgroundTextureLoss
from painting2photo.losses.color import StrayColorLoss
from tests.objectives import create_source

GRAY = [127.5] * 3


def compute_term(term, translation, target, source_images=None):
    source = SimpleNamespace(images=source_images)
    return float(term(SimpleNamespace(outputs=GeneratorOutputs(translation), target=target, source=source)))


def create_flat_image(color, size):
    return torch.tensor(color).view(1, 3, 1, 1).repeat(1, 1, size, size)


def test_backdrop_replaces_paper_and_keeps_pigment():
    painting = create_flat_image([0.8, 0.7, 0.55], 64)
    red, green = torch.tensor([0.7, -0.7, -0.6]), torch.tensor([-0.4, -0.2, -0.6])
    painting[..., :16, :16] = red.view(3, 1, 1)
    target = BackdropTarget(((green + 1) * 127.5).tolist())(create_source(painting), None)
    torch.testing.assert_close(target.images[0, :, 8, 8], red, atol=0.02, rtol=0)
    torch.testing.assert_close(target.images[0, :, 50, 50], green, atol=0.02, rtol=0)
    assert target.pixel_weights[0, 0, 8, 8] > target.pixel_weights[0, 0, 50, 50] > 0
    assert target.background_mask[0, 0, 8, 8] < 0.01 and target.background_mask[0, 0, 50, 50] > 0.99
    losses = [
        compute_term(BackgroundColorLoss(0.3), images, target) for images in (target.images + 0.1, painting)
    ]
    paper_distance = float((painting[0, :, 50, 50] - green).norm())
    assert losses == pytest.approx([0, 15 / 16 * (paper_distance - 0.3)], abs=0.05)


@pytest.mark.parametrize("keep_petals, expected", [(False, 0), (True, 0.8)])
def test_faint_lines_distinguish_a_white_petal_from_paper(keep_petals, expected):
    painting = torch.full((1, 3, 96, 96), 0.8)
    painting[..., :48, :48:6] = 0.4
    images = BackdropTarget(GRAY, keep_petals=keep_petals)(create_source(painting), None).images
    assert [float(images[0, 0, 21, 21]), float(images[0, 0, 80, 80])] == pytest.approx(
        [expected, 0], abs=0.05
    )


def test_part_masks_keep_a_subject_of_the_paper_color():
    part_masks = torch.zeros(1, 2, 64, 64)
    part_masks[:, 0, :32] = part_masks[:, 1, 32:] = 1
    source = create_source(torch.full((1, 3, 64, 64), 0.8))._replace(part_masks=part_masks)
    target = BackdropTarget(GRAY)(source, None)
    assert target.images[0, 0, [8, 56], 8].tolist() == pytest.approx([0.8, 0], abs=0.01)
    assert target.background_mask[0, 0, [8, 56], 8].tolist() == [0, 1]


def test_each_logit_channel_counts_only_inside_its_part():
    part_masks = torch.zeros(1, 2, 2, 6)
    part_masks[:, 0, :, :2] = part_masks[:, 1, :, 2:4] = 1
    logits = torch.tensor([[1.0, 9, 9], [9, 1, 9], [9, 9, 1]]).view(1, 3, 1, 3)
    assert compute_gan_loss(logits, True, "least_squares", part_masks) == 0
    assert compute_gan_loss(logits, False, "least_squares", part_masks) == pytest.approx(1.5 / 1.3)


def test_stray_color_loss_allows_blends_of_source_and_target_only():
    white, green = create_flat_image([1.0, 1, 1], 8), create_flat_image([-1.0, 0, -1], 8)

    def compute_loss(*color):
        return compute_term(
            StrayColorLoss(), create_flat_image(color, 8), LossTarget(green, None, None), white
        )

    assert compute_loss(1.0, 1, 1) == compute_loss(0, 0.5, 0) == compute_loss(-1.0, 0, -1) == 0
    assert compute_loss(0.5, 0.5, -0.5) == pytest.approx(0.5**0.5 - 0.2, abs=1e-3)


def test_background_texture_loss_counts_stripes_on_the_background_only():
    stripes, mask = torch.tensor([0.3, -0.3]).repeat(1, 3, 16, 8), torch.ones(1, 1, 16, 16)
    losses = [
        compute_term(BackgroundTextureLoss(), images, LossTarget(None, None, background_mask))
        for images, background_mask in ((stripes, mask), (stripes, 0 * mask), (stripes.abs(), mask))
    ]
    assert losses == pytest.approx([0.3, 0, 0], abs=1e-6)
