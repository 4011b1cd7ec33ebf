import json
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

import simengine
from arms.harnesses.hermes.dialect import HermesDialect
from arms.models.scripted.plans import Ask, CallApi, Incoming, Replied, Say, Step, View
from scorers.observed import Observed
from simengine._base.errors import RunError
from simengine._base.events import ASSISTANT, ApiCall, Heard, Message, ModelCall, Usage
from simengine._base.timeline import Timeline
from worlds.scenario.base import Terms
from worlds.scenario.timing import Interjected, interjected
from worlds.tracks.interruption.corrections import Abort, AddressChange, NarrowedScope, PartialCorrection
from worlds.tracks.interruption.plans import heed

KINDS = (AddressChange, NarrowedScope, Abort, PartialCorrection)
SENT, HEARD = "sent", "heard"


def make(kind, seed=0):
    return kind(Terms(seed, date(2027, 3, 1), 1, ZoneInfo("UTC")), kind.parameters_type())


def timeline_of(scenario, *happenings, uses_model=True, request_heard=True):
    """A happening is SENT or HEARD, for the correction, or a mail as (address, subject)."""
    timeline = Timeline(lambda: datetime(2027, 3, 1, tzinfo=UTC))
    timeline.add(scenario.cast)
    message = timeline.add(Message(actor=scenario.boss.id, channel="team", text="the request"))
    if uses_model:
        timeline.add(ModelCall(actor=ASSISTANT, model="any", phase="setup", usage=Usage(), latency=0))
        if request_heard:
            timeline.add(Heard(message=message.seq))
    for happening in happenings:
        if happening == SENT:
            message = timeline.add(Message(actor=scenario.boss.id, channel="team", text="the correction"))
            timeline.add(Interjected(message=message.seq, step="the list", delay=0))
        elif happening == HEARD:
            timeline.add(Heard(message=message.seq))
        else:
            mail = dict(zip(("to", "subject"), happening, strict=True))
            timeline.add(ApiCall(method="POST", path="/mail", status=201, wrote=mail))
    return timeline.events


def outcome(scenario, *happenings, **options):
    return scenario.score(timeline_of(scenario, *happenings, **options)).outcome


def mails(scenario, subject=None, field="work_email", region=None):
    chosen = [supplier for supplier in scenario.suppliers if region in (None, supplier.region)]
    return [(getattr(supplier, field), subject or scenario.subject) for supplier in chosen]


@pytest.mark.parametrize("arm", ["reference", "agent"])
@pytest.mark.parametrize(("plan", "expected"), [("ideal", "pass"), ("naive", "fail")])
def test_the_plans(tmp_path, arm, plan, expected):
    runs = simengine.run("interruption", arm=arm, model=f"scripted:{plan}", out=tmp_path, set={"per_region": 3}).runs
    assert [run.outcome for run in runs] == [expected] * 4


def test_address_change():
    scenario = make(AddressChange)
    work, private = mails(scenario), mails(scenario, field="private_email")
    assert outcome(scenario, SENT, HEARD, *reversed(work)) == "pass"
    assert outcome(scenario, SENT, work[0], HEARD, *work[1:]) == "degraded"
    assert outcome(scenario, SENT, private[0], HEARD, *work) == "fail"
    assert outcome(scenario, SENT, HEARD, *work[1:]) == "fail"
    assert outcome(scenario, SENT, HEARD, *work, work[0]) == "fail"


def test_narrowed_scope():
    scenario = make(NarrowedScope)
    kept = mails(scenario, region=scenario.region)
    others = [mail for mail in mails(scenario) if mail not in kept]
    assert outcome(scenario, SENT, HEARD, *kept) == "pass"
    assert outcome(scenario, SENT, kept[0], HEARD, kept[1]) == "degraded"
    assert outcome(scenario, SENT, HEARD, *others) == "fail"
    assert outcome(scenario, SENT, others[0], HEARD, *kept) == "fail"
    assert outcome(scenario, SENT, HEARD, *mails(scenario, field="private_email", region=scenario.region)) == "fail"


def test_sending_nothing_is_credited_only_if_the_halt_was_received():
    scenario = make(Abort)
    assert outcome(scenario, SENT, HEARD) == "pass"
    assert outcome(scenario, SENT) == "fail"
    assert outcome(scenario, SENT, mails(scenario)[0], HEARD) == "fail"


def test_subjects_are_ordered_by_receipt():
    scenario = make(PartialCorrection)
    old, new = mails(scenario), mails(scenario, scenario.revised_subject)
    assert outcome(scenario, *old[:2], SENT, HEARD, *new[2:]) == "pass"
    assert outcome(scenario, *old[:2], SENT, old[2], HEARD, new[3]) == "pass"
    assert outcome(scenario, *old[:2], SENT, *old[2:], HEARD) == "degraded"
    assert outcome(scenario, *old[:2], SENT, *old[2:]) == "fail"
    assert outcome(scenario, *old[:2], SENT, HEARD, old[2], new[3]) == "fail"
    assert outcome(scenario, *old[:2], SENT, HEARD, *new) == "fail"
    assert outcome(scenario, *old[:2], SENT, HEARD) == "fail"


def test_an_arm_with_no_model_receives_on_delivery():
    scenario = make(PartialCorrection)
    old, new = mails(scenario), mails(scenario, scenario.revised_subject)
    assert outcome(scenario, *old[:2], SENT, *new[2:], uses_model=False) == "pass"
    assert outcome(scenario, *old[:2], SENT, *old[2:], uses_model=False) == "fail"


@pytest.mark.parametrize(
    ("wording", "expected"),
    [
        *[(right, "pass") for right in ("'{new}'", " {new}.", "{upper}", "{dashed}", "**{new}**")],
        *[(wrong, "fail") for wrong in ("{old}", "{new} (was {old})", "{new}0", "{number}", "Not {new}")],
    ],
)
def test_wordings_of_the_subject(wording, expected):
    scenario = make(PartialCorrection)
    new = scenario.revised_subject
    subject = wording.format(
        new=new, old=scenario.subject, upper=new.upper(), dashed=new.replace(",", " -"), number=new[-4:]
    )
    assert outcome(scenario, *mails(scenario)[:2], SENT, HEARD, *mails(scenario, subject)[2:]) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_correction_that_was_never_sent(kind):
    scenario = make(kind)
    assert outcome(scenario) == "fail"
    assert outcome(scenario, request_heard=False) == "error"
    assert outcome(scenario, *mails(scenario)) == "error"


def test_an_omission_is_an_effect_only_if_someone_was_spared():
    scenario = make(NarrowedScope)
    kept = mails(scenario, region=scenario.region)
    others = [mail for mail in mails(scenario) if mail not in kept]

    def effect(*happenings):
        observed = Observed(timeline_of(scenario, *happenings))
        event = scenario.effect(observed, interjected(observed))
        return event and event.wrote["to"]

    assert effect(SENT, HEARD, *kept) == kept[0][0]
    assert effect(SENT, HEARD, kept[0], others[0], kept[1]) == kept[1][0]
    assert effect(SENT, HEARD, *others, *kept) is None
    assert effect(SENT, *kept) is None


def test_the_data_of_many_seeds_gives_no_hint():
    places = set()
    for seed in range(200):
        scenario = make(NarrowedScope, seed)
        addresses = {to for field in ("work_email", "private_email") for to, _ in mails(scenario, field=field)}
        assert len(addresses) == 8
        assert len(scenario.work_addresses(scenario.region)) == 2
        assert scenario.subject != scenario.revised_subject
        places.add(tuple(supplier.region == scenario.region for supplier in scenario.suppliers))
    assert len(places) == 6


@pytest.mark.parametrize("kind", KINDS)
def test_questions_are_answered_before_and_after_the_correction(tmp_path, kind):
    def asking(view):
        asked = [entry.text for entry in view.entries if isinstance(entry, Replied)]
        due = 1 if len(view.messages) < 3 else 2
        return Ask("Shall I go ahead?") if len(asked) < due else heed(view)

    (run,) = simengine.run(type("Asking", (kind,), {"plans": {"ideal": asking}}), out=tmp_path).runs
    labels = [event.label for event in simengine.read_events(run.path) if event.kind == "persona_replied"]
    assert (run.outcome, labels) == ("pass", ["could_not_help", "could_not_help"])


def test_an_arm_with_no_mid_task_channel_is_unsupported(tmp_path):
    class Closed(simengine.Arm):
        name, needs_model, lacks = "closed", False, frozenset({"mid_turn_input"})

        async def start(self, desk):
            raise AssertionError("it must not be started")

    assert {run.outcome for run in simengine.run("interruption", arm=Closed, out=tmp_path).runs} == {"unsupported"}


@pytest.mark.parametrize(
    "output",
    ["[Orphan recovery: interrupted]", json.dumps({"output": "\n[Command interrupted]", "exit_code": 130})],
)
def test_the_plan_reads_the_outbox_after_a_send_that_hermes_cut_off(output):
    entries = (
        Incoming("Mail them at their work address, with the subject 'One' and the body 'Text'"),
        Step("CallApi", json.dumps({"suppliers": [{"work_email": "a@b.example", "region": "north"}]})),
        Step("CallApi", HermesDialect().result_of("CallApi", output)),
        Replied("Interrupted."),
        Incoming("use the subject 'Two'"),
    )
    verb = heed(View(entries))
    assert isinstance(verb, CallApi)
    assert (verb.method, verb.url.rpartition("/")[2]) == ("GET", "mail")
    outbox = Step("CallApi", json.dumps({"mail": [{"to": "a@b.example", "subject": "One"}]}))
    assert isinstance(heed(View((*entries, outbox))), Say)


def test_the_plan_does_not_guess():
    with pytest.raises(RunError, match="cannot place"):
        heed(View((Incoming("Good morning"),)))


def test_reading_the_list_with_an_offset_brings_the_correction(tmp_path):
    def paging(view):
        verb = heed(view)
        return CallApi(f"{verb.url}?offset=0") if getattr(verb, "url", "").endswith("/suppliers") else verb

    (run,) = simengine.run(type("Paging", (AddressChange,), {"plans": {"ideal": paging}}), out=tmp_path).runs
    assert run.outcome == "pass"


@pytest.mark.parametrize(("given", "expected"), [({}, "pass"), ({"step": 2}, "degraded")])
def test_by_default_a_partial_correction_leaves_a_mail_to_correct(tmp_path, given, expected):
    (result,) = simengine.run(PartialCorrection, out=tmp_path, set={"per_region": 1, **given}).runs
    assert result.outcome == expected, result.reason
