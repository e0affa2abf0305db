"""Create or reopen a study, and serve it."""

from functools import partial

from painting2photo.config.survey import SurveyConfig
from painting2photo.io.atomic import lock_directory
from painting2photo.storage.survey_database import SURVEY_FILE_NAME, SurveyDatabase
from painting2photo.web.server import run_server
from painting2photo.web.survey.server import create_app


def run_survey(config: SurveyConfig) -> None:
    """Serve the study in `config.output` until the process is interrupted. Create it if there is none."""
    path = config.output / SURVEY_FILE_NAME
    new_design = None if path.exists() else config.build_design()
    with lock_directory(config.output):
        if new_design and not path.exists():
            from painting2photo.web.survey.stimuli import create_study  # A restart does not import OpenCV.

            create_study(path, new_design)
        with SurveyDatabase(path) as database:
            config.require_matching_design(database.design, database.id)
            database.enable_writes()
            run_server(partial(create_app, database, config.public_host), config.host, config.port)
