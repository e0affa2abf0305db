"""A running study: its participants in memory, and its database on a worker thread."""

import asyncio
import itertools
import logging
import random
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager

from painting2photo.storage.survey_database import Answer, Participant, SurveyDatabase
from painting2photo.web.survey.assignment import TrialAssigner

log = logging.getLogger(__name__)

DROP_OUT_TIMEOUT_SECONDS = 600
"""An unfinished participant who is inactive for this long no longer counts toward a condition's size."""


class GroupCommitWriter:
    """Writes records in batches: those that arrive during one commit share the next."""

    def __init__(self, database: SurveyDatabase, executor: Executor) -> None:
        self._database = database
        self._executor = executor
        self._queue: asyncio.Queue[tuple[Participant | Answer, asyncio.Future[None]]] = asyncio.Queue()

    async def write_record(self, record: Participant | Answer) -> None:
        """Return once `record` is on disk, or raise the error of its commit."""
        committed = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((record, committed))
        await asyncio.shield(committed)

    async def process_queue(self) -> None:
        """Commit queued records until the task is cancelled."""
        while True:
            batch = [await self._queue.get()]
            batch += [self._queue.get_nowait() for _ in range(self._queue.qsize())]
            records = [record for record, _ in batch]
            try:
                await asyncio.wrap_future(self._executor.submit(self._database.save_records, records))
            except Exception as error:  # Such as a full disk. Each browser keeps its answer and retries.
                for _, committed in batch:
                    committed.set_exception(error)
            else:
                for _, committed in batch:
                    committed.set_result(None)


class RunningStudy:
    """The state behind the survey's routes. Its coroutines may be awaited inside `start_writer`."""

    def __init__(self, database: SurveyDatabase) -> None:
        self._database = database
        self._executor = ThreadPoolExecutor(1)
        self._writer = GroupCommitWriter(database, self._executor)
        self._assigner = TrialAssigner(database.design, database.read_stimuli())
        stored_participants = database.read_participants()
        self.participants = {participant.token: participant for participant in stored_participants}
        self._ids = itertools.count(max((each.id for each in stored_participants), default=0) + 1)
        self._condition_by_id: dict[int, tuple[str, ...]] = {}
        self._finished_counts: Counter[tuple[str, ...]] = Counter()
        self._last_activity_by_id: dict[int, float] = {}
        for participant in stored_participants:
            self._assigner.record_plan(participant.plan)
            self._condition_by_id[participant.id] = self._assigner.get_condition(participant.plan)
            if participant.is_finished:
                self._finished_counts[self._condition_by_id[participant.id]] += 1

    @asynccontextmanager
    async def start_writer(self) -> AsyncIterator[None]:
        """Run the commit loop for the duration of the context."""
        if shortage := self._assigner.describe_scene_shortage():
            log.warning(f"Participants of this stored study see some scenes twice: {shortage}.")
        self._log_participant_counts()
        with self._executor:
            task = asyncio.create_task(self._writer.process_queue())
            try:
                yield
            finally:
                task.cancel()

    async def add_participant(self) -> Participant:
        condition = self._choose_condition()
        plan = self._assigner.assign_trials(condition, random.Random())
        participant = Participant(next(self._ids), secrets.token_hex(16), plan)
        # Before the await, so that concurrent requests take different conditions.
        self._condition_by_id[participant.id] = condition
        self._last_activity_by_id[participant.id] = time.monotonic()
        await self._writer.write_record(participant)
        self.participants[participant.token] = participant
        self._log_participant_counts()
        return participant

    async def read_png(self, image_id: int) -> bytes:
        return await asyncio.wrap_future(self._executor.submit(self._database.read_png, image_id))

    async def save_answer(self, participant: Participant, answer: Answer) -> None:
        """Store `answer` if it is the first to the current trial of `participant`."""
        if answer.trial != participant.answered:
            return
        await self._writer.write_record(answer)
        if answer.trial != participant.answered:  # A concurrent request stored this trial first.
            return
        participant.answered += 1
        self._last_activity_by_id[participant.id] = time.monotonic()
        if participant.is_finished:
            del self._last_activity_by_id[participant.id]
            self._finished_counts[self._condition_by_id[participant.id]] += 1
            self._log_participant_counts()

    def _choose_condition(self) -> tuple[str, ...]:
        """Return the condition with the fewest finished or active participants, which replaces drop-outs."""
        earliest_time = time.monotonic() - DROP_OUT_TIMEOUT_SECONDS
        active_counts = Counter(
            self._condition_by_id[participant_id]
            for participant_id, activity_time in self._last_activity_by_id.items()
            if activity_time > earliest_time
        )
        counts = self._finished_counts + active_counts
        return min(self._assigner.conditions, key=lambda condition: counts[condition])

    def _log_participant_counts(self) -> None:
        log.info(f"Participants: {len(self.participants)} started, {self._finished_counts.total()} finished")
