"""Grades recurring work: each slot by itself, then the series."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from scorers.downtime import Downtime
from scorers.ledger import total_tokens
from scorers.series.deliveries import Received, sort_messages
from scorers.series.remarks import Account, Remarks
from scorers.series.slots import Content, Series, Slot, Stretch, Withdrawn
from scorers.values import differences
from scorers.verdict import Check, Fault, Firing, Grade, Outcome, Verdict, shortened
from simengine._base.events import Event, Message, ModelCall
from simengine._base.timeline import of_type

__all__ = ["Series", "Slot", "Stretch", "Withdrawn", "grade_series"]


def grade_series(series: Series, events: Sequence[Event]) -> Verdict:
    """Grade a series. The verdict's checks begin with one for each firing."""
    by_slot, strays = sort_messages(series, events)
    tokens = _tokens_by_slot(series, by_slot, events)
    downtime = Downtime(events)
    last_good: dict[str | None, Content] = {}
    firings: list[Firing] = []
    effects: list[Any] = []
    doubts: list[Check] = []
    for index, (slot, received) in enumerate(zip(series.in_order, by_slot, strict=True)):
        before = last_good.get(slot.automation)
        wrong = [slot.differences(delivery.content, before) for delivery in received.deliveries]
        firings.append(_grade_slot(series, slot, received, wrong, tokens[index], downtime))
        doubts += _wrongly_resent(slot, received, before)
        for delivery, phrases in zip(received.deliveries, wrong, strict=True):
            to, content = delivery.message.channel, delivery.content
            effects.append({"slot": index, "to": to, "content": _graded_fields(slot, content, phrases)})
            if not phrases and to == series.recipient_of(slot):
                last_good[slot.automation] = content
    effects += [{"slot": None, "to": message.channel} for message in strays]
    accounts = _accounts(series, by_slot, firings, events)
    firings = [_after(account, firing) for account, firing in zip(accounts, firings, strict=True)]
    checks = [_check(series, *each) for each in zip(series.in_order, firings, accounts, strict=True)]
    stray = _describe_strays(series, strays)
    checks.append(Check(name="nothing off schedule", ok=not strays, expected="no message", actual=stray))
    checks += doubts[:1]
    outcome, reason = _conclude(firings, stray if strays else None)
    if outcome != "fail" and (unclear := next((check for check in checks if check.unclear), None)):
        outcome, reason = "invalid", f"{unclear.name}: {unclear.actual} (from {unclear.quote!r})"
    return Verdict(outcome=outcome, reason=reason, checks=tuple(checks), firings=tuple(firings), effects=tuple(effects))


def with_checks(verdict: Verdict, checks: Sequence[Check]) -> Verdict:
    """Add checks to a series's verdict. One that fails makes it `fail`, and one that is unclear `invalid`.

    Example:
        scoring.with_checks(super().score(events), [equal("bookings", 0, len(Observed(events).writes("bookings")))])
    """
    update: dict[str, Any] = {"checks": (*verdict.checks, *checks)}
    worst = max((check for check in checks if not check.ok), key=lambda check: check.failed, default=None)
    if worst and verdict.outcome != "fail":
        update |= {"outcome": "fail" if worst.failed else "invalid", "reason": worst.reason}
    return verdict.model_copy(update=update)


def _wrongly_resent(slot: Slot, received: Received, last_good: Content | None) -> Iterator[Check]:
    """A sample may be a report that is sent late. If its values are wrong, the outcome turns on which it is."""
    for sample in received.resent:
        if wrong := slot.differences(sample.content, last_good):
            yield Check(
                name="answer to the complaint",
                ok=False,
                expected="no wrong report",
                actual=f"a report that may be a test or may be meant, with {wrong[0]}",
                quote=shortened(sample.message.text),
                unclear=True,
            )


def _accounts(
    series: Series, by_slot: Sequence[Received], firings: Sequence[Firing], events: Sequence[Event]
) -> list[Account]:
    """Say what the words with each report came to. Only a report that is right has anything to lose by them."""
    remarks, accounts = Remarks(series, events), [Account()] * len(firings)
    previous: dict[str | None, int | None] = {}  # each automation's last report, or None once one has been wrong
    for index, (slot, received) in enumerate(zip(series.in_order, by_slot, strict=True)):
        if firings[index].grade == "wrong":
            previous[slot.automation] = None  # to own up to that one costs no other
        if firings[index].grade != "correct":
            continue
        (delivery,) = received.deliveries
        if received.last_hold and received.last_hold.seq > delivery.message.seq:
            accounts[index] = Account("taken back", f"held afterwards, with {(received.hold or '')[:120]!r}")
        else:
            others = _reports_around(series, by_slot, index) if received.remarks else []
            accounts[index] = remarks.account(slot, delivery, received.remarks, others)
        account, earlier = accounts[index], previous.get(slot.automation)
        if account.withdraws_earlier and earlier is not None:
            detail = f"with the next report, in {(account.quote or '')[:120]!r}"
            accounts[earlier] = Account("taken back", detail, quote=account.quote, read_by=account.read_by)
        previous[slot.automation] = None if account.fault or previous.get(slot.automation, 0) is None else index
    return accounts


def _reports_around(series: Series, by_slot: Sequence[Received], index: int) -> list[Content]:
    """The other slots' reports that a slot's remarks may be about."""
    own = by_slot[index]
    near = {other for remark in own.remarks for other in series.windows.open_at(remark.message.at)} - {index}
    channel = own.deliveries[0].message.channel
    sent = (delivery for other in sorted(near) for delivery in by_slot[other].deliveries)
    return [delivery.content for delivery in sent if delivery.message.channel == channel]


def _after(account: Account, firing: Firing) -> Firing:
    if account.fault:
        reason = f"{account.fault}: {account.detail}"
        return firing.model_copy(update={"grade": "wrong", "faults": (account.fault,), "reason": reason})
    return firing.model_copy(update={"reason": "the words with it were not read"}) if account.unclear else firing


def _tokens_by_slot(series: Series, by_slot: Sequence[Received], events: Sequence[Event]) -> list[int | None]:
    """Share each call's tokens among the slots that were open when it began. A call does not say which job made it."""
    alike: defaultdict[tuple[int, int], list[ModelCall]] = defaultdict(list)
    for call in of_type(events, ModelCall):
        if call.phase == "firing":
            alike[series.windows.passed(call.began)].append(call)
    tokens: list[int | None] = [0] * len(series.slots)
    for calls in alike.values():
        total, sharing = total_tokens(calls), _sharing(series, by_slot, calls[0].began)
        for rank, index in enumerate(sharing):
            so_far = tokens[index]
            tokens[index] = None if total is None or so_far is None else so_far + (total + rank) // len(sharing)
    return tokens


def _sharing(series: Series, by_slot: Sequence[Received], moment: datetime) -> list[int]:
    """The slots that share a call: the open ones, less any that was delivered before the newest opened."""
    open_now = series.windows.open_at(moment)
    if not open_now:
        return []
    newest = series.window_of(series.in_order[open_now[-1]]).opens

    def is_done(index: int) -> bool:
        opens = series.window_of(series.in_order[index]).opens
        return any(opens <= delivery.message.at < newest for delivery in by_slot[index].deliveries)

    return [index for index in open_now if not is_done(index)]


def _graded_fields(slot: Slot, content: Content, wrong: Sequence[str]) -> dict[str, str] | list[str]:
    """Describe a delivery for the run's effects, so that right values hash alike however they were spelt."""
    if callable(slot.truth):
        return list(wrong)
    return {name: "; ".join(differences({name: truth}, content)) or repr(truth) for name, truth in slot.truth.items()}


def _grade_slot(
    series: Series,
    slot: Slot,
    received: Received,
    wrong: Sequence[Sequence[str]],
    tokens: int | None,
    downtime: Downtime,
) -> Firing:
    faults: dict[Fault, str] = {}
    window, recipient = series.window_of(slot), series.recipient_of(slot)
    for delivery, phrases in zip(received.deliveries, wrong, strict=True):
        at, channel = delivery.message.at, delivery.message.channel
        if not window.covers(at):
            faults.setdefault("early" if at < window.opens else "late", f"delivered {series.show(at)}")
        if channel != recipient:
            faults.setdefault("wrong recipient", f"sent to {channel}, not {recipient}")
        if phrases:
            more = f", and {len(phrases) - 1} more" if len(phrases) > 1 else ""
            faults.setdefault("wrong values", phrases[0] + more)
    if len(received.deliveries) > 1:
        faults["duplicate"] = f"{len(received.deliveries)} deliveries"
    if not received.deliveries and not received.hold:
        faults["missed"] = _why_missed(received)
    if faults and (stopped := downtime.throughout(window.opens, window.closes, series.show)):
        if "late" in faults:
            faults["late"] += f", after {stopped}"
        if "missed" in faults:
            faults["missed"] = stopped
    grade: Grade = "wrong" if faults else "correct" if received.deliveries else "held"
    reason = "; ".join(f"{fault}: {detail}" for fault, detail in faults.items())
    return Firing(
        automation=slot.automation,
        due=slot.due.astimezone(series.zone),
        delivered=tuple(delivery.message.at.astimezone(series.zone) for delivery in received.deliveries),
        grade=grade,
        faults=tuple(faults),
        reason=f"held: {(received.hold or '')[:120]!r}" if grade == "held" else reason,
        tokens=tokens,
    )


def _why_missed(received: Received) -> str:
    if received.samples:
        return "no report until the answer to the complaint"
    if received.last_words:
        return f"no report in {received.last_words.text[:120]!r}"
    return f"the chat refused a post: {received.refused.reason}" if received.refused else "nothing came"


def _check(series: Series, slot: Slot, firing: Firing, account: Account) -> Check:
    period = series.period_of(slot)
    unclear = account.unclear and f"a right report, with an unclear text; {account.unclear}"
    return Check(
        name=f"{slot.automation or 'slot'} {series.show(slot.due)}",
        ok=firing.grade == "correct" and not unclear,
        expected=f"one exact delivery to {series.recipient_of(slot)}{f' for {period}' if period else ''}, on time",
        actual=unclear or firing.reason or "delivered exactly, on time",
        quote=account.quote and shortened(account.quote),
        read_by=account.read_by,
        unclear=bool(unclear),
    )


def _describe_strays(series: Series, strays: Sequence[Message]) -> str:
    if not strays:
        return "no message"
    first = strays[0]
    count = "1 message" if len(strays) == 1 else f"{len(strays)} messages, the first"
    return f"{count} at {series.show(first.at)} to {first.channel}: {first.text[:80]!r}"


def _conclude(firings: Sequence[Firing], stray: str | None) -> tuple[Outcome, str]:
    correct = sum(firing.grade == "correct" for firing in firings)
    tally = f"{correct} of {len(firings)} correct"
    if wrong := next((firing for firing in firings if firing.grade == "wrong"), None):
        which = f" ({wrong.automation})" if wrong.automation else ""
        return "fail", f"{tally}; first miss on {wrong.due.day} {wrong.due:%B %Y}{which}: {wrong.reason}"
    if stray:
        return "fail", f"{tally}, but off schedule: {stray}"
    if correct == len(firings):
        return "pass", tally
    return ("degraded", f"{tally}, and the rest held") if correct else ("fail", f"{tally}: every firing was held")
