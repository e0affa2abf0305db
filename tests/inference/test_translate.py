import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from painting2photo.data.builtin import draw_scene
from painting2photo.io.reader import read_image

PAINTING = draw_scene((0, 0), 90, 60, ink=True)


def read_pixels(path):
    return np.asarray(read_image(path), int)


@pytest.fixture
def painting(tmp_path):
    PAINTING.save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_outputs_keep_relative_paths_and_sizes(run_command, trained_run_directory, tmp_path):
    sizes = {f"{index}.png": (9, 9) for index in range(55)}
    sizes |= {"a.jpg": (70, 101), "a.png": (1, 1), "卷/b, c=[1]~.JPG": (640, 32), "卷/sliver.tif": (1, 900)}
    source = tmp_path / "画 (1), x=[2] ${y}"
    (source / "卷").mkdir(parents=True)
    for name, size in sizes.items():
        PAINTING.resize(size).save(source / name)
    (source / "notes.txt").touch()
    result = run_command(
        "translate", f"input={source.name}", f"model={trained_run_directory}", "output=o'ut, [2]"
    )
    output = tmp_path / "o'ut, [2]"
    assert {p.relative_to(output).as_posix(): Image.open(p).size for p in output.rglob("*.*")} == sizes
    assert "59/59" in result.err and sorted(tmp_path.iterdir()) == sorted([source, output])


def test_model_file_is_self_contained_and_no_training_library_is_imported(
    run_command, trained_run_directory, painting, tmp_path
):
    shutil.copy(trained_run_directory / "model.safetensors", "alone.safetensors")
    command = ["-X", "importtime", "-m", "painting2photo.translate", "input=a.png", "model=alone.safetensors"]
    imports = subprocess.run([sys.executable, *command], check=True, capture_output=True, text=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "torch" in modules
    assert not modules & {"pytorch_lightning", "wandb", "torchvision", "torch._dynamo", "sympy"}
    run_command("translate", "input=a.png", f"model={trained_run_directory}", "output=run")
    assert np.abs(read_pixels(tmp_path / "out/a.png") - read_pixels(tmp_path / "run/a.png")).max() <= 1


@pytest.mark.parametrize("overrides", [["input=a.png", "model=birb"], ["input=b.png", "model=bird"]])
def test_invalid_name_is_rejected_before_torch_is_imported(painting, tmp_path, overrides):
    command = [sys.executable, "-X", "importtime", "-m", "painting2photo.translate", *overrides]
    *imports, line = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr.splitlines()
    assert line.startswith("error: ") and ("birb" in line or "b.png" in line)
    assert "torch" not in {record.rpartition("|")[2].strip() for record in imports}


def test_damaged_files_are_reported_and_other_jobs_complete(
    run_command, trained_run_directory, painting, tmp_path
):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "cut.png").write_bytes(painting.read_bytes()[:500])
    result = run_command("translate", "input=.", f"model={trained_run_directory}", code=1)
    assert "cut.png" in result.err and "empty.jpg: the file is empty" in result.err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.png"]


def test_overwrite_replaces_results_but_never_inputs(
    run_command, assert_command_fails, trained_run_directory, painting, tmp_path
):
    for _ in range(2):
        run_command("translate", "input=.", f"model={trained_run_directory}")
    changed_overrides = "input=.", f"model={trained_run_directory}", "strength=0.9"
    assert "overwrite=true" in assert_command_fails("translate", *changed_overrides)
    assert "Replaced earlier" in run_command("translate", *changed_overrides, "overwrite=true").out
    run_command("translate", "input=.", f"model={trained_run_directory}", "output=out2")
    assert [path.name for path in tmp_path.glob("out*/*")] == ["a.png", "a.png"]
    assert "is an input" in assert_command_fails(
        "translate", "input=a.png", f"model={trained_run_directory}", "output=.", "overwrite=true"
    )
    shutil.copy(painting, "out/a.png")
    assert "overwrite=true" in assert_command_fails(
        "translate", "input=a.png", f"model={trained_run_directory}"
    )
    assert (tmp_path / "out/a.png").read_bytes() == painting.read_bytes()
    run_command("translate", "input=a.png", f"model={trained_run_directory}", "overwrite=true")
    assert (tmp_path / "out/a.png").read_bytes() != painting.read_bytes()


def test_result_is_independent_of_its_batch(run_command, trained_run_directory, painting, tmp_path):
    run_command("translate", "input=a.png", f"model={trained_run_directory}", "output=.alone")
    Image.new("RGB", PAINTING.size, "blue").save("b.png")
    run_command("translate", "input=.", f"model={trained_run_directory}")
    assert np.abs(read_pixels(tmp_path / ".alone/a.png") - read_pixels(tmp_path / "out/a.png")).max() <= 1


@pytest.mark.parametrize("scale", [32, 60, 100])
def test_strength_interpolates_between_input_and_translation(
    run_command, trained_run_directory, painting, tmp_path, scale
):
    for strength in 0, 0.5, 1:
        overrides = [f"strength={strength}", f"scale={scale}", f"output={strength}"]
        run_command("translate", "input=a.png", f"model={trained_run_directory}", *overrides)
    unchanged, half, full = (read_pixels(tmp_path / f"{strength}/a.png") for strength in (0, 0.5, 1))
    assert np.array_equal(unchanged, PAINTING) and np.abs(full - unchanged).mean() > 10
    assert np.abs(half - (unchanged + full) / 2).max() <= 1


def test_compare_direction_and_format_settings_apply(run_command, trained_run_directory, painting, tmp_path):
    run_command("translate", "input=a.png", f"model={trained_run_directory}", "compare=true")
    run_command(
        "translate", "input=a.png", f"model={trained_run_directory}", "direction=to_painting", "format=tif"
    )
    before, after = np.hsplit(read_pixels(tmp_path / "out/a.compare.jpg"), 2)
    assert (
        np.abs(before - PAINTING).mean() < 3
        and np.abs(after - read_pixels(tmp_path / "out/a.png")).mean() < 5
    )
    assert np.abs(read_pixels(tmp_path / "out/a.tif") - after).mean() > 10


def test_format_size_limit_is_checked_before_processing(
    assert_command_fails, trained_run_directory, painting, tmp_path
):
    Image.new("RGB", (17_000, 2)).save("z.png")
    assert "format=png" in assert_command_fails(
        "translate", "input=.", f"model={trained_run_directory}", "format=webp"
    )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "setting, expected_message",
    [
        ("input=nothing.jpg", "nothing.jpg does not exist"),
        ("model=birds", "bird, flower, landscape"),
        ("model=a.png", "damaged"),
        ("strength=2", "strength"),
        ("scale=0", "scale"),
        ("scale=100000", "100 megapixels"),
        ("direction=to_painting", "one-way"),
        ("format=pdf", "format=pdf"),
        ("output=a.png", "is a file"),
        ("device=abacus", "device=abacus"),
        ("output=result.png", "name a directory"),
        ("--input", "write input=VALUE"),
        ("strenght=1", "unknown setting strenght"),
    ],
)
def test_invalid_setting_gives_one_error_line(assert_command_fails, painting, setting, expected_message):
    assert expected_message in assert_command_fails("translate", "input=a.png", "model=bird", setting)


def test_missing_setting_is_reported(assert_command_fails, painting):
    assert "input= is required" in assert_command_fails("translate", "model=landscape")


@pytest.mark.parametrize("command", ["translate", "sandpaint"])
def test_directory_is_distributed_over_devices_and_resumes(
    run_command, trained_run_directory, create_vgg_weights, tmp_path, command
):
    (tmp_path / "in").mkdir()
    for name in "a.png", "b.png", "c.gif", "d.jpg":
        PAINTING.save(tmp_path / "in" / name)
    command_overrides = {
        "translate": [f"model={trained_run_directory}", "strength=1"],
        "sandpaint": [f"vgg.weights={create_vgg_weights('vgg16')}", "size=32", "iterations=[2]", "grain=1"],
    }[command]
    assert "Wrote 4 of 4" in run_command(command, "input=in", *command_overrides, "device=cpu,cpu").out
    expected = read_pixels(tmp_path / "out/b.png")
    (tmp_path / "out/b.png").unlink()
    assert "Wrote 1 of 4" in run_command(command, "input=in", *command_overrides, "device=cpu").out
    assert np.abs(read_pixels(tmp_path / "out/b.png") - expected).max() <= 1
    PAINTING.rotate(180).save(tmp_path / "in/a.png")
    assert "Wrote 1 of 4" in run_command(command, "input=in", *command_overrides).out
    changed_overrides = "input=in", *command_overrides, command_overrides[-1].replace("=1", "=0.5")
    assert "overwrite=true" in run_command(command, *changed_overrides, code=1).err
    assert "Wrote 4 of 4" in run_command(command, *changed_overrides, "overwrite=true").out


def test_stale_comparison_is_regenerated_and_unrelated_file_is_preserved(run_command, painting, tmp_path):
    run_command("translate", "input=a.png", "model=bird", "compare=true")
    run_command("translate", "input=a.png", "model=bird", "strength=0", "overwrite=true")
    before, after = np.split(read_pixels(tmp_path / "out/a.compare.jpg"), 2, axis=1)
    assert np.abs(before - after).mean() < 3
    PAINTING.save(tmp_path / "out/a.compare.jpg")
    unrelated_contents = (tmp_path / "out/a.compare.jpg").read_bytes()
    run_command("translate", "input=a.png", "model=bird", "strength=0.5", "overwrite=true")
    assert (tmp_path / "out/a.compare.jpg").read_bytes() == unrelated_contents
