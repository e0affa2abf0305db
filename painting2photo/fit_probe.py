"""python -m painting2photo.fit_probe task=regions input=paintings font=brush.ttf"""

import pkgutil

from painting2photo.cli.runner import pause_garbage_collection, run_hydra_command
from painting2photo.config.fit_probe import FIT_FUNCTIONS, FitProbeConfig


def run_probe_fitting(config: FitProbeConfig) -> None:
    with pause_garbage_collection():  # torch is imported only after the config is validated.
        fit_probe = pkgutil.resolve_name(FIT_FUNCTIONS[config.task])
    fit_probe(config).save(config.output)
    print(f"Wrote {config.output}")


def main() -> None:
    run_hydra_command("apply/fit_probe", FitProbeConfig, run_probe_fitting)


if __name__ == "__main__":
    main()
