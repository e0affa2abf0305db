"""Which existing files `translate` and `sandpaint` replace, and which inputs they process."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import painting2photo
from painting2photo.config.sand import SandSettings
from painting2photo.data.builtin import draw_scene
from painting2photo.errors import UserError
from painting2photo.inference.catalog import find_model
from painting2photo.inference.model_file import load_model, save_model
from painting2photo.io import batch_runner
from painting2photo.io.output_plan import plan_outputs
from painting2photo.io.provenance import Stamp
from painting2photo.io.reader import read_image
from painting2photo.io.writer import read_stamp, write_image

TRANSLATE = "translate", "model=bird", "scale=32"
SANDPAINT = "sandpaint", "method=instant", "size=32"
both_commands = pytest.mark.parametrize("command", [TRANSLATE, SANDPAINT], ids=lambda command: command[0])


def create_image(seed=0):
    return draw_scene((0, seed), 48, 40, ink=True)


def save_image(name, seed=0, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    create_image(seed).save(name, **options)


def save_mask(name, box=(8, 8, 24, 30)):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    mask = Image.new("L", (48, 40))
    mask.paste(255, box)
    mask.save(name)


def read_files(directory="out"):
    paths = sorted(path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def assert_refused(assert_command_fails):
    def assert_refused(*arguments, reason):
        expected = read_files()
        line = assert_command_fails(*arguments)
        assert reason in line and "overwrite=true" in line
        assert read_files() == expected

    return assert_refused


@both_commands
def test_result_of_another_input_is_kept_and_nothing_is_written(run_command, assert_refused, command):
    for seed, name in enumerate(["song/b.jpg", "ming/a.jpg", "ming/b.jpg"]):
        save_image(name, seed)
    run_command(*command, "input=song")
    first = read_files()["b.jpg"]
    assert_refused(*command, "input=ming", reason="another input")
    run_command(*command, "input=ming", "overwrite=true")
    assert read_files()["b.jpg"] != first


@pytest.mark.parametrize(
    "first, second",
    [
        (TRANSLATE, (*TRANSLATE, "model=flower")),
        (TRANSLATE, (*TRANSLATE, "strength=0.5")),
        (TRANSLATE, SANDPAINT),
        (SANDPAINT, TRANSLATE),
        (SANDPAINT, (*SANDPAINT, "edges=canny")),
        (SANDPAINT, (*SANDPAINT, "rect=[5,5,30,30]")),
        (SANDPAINT, (*SANDPAINT, "style=sepia")),
    ],
)
def test_result_of_another_config_is_kept(run_command, assert_refused, first, second):
    save_image("a.png")
    run_command(*first, "input=a.png")
    assert_refused(*second, "input=a.png", reason="another model, setting or command")


def test_models_and_styles_are_identified_by_content(run_command, assert_refused):
    save_image("a.png")
    run_command(*TRANSLATE, "input=a.png")
    shutil.copy(find_model("bird"), "own.safetensors")
    assert "Up to date" in run_command(*TRANSLATE, "input=a.png", "model=own.safetensors").out
    shutil.copy(find_model("flower"), "own.safetensors")
    assert_refused(*TRANSLATE, "input=a.png", "model=own.safetensors", reason="another model")
    save_image("style.png", 1)
    run_command(*SANDPAINT, "input=a.png", "style=style.png", "overwrite=true")
    save_image("style.png", 2)
    assert_refused(*SANDPAINT, "input=a.png", "style=style.png", reason="another model, setting")


@both_commands
def test_edited_input_is_redone_and_moved_input_is_up_to_date(run_command, command):
    save_image("in/a.png")
    run_command(*command, "input=in")
    first = read_files()
    save_image("in/a.png", 1)
    assert run_command(*command, "input=in").out.splitlines()[-1] == f"Wrote {Path('out/a.png')}"
    assert read_files() != first
    Path("in").rename("moved")
    assert "Up to date" in run_command(*command, "input=moved").out


@pytest.mark.parametrize(
    "command", [(*TRANSLATE, "compare=true"), (*SANDPAINT, "steps=true"), (*SANDPAINT, "animate=true")]
)
def test_auxiliary_file_of_another_input_is_kept(run_command, assert_refused, command):
    save_image("a.png")
    save_image("a.tif", 1)
    run_command(*command[:-1], "input=a.png")
    run_command(*command, "input=a.png")
    expected = read_files()
    assert len(expected) == 2
    assert_refused(*command, "input=a.tif", reason="another input")
    run_command(*command[:-1], "input=a.tif")
    run_command(*command[:-1], "input=a.tif", "overwrite=true")
    assert expected.items() < read_files().items()


def test_result_written_by_another_process_during_the_run_is_kept(
    run_command, assert_command_fails, monkeypatch
):
    save_image("song/a.png")
    save_image("ming/a.png", 1)
    run_command(*TRANSLATE, "input=song", "output=other")

    def read_after_concurrent_write(path, **options):
        shutil.copytree("other", "out")
        return read_image(path, **options)

    monkeypatch.setattr(batch_runner, "read_image", read_after_concurrent_write)
    assert "another input" in assert_command_fails(*TRANSLATE, "input=ming")
    assert read_files() == read_files("other")


def test_result_with_the_first_stamp_format_needs_overwrite(run_command, assert_refused):
    save_image("a.png")
    write_image(create_image(1), Path("out/a.png"), "0123456789abcdef01234567")
    write_image(create_image(1), Path("out/a.compare.jpg"))
    previous = read_files()
    assert_refused(*TRANSLATE, "input=a.png", reason="another release")
    run_command(*TRANSLATE, "input=a.png", "overwrite=true")
    assert not previous.items() & read_files().items()
    assert "Up to date" in run_command(*TRANSLATE, "input=a.png", "compare=true").out


def test_stamp_holds_no_path_and_its_config_digest_is_stable_across_releases(run_command, tmp_path):
    """If this digest changes, users' existing results are refused after an upgrade."""
    save_image("portrait.png")
    run_command(*SANDPAINT, "input=portrait.png")
    stamp = read_stamp(Path("out/portrait.png"))
    assert "portrait" not in stamp and tmp_path.name not in stamp
    assert Stamp.parse(stamp).config == "5add40c12245bfad"


def test_output_inside_input_processes_results_in_subdirectories_once(run_command):
    expected = ["ming/2.jpg", "song/1.jpg", "top.jpg"]
    for seed, name in enumerate(expected):
        save_image(f"album/{name}", seed)
    run_command(*TRANSLATE, "input=album")
    assert "Wrote 3 of 3" in run_command(*SANDPAINT, "input=out", "output=out/sand").out
    assert "Skipped" not in run_command(*SANDPAINT, "input=out", "output=out/sand").out
    assert (
        "Skipped earlier results inside out: 3"
        in run_command(*SANDPAINT, "input=out", "output=out/second").out
    )
    assert list(read_files("out/sand")) == list(read_files("out/second")) == expected


@both_commands
def test_every_page_gets_its_own_result_and_resolution(run_command, command):
    save_image("in/album.page002.tif", 7)
    pages = [create_image(1).resize((40, 32)), create_image(2)]
    save_image("in/album.tif", save_all=True, append_images=pages, dpi=(300, 150))
    assert "Wrote 4 of 4" in run_command(*command, "input=in").out.splitlines()[-1]
    names = ["album.page001.tif", "album.page002-2.tif", "album.page003.tif"]
    assert set(read_files()) == {*names, "album.page002.tif"}
    for name, page in zip(names, [create_image(), *pages], strict=True):
        page.save(f"single-{name}")
        run_command(*command, f"input=single-{name}", "output=single")
        result = read_image(Path("out", name))
        assert np.abs(np.asarray(result, int) - read_image(Path(f"single/single-{name}"))).max() <= 1
        assert tuple(map(float, result.info["dpi"])) == (300, 150)
    assert "Wrote 0 of 4" in run_command(*command, "input=in").out


@pytest.mark.parametrize("scale", [32, 64])
def test_python_api_keeps_the_resolution_and_drops_no_page(run_command, scale):
    save_image("a.jpg", dpi=(300, 300))
    settings = SandSettings("instant", size=scale)
    assert painting2photo.load("bird", scale=scale)(Image.open("a.jpg")).info["dpi"] == (300, 300)
    assert painting2photo.sand_paint("a.jpg", settings).info["dpi"] == (300, 300)
    save_image("album.tif", save_all=True, append_images=[create_image(1)])
    with pytest.raises(UserError, match="has 2 pages"):
        painting2photo.sand_paint("album.tif", settings)


def test_non_finite_translation_fails_and_writes_nothing(assert_command_fails):
    save_image("a.png")
    model = load_model("bird")
    *_, last_parameter = model.get_generator("to_photo").parameters()
    last_parameter.fill_(torch.nan)
    save_model(model, Path("nan.safetensors"))
    assert "not finite" in assert_command_fails(
        *TRANSLATE, "input=a.png", "model=nan.safetensors", "compare=true"
    )
    assert not Path("out").exists()
    with pytest.raises(UserError, match="not finite"):
        painting2photo.load("nan.safetensors", scale=32)(create_image())


def test_non_finite_style_transfer_fails_and_writes_nothing(run_command, create_vgg_weights):
    save_image("a.png")
    settings = "size=32", "iterations=[2]", "beta=1e300", f"vgg.weights={create_vgg_weights('vgg16')}"
    assert "not finite" in run_command("sandpaint", "input=a.png", *settings, code=1).err
    assert not Path("out").exists()


def test_masks_are_matched_by_subdirectory_and_tracked_for_each_input(run_command, assert_refused):
    for directory, box in ("song", (4, 4, 20, 30)), ("ming", (24, 4, 44, 30)):
        save_image(f"in/{directory}/a.png")
        save_mask(f"masks/{directory}/a.png", box)
    arguments = *SANDPAINT, "input=in", "mask=masks"
    run_command(*arguments)
    for name in "song/a.png", "ming/a.png":
        settings = SandSettings("instant", size=32)
        expected = painting2photo.sand_paint(f"in/{name}", settings, mask=f"masks/{name}")
        assert np.array_equal(read_image(Path("out", name)), expected)
    save_mask("masks/song/a.png")
    assert "Wrote 1 of 2" in run_command(*arguments).out
    assert_refused(*SANDPAINT, "input=in", reason="another mask")


def test_mask_does_not_match_a_same_named_image_in_a_subdirectory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    save_image("in/a.png")
    save_image("in/song/a.png")
    save_mask("masks/a.png")
    jobs = plan_outputs(Path("in"), Path("out"), mask=Path("masks"))
    assert [job.mask for job in jobs] == [Path("masks/a.png"), None]


def test_ambiguous_mask_pairs_are_refused(run_command, assert_command_fails):
    arguments = *SANDPAINT, "input=in", "mask=masks"
    save_image("in/a.png")
    save_mask("masks/a.png")
    save_mask("masks/a.jpg")
    assert "both masks/a.jpg and masks/a.png match in/a.png" in assert_command_fails(*arguments)
    Path("masks/a.jpg").unlink()
    save_image("in/a.jpg", 1)
    assert "masks/a.png could be in/a.jpg or in/a.png" in assert_command_fails(*arguments)
    assert not Path("out").exists()
    Path("masks/a.png").rename("masks/a.png.png")
    save_mask("masks/a.jpg.png")
    save_image("in/album.tif", save_all=True, append_images=[create_image(1)])
    save_mask("masks/album.page001.png")
    save_mask("masks/album.page002.png")
    assert "Wrote 4 of 4" in run_command(*arguments).out
