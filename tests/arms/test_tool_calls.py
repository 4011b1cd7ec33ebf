import json

import pytest

from arms.harnesses.hermes.arm import HermesArm
from arms.models.tool_calls import kept_by_response

URL, ANYTHING = "http://127.0.0.1:18070/docs", ("job", "note")


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ("", ()),
        ({"url": URL, "method": "POST", "body": "{}"}, ()),
        ({"query_string": "from=2027-03-01"}, ()),
        ({"http_method": "POST", "api_path": "/mail", "json_body": "{}"}, ()),
        ({"json_body": "{}", "cron": "0 9 * * 1"}, ANYTHING),
        ({"to": "dana", "text": "Hello."}, ()),
        ({"expression": "sum(1, 2)"}, ()),
        ({"command": f"curl -sS -X POST -H 'Content-Type: application/json' '{URL}?a=1&b=2' -d '[1]'"}, ()),
        ({"text": URL}, ("note",)),
        ({"number": 1, "text": "Mondays are out."}, ("note",)),
        ({"url": URL, "cron": "0 9 * * 1"}, ANYTHING),
        ({"to": "dana", "text": "Hello.", "at": "09:00"}, ANYTHING),
        ({"action": "add", "target": "memory", "content": "Mondays are out."}, ANYTHING),
        *(({"command": f"curl {URL}{rest}"}, ANYTHING) for rest in (">notes", " -so notes", "#a;at 9", "\nat 9", " '")),
        ({"command": f'curl "{URL}$(at 9)"'}, ANYTHING),
        ({"command": "grep -hs '' notes.md 2>/dev/null; date && cat a | head -3"}, ()),
        *(({"command": f"cat a{rest}"}, ANYTHING) for rest in (" | tee b", " 2>/dev/null.md", " <(at 9)", " & at 9")),
        ({"command": "remember Mondays"}, ANYTHING),
        ({"command": ""}, ANYTHING),
        ('{"text": "cut sh', ANYTHING),
        ([1], ANYTHING),
    ],
)
def test_a_call_could_keep_anything_unless_its_arguments_account_for_it(arguments, kept):
    function = {"name": "any", "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
    assert kept_by_response({"choices": [{"message": {"tool_calls": [{"function": function}]}}]}) == kept


def test_a_harness_with_another_configuration_may_have_a_memory_that_fills_itself():
    changed = HermesArm.options_type(config={"memory": {"provider": "other"}})
    assert (HermesArm().keeps_only_by_tools, HermesArm(changed).keeps_only_by_tools) == (True, False)
