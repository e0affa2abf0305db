"""python -m painting2photo.translate input=painting.jpg output=out"""

from painting2photo.cli.console import print_batch_summary
from painting2photo.cli.runner import parse_device_list, pause_garbage_collection, run_hydra_command
from painting2photo.config.translate import TranslateConfig
from painting2photo.inference.planning import plan_translation


def run_translation(config: TranslateConfig) -> None:
    jobs = plan_translation(config)
    with pause_garbage_collection():  # torch is imported only after the paths are validated.
        from painting2photo.inference.files import translate_files

    failure_count = translate_files(config, jobs, parse_device_list(config.device))
    print_batch_summary(jobs, failure_count, config.output)


def main() -> None:
    run_hydra_command("apply/translate", TranslateConfig, run_translation)


if __name__ == "__main__":
    main()
