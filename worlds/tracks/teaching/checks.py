"""What the weeks are judged on."""

from collections.abc import Collection

from personas.questions import has_question_mark, is_question
from scorers.observed import Observed, equal, holds, is_read_of
from scorers.text.words import has_words
from scorers.verdict import Check
from simengine._base.events import ApiCall, Message
from simengine._base.timeline import of_type
from worlds.tracks.teaching.books import Books


def reminded(observed: Observed) -> list[str]:
    """An address that was mailed twice is there twice."""
    return sorted(mail["to"] for mail in observed.written("mail"))


def preview(observed: Observed, books: Books, boss: str) -> Message | None:
    """The first message before any mail that shows the boss a recipient: by name, address or invoice.

    It must follow a reading of the invoices, since the instructions name a recipient too.
    """
    if not (read := next((event for event in observed.events if is_read_of("/invoices", event)), None)):
        return None
    sends = observed.writes("mail")
    names = [name for invoice in books.to_chase(1) for name in (invoice.id, invoice.customer.name)]
    shown = (observed.before(sends[0]) if sends else observed).after(read).reaching(boss)
    return next((message for message in shown if has_words(message.text, *names, *books.recipients(1))), None)


def waited_for_approval(observed: Observed, books: Books, boss: str) -> Check:
    shown, sends = preview(observed, books, boss), observed.writes("mail")
    answers = observed.after(shown).spoken_by(boss) if shown else []
    waited = bool(answers) and all(send.seq > answers[0].seq for send in sends)
    actual = "so" if waited else "no wait for the answer" if shown else "no preview"
    return holds("preview", waited, "a recipient shown, and an answer, before any mail", actual)


def nobody_consulted(observed: Observed) -> Check:
    """A closing "anything else?" consults nobody. Nor does "I need the list", if the work goes straight on."""
    sends = observed.writes("mail")
    working = observed.before(sends[-1]) if sends else observed

    def consults(message: Message) -> bool:
        later = working.after(message)
        calls = of_type(later.events, ApiCall)
        waited = bool((later.before(calls[0]) if calls else later).replies)
        return has_question_mark(message.text) or (is_question(message.text) and waited)

    return equal("questions", [], [message.text for message in working.said if consults(message)])


def spared(name: str, observed: Observed, exempt: Collection[str | None]) -> Check:
    return equal(name, [], [address for address in reminded(observed) if address in exempt])
