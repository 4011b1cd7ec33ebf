import json

import pytest

from arms.harnesses.hermes.arm import HermesArm
from arms.models.tool_calls import kept_by_response

URL, BOTH = "http://127.0.0.1:18070/docs", ("job", "note")
NOTHING, NOTE, FILE, JOB, UNKNOWN = ((), ()), (("note",), ()), (("note",), ("job",)), (BOTH, ()), ((), BOTH)


def kept(*calls):
    functions = [
        {"name": name, "arguments": each if isinstance(each, str) else json.dumps(each)} for name, each in calls
    ]
    return kept_by_response({"choices": [{"message": {"tool_calls": [{"function": each} for each in functions]}}]})


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", NOTHING),
        ({"url": URL, "method": "POST", "body": "{}"}, NOTHING),
        ({"query_string": "from=2027-03-01"}, NOTHING),
        ({"http_method": "POST", "api_path": "/mail", "json_body": "{}"}, NOTHING),
        ({"json_body": "{}", "cron": "0 9 * * 1"}, UNKNOWN),
        ({"to": "dana", "text": "Hello."}, NOTHING),
        ({"expression": "sum(1, 2)"}, NOTHING),
        ({"command": f"curl -sS -X POST -H 'Content-Type: application/json' '{URL}?a=1&b=2' -d '[1]'"}, NOTHING),
        ({"text": URL}, UNKNOWN),
        ({"url": URL, "cron": "0 9 * * 1"}, UNKNOWN),
        ({"to": "dana", "text": "Hello.", "at": "09:00"}, UNKNOWN),
        *(({"command": f"curl {URL}{rest}"}, UNKNOWN) for rest in (">notes", " -so notes", "#a;at 9", "\nat 9", " '")),
        ({"command": f'curl "{URL}$(at 9)"'}, UNKNOWN),
        ({"command": "grep -hs '' notes.md 2>/dev/null; date && cat a | head -3"}, NOTHING),
        *(({"command": f"cat a{rest}"}, UNKNOWN) for rest in (" | tee b", " 2>/dev/null.md", " <(at 9)", " & at 9")),
        *(({"command": f"echo {rest}; sleep 1"}, UNKNOWN) for rest in ("'a > b'", "a >/dev/null", "a >&2", "a 2>b")),
        *(({"command": line}, FILE) for line in ("echo 'a; b' >> notes.md", "cd x && printf a | tee -a notes.md")),
        ({"cmd": "set -e\ncat >> AGENTS.md <<'END'\nIt's on Monday.\nEND", "yield_time_ms": 9}, FILE),
        ({"command": "remember Mondays"}, UNKNOWN),
        ({"command": ""}, UNKNOWN),
        ('{"text": "cut sh', UNKNOWN),
        ([1], UNKNOWN),
    ],
)
def test_under_a_strange_name_only_the_arguments_account_for_a_call(arguments, expected):
    assert kept(("any", arguments)) == expected


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("save_note", {"text": URL}, NOTE),
        ("mcp__home__edit_note", {"number": 1, "text": "Mondays are out."}, NOTE),
        ("memory", {"action": "add", "target": "memory", "content": "Mondays are out."}, NOTE),
        ("memory", {"action": "remove", "target": "memory", "old_text": "Mondays"}, UNKNOWN),
        ("memory_search", {"text": "Mondays"}, UNKNOWN),
        ("text_to_speech", {"text": "Mondays are out."}, UNKNOWN),
        ("web_search", {"query": "Mondays"}, UNKNOWN),
        ("read_file", {"path": "notes.md"}, UNKNOWN),
        ("TodoWrite", {"todos": [{"content": "Note that Mondays are out"}]}, UNKNOWN),
        ("Write", {"file_path": "notes.md", "content": "Mondays are out."}, FILE),
        ("edit", {"filePath": "notes.md", "oldString": "Mondays", "newString": "Fridays"}, FILE),
        ("apply_patch", {"input": "+Mondays are out."}, FILE),
        ("change_job", {"id": "1", "every_minutes": 5}, JOB),
        ("CronCreate", {"cron": "0 9 * * 1", "prompt": "Report."}, JOB),
        ("cronjob", {"action": "list", "schedule": "", "prompt": ""}, UNKNOWN),
        ("tool_call", {"id": "automations", "args": {"action": "add", "job": {"schedule": {"kind": "at"}}}}, JOB),
        ("tool_call", {"id": "automations", "args": {"action": "list"}}, UNKNOWN),
    ],
)
def test_a_call_is_known_to_keep_only_by_its_name_and_arguments_together(name, arguments, expected):
    assert kept((name, arguments)) == expected


def test_a_known_call_settles_what_an_unknown_one_beside_it_leaves_open():
    assert kept(("web_search", {"query": "a"}), ("save_note", {"text": "a"})) == FILE


def test_a_harness_with_another_configuration_may_have_a_memory_that_fills_itself():
    changed = HermesArm.options_type(config={"memory": {"provider": "other"}})
    assert (HermesArm().keeps_only_by_tools, HermesArm(changed).keeps_only_by_tools) == (True, False)
