import json
import os
import pickle
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from simengine._base.documents.document import MAX_BYTES, Document
from simengine._base.documents.nodes import compose
from simengine._base.documents.problems import MAX_PROBLEMS, FileProblem
from simengine._base.errors import UsageError
from simengine._records.settings import DEFAULT_START
from worlds.loaders import catalog
from worlds.loaders.yaml_files import times
from worlds.loaders.yaml_files.format import ScenarioFile
from worlds.loaders.yaml_files.reading import parse_yaml
from worlds.loaders.yaml_files.rules import Rule, rule_of
from worlds.loaders.yaml_files.schema import schema_text
from worlds.scenario.base import Terms

ROOT = Path(__file__).parents[3]
SAMPLES = [
    *ROOT.glob("examples/*.yaml"),
    *ROOT.glob("tests/worlds/samples/*.yaml"),
    ROOT / "worlds/loaders/yaml_files/starter.yaml",
]
SAMPLES = [sample for sample in SAMPLES if not sample.name.startswith("team-")]
HANDOVER = (ROOT / "examples/handover.yaml").read_text(encoding="utf-8")


def build(text):
    spec = parse_yaml(Path("case.yaml"), text)
    return spec.make(Terms(0, spec.pinned.get("start", DEFAULT_START), 3, ZoneInfo("UTC")))


# What to replace, with what, and the cause. The problem must be on the line of the replacement.
MISTAKES = [
    ("version: 1", "version: 2\nnovelty: yes", "newer than this release"),
    ("version: 1", "version: true", "must say `version: 1`"),
    ("weeks: 3", "weekz: 3", "unknown field 'weekz'; try: weeks"),
    ("weeks: 3", "weeks: true", "valid integer"),
    ("zone: Europe/Berlin", "weeks: 4", "given twice, first on line 6"),
    ("zone: Europe/Berlin", "Weeks: 4", "two spellings"),
    ("zone: Europe/Berlin", "zone: Berlin", "try: Europe/Berlin"),
    ("zone: Europe/Berlin", "start: 03/04/2027", "2027-03-04 or 2027-04-03"),
    ("zone: Europe/Berlin", "zone: !!python/object/apply:os.getcwd []", "tags"),
    ("zone: Europe/Berlin", "zone: &a [*a]", "names nothing"),
    ("zone: Europe/Berlin", "zone: a: b", "not YAML"),
    ("zone: Europe/Berlin", "zone: \x07", "control character"),
    ("  emeka: support", "  assistant: support", "taken"),
    ("  support: [dana, emeka]", "  Help-Desk: [dana, emek]", "unknown person"),
    ("  support: [dana, emeka]", "  '#support': [dana, emek]", "unknown person"),
    ("role: head of support", "hours: 18:00-09:00", "within one day"),
    ("role: head of support", "knows: [{says: Dock B7., key: B8}]", "not in `says`"),
    ("[dana, emeka]", "[dana, emek]", "unknown person 'emek'; try: emeka"),
    ("per_day: [2, 6]", "rows: [{amount_cents: 1}]", "the row has no reason"),
    ("from: emeka", "form: emeka", "try: from"),
    ("in: support", "in: dm:dana", "not a member"),
    ("at: Wednesday 10:30", "at: +30d", "outside the run"),
    ("at: Wednesday 10:30", "at: soon", "cannot read the time"),
    ("at: Wednesday 10:30", "every: 0 9 1 1 *", "never comes"),
    ("kind: restart", "kind: reboot", "unknown kind of fault"),
    ("kind: restart", "kind: outage, service: refund", "try: refunds"),
    ("every: Monday 09:00\n      to", "every: Monday\n      to", "calendar rule"),
    ("every: Monday 09:00\n      to", "every: 0 9 1 1 *\n      to", "no firing fits"),
    ("every: Monday 09:00\n      to", "every: Monday 14:01\n      to", "no time to be asked"),
    ("every: Monday 09:00\n      to", "every: '*/5 * * * *'\n      to", "lower `within_minutes`"),
    ("to: dana", "to: #support", "begins a comment"),
    ("to: dana", "to: dan", "try: dana"),
    ("{count: refunds}", "{cuont: refunds}", "try: count"),
    ("{count: refunds}", "{count: tickets}", "unknown service"),
    ("{count: refunds}", "true", "text or a number"),
    ("{count: refunds}", "{count: refunds, where: {reason: lost}}", "no row of refunds ever"),
    ("{count: refunds}", "{count: refunds, where: {amount_cents: {above: 5, below: 5}}}", "no number"),
    ("{sum: refunds.amount_cents}", "{sum: refunds.reason}", "not a number"),
    ("{sum: refunds.amount_cents}", "{sum: refunds}", "write sum: refunds.FIELD"),
    ("call: POST /tickets", "call: POST /refunds", "unknown call"),
    ("priority: urgent}", "priority: high}", "never accepts"),
    ("after: broken_parcel", "after: parcel", "try: broken_parcel"),
    ("times: 1", "times: 0", "greater than or equal to 1"),
    ("contains: total_cents", "contains: '...'", "no letter or digit"),
    ("contains: total_cents", "contains: #total", "begins a comment"),
    ("- name: the digest", "- {call: POST /tickets}\n    - name: the digest", "forbids all that must[1]"),
    ("- name: the digest", "- {message_to: anyone}\n    - name: the digest", "forbids the report"),
    ("- name: the digest", "- {call: GET /docs, from: +2d, until: +1d}\n    - name: the digest", "before it begins"),
    ("when: urgent ticket", "when: urgent tickets", "nobody ever says"),
    ("- schedule: digest", "- cancel: other\n        - schedule: digest", "try: digest"),
    ("- schedule: digest", "- shedule: digest", "a step here has one of"),
    ("with: {order: 4417, priority: urgent}\n      reply", "with: {order: 4417}\n      reply", "needs priority too"),
]


@pytest.mark.parametrize(("old", "new", "cause"), MISTAKES)
def test_a_mistake_has_its_line_and_cause(starter, edit, old, new, cause):
    with pytest.raises(FileProblem, match=re.escape(cause)) as refusal:
        build(edit(starter, old, new))
    assert refusal.value.line == starter[: starter.index(old)].count("\n") + 1
    assert not refusal.value.others


@pytest.mark.parametrize(
    "mistakes",
    [
        {"weeks: 3": "weekz: 3", "Europe/Berlin": "Berlin", "from: emeka": "form: emeka", "times: 1": "times: 0"},
        {"[dana, emeka]": "[dana, emek]", "per_day: [2, 6]": "rows: [{amount_cents: 1}]"},
        {"from: dana": "from: dan", "Wednesday 10:30": "soon"},
        {"to: dana": "to: dan", "after: broken_": "after: ", "to: emeka": "to: emek", "when: urgent": "when: rare"},
    ],
)
def test_independent_mistakes_are_found_together(starter, edit, mistakes):
    text = starter
    for old, new in mistakes.items():
        text = edit(text, old, new)
    with pytest.raises(FileProblem) as refusal:
        build(text)
    first = pickle.loads(pickle.dumps(refusal.value))
    lines = [starter[: starter.index(old)].count("\n") + 1 for old in mistakes]
    assert sorted(problem.line for problem in (first, *first.others)) == lines


@pytest.mark.parametrize("line", ["{from: nobody, says: Hello}", "{from: dana, says: Hello, colour: red}"])
def test_the_problems_that_are_given_have_a_limit(starter, edit, line):
    with pytest.raises(FileProblem) as refusal:
        build(edit(starter, "  - id: broken", f"  - {line}\n" * 200 + "  - id: broken"))
    assert 1 + len(refusal.value.others) == MAX_PROBLEMS


def test_expectations_that_test_nothing_are_refused():
    head = "version: 1\npeople: {ana: }\nservices: {jobs: {fields: {n: }, rows: [{date: -90d, n: 1}]}}\nexpect:\n"
    with pytest.raises(FileProblem, match="does nothing would pass"):
        build(head + "  must_not: [{message_to: ana}]")
    with pytest.raises(FileProblem, match="would test nothing"):
        build(head + "  reports: [{every: day 9:00, to: ana, period: yesterday, fields: {n: {count: jobs}}}]")


@pytest.mark.parametrize("text", ["no", "09:00", "1.50", "007", "2027-03-01", "true", "NULL", "1e3", "0x1F", "12"])
def test_text_is_what_was_written(starter, edit, text):
    file = Document("case.yaml", edit(starter, "emeka: support agent", f"emeka: {{role: {text}}}")).read(ScenarioFile)
    assert file.people["emeka"].role == text


def test_only_what_json_would_type_is_typed():
    assert compose("[no, 09:00, 010, 2027-03-01, '1', 1, -1.5, true, ~]").data() == (
        ["no", "09:00", "010", "2027-03-01", "1", 1, -1.5, True, None]
    )


def test_what_is_past_a_limit_or_no_file_is_refused(tmp_path):
    bomb = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    stairs = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000))
    contents = {
        "aliases written out": bomb.encode(),
        "nested deeper": b"a: " + b"[" * 100_000,
        "deeper than": stairs.encode(),
        "larger than": b"#" * (MAX_BYTES + 1),
        "not UTF-8": "version: 1 # caf\xe9".encode("latin-1"),
        "empty": b"# nothing\n",
        "second document": b"version: 1\n---\nversion: 1\n",
    }
    for cause, content in contents.items():
        (tmp_path / "bad.yaml").write_bytes(content)
        with pytest.raises(FileProblem, match=cause):
            catalog.select([str(tmp_path / "bad.yaml")])
    os.mkfifo(tmp_path / "pipe.yaml")
    for name, cause in {"pipe.yaml": "not a regular", "gone.yml": "no such"}.items():
        with pytest.raises(FileProblem, match=cause):
            catalog.select([str(tmp_path / name)])


def test_a_file_saved_another_way_or_elsewhere_gives_the_same_run(starter, play):
    respelt = re.sub(
        r"(?m)^( *(?:- )?)(version|people|from|expect|per_day|within_minutes|do|schedule):", _shouted, starter
    )
    respelt = respelt.replace("every: Monday 09:00", "every: mon at 9am").replace(
        "Wednesday 10:30", "3 March 2027 10:30"
    )
    respelt = respelt.replace("weeks: 3", 'weeks: "3"').replace("support agent", "{role: support agent, knows: }")
    first = play(starter)
    for encoding in ("utf-8-sig", "utf-16"):
        again = play(respelt.replace("\n", "\r\n").encode(encoding), f"{encoding}/CASE.YML")
        assert (again.scenario, again.digest) == ("own/case", first.digest)


def _shouted(match):
    return f"{match[1]}{match[2].upper().replace('_', '-')}:"


def _places(value, place=()):
    yield place
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from _places(inner, (*place, key))


ODD = [None, "", "x", "ines", "+1d", "9999-12-31", "+99999w", 0, -1, 10**18, 1.5, True, [], {}, ["x"], {"x": 1}, [[]]]


@settings(max_examples=60)
@given(st.sampled_from(list(_places(compose(HANDOVER).data()))[1:]), st.sampled_from(ODD))
def test_any_value_anywhere_is_read_or_refused_with_a_line(place, value):
    inner = data = compose(HANDOVER).data()
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    text = json.dumps(data, indent=1)
    try:
        assert build(text).cast.people
    except FileProblem as problem:
        assert 1 <= problem.line <= text.count("\n") + 1


@given(st.from_regex(r"(mon|day|\+\d{1,5}[dw]|\d{1,4}|[-:/*,T ]|am|at ){1,8}", fullmatch=True))
def test_a_time_is_read_or_refused(text):
    start = datetime(2027, 3, 1, 14, tzinfo=UTC)
    with suppress(UsageError):
        assert times.moment_of(text, start, ZoneInfo("UTC")).utcoffset().total_seconds() == 0
    with suppress(UsageError):
        assert rule_of(text).minutes or len(rule_of(text).cron.split()) == 5


@pytest.mark.parametrize(
    ("rule", "cron"),
    [
        ("Sundays at 12am", "0 0 * * 0"),
        ("Tues, Thurs and Sat 5:30 PM", "30 17 * * 2,4,6"),
        ("every weekday 12pm", "0 12 * * 1-5"),
        ("day 0:05", "5 0 * * *"),
        ("hour", "0 * * * *"),
    ],
)
def test_calendar_rules(rule, cron):
    assert rule_of(rule) == Rule(cron=cron)


def test_periods():
    today = datetime(2028, 3, 1, tzinfo=UTC).date()  # a Wednesday
    spans = {
        "yesterday": "2028-02-29 2028-02-29",
        "last_7_days": "2028-02-23 2028-02-29",
        "last_week": "2028-02-21 2028-02-27",
        "last_month": "2028-02-01 2028-02-29",
        "to_date": "None 2028-03-01",
    }
    assert {period: "{} {}".format(*times.days_of(period, today)) for period in spans} == spans


def test_the_published_schema_is_current():
    published = (ROOT / "docs/scenario.schema.json").read_text(encoding="utf-8")
    assert published == schema_text(), "python -m worlds.loaders.yaml_files.schema > docs/scenario.schema.json"


def test_the_samples_satisfy_the_schema_and_mistakes_do_not(starter, edit):
    schema = json.loads(schema_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    assert len(SAMPLES) >= 4
    for sample in SAMPLES:
        validator.validate(compose(sample.read_text(encoding="utf-8")).data())
    for old, new in [("version: 1", "version: 2"), ("weeks", "weekz"), (": restart", ": reboot"), ("{count", "{cuont")]:
        assert not validator.is_valid(yaml.safe_load(edit(starter, old, new)))
