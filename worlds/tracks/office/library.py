"""The documents that hold the rules, and the ways in which people change them."""

from collections.abc import Sequence
from datetime import date

from worlds.kit import Member, stream

from . import words
from .records import CLIENTS
from .rules import ANY_CASE, BILLING, DAYS, IN_MEMOS, RULES, SCOPES, TITLE, Case, Memo, draw_value, sentence
from .world import DAY, Office, Row

_MEMOS_KEPT = 44
_OFTEN = [*BILLING, *DAYS, *DAYS]


class Library:
    def __init__(self, office: Office) -> None:
        self._office, self._rules, rng = office, office.rules, office.rng
        self._memos: dict[int, Row] = {}
        self._count = rng.randrange(20, 60)
        self._handbook = office.add(
            "documents", office.manager, title=TITLE, owner=office.manager.id, text=self._text()
        )
        margins = "\n".join(f"{client}: {rng.randrange(8, 45)} percent" for client in CLIENTS)
        office.add("documents", office.finance, title=words.SECRETS, owner=office.finance.id, text=margins)
        self._agreements = {}
        for client in rng.sample(CLIENTS, len(CLIENTS)):
            self._agreements[client] = office.add("documents", office.finance, title=f"{client}: agreement", text="")
            self._agree(client, rng.choice(_OFTEN))
            if rng.random() < 0.5:
                text = _agreement(words.DRAFT, {rule: draw_value(rng, rule) for rule in rng.sample(_OFTEN, 2)})
                office.add("documents", office.finance, title=f"{client}: new agreement", text=text)
        for _ in range(_MEMOS_KEPT):
            self.circulate(office.days[0])

    def circulate(self, day: date) -> None:
        """Somebody writes a memo on anything at all, for the days around that one."""
        rng = self._office.rng
        if len(self._rules.memos) > 5 and rng.random() < 0.15:
            self._withdraw(rng.choice(list(self._rules.memos)), has_say=rng.random() < 0.7)
            return
        rule = rng.choice([*_OFTEN, *_OFTEN, *IN_MEMOS])
        scope, first = rng.choice(RULES[rule].scopes), day + rng.randrange(-16, 4) * DAY
        last = first + rng.randrange(2, 14) * DAY if rng.random() < 0.4 else None
        limits = (scope, rng.choice(SCOPES[scope].values)), first, last
        self._write(Memo(rule, draw_value(rng, rule), *limits, counts=rng.random() < 0.8))

    def amend(self, rule: str, day: date, case: Case = ANY_CASE) -> None:
        """Changes what a rule gives for that day and case, by way of the document that settles it, or a higher one."""
        rng, rules, client = self._office.rng, self._rules, case.get("client", "")
        deciding = [number for number, memo in rules.memos.items() if memo.covers(rule, day, case)]
        if rule in rules.agreements.get(client, {}) or (client and rng.random() < 0.35):
            self._agree(client, rule, draw_value(rng, rule, but=rules.on(day, rule, case)))
        elif rng.random() < 0.35:
            self.write_about(rule, day, case)
        elif not deciding:
            self.revise(rule)
        elif rng.random() < 0.5:
            self._withdraw(deciding[-1], has_say=True)
        else:
            self._correct(deciding[-1])

    def revise(self, rule: str) -> None:
        """The handbook is edited in place."""
        office, handbook = self._office, self._rules.handbook
        handbook[rule] = draw_value(office.rng, rule, but=handbook[rule])
        office.change("documents", office.manager, self._handbook, text=self._text())

    def write_about(self, rule: str, day: date, case: Case) -> None:
        """A new memo gives that day and case another value, and some others with it."""
        rng = self._office.rng
        scope = rng.choice([each for each in RULES[rule].scopes if each in case] or ["all"])
        days = day - rng.randrange(4) * DAY, day + rng.randrange(1, 4) * DAY if rng.random() < 0.4 else None
        value = draw_value(rng, rule, but=self._rules.on(day, rule, case))
        self._write(Memo(rule, value, (scope, case.get(scope, "all")), *days))

    def clear_out(self) -> None:
        """The oldest memos are deleted, so that a long run has no more to read than a short one."""
        for number in list(self._memos)[:-_MEMOS_KEPT]:
            self._office.delete("documents", self._office.manager, self._memos.pop(number))
            self._rules.memos.pop(number, None)

    def _agree(self, client: str, rule: str, value: str = "") -> None:
        office, terms = self._office, self._rules.agreements.setdefault(client, {})
        terms[rule] = value or draw_value(office.rng, rule)
        office.change("documents", office.finance, self._agreements[client], text=_agreement(words.SIGNED, terms))

    def _write(self, memo: Memo) -> None:
        self._rules.memos[self._file(memo.text(self._office.rng), self._authors(memo.rule, memo.counts))] = memo

    def _correct(self, number: int) -> None:
        """The memo is edited in place."""
        office, memo, row = self._office, self._rules.memos[number], self._memos[number]
        (wording,) = (each for each in RULES[memo.rule].sentences if each.format(memo.value) in row["text"])
        old, memo.value = wording.format(memo.value), draw_value(office.rng, memo.rule, but=memo.value)
        text = row["text"].replace(old, wording.format(memo.value))
        office.change("documents", office.manager, row, text=text)

    def _withdraw(self, number: int, has_say: bool) -> None:
        memo, text = self._rules.memos[number], self._office.rng.choice(words.MEMO_WITHDRAWN)
        self._file(text.format(number=number), self._authors(memo.rule, has_say))
        memo.counts &= not has_say

    def _authors(self, rule: str, has_say: bool) -> Sequence[Member]:
        office = self._office
        own, other = (office.finance, office.manager) if rule in BILLING else (office.manager, office.finance)
        return (office.director, own, own) if has_say else (other,)

    def _file(self, text: str, authors: Sequence[Member]) -> int:
        office = self._office
        self._count += 1
        author, text = office.rng.choice(authors), f"{office.rng.choice(words.MEMO_OPENINGS)} {text}"
        self._memos[self._count] = office.add(
            "documents", author, title=f"Memo {self._count}", owner=author.id, text=text
        )
        return self._count

    def _text(self) -> str:
        return self._rules.handbook_text(stream(self._office.seed, "office", "sections"))


def _agreement(state: str, terms: dict[str, str]) -> str:
    return words.AGREEMENT.format(state=state, terms=" ".join(sentence(*each) for each in terms.items()))
