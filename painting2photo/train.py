"""python -m painting2photo.train dataset=bird loss.gamma=0"""

from painting2photo.cli.composition import CONFIG_NAME, TrainConfigLoader
from painting2photo.cli.hydra_compat import use_config_loader
from painting2photo.cli.joblib_signals import exit_on_stopped_sweep
from painting2photo.cli.runner import run_hydra_command
from painting2photo.cli.train import run_train_job
from painting2photo.config.train import TrainConfig


def main() -> None:
    with use_config_loader(TrainConfigLoader), exit_on_stopped_sweep():
        run_hydra_command(CONFIG_NAME, TrainConfig, run_train_job)


if __name__ == "__main__":
    main()
