import subprocess
import sys

PROGRAM = """
import sys
from painting2photo import translate
from painting2photo.inference.model_file import load_model
load_model("flower")
translate.main()
assert "sympy" not in sys.modules
"""


def test_translate_does_not_import_sympy(trained_run_directory, dataset, tmp_path):
    overrides = f"input={dataset}/testA/0.png", f"model={trained_run_directory}", "output=out", "device=cpu"
    subprocess.run([sys.executable, "-c", PROGRAM, *overrides], cwd=tmp_path, check=True)
    assert (tmp_path / "out/0.png").exists()
