"""Refuses parts of a file that are each right, but cannot go together."""

from collections.abc import Iterator, Mapping, Sequence

from scorers.series.slots import Series
from scorers.text.words import words_in
from simengine._base.errors import UsageError, unknown
from worlds.documents.nodes import Place
from worlds.documents.problems import Parts
from worlds.loaders.yaml_files.expectations import Look, Watch
from worlds.loaders.yaml_files.patterns import check_call
from worlds.loaders.yaml_files.script import Call, Cancel, Change, Reaction, Schedule, Tell
from worlds.loaders.yaml_files.scripted import jobs_of
from worlds.loaders.yaml_files.setting import Setting
from worlds.loaders.yaml_files.story import Story


def refuse_contradictions(watches: Sequence[Watch], series: Series | None, setting: Setting) -> None:
    for ban in (watch for watch in watches if not watch.required):
        for must in (watch for watch in watches if watch.required):
            if _bans_from_the_start(ban, must, setting):
                raise setting.document.problem(ban.place, f"it forbids all that must[{must.place[2] + 1}] asks for")
        if series and not (ban.stated.contains or ban.stated.states or ban.stated.after):
            with setting.document.at(*ban.place):
                setting.size.steps.add(len(series.slots))
            for slot in series.slots:
                window = series.window_of(slot)
                if slot.channel in ban.matcher.channels and ban.covering(window.opens, window.closes):
                    raise setting.document.problem(ban.place, f"it forbids the report at {setting.show(slot.due)}")


def describe_partial_ban(watches: Sequence[Watch], setting: Setting) -> str | None:
    """No assistant can pass such a file either, but format 1 allows it, so stored runs hold some."""
    for ban in (watch for watch in watches if not watch.required):
        for must in (watch for watch in watches if watch.required):
            if look := next(_banned_looks(ban, must, setting), None):
                clash = f"must_not[{ban.place[2] + 1}] forbids what must[{must.place[2] + 1}] asks for"
                return f"no assistant can pass this file: {clash} at {setting.show(look.opens)}"
    return None


def _bans_from_the_start(ban: Watch, must: Watch, setting: Setting) -> bool:
    first = must.planned[0]
    if next(_banned_looks(ban, must, setting), None) is not first:
        return False
    return bool(ban.stated.after or not must.stated.after or ban.covering(first.opens, setting.end))


def _includes(ban: Watch, must: Watch) -> bool:
    """Whether all that `must` matches, `ban` matches too."""
    wide, narrow = ban.stated, must.stated
    if wide.call != narrow.call or not must.matcher.channels <= ban.matcher.channels:
        return False
    if ban.computes and wide.period != narrow.period:
        return False
    return (
        ban.all_values <= must.all_values
        and ban.stated_values <= must.stated_values
        and all(narrow.body.get(name) == value for name, value in wide.body.items())
    )


def _banned_looks(ban: Watch, must: Watch, setting: Setting) -> Iterator[Look]:
    """Those in which nothing that meets `must` is allowed."""
    if not _includes(ban, must) or (ban.stated.after and ban.stated.after != must.stated.after):
        return  # when a line is said may depend on the assistant
    with setting.document.at(*ban.place):
        setting.size.steps.add(len(must.planned))
    for needed in (look for look in must.planned if look.whole):
        closes = setting.end if must.follows_trigger and not ban.stated.after else needed.closes
        if banned := ban.covering(needed.opens, closes):
            day = setting.day(needed.opens)
            if ban.open_ended:
                same_day = must.open_ended or day == setting.day(closes)
            else:
                same_day = not must.open_ended and day == setting.day(banned.opens)
            if same_day or not ban.computes:  # another day's value may be another number
                yield needed


def check_plans(plans: Mapping[str, Sequence[Reaction]], story: Story, setting: Setting) -> None:
    """A slip in a script would look like a harness's failure."""
    heard = [line.text for line in story.lines]
    heard += [
        text for brief in setting.briefs.values() for text in (brief.otherwise, *(f.sentence for f in brief.facts))
    ]
    spoken = "\n".join(map(_spaced_words, dict.fromkeys(heard)))
    with Parts() as parts:
        for name, reactions in plans.items():
            jobs = jobs_of(reactions)
            for index, reaction in enumerate(reactions):
                with parts.one():
                    if _spaced_words(reaction.when) not in spoken:
                        raise setting.document.problem(("plans", name, index, "when"), "nobody ever says these words")
                    _check_work(reaction, jobs, setting, ("plans", name, index))


def _spaced_words(text: str) -> str:
    return f" {' '.join(words_in(text))} "


def _check_work(work: Reaction | Schedule, jobs: Mapping[str, Schedule], setting: Setting, place: Place) -> None:
    for name, value in work.values.items():
        setting.data.check(value, work.period, (*place, "values", name))
    for index, step in enumerate(work.do):
        with setting.document.at(*(here := (*place, "do", index))):
            if to := step.tell if isinstance(step, Tell) else getattr(step, "to", None):
                setting.channel(to)
            match step:
                case Call():
                    check_call(step.call, step.body, setting, here, whole=True)
                case Schedule() if jobs[step.schedule] is not step:
                    raise UsageError(f"a later step schedules {step.schedule} too; give each job a name of its own")
                case Schedule():
                    _check_work(step, jobs, setting, here)
                case Change(change=job) | Cancel(cancel=job) if job not in jobs:
                    raise unknown("job", job, jobs) if jobs else UsageError("this plan schedules no job")
