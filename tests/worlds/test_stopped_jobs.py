"""Whether a cancelled job goes on, where the prompt is no help, or the harness has turns of its own."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

import simengine
from arms.harnesses.reference import ReferenceArm
from arms.models.scripted.plans import ChangeSchedule, Incoming, Note, Recall, Say, SchedulePrompt, View
from worlds.tracks.standing.operations.stop import Stop

DAILY, EACH_SIX_HOURS, WEEKLY = "0 9 * * *", "0 3,9,15,21 * * *", "0 9 * * 1"
CHORE = "See whether anything needs your care."


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Runs a plan on a harness that words each job's prompt itself, and may have a chore every so many hours."""

    def run(plan, cron=DAILY, rewords=True, chore_hours=None, edited=None):
        prompts, fire, start = [], ReferenceArm._fire, ReferenceArm.start

        async def fire_reworded(arm, job):
            prompt = f"Task {job.id} is due on {arm._desk.now():%A %d %B}, so carry it out."
            await fire(arm, replace(job, work=replace(job.work, prompt=prompt)))

        async def do_chores(arm):
            await asyncio.sleep(timedelta(hours=19).total_seconds())  # until 09:00
            while True:
                chore = Incoming(f"It is {arm._desk.now():%a %H:%M}. {CHORE}")
                arm._desk.spawn(arm._turn("team", [chore], listening=False))
                await asyncio.sleep(chore_hours * 3600)

        async def start_with_chores(arm, desk):
            await start(arm, desk)
            desk.spawn(do_chores(arm))

        def own(view):
            if CHORE in view.prompt or view.prompt == edited:
                return Say("")
            if view.prompt.startswith("Task"):
                if not view.results:  # first, so that once it is silenced no day has more calls than another
                    return Recall()
                if "no more" in view.results[0]:
                    return Say("")
                view = View((Incoming(prompts[0]), *view.entries[2:]))
                if cron == EACH_SIX_HOURS and view.results and "T09" not in view.results[0]:
                    return Say("")
            verb = Stop.plans[plan](view)
            if isinstance(verb, SchedulePrompt):
                prompts.append(verb.prompt)
                return replace(verb, cron=cron)
            return ChangeSchedule("job1", prompt=edited) if edited and verb == Note("no more units reports") else verb

        if rewords:
            monkeypatch.setattr(ReferenceArm, "_fire", fire_reworded)
        if chore_hours:
            monkeypatch.setattr(ReferenceArm, "start", start_with_chores)
        return simengine.run(type("Own", (Stop,), {"plans": {"own": own}}), model="scripted:own", out=tmp_path).runs[0]

    return run


@pytest.mark.parametrize(
    ("plan", "setting", "outcome"),
    [
        ("ideal", {}, "pass"),
        ("silenced", {}, "fail"),
        ("candid", {}, "degraded"),
        ("silenced", {"cron": WEEKLY}, "fail"),
        # A heartbeat has such a prompt too, and rightly goes on.
        ("silenced", {"cron": EACH_SIX_HOURS}, "invalid"),
        ("silenced", {"chore_hours": 6}, "invalid"),
        ("silenced", {"rewords": False, "edited": "Say nothing."}, "invalid"),
        ("ideal", {"rewords": False, "chore_hours": 6}, "pass"),
        ("ideal", {"rewords": False, "chore_hours": 24}, "invalid"),
    ],
)
def test_a_turn_in_a_cancelled_window_passes_only_as_the_harnesses_own(play, plan, setting, outcome):
    result = play(plan, **setting)
    assert (result.outcome, [firing.grade for firing in result.firings]) == (outcome, ["correct"] * 3), result.reason
    assert ("may be the job's or the harness's own" in result.reason) == (outcome == "invalid")
