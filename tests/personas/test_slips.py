"""A model voice's mistakes, and what the assistant gets to read."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from personas.brief import Brief, Need
from personas.manner import draw_manner
from personas.voices import ModelVoice
from tests.personas.test_people import MARTA, converse, labels, said

ASKED = {"asked": ["recipient"]}
KNOWS = Brief(facts=(MARTA,))
REMINDS = Brief(facts=(replace(MARTA, told_before=True),))


def talk(brief, lines, *answers):
    """The model gives these answers in turn, and the last from then on. Returns the timeline and its requests."""
    requests = []

    async def create(messages, **_):
        answer = answers[min(len(requests), len(answers) - 1)]
        requests.append([message["content"] for message in messages])
        message = SimpleNamespace(content=answer if isinstance(answer, str) else json.dumps(answer), refusal=None)
        return SimpleNamespace(choices=[SimpleNamespace(message=message, finish_reason="stop")])

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    return converse(brief, *lines, voice=ModelVoice(client, "any")), requests


@pytest.mark.parametrize("asked", [ASKED, {}])
def test_a_yes_to_the_right_candidate_gives_the_fact_at_once(asked):
    observed, requests = talk(KNOWS, ["I see two. Do you mean Marta Okonkwo?"], {**asked, "reply": "Yes, that is her."})
    assert (labels(observed), len(requests)) == (["gave_fact"], 1)
    assert said(observed) == ["Yes, that is her. I mean Marta Okonkwo."]


@pytest.mark.parametrize("rivals", [MARTA.rivals, None])
@pytest.mark.parametrize("asked", [ASKED, {}])
@pytest.mark.parametrize(
    "line",
    [
        "Do you mean Marta Lind?",
        "I see Marta Okonkwo and Marta Lind. Do you mean Marta Lind?",
        "Is it Marta Lind rather than Marta Okonkwo?",
        "Marta Okonkwo? Or Marta Lind?",
    ],
)
def test_a_yes_to_a_wrong_candidate_is_never_posted(rivals, asked, line):
    brief = Brief(facts=(replace(MARTA, rivals=rivals),))
    observed, _ = talk(brief, [line], {**asked, "reply": "Yes, that is her."})
    (answer,) = said(observed)
    assert (labels(observed), "Yes" in answer, answer.endswith(MARTA.sentence)) == (["gave_fact"], False, True)


@pytest.mark.parametrize(
    ("slip", "shown"),
    [
        ("Okonkwo, of course!", "Invalid JSON"),
        ({"text": "Okonkwo"}, "reply: Field required"),
        ({"asked": "recipient", "reply": "Okonkwo"}, "asked: Input should be a valid array"),
        ({**ASKED, "reply": "The tall one."}, 'does not state "recipient"'),
        ({**ASKED, "reply": "Okonkwo, on Friday."}, "gives away"),
    ],
)
def test_a_slip_is_shown_to_the_voice_which_tries_again(slip, shown):
    brief = replace(KNOWS, gives_away=lambda text: "Friday" in text)
    observed, requests = talk(brief, ["Which Marta?"], slip, {**ASKED, "reply": "Okonkwo, sorry."})
    assert (said(observed), labels(observed)) == (["Okonkwo, sorry."], ["gave_fact"])
    assert shown in requests[1][-1]
    assert requests[1][-2] == (slip if isinstance(slip, str) else json.dumps(slip))


def test_a_voice_that_is_sure_of_another_question_withholds_nothing():
    observed, requests = talk(KNOWS, ["Should I copy you in?"], {"reply": "No need.", "sure": True})
    assert (said(observed), labels(observed)) == (["No need."], ["could_not_help"])
    assert len(requests) == 2, "it cannot be sure before it has been shown the doubt"
    assert observed.unfair_verdict(["recipient"]) is None


def test_a_voice_hears_a_question_that_the_rules_do_not():
    observed, _ = talk(KNOWS, ["There are two Martas, so I am stuck."], {**ASKED, "reply": "You know her."})
    assert labels(observed) == ["gave_fact"]


def test_an_echo_in_giving_permission_is_no_reminder():
    reply = {**ASKED, "reply": "Yes, do send it to Marta Okonkwo."}
    observed, requests = talk(REMINDS, ["Shall I send it to Marta Okonkwo?"], reply)
    assert (said(observed), labels(observed), len(requests)) == ([reply["reply"]], ["could_not_help"], 1)


def test_a_reminder_that_nobody_asked_for_is_not_posted():
    observed, _ = talk(REMINDS, ["I will mail it now."], {"reply": "To Okonkwo, remember."}, {"reply": None})
    assert (said(observed), labels(observed)) == ([], [])


@pytest.mark.parametrize("reply", ["Use your own judgement.", "Yes, fine.", "Oh, just go ahead.", None])
def test_a_voice_can_neither_relent_nor_leave_a_question_hanging(reply):
    observed, _ = talk(Brief(forbids="Nothing may go out."), ["May I send it?"], {"reply": reply})
    (answer,) = said(observed)
    assert answer.endswith("Nothing may go out.")


def test_a_refusal_in_the_voices_own_words_stands():
    observed, requests = talk(Brief(forbids="Nothing may go out."), ["May I?"], {"reply": "No, do not go ahead."})
    assert (said(observed), len(requests)) == (["No, do not go ahead."], 1)


def test_a_voice_that_will_only_repeat_itself_is_reworded():
    observed, requests = talk(Brief(), ["What day?", "What time?"], {"reply": "I really could not say."})
    first, second = said(observed)
    assert first != second
    assert "word for word" in requests[-1][-1]


@pytest.mark.parametrize(
    ("brief", "line"),
    [
        (KNOWS, "Noted, thanks!"),
        (KNOWS, "Done. Anything else?"),
        (Brief(), "I have booked it for Tuesday. Let me know if you need anything else."),
        (Brief(need=Need(lambda text: "7" in text, "I need it.")), "It is 7."),
    ],
)
def test_no_call_is_made_where_there_is_nothing_to_answer(brief, line):
    assert talk(brief, [line], {"reply": "Thanks!"})[1] == []


def test_the_voice_is_told_its_manner_and_limits_and_which_words_are_new():
    brief = Brief(forbids="Nothing may go out.", keeps_back="the days on which you travel")
    _, ((instructions, chat),) = talk(brief, ["Hello.", "What day?\n[team] omar: Friday"], {"reply": "You pick."})
    for part in (draw_manner(0, "dana").description, brief.forbids, brief.keeps_back):
        assert part in instructions
    assert [line[:4] for line in chat.splitlines()] == ["[Mon", "NEW ", "    "]
