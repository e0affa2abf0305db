"""python -m painting2photo.sandpaint input=photo.jpg output=out"""

from hydra.core.config_store import ConfigStore

from painting2photo.cli.runner import run_hydra_command
from painting2photo.cli.sandpaint import run_sandpaint
from painting2photo.config.sandpaint import SandpaintConfig


def main() -> None:
    ConfigStore.instance().store("sand_defaults", SandpaintConfig)
    run_hydra_command("apply/sandpaint", SandpaintConfig, run_sandpaint)


if __name__ == "__main__":
    main()
