"""Videos and GIFs of a painting being made."""

import base64
from concurrent.futures import CancelledError

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from painting2photo import AnimationSettings, SandSettings, sand_paint
from painting2photo.io.reader import read_image
from painting2photo.sand.rendering import SandShader
from painting2photo.sand.strokes.brushes import Tool
from painting2photo.sand.strokes.paths import fit_strokes
from painting2photo.sand.strokes.stroke import StrokePlan
from painting2photo.sand.strokes.timeline import replay_strokes
from painting2photo.sand.styles import load_style
from tests.sand.scenes import PHOTO, TRUE_MASK, get_luma

SMALL = SandSettings(size=160)
VIDEO = "animate=mp4", "duration=1", "video_size=120"


@pytest.fixture
def command(tmp_path):
    PHOTO.save(tmp_path / "a.png")
    Image.fromarray(TRUE_MASK).save(tmp_path / "mask.png")
    return "sandpaint", "input=a.png", "mask=mask.png", "size=160"


def read_video_frames(path):
    with av.open(path) as container:
        return [frame.to_image() for frame in container.decode(video=0)]


def assert_runs_from_glass_to_still(frames, still):
    errors = [np.abs(get_luma(frame) - get_luma(still)).mean() for frame in frames]
    assert get_luma(frames[0]).min() > 185
    assert errors[0] > errors[len(errors) // 2] > errors[-1]
    assert np.abs(np.asarray(frames[-1], float) - np.asarray(still)).mean() < 4


@pytest.mark.parametrize("method", ["strokes", "instant"])
def test_video_runs_from_bare_glass_to_the_still(run_command, command, tmp_path, method):
    run_command(*command, *VIDEO, f"method={method}")
    frames = read_video_frames(tmp_path / "out/a.pour.mp4")
    assert len(frames) == 30
    assert_runs_from_glass_to_still(frames, read_image(tmp_path / "out/a.png"))


@pytest.mark.parametrize("method", ["strokes", "instant"])
def test_gif_runs_from_bare_glass_to_the_still(run_command, command, tmp_path, method):
    run_command(*command, "animate=true", f"method={method}")
    frames = [
        frame.convert("RGB") for frame in ImageSequence.Iterator(Image.open(tmp_path / "out/a.pour.gif"))
    ]
    assert sum(frame.info["duration"] for frame in frames) == 7000
    assert_runs_from_glass_to_still(frames, read_image(tmp_path / "out/a.png"))


@pytest.mark.parametrize(
    "size, expected", [((160, 90), (1920, 1080)), ((91, 121), (1080, 1436)), ((160, 20), (1920, 240))]
)
def test_video_is_1080p_h264_with_its_index_first(tmp_path, size, expected):
    path, settings = tmp_path / "a.mp4", AnimationSettings(duration=1, fps=2)
    sand_paint(
        PHOTO.resize(size),
        SandSettings(size=32),
        mask=np.zeros(size[::-1]),
        animation=path,
        animation_settings=settings,
    )
    with av.open(path) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt, context.width, context.height) == (
            "h264",
            "yuv420p",
            *expected,
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_browser_plays_the_video(run_command, command, page, tmp_path):
    run_command(*command, *VIDEO)
    data = base64.b64encode((tmp_path / "out/a.pour.mp4").read_bytes()).decode()
    page.set_content(f'<video muted autoplay src="data:video/mp4;base64,{data}"></video>')
    page.wait_for_function("document.querySelector('video').ended")
    assert page.evaluate("document.querySelector('video').videoWidth") == 160


def test_stroke_grows_along_its_path():
    path = np.linspace((20.0, 30.0), (180.0, 30.0), 9)
    plan = StrokePlan(
        [fit_strokes(path[None], Tool.POUR, np.array([4.0]), 1.0, np.random.default_rng(0))], (60, 200)
    )
    shader = SandShader((200, 60), load_style("amber"), 0, 0.001, 0)
    covered = [np.flatnonzero(frame[30, :, 1] < 150) for frame in replay_strokes(plan, shader, 5)]
    assert not covered[0].size and all(columns.min() < 40 for columns in covered[2:])
    assert covered[1].max() < covered[2].max() < covered[3].max() < covered[4].max()


def test_video_is_reused_but_never_replaces_a_foreign_file(
    run_command, assert_command_fails, command, tmp_path
):
    video = tmp_path / "out/a.pour.mp4"
    run_command(*command, *VIDEO)
    modification_time = video.stat().st_mtime_ns
    run_command(*command, *VIDEO)
    assert video.stat().st_mtime_ns == modification_time
    assert "overwrite=true" in assert_command_fails(*command, *VIDEO, "duration=2")
    video.write_bytes(b"the user's own file")
    assert "a.pour.mp4 exists" in assert_command_fails(*command, *VIDEO)
    assert video.read_bytes() == b"the user's own file"


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_progress_sums_to_one_and_cancellation_leaves_no_file(tmp_path, name):
    options = {"mask": TRUE_MASK, "animation_settings": AnimationSettings(duration=1, video_size=64)}
    fractions = []

    def record_progress(fraction, _):
        fractions.append(fraction)

    def cancel_near_end(fraction, _):
        fractions.append(fraction)
        if sum(fractions) > 1.8:
            raise CancelledError

    sand_paint(PHOTO, SMALL, animation=tmp_path / name, report=record_progress, **options)
    assert sum(fractions) == pytest.approx(1)
    with pytest.raises(CancelledError):
        sand_paint(PHOTO, SMALL, animation=tmp_path / f"cancelled-{name}", report=cancel_near_end, **options)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_unknown_animation_suffix_is_rejected(tmp_path):
    with pytest.raises(ValueError, match=r"expected the suffix \.mp4 or \.gif"):
        sand_paint(PHOTO, SMALL, animation=tmp_path / "a.avi")
