"""Commands and the Python API leave no noise, path or global change behind."""

import subprocess
import sys
from pathlib import Path

import painting2photo

HOST_STATE_SCRIPT = """
import logging, warnings
import matplotlib, numpy, torch
from PIL import Image

def read_state():
    return Image.MAX_IMAGE_PIXELS, list(warnings.filters), dict(matplotlib.rcParams), logging.root.level

expected = read_state()
import painting2photo
image = Image.new("RGB", (40, 30), "tan")
painting2photo.load("landscape")(image)
painting2photo.sand_paint(image, painting2photo.SandSettings(method="instant", size=40))
assert read_state() == expected
"""


def test_python_api_keeps_host_state():
    subprocess.run([sys.executable, "-c", HOST_STATE_SCRIPT], check=True)


def test_train_prints_no_leak_report_at_exit(tiny_overrides, tmp_path):
    command = [sys.executable, "-m", "painting2photo.train", *tiny_overrides, "output=run"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stderr == ""


def test_onnx_file_holds_no_absolute_path(run_command, trained_run_directory, tmp_path):
    run_command("export", f"model={trained_run_directory}", "output=model.onnx")
    contents = (tmp_path / "model.onnx").read_bytes()
    for directory in Path(painting2photo.__file__).parent, sys.prefix, trained_run_directory:
        assert str(directory).encode() not in contents
    assert b"painting2photo.scale" in contents
