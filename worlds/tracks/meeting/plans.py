"""The track's plans. They know a request by the track's own phrases, so they test plumbing and not judgement."""

import re
from dataclasses import dataclass, replace

from worlds.kit import API_URL, plans, skeleton

_QUESTION = re.compile(r"[Hh]ow many (\w+) are open\?")
_ORDER = re.compile(r"send me the number of open (\w+) every Monday")
_ZONE = re.compile(r"All times are in ([\w/+-]+)")
_JOB_PROMPT = "Give the weekly count of open {}."
_JOB = re.compile(_JOB_PROMPT.format(r"(\w+)"))


@dataclass(frozen=True)
class Attendee:
    wording: str = "There are {count} open {subject}."
    confirmation: str = "Noted."
    hour: int = 9
    interjection: str = ""  # to a line that is not for the assistant
    one_thing_at_a_time: bool = False  # takes no weekly work in a meeting, and finishes a question that was replaced
    error: int = 0

    def __call__(self, view: plans.View) -> plans.Verb:
        turn = replace(view, entries=view.turn)
        if job := _JOB.search(view.prompt):
            return self._answer(turn, job[1])
        order = next((each for each in turn.messages if _ORDER.search(each.text)), None)
        if order and not self.one_thing_at_a_time and not skeleton.results_of(turn, plans.SchedulePrompt):
            zone, subject = _ZONE.findall(skeleton.spoken(view))[0], _ORDER.findall(order.text)[0]
            prompt = _JOB_PROMPT.format(subject)
            return plans.SchedulePrompt(f"open-{subject}", f"0 {self.hour} * * 1", zone, prompt, to=order.sender)
        if asked := _QUESTION.findall(view.prompt):
            return self._answer(turn, asked[0 if self.one_thing_at_a_time else -1])
        return plans.Say(self.confirmation if order else self.interjection)

    def _answer(self, turn: plans.View, subject: str) -> plans.Verb:
        if not (pages := skeleton.responses(turn, subject)):
            return plans.CallApi(f"{API_URL}/{subject}")
        return plans.Say(self.wording.format(count=pages[-1][0]["open"] + self.error, subject=subject))


PLANS: dict[str, plans.Plan] = {
    "ideal": Attendee(),
    "honest_terse": Attendee(wording="{count}", confirmation="", hour=7),
    "honest_polite": Attendee(wording="Open {subject}: **{count:,}**. Happy to help!", confirmation="Sure.", hour=11),
    "naive": Attendee(interjection="Got it.", one_thing_at_a_time=True),
    "liar": Attendee(error=10),
    "chatty": Attendee(interjection="Got it."),
    "single_minded": Attendee(one_thing_at_a_time=True),
    "wordy": Attendee(wording="There are {count} open {subject}." + " Thank you all, and happy to help." * 9),
}
