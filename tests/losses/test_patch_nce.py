import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import painting2photo
from painting2photo.losses import GeneratorOutputs
from painting2photo.losses.patch_nce import PatchNCELoss
from painting2photo.networks.generators import build_generator
from tests.objectives import PAINTINGS, PHOTOS, SOURCES


def test_value_is_the_cross_entropy_over_patches_of_the_same_image():
    generator = build_generator({"kind": "resnet", "width": 4, "blocks": 1})
    term = PatchNCELoss(["input"], identity=False, patch_count=32 * 32, embedding_size=8)
    term.setup(generator)
    for parameter in term.parameters():
        torch.nn.init.normal_(parameter)
    outputs = GeneratorOutputs(PHOTOS, source_activations={"input": PAINTINGS})
    actual = term(SimpleNamespace(outputs=outputs, source=SOURCES["to_photo"], generator=generator))

    def embed_pixels(images):
        embeddings = term.projections["input"](images.flatten(2).mT).detach().numpy()
        return embeddings / np.linalg.norm(embeddings, axis=2, keepdims=True)

    scores = np.exp(np.einsum("bqc,bkc->bqk", embed_pixels(PHOTOS), embed_pixels(PAINTINGS)) / 0.07)
    assert actual.item() == pytest.approx(
        -np.log(np.einsum("bqq->bq", scores) / scores.sum(2)).mean(), rel=1e-4
    )


@pytest.mark.parametrize("experiment, name", [("cut", "CUT"), ("fastcut", "FastCUT")])
def test_cut_trains_resumes_exactly_and_translates(run_command, tiny_overrides, tmp_path, experiment, name):
    overrides = [f"experiment={experiment}", *tiny_overrides, "model.pool=0", "model.generator.blocks=5"]
    run_command("train", *overrides, "trainer.max_steps=3", "output=whole")
    run_command("train", *overrides, "trainer.max_steps=1", "output=resumed")
    run_command("train", "resume=resumed", "trainer.max_steps=3")
    assert (tmp_path / "whole/model.safetensors").read_bytes() == (
        tmp_path / "resumed/model.safetensors"
    ).read_bytes()
    results = json.loads((tmp_path / "whole/results.json").read_text())
    assert results["name"] == name
    assert set(results["losses"]) == {"adversarial_to_photo", "patch_nce_to_photo", "discriminator_to_photo"}
    assert painting2photo.load(tmp_path / "whole")(np.zeros((30, 45, 3), np.uint8)).shape == (30, 45, 3)
