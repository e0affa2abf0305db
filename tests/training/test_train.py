"""The train command, on tiny networks."""

import csv
import json
import shutil

import pytest
import torch
import yaml
from PIL import Image
from safetensors.torch import load_file

from painting2photo.cli.experiments import RESOURCE_DIRECTORY


def read_metric_rows(directory):
    with open(directory / "metrics.csv", newline="") as file:
        return list(csv.DictReader(file))


def test_run_directory_is_complete_and_steps_count_batches(run_command, tiny_overrides, tmp_path):
    overrides = [
        "trainer.max_steps=5",
        "checkpoint.every=2",
        "trainer.log_every=2",
        "trainer.progress_bar=true",
    ]
    result = run_command("train", *tiny_overrides, *overrides)
    (directory,) = tmp_path.glob("outputs/*/*")
    assert sorted(path.stem for path in directory.glob("checkpoints/*")) == ["step-0000004", "step-0000005"]
    assert [row["step"] for row in read_metric_rows(directory)] == ["2", "4", "5"]
    assert (directory / "samples/step-0000005.jpg").is_file() and (directory / "model.safetensors").is_file()
    results = json.loads((directory / "results.json").read_text())
    assert (results["name"], results["steps"], results["finished"], len(results["losses"])) == (
        "DSTN",
        5,
        True,
        10,
    )
    assert yaml.safe_load((directory / "config.yaml").read_text())["dataset"]["scale"] == 32
    assert "pairs/s" in result.err and "left" in result.err


def print_config(run_command, *arguments):
    return yaml.safe_load(run_command("train", *arguments, "--cfg", "job", "--resolve").out)


@pytest.mark.parametrize("data", ["dataset=bird", "dataset.root=mine"])
def test_own_data_uses_the_paper_recipe(run_command, data):
    config = print_config(run_command, data)
    assert [config["loss"][key] for key in ("alpha_g", "alpha_f", "beta", "gamma")] == [1, 0.5, 10, 1]
    assert config["model"]["generator"] == {"kind": "resnet", "width": 64, "blocks": 9}
    assert (config["dataset"]["size"], config["trainer"]["max_steps"], config["logger"]["kind"]) == (
        256,
        None,
        "wandb",
    )


SWEEP_JOB_COUNTS = {"ablations": 8, "loss_weights": 9, "domains": 3, "baselines": 4}
GROUP_CHOICES = sorted(
    f"{path.parent.name}={path.stem}"
    for path in RESOURCE_DIRECTORY.glob("conf/*/*.yaml")
    if path.parent.name != "apply"
)


@pytest.mark.parametrize("choice", GROUP_CHOICES)
def test_group_choice_gives_a_valid_config(assert_command_fails, choice):
    weights = ["weights=fast"] if choice == "model=fast" else []
    line = assert_command_fails("train", choice, *weights, "dataset.root=nowhere")
    assert "no data set at nowhere" in line


@pytest.mark.parametrize(
    "overrides, name, terms",
    [
        (["loss.gamma=0"], "DSTN, no content", {"cycle", "identity"}),
        (["losses=gan_only"], "GANs", set()),
        (["weights=cyclegan", "losses=no_identity"], "CycleGAN", {"cycle"}),
    ],
)
def test_run_without_content_loss_does_not_load_vgg(
    run_command, tiny_overrides, tmp_path, overrides, name, terms
):
    run_command("train", *tiny_overrides, *overrides, "model.backbone.weights=absent.pth", "output=run")
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert results["name"] == name
    assert {key.split("_")[0] for key in results["losses"]} == {"adversarial", "discriminator", *terms}


def test_identity_loss_decreases_on_the_builtin_dataset(run_command, weights, tmp_path):
    overrides = [
        "trainer.max_steps=30",
        "trainer.log_every=10",
        "loss.gamma=0",
        "logger=csv",
        "evaluator=none",
    ]
    run_command("train", *overrides, "dataset.size=32", "output=run")
    first, *_, last = (float(row["loss/identity_to_photo"]) for row in read_metric_rows(tmp_path / "run"))
    assert last < 0.9 * first


def test_named_dataset_is_read_from_the_data_directory(
    run_command, tiny_overrides, dataset, tmp_path, monkeypatch
):
    shutil.copytree(dataset / "trainA", tmp_path / "数据 [1], a=b/bird/paintings")
    shutil.copytree(dataset / "trainB", tmp_path / "数据 [1], a=b/bird/photos")
    monkeypatch.setenv("PAINTING2PHOTO_DATA", "数据 [1], a=b")
    run_command("train", "dataset=bird", *tiny_overrides[1:], "output=跑 (1), ${x}'s")
    monkeypatch.chdir(tmp_path / "数据 [1], a=b")
    assert "Finished at step 3" in run_command("train", "resume=../跑 (1), ${x}'s", "trainer.max_steps=3").out


@pytest.mark.parametrize(
    "setting, expected",
    [
        ("loss.gama=1", "unknown setting loss.gama; did you mean loss.gamma?"),
        ("max_steps=3", "unknown setting max_steps; did you mean trainer.max_steps?"),
        ("colour_me=3", "unknown setting colour_me; see --help"),
        ("dataset=/my/images", "dataset=/my/images is not one of bird"),
        ("dataset=mine", "write dataset.root=DIR"),
        ("hydra/launcher=jobs", "hydra/launcher=jobs is not one of"),
        ("+loss.gama=1", "unknown setting loss.gama"),
        ("loss.gamma=-1", "loss.gamma must be"),
        ("loss.gamma=nan", "loss.gamma must be"),
        ("loss.gamma=much", "loss.gamma"),
        ("dataset=birds", "bird, builtin"),
        ("dataset.size=34", "multiple of 4"),
        ("dataset.root=nowhere", "github.com/qiaott"),
        ("dataset.root=.", "trainA/"),
        ("trainer.max_time=soon", "trainer.max_time"),
        ("model.two_way=false", "cycle term"),
        ("+model.generator.depth=3", "depth"),
        ("model.backbone.weights=nobody/nothing", "model.backbone.weights=FILE"),
        ("loss.content_layer=relu5_1", "holds another network"),
        ("resume=nowhere", "not a run directory"),
        ("init_from=nowhere", "no model at nowhere"),
        ("painting.jpg", "key=value"),
    ],
)
def test_invalid_setting_prints_one_error_line(assert_command_fails, tiny_overrides, setting, expected):
    assert expected in assert_command_fails("train", *tiny_overrides, setting)


@pytest.mark.parametrize("directory", ["trainA", "trainB", "testA"])
def test_damaged_image_is_reported_before_the_first_step(
    assert_command_fails, tiny_overrides, dataset, tmp_path, directory
):
    root = shutil.copytree(dataset, tmp_path / "data")
    (root / directory / "3.png").write_bytes((root / directory / "3.png").read_bytes()[:300])
    assert f"{directory}/3.png" in assert_command_fails(
        "train", *tiny_overrides, f"dataset.root={root}", "output=run"
    )
    assert not (tmp_path / "run/metrics.csv").exists()


def test_existing_run_directory_is_not_overwritten(
    assert_command_fails, tiny_overrides, trained_run_directory
):
    assert "already holds a run" in assert_command_fails(
        "train", *tiny_overrides, f"output={trained_run_directory}"
    )


def test_sweep_jobs_have_separate_outputs_and_continue_after_a_failure(run_command, tiny_overrides, tmp_path):
    result = run_command(
        "train",
        "--multirun",
        *tiny_overrides,
        "logger=wandb",
        "logger.log_images=true",
        "loss.gamma=0,-1,1",
        "output=sweep",
        code=1,
    )
    assert "loss.gamma must be" in result.err and "wandb sync" in result.out
    jobs = sorted(path.parent for path in tmp_path.glob("sweep/*/results.json"))
    names = [json.loads((job / "results.json").read_text())["name"] for job in jobs]
    assert names == ["DSTN, no content", "DSTN"]
    logs = list(tmp_path.glob("sweep/*/wandb/offline-run-*/*.wandb"))
    assert len({path.name for path in logs}) == 2
    for key in b"loss/cycle_to_photo", b"samples", b"alpha_g", f"{tmp_path.name}/sweep".encode():
        assert key in logs[0].read_bytes()
    run_command("train", f"resume={jobs[0]}", "trainer.max_steps=3")
    assert len({path.name for path in jobs[0].glob("wandb/offline-run-*/*.wandb")}) == 1


def test_tensorboard_logs_losses_and_images(run_command, tiny_overrides, tmp_path):
    run_command("train", *tiny_overrides, "logger=tensorboard", "output=run")
    events = b"".join(path.read_bytes() for path in tmp_path.glob("run/tensorboard/events*"))
    assert b"loss/content_to_photo" in events and b"samples" in events


def read_losses(directory):
    return torch.tensor(
        [
            [float(x) for key, x in row.items() if key.startswith("loss/")]
            for row in read_metric_rows(directory)
        ]
    )


NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize(
    "tuning, tolerance",
    [
        (["trainer.tuning.bf16=false", "trainer.tuning.channels_last=true"], 0.01),
        (["trainer.tuning.bf16=true"], 0.1),
        pytest.param(["trainer.accelerator=gpu"], 0.1, marks=NEEDS_GPU),
    ],
)
def test_tuned_losses_match_plain_losses(run_command, tiny_overrides, tmp_path, tuning, tolerance):
    common = [*tiny_overrides, "trainer.max_steps=6", "trainer.log_every=3", "dataset.batch_size=2"]
    run_command("train", "trainer=plain", *common, "output=plain")
    run_command("train", *common, *tuning, "output=tuned")
    torch.testing.assert_close(
        read_losses(tmp_path / "tuned"), read_losses(tmp_path / "plain"), rtol=tolerance, atol=0
    )


def test_fast_recipe_trains_one_direction_and_fine_tunes(run_command, tiny_fast_overrides, tmp_path):
    run_command("train", *tiny_fast_overrides, "loss.backdrop=[70,95,55]", "output=first")
    results = json.loads((tmp_path / "first/results.json").read_text())
    assert set(results["losses"]) == {
        f"{t}_to_photo" for t in ("adversarial", "structure", "colour", "discriminator")
    }
    run_command(
        "train", *tiny_fast_overrides, "init_from=first", "seed=1", "optimizer.lr=1e-9", "output=second"
    )
    torch.testing.assert_close(
        *(load_file(tmp_path / name / "model.safetensors") for name in ("first", "second"))
    )


def test_init_from_replaces_the_generator_architecture(
    run_command, tiny_fast_overrides, trained_run_directory, tmp_path
):
    run_command("train", *tiny_fast_overrides, f"init_from={trained_run_directory}", "output=run")
    run_command("train", "resume=run", "trainer.max_steps=4")
    assert "to_photo.layers.0.0.weight" in load_file(tmp_path / "run/model.safetensors")


def test_max_time_ends_the_run_with_a_decayed_learning_rate(run_command, tiny_overrides, tmp_path):
    run_command("train", *tiny_overrides, "trainer.max_steps=100000", "trainer.max_time=2s", "output=run")
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert results["finished"] and results["seconds"] >= 2 and results["steps"] < 100_000
    assert float(read_metric_rows(tmp_path / "run")[-1]["train/learning_rate"]) < 2e-4


def test_identity_generator_logs_a_warning(run_command, tiny_fast_overrides, tmp_path):
    for domain in "paintings", "photos":
        (tmp_path / domain).mkdir()
        Image.new("RGB", (8, 8), (214, 214, 214)).save(tmp_path / domain / "a.png")
    run_command("train", *tiny_fast_overrides, "dataset.root=.", "optimizer.lr=1e-9", "output=run")
    assert "copies its input" in (tmp_path / "run/train.log").read_text()


@pytest.mark.parametrize("sweep", SWEEP_JOB_COUNTS)
def test_shipped_sweep_starts_every_job(run_command, sweep, monkeypatch):
    monkeypatch.setenv("PAINTING2PHOTO_DATA", "nowhere")
    result = run_command("train", f"experiment={sweep}", *["dataset=bird"] * (sweep != "domains"), code=1)
    assert result.err.count("failed: no data set at nowhere") == SWEEP_JOB_COUNTS[sweep]
