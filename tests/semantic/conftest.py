"""A three-block DINOv2 with random weights, and the semantic recipe at its smallest."""

import pytest
import timm
import torch
from safetensors.torch import save_file


@pytest.fixture(scope="session")
def reference_transformer():
    torch.manual_seed(0)
    transformer = timm.create_model(
        "vit_small_patch14_dinov2", img_size=56, embed_dim=64, depth=3, num_heads=1, init_values=0.5
    )
    for parameter in transformer.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return transformer.eval().requires_grad_(False)


@pytest.fixture(scope="session")
def token_weights(reference_transformer, tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "dinov2.safetensors"
    save_file(reference_transformer.state_dict(), path)
    return str(path)


@pytest.fixture(scope="session")
def tiny_semantic_overrides(dataset, weights, token_weights):
    """The settings that experiment=semantic and experiment=distill share."""
    return [
        "dataset=custom",
        f"dataset.root={dataset}",
        *["dataset.size=32", "dataset.scale=48", "dataset.photo_scale=48", "dataset.batch_size=2"],
        f"model.backbone.weights={weights['vgg']}",
        f"model.extra_backbone.weights={token_weights}",
        *["model.discriminator.width=4", "model.discriminator.head_width=16"],
        "model.discriminator.layers=[relu2_2,block1]",
        "loss.terms.painting_content.token_layer=block2",
        "loss.terms.painting_content.mark_layer=block1",
        "loss.terms.painting_content.mark_channels=64",
        *["optimizer.warmup_steps=0", "trainer.max_steps=3", "trainer.accelerator=cpu"],
        *["trainer.progress_bar=false", "evaluator=none", "logger=csv"],
    ]
