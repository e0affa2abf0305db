"""The composed train config: loss masks, names, and settings in experiment files."""

import dataclasses
from pathlib import Path

import hydra
import pytest
import yaml

from painting2photo.cli.composition import TrainConfigLoader, compose_train_config
from painting2photo.cli.experiments import RESOURCE_DIRECTORY, read_shipped_experiments
from painting2photo.cli.hydra_compat import use_config_loader
from painting2photo.config.loss import WEIGHT_NAMES
from painting2photo.config.published_rows import PUBLISHED_ROWS
from painting2photo.config.train import TrainConfig
from painting2photo.config.validation import validate_config
from painting2photo.errors import UserError

MASKED_WEIGHTS = {
    "no_cycle": ("alpha_g", "alpha_f"),
    "no_identity": ("beta",),
    "no_content": ("gamma", "content"),
}
OWN_TERM = "+loss.terms.own={_target_:my_losses.Own,weight:2}"


def get_weights(loss):
    weights = {name: getattr(loss, name) for name in WEIGHT_NAMES} | loss.more
    weights |= {name: description["weight"] for name, description in loss.terms.items()}
    return {name: weight for name, weight in weights.items() if weight}


def compose_label(*overrides):
    config = compose_train_config(overrides)
    return config.name, config.published_row


def test_every_losses_choice_masks_every_experiment():
    choices = {path.stem for path in RESOURCE_DIRECTORY.glob("conf/losses/*.yaml")}
    assert choices == {"full", "gan_only", *MASKED_WEIGHTS}
    with (
        use_config_loader(TrainConfigLoader),
        hydra.initialize_config_dir(str(RESOURCE_DIRECTORY / "conf"), version_base="1.3"),
    ):
        for experiment in read_shipped_experiments():
            weights = {}
            for choice in choices:
                composed = hydra.compose("train", [f"experiment={experiment}", f"losses={choice}"])
                config = validate_config(TrainConfig, composed)
                config.require_effective_settings()
                weights[choice] = get_weights(config.loss)
            assert not weights["gan_only"], experiment
            for choice, masked_names in MASKED_WEIGHTS.items():
                expected = {key: value for key, value in weights["full"].items() if key not in masked_names}
                assert weights[choice] == expected, (experiment, choice)


def test_command_line_weight_wins_over_the_mask(write_experiment):
    loss = compose_train_config(["weights=cyclegan", "losses=no_cycle", "loss.alpha_g=3"]).loss
    assert get_weights(loss) == {"alpha_g": 3, "beta": 5}
    write_experiment("mine", "loss: {more: {content: 2}, terms: {own: {_target_: a.B, weight: 1}}}")
    overrides = ["experiment=mine", "losses=gan_only", "loss.terms.own.weight=4"]
    assert get_weights(compose_train_config(overrides).loss) == {"own": 4}
    assert "content" not in get_weights(compose_train_config(["experiment=mine", "losses=no_content"]).loss)


@pytest.mark.parametrize(
    "text, overrides",
    [
        ("dataset: {root: ~/images}", ["dataset.root=~/images"]),
        ("dataset: {paintings: {a: {directory: a}}}", ["+dataset.paintings.a.directory=a"]),
        ("experiment: semantic\ndataset: {root: images}", ["experiment=semantic", "dataset.root=images"]),
        ("dataset: bird\ntrainer: ddp\nlosses: no_cycle", ["dataset=bird", "trainer=ddp", "losses=no_cycle"]),
        ("dataset: bird\ndebug: default\nplugins: json", ["dataset=bird", "debug=default", "plugins=json"]),
    ],
)
def test_experiment_file_and_command_line_give_the_same_config(write_experiment, text, overrides):
    write_experiment("mine", text)
    from_file = compose_train_config(["experiment=mine", "output=run"])
    from_command_line = compose_train_config([*overrides, "output=run"])
    assert from_file == dataclasses.replace(from_command_line, name="mine", published_row=None)
    assert from_file.dataset.size > 64 and from_file.trainer.max_steps != 200


def test_command_line_choices_replace_those_of_an_experiment(write_experiment):
    write_experiment("mine", "dataset: {root: images}\nevaluator: {every: 5}")
    config = compose_train_config(["experiment=mine", "dataset=bird", "evaluator=none"])
    assert config.dataset.root.name == "bird" and config.evaluator is None


@pytest.mark.parametrize(
    "text, expected",
    [
        ("trainer: ddp", "hydra/launcher=joblib"),
        ("resume: run", "repeat its command"),
    ],
)
def test_sweep_refuses_settings_of_an_experiment_file(assert_command_fails, write_experiment, text, expected):
    write_experiment("mine", text)
    assert expected in assert_command_fails("train", "--multirun", "experiment=mine", "seed=0,1")


def test_resume_in_an_experiment_file_continues_the_run(
    run_command, assert_command_fails, write_experiment, tiny_overrides
):
    run_command("train", *tiny_overrides, "output=run")
    write_experiment("mine", "resume: run\nloss: {gamma: 1}\ntrainer: {max_steps: 3}")
    assert "Finished at step 3" in run_command("train", "experiment=mine").out
    assert yaml.safe_load(Path("run/config.yaml").read_text())["name"] == "DSTN"
    write_experiment("mine", "resume: run\nloss: {gamma: 2}")
    assert "loss.gamma cannot change" in assert_command_fails("train", "experiment=mine")


def test_unreadable_experiment_fails_only_when_chosen(assert_command_fails, write_experiment):
    write_experiment("broken", "loss: {gamma: 1")
    assert compose_label("experiment=dstn") == ("DSTN", "DSTN")
    assert "cannot read experiments/broken.yaml" in assert_command_fails("train", "experiment=broken")
    write_experiment("fast", "seed: 1")
    assert "rename the file" in assert_command_fails("train", "experiment=fast")


def test_each_shipped_experiment_has_a_name_and_each_row_is_declared():
    settings = [experiment.settings for experiment in read_shipped_experiments().values()]
    assert all("name" in values for values in settings if "hydra" not in values)
    assert {values.get("published_row") for values in settings} == {*PUBLISHED_ROWS, None}


@pytest.mark.parametrize(
    "overrides, name, published_row",
    [
        (["dataset=bird", "seed=3", "trainer.max_steps=9"], "DSTN", "DSTN"),
        (["loss.gamma=0"], "DSTN, no content", "DSTN, no content"),
        (["weights=cyclegan", "losses=no_identity"], "CycleGAN", "CycleGAN"),
        (["loss.gamma=2"], "custom", None),
        ([OWN_TERM], "custom", None),
        (["model.generator.kind=cut"], "custom", None),
        (["experiment=dualgan", "dataset.size=32"], "DualGAN", "DualGAN"),
        (["experiment=dstn", OWN_TERM], "DSTN, modified", None),
        (["experiment=dstn", "loss.gamma=0"], "DSTN, modified", None),
        (["experiment=dstn", "init_from=bird", "name=my method"], "my method", None),
        (["experiment=domains", "row=fast"], "fast", None),
    ],
)
def test_name_and_published_row_follow_the_method(overrides, name, published_row):
    assert compose_label(*overrides) == (name, published_row)


def test_project_experiment_does_not_inherit_a_name_or_row(write_experiment):
    write_experiment("我的", "defaults: [_self_, dstn]")
    assert compose_label("experiment='我的'") == ("我的", None)
    write_experiment("copy", "published_row: DSTN\nloss: {gamma: 3}")
    with pytest.raises(UserError, match=r"differs in loss\.gamma"):
        compose_train_config(["experiment=copy"])


@pytest.mark.parametrize(
    "override", ["loss.dapple=0.2", "loss.petals=true", "loss.pigments=false", "+loss.more.calm=1"]
)
def test_backdrop_setting_without_a_backdrop_is_refused(assert_command_fails, override):
    assert "no effect without loss.backdrop" in assert_command_fails("train", override)


@pytest.mark.parametrize(
    "overrides",
    [
        ["model.discriminator.head_width=32"],
        ["logger=csv", "++logger.log_images=true"],
        ["evaluator.labels=a.csv"],
    ],
)
def test_setting_that_nothing_reads_is_refused(assert_command_fails, overrides):
    assert "has no effect" in assert_command_fails("train", *overrides)
