"""python -m painting2photo.finetune dataset=flower task=classification backbone=resnet50"""

from painting2photo.cli.evaluate import run_finetune
from painting2photo.cli.runner import run_hydra_command
from painting2photo.config.evaluate import FinetuneConfig


def main() -> None:
    run_hydra_command("finetune", FinetuneConfig, run_finetune)


if __name__ == "__main__":
    main()
