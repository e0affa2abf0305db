"""Which images each participant is assigned."""

import asyncio
import itertools
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from painting2photo.config.survey_design import SurveyDesign
from painting2photo.storage.survey_database import Answer, Stimulus, SurveyDatabase, create_survey_database
from painting2photo.web.survey.assignment import TrialAssigner
from painting2photo.web.survey.study import RunningStudy


def create_stimuli(names_by_source):
    pairs = [(source, name) for source, names in names_by_source.items() for name in names]
    return [Stimulus(index, source, name) for index, (source, name) in enumerate(pairs)]


def create_assigner(names_by_source, protocol="rating", trials=1, practice=0):
    stimuli = create_stimuli(names_by_source)
    design = SurveyDesign(protocol, dict.fromkeys(names_by_source, ""), trials, practice)
    return TrialAssigner(design, stimuli), stimuli


@given(st.integers(1, 4), st.integers(102, 160), st.randoms(use_true_random=True))
def test_default_plan_repeats_no_scene_and_balances_images(method_count, scene_count, rng):
    names = [f"{index}.png" for index in range(scene_count)]
    sources = ["real", *"abcd"[:method_count]]
    assigner, stimuli = create_assigner(dict.fromkeys(sources, names), "real_or_fake", 50, 4)
    assert assigner.describe_scene_shortage() is None
    use_counts = Counter()
    for condition in itertools.islice(itertools.cycle(assigner.conditions), 24):
        plan = [stimuli[image_id] for image_id in assigner.assign_trials(condition, rng)]
        assert len({(stimulus.source == "real", stimulus.name) for stimulus in plan}) == len(plan)
        assert Counter(stimulus.source for stimulus in plan[4:]) == dict.fromkeys(condition, 50)
        assert {stimulus.source for stimulus in plan[:4]} == set(condition)
        assert len({stimulus.source for stimulus in plan[4:44]}) > 1
        use_counts.update(plan[4:])
    for source in sources:
        counts = [use_counts[stimulus] for stimulus in stimuli if stimulus.source == source]
        assert max(counts) - min(counts) <= 2


@given(st.lists(st.sets(st.integers(0, 6), min_size=1), min_size=3, max_size=3), st.integers(1, 2))
def test_shortage_is_reported_exactly_when_no_plan_avoids_repeats(scene_sets, trials):
    names = {source: [f"{x}.png" for x in scenes] for source, scenes in zip("abc", scene_sets, strict=True)}
    assigner, stimuli = create_assigner(names, trials=trials)
    groups = [group for size in (1, 2, 3) for group in itertools.combinations(scene_sets, size)]
    is_feasible = all(len(set().union(*group)) >= trials * len(group) for group in groups)  # Hall's theorem.
    plan = assigner.assign_trials(("a", "b", "c"), random.Random(0))
    assert len(plan) == 3 * trials
    assert (assigner.describe_scene_shortage() is None) == is_feasible
    assert (len({stimuli[image_id].name for image_id in plan}) == len(plan)) == is_feasible


@pytest.mark.parametrize(
    ("first_names", "second_names", "scene_count"),
    [
        (["Crane.jpg"], ["images/crane_fake_B.png"], 1),
        (["crane.jpg.png"], ["crane.webp"], 1),
        (["bird/1.png", "flower/1.png"], ["run/bird/1.jpg", "run/flower/1.jpg"], 2),
        (["bird/1.png", "flower/1.png"], ["1.png"], 1),
        (["v1.1.png"], ["v1.2.png"], 2),
    ],
)
def test_scenes_are_matched_by_name(first_names, second_names, scene_count):
    assigner, _ = create_assigner({"a": first_names, "b": second_names}, trials=5)
    assert assigner.describe_scene_shortage().endswith(
        f"need 10 different scenes in methods.a and methods.b, found {scene_count}"
    )


def test_new_participants_replace_drop_outs(tmp_path):
    sources = ["real", "a", "b", "c"]
    stimuli = create_stimuli(dict.fromkeys(sources, ("1.png", "2.png")))
    design = SurveyDesign("real_or_fake", dict.fromkeys(sources, ""), 1, 0)
    create_survey_database(tmp_path / "study.sqlite", design, [(stimulus, b"") for stimulus in stimuli])

    async def run_session(participant_count, finished_count):
        with SurveyDatabase(tmp_path / "study.sqlite") as database:
            study = RunningStudy(database)
            async with study.start_writer():
                participants = await asyncio.gather(
                    *(study.add_participant() for _ in range(participant_count))
                )
                for participant in participants[:finished_count]:
                    for trial, image_id in enumerate(participant.plan):
                        await study.save_answer(participant, Answer(participant.id, trial, image_id, 1, 1, 1))
        return [frozenset(stimuli[image_id].source for image_id in each.plan) for each in participants]

    with ThreadPoolExecutor(1) as executor:  # Playwright's event loop may be running on this thread.
        first_conditions = executor.submit(asyncio.run, run_session(3, 2)).result()
        second_conditions = executor.submit(asyncio.run, run_session(1, 0)).result()
    assert len(set(first_conditions)) == 3
    assert second_conditions == first_conditions[2:]
