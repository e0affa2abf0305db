import os

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from painting2photo.errors import UserError
from painting2photo.io.output_plan import plan_outputs
from painting2photo.io.writer import write_image

NAMES = ["a.jpg", "A.jpg", "a.png", "a.jpg.png", "a.compare.jpg", "a-2.jpg", "a.compare-2.jpg", "b.tif"]


@given(st.sets(st.sampled_from(NAMES), min_size=1), st.sampled_from([None, "png", "jpg"]))
def test_output_paths_are_unique(tmp_path_factory, names, format):
    directory = tmp_path_factory.mktemp("in")
    for name in names:
        (directory / name).touch()
    jobs = plan_outputs(directory, directory / "out", format, extras={"compare.jpg": True})
    targets = [str(path).lower() for job in jobs for path in (job.target, *job.extras.values())]
    assert len(set(targets)) == 2 * len(list(directory.iterdir()))


def test_input_is_never_a_target_even_through_a_link(tmp_path):
    write_image(Image.new("RGB", (2, 2)), tmp_path / "in/a.png")
    (tmp_path / "soft").symlink_to(tmp_path / "in")
    (tmp_path / "hard").mkdir()
    os.link(tmp_path / "in/a.png", tmp_path / "hard/a.png")
    for output in "in", "soft", "hard":
        with pytest.raises(UserError, match="is an input"):
            plan_outputs(tmp_path / "in", tmp_path / output, overwrite=True)
