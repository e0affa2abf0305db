"""python -m painting2photo.studio"""

from functools import partial

from painting2photo.cli.console import configure_logging
from painting2photo.cli.runner import require_web_extra, run_hydra_command
from painting2photo.config.studio import StudioConfig


def run_studio(config: StudioConfig) -> None:
    require_web_extra()
    configure_logging()
    from painting2photo.web.server import run_server
    from painting2photo.web.studio.server import create_app

    run_server(partial(create_app, config), "127.0.0.1", config.port)


def main() -> None:
    run_hydra_command("apply/studio", StudioConfig, run_studio)


if __name__ == "__main__":
    main()
