"""python -m painting2photo.evaluate model=flower dataset=flower"""

import re

from painting2photo.cli.evaluate import run_evaluate
from painting2photo.cli.runner import run_hydra_command
from painting2photo.config.evaluate import EvaluateConfig


def rename_model_override(arguments: list[str]) -> list[str]:
    """This command shares train's config directory, in which Hydra would read model= as a config group."""
    return [re.sub("^model=", "model_file=", argument) for argument in arguments]


def main() -> None:
    run_hydra_command("evaluate", EvaluateConfig, run_evaluate, rename_model_override)


if __name__ == "__main__":
    main()
