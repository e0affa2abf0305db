"""python -m painting2photo.survey real=photos +methods.dstn=out/dstn output=study"""

from painting2photo.cli.console import configure_logging
from painting2photo.cli.runner import require_web_extra, run_hydra_command
from painting2photo.config.survey import SurveyConfig, quote_method_names


def run_command(config: SurveyConfig) -> None:
    require_web_extra()
    configure_logging()
    from painting2photo.web.survey.pipeline import run_survey

    run_survey(config)


def main() -> None:
    run_hydra_command("apply/survey", SurveyConfig, run_command, quote_method_names)


if __name__ == "__main__":
    main()
