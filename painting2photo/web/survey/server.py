"""The survey's HTTP routes. A participant can read the page and their own current and next image only."""

from pathlib import Path
from typing import Any, TypedDict

from fastapi import FastAPI, HTTPException, Response
from pydantic import BaseModel, Field

from painting2photo.config.survey_design import ANSWER_CHOICES, EXPOSURE_MS, IMAGE_SIZES
from painting2photo.storage.survey_database import NO_ANSWER, Answer, Participant, SurveyDatabase
from painting2photo.web.server import create_base_app, mount_static_page
from painting2photo.web.survey.study import RunningStudy

MAX_PARTICIPANT_COUNT = 100_000
MAX_BODY_BYTES = 10_000


class AnswerRequest(BaseModel):
    answer: int
    exposure_ms: float = Field(ge=0, allow_inf_nan=False)
    response_ms: float = Field(ge=0, allow_inf_nan=False)


class Progress(TypedDict):
    """`trial` is the index of the first unanswered trial. `total` includes practice."""

    token: str
    trial: int
    total: int


def create_app(database: SurveyDatabase, public_host: str | None, hosts: list[str]) -> FastAPI:
    """Return the app for `database`, which must have writes enabled. `create_base_app` explains the rest."""
    design = database.design
    study = RunningStudy(database)
    app = create_base_app(
        hosts, MAX_BODY_BYTES, lambda _: study.start_writer(), allow_proxy=True, public_host=public_host
    )

    def get_participant(token: str) -> Participant:
        if token not in study.participants:
            raise HTTPException(404, "Unknown participant token.")
        return study.participants[token]

    async def complete_trial(
        token: str, trial: int, answer: int, exposure_ms: float | None, response_ms: float | None
    ) -> Progress:
        participant = get_participant(token)
        if not 0 <= trial <= participant.answered or trial >= len(participant.plan):
            raise HTTPException(422, f"trial={trial} is not the current trial or an earlier one.")
        record = Answer(participant.id, trial, participant.plan[trial], answer, exposure_ms, response_ms)
        await study.save_answer(participant, record)
        return _get_progress(participant)

    @app.get("/api/study")
    async def get_study() -> dict[str, Any]:
        return {
            "id": database.id,
            "protocol": design.protocol,
            "practice": design.practice,
            "image_size": IMAGE_SIZES[design.protocol],
            "exposure_ms": EXPOSURE_MS,
        }

    @app.post("/api/participants")
    async def create_participant() -> Progress:
        if len(study.participants) >= MAX_PARTICIPANT_COUNT:
            raise HTTPException(403, "This study is full.")
        return _get_progress(await study.add_participant())

    @app.get("/api/participants/{token}")
    async def get_progress(token: str) -> Progress:
        return _get_progress(get_participant(token))

    @app.get("/api/participants/{token}/images/{trial}")
    async def get_image(token: str, trial: int) -> Response:
        participant = get_participant(token)
        if trial not in (participant.answered, participant.answered + 1) or trial >= len(participant.plan):
            raise HTTPException(404, f"trial={trial} is not the current trial or the next one.")
        png = await study.read_png(participant.plan[trial])
        return Response(png, media_type="image/png", headers={"Cache-Control": "no-store"})

    @app.put("/api/participants/{token}/answers/{trial}")
    async def save_answer(token: str, trial: int, request: AnswerRequest) -> Progress:
        choices = ANSWER_CHOICES[design.protocol]
        if request.answer not in choices:
            raise HTTPException(422, f"answer={request.answer} is not one of {choices}.")
        return await complete_trial(token, trial, request.answer, request.exposure_ms, request.response_ms)

    @app.put("/api/participants/{token}/interruptions/{trial}")
    async def save_interruption(token: str, trial: int) -> Progress:
        return await complete_trial(token, trial, NO_ANSWER, None, None)

    mount_static_page(app, Path(__file__).with_name("page"))
    return app


def _get_progress(participant: Participant) -> Progress:
    return {"token": participant.token, "trial": participant.answered, "total": len(participant.plan)}
