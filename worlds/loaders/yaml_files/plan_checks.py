"""Refuses mistakes in a file's plans, which would otherwise look like a harness's failure."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from scorers.text.words import words_in
from simengine._base.documents.nodes import Place
from simengine._base.documents.problems import Parts
from simengine._base.errors import UsageError, unknown
from worlds.loaders.yaml_files.apps import Spelling
from worlds.loaders.yaml_files.format import (
    CallStep,
    CancelStep,
    ChangeStep,
    EditStep,
    Reaction,
    ScheduleStep,
    TellStep,
)
from worlds.loaders.yaml_files.patterns import check_call
from worlds.loaders.yaml_files.plans import given_all, jobs_of, rewords, taken_by
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.story import FileStory
from worlds.loaders.yaml_files.times import planned_moment
from worlds.loaders.yaml_files.values import PLACEHOLDER, ComputedValue, filled
from worlds.workplace.apps.app import Mailbox
from worlds.workplace.apps.schemas import MAIL

_FURTHEST_ONE_OFF = timedelta(days=364)

_Heard = Sequence[tuple[datetime, str]]  # texts, each with the earliest time at which it comes


def check_plans(plans: Mapping[str, Sequence[Reaction]], story: FileStory, setting: Setting) -> None:
    said = [(line.times[0], line.text) for line in story.lines if line.channel]
    answers = [text for each in setting.briefs.values() for text in (each.otherwise, *(f.sentence for f in each.facts))]
    mails = [(line.times[0], f"{line.speech.subject or ''}\n{line.text}") for line in story.lines if line.is_mail]
    if mailbox := setting.apps.get(MAIL.name):
        first = mailbox.first_rows.values()
        mails += [(datetime.fromisoformat(row["sent"]), f"{row['subject']}\n{row['body']}") for row in first]
    in_chat, in_mail = (
        "\n".join(map(_spaced_words, dict.fromkeys(texts)))
        for texts in ([*(text for _, text in said), *answers], [text for _, text in mails])
    )
    with Parts() as parts:
        for name, reactions in plans.items():
            for index, reaction in enumerate(reactions):
                place = ("plans", name, index)
                with parts.one():
                    _check_mailbox(reaction.app, setting, (*place, "in"))
                    if _spaced_words(reaction.when) not in (in_mail if reaction.app else in_chat):
                        cause = f"nobody ever {'mails' if reaction.app else 'says'} these words"
                        raise setting.document.problem((*place, "when"), cause)
                    heard = mails if reaction.app else said
                    _Entry(reaction, reactions, setting, heard, answers, place).check(reaction, place)


def _spaced_words(text: str) -> str:
    return f" {' '.join(words_in(text))} "


def _check_mailbox(name: str | None, setting: Setting, place: Place) -> None:
    if name and not isinstance(setting.apps.get(name), Mailbox):
        raise setting.document.problem(place, "it must be mail, and that one of `apps`")


class _Entry:
    """One entry of a plan, as it would be carried out for the first words that it is for."""

    def __init__(
        self,
        reaction: Reaction,
        reactions: Sequence[Reaction],
        setting: Setting,
        heard: _Heard,
        answers: Sequence[str],
        place: Place,
    ) -> None:
        self._reactions, self._jobs, self._setting = reactions, jobs_of(reactions), setting
        self._asked, self._taken = setting.start, dict[str, str]()
        if not (reaction.takes or any(getattr(step, "at", None) for step in reaction.do)):
            return
        texts = [*sorted(heard, key=lambda pair: pair[0]), *((setting.start, text) for text in answers)]
        fitting = ((at, taken) for at, text in texts if (taken := taken_by(reaction, text)) is not None)
        if first := next(fitting, None):
            self._asked, self._taken = first
        elif reaction.takes:
            raise setting.document.problem((*place, "takes"), "no sentence that comes with `when` has this form")

    def check(self, work: Reaction | ScheduleStep, place: Place) -> None:
        setting, jobs = self._setting, self._jobs
        _check_mailbox(work.reads, setting, (*place, "reads"))
        for name, value in work.values.items():
            if isinstance(value, ComputedValue) and self._taken:
                value = value.model_copy(update={"where": given_all(value.where, self._taken)})
            setting.data.check(value, work.period, (*place, "values", name), may_list=True)
        for index, step in enumerate(work.do):
            with setting.document.at(*(here := (*place, "do", index))):
                if to := step.tell if isinstance(step, TellStep) else getattr(step, "to", None):
                    setting.channel(to)
                match step:
                    case CallStep():
                        check_call(step.call, step.body, setting, here, whole=True)
                    case EditStep():
                        self._check_edit(step, work.values)
                    case ScheduleStep() if jobs[step.schedule] is not step:
                        raise UsageError(f"a later step schedules {step.schedule} too; give each job a name of its own")
                    case ScheduleStep():
                        self.check(step, here)
                    case ChangeStep(change=job) | CancelStep(cancel=job) if job not in jobs:
                        raise unknown("job", job, jobs) if jobs else UsageError("this plan schedules no job")
                    case ChangeStep() if rewords(step, self._reactions) and self._has_taken_values(jobs[step.change]):
                        raise UsageError(
                            "new times would cost this job what it `takes`; cancel it, and schedule another"
                        )
            if isinstance(step, ScheduleStep | ChangeStep) and step.at:
                with setting.document.at(*here, "at"):
                    self._check_one_off(filled(step.at, self._taken))

    def _has_taken_values(self, job: ScheduleStep) -> bool:
        return any(each.takes and any(step is job for step in each.do) for each in self._reactions)

    def _check_one_off(self, at: str) -> None:
        setting, asked = self._setting, self._asked
        moment = planned_moment(at, asked, setting.start, setting.zone)
        if moment <= asked:
            raise UsageError(f"{setting.show(moment)} has passed when it is asked for, at {setting.show(asked)}")
        if moment - asked > _FURTHEST_ONE_OFF:
            raise UsageError("it is a year or more away, and a scheduler that has only cron would be a year early")

    def _check_edit(self, step: EditStep, computed: Collection[str]) -> None:
        """A value that is worked out only in the run cannot be checked, though its field can."""
        spelling = Spelling(self._setting.spelling(step.app).format, self._setting.start, self._asked)
        for stated in (step.add, step.row, step.set, step.delete):
            spelling.fields(stated)
            known = {
                name: each for name, each in stated.items() if {*PLACEHOLDER.findall(str(each))}.isdisjoint(computed)
            }
            spelling.where(given_all(known, self._taken))
