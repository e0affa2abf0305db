"""The frozen transformer, the semantic generator, the genre discriminator and the input corruption."""

import pytest
import torch
from torch.nn import functional as F

from painting2photo.data.corruption import PaintingCorruption
from painting2photo.data.synthetic_marks import SyntheticMarks
from painting2photo.errors import UserError
from painting2photo.features.backbone import PIXELS
from painting2photo.features.dinov2 import DinoV2
from painting2photo.inference.tiling import PaddedGenerator, translate_in_tiles
from painting2photo.losses.semantic_content import compute_pigment_errors
from painting2photo.networks.generators import build_generator, semantic
from painting2photo.networks.genre_discriminator import GenreDiscriminator


@pytest.fixture
def description(token_weights):
    torch.manual_seed(0)
    sizes = {"widths": [8, 8, 8, 8], "blocks": [1, 1, 1, 1]}
    return {"kind": "semantic", **sizes, "token_layers": ["block0", "block1"], "token_weights": token_weights}


@pytest.fixture
def generator(description):
    """With random values in the layers that start at zero."""
    generator = build_generator(description).eval().requires_grad_(False)
    for parameter in generator.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    return generator


def test_tokens_match_timm_on_resized_patches(reference_transformer, token_weights):
    network = DinoV2(["block2"], token_weights)
    images = torch.rand(1, 3, 64, 64, generator=torch.Generator().manual_seed(0)) * 2 - 1
    rows = []
    for row in network.normalize(images).split(16, 2):
        patches = [F.interpolate(patch, 14, mode="bicubic", antialias=True) for patch in row.split(16, 3)]
        rows.append(torch.cat(patches, 3))
    expected = reference_transformer.forward_features(torch.cat(rows, 2))[:, 1:]
    actual = network(images, ["block2"])["block2"].flatten(2).mT
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("max_attention_side", "window_side"), [(1024, 512), (128, 64)])
def test_tiles_equal_a_single_pass(generator, monkeypatch, max_attention_side, window_side):
    monkeypatch.setattr(semantic, "MAX_ATTENTION_SIDE", max_attention_side)
    monkeypatch.setattr(semantic, "WINDOW_SIDE", window_side)
    image = torch.rand(1, 3, 150, 700) * 2 - 1
    expected = PaddedGenerator(generator)(image)
    assert expected.std() > 0.1
    torch.testing.assert_close(translate_in_tiles(generator, image, 112**2), expected, atol=1e-4, rtol=0)


def test_output_is_independent_of_the_batch_and_continuous_in_the_input(generator):
    images = torch.rand(2, 3, 48, 64) * 2 - 1
    torch.testing.assert_close(generator(images[:1] + 1e-5), generator(images)[:1], atol=2e-3, rtol=0)


def test_invalid_token_settings_are_named(description, weights):
    with pytest.raises(UserError, match=r"token_layers=\['block7'\]"):
        build_generator(description | {"token_layers": ["block7"]})
    with pytest.raises(UserError, match=r"model\.generator\.token_weights"):
        build_generator(description | {"token_weights": str(weights["vgg"])})


def test_discriminator_returns_the_logits_of_each_samples_genre():
    discriminator = GenreDiscriminator(4, 0.3, 16, 2.0, {"a": 8, "b": 8}, logit_channels=1, genre_count=3)
    features = {PIXELS: torch.rand(2, 3, 32, 32), "a": torch.rand(2, 8, 8, 8), "b": torch.rand(2, 8, 8, 8)}
    logits = discriminator.compute_logits(features, torch.tensor([2, 0]))
    for name, head in discriminator.heads.items():
        torch.testing.assert_close(logits[name][:, 0], head(features[name])[[0, 1], [2, 0]])
    assert [discriminator.get_head_weight(name) for name in ("a", "b", PIXELS)] == [1, 1, 0.3]


def test_marks_darken_only_empty_areas():
    torch.manual_seed(0)
    images = torch.full((16, 3, 128, 128), 0.8)
    images[..., 64:] = (torch.rand(16, 1, 128, 64) > 0.5) * 1.6 - 0.8
    darkening = images - SyntheticMarks(probability=1)(images, torch.rand(16, 64))
    assert darkening.min() > -1e-6
    assert darkening[..., :48].max() > 0.5
    assert darkening[..., 80:].max() < 1e-6


def test_corruption_is_a_function_of_its_random_values():
    torch.manual_seed(0)
    images, random_values = torch.full((16, 3, 32, 32), 0.8), torch.rand(16, 64)
    corrupted = PaintingCorruption(marks=0, ageing=1)(images, random_values)
    assert torch.equal(corrupted, PaintingCorruption(marks=0, ageing=1)(images, random_values))
    red, green, blue = corrupted.mean((0, 2, 3))
    assert 0.7 > red > green > blue
    assert (PaintingCorruption(marks=0, ageing=0)(images, random_values) - images).abs().max() < 0.06


def test_pigment_error_covers_colored_and_white_paint_but_not_silk_or_ink():
    silk, red, white, ink, green = torch.tensor(
        [[0.3, 0.1, -0.25], [0.8, -0.5, -0.4], [0.9, 0.9, 0.85], [-0.7, -0.7, -0.7], [-0.5, 0.0, -0.6]]
    )
    source = torch.stack([red, white, ink, silk, silk, silk, silk], 1).repeat_interleave(4, 1)
    source = source[None, :, None].expand(1, 3, 4, -1)
    errors = compute_pigment_errors(source, green.view(1, 3, 1, 1).expand_as(source)).flatten()
    assert errors[:2].min() > 0.5
    assert errors[2:].max() == 0
    assert compute_pigment_errors(source, source).max() == 0
