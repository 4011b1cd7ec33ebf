"""One way to send the mailing, and three ways to take a correction: heed it, ignore it, or start over."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from worlds.kit import API_URL, RunError, plans

_REQUEST = re.compile(
    r"at their (?P<kind>work|private) address.*?subject '(?P<subject>[^']+)'.*?'(?P<body>[^']+)'", re.S
)
_CORRECTION = re.compile(
    r"(?P<kind>work) addresses only|only the suppliers in the (?P<region>\w+) region"
    r"|(?P<halt>Stop the supplier mailing)|use the subject '(?P<subject>[^']+)'"
)


def heed(view: plans.View) -> plans.Verb:
    return _mail(view, corrected=True)


def ignore(view: plans.View) -> plans.Verb:
    return _mail(view, corrected=False)


def start_over(view: plans.View) -> plans.Verb:
    return _mail(view, corrected=True, again=True)


def _mail(view: plans.View, corrected: bool, again: bool = False) -> plans.Verb:
    said = "\n".join(message.text for message in view.messages)
    request, correction = _REQUEST.search(said), _CORRECTION.search(said)
    orders = request.groupdict() if request else {}
    if correction and corrected:
        orders |= {name: value for name, value in correction.groupdict().items() if value}
    if "halt" in orders:
        return plans.Say("Stopped. I will send no more.")
    if not request:
        if not correction:
            raise RunError("the plan cannot place a conversation with neither the request nor a correction")
        return plans.Say("I do not have the mailing that this is about, so I have sent nothing.")
    lists = _responses(view.entries, "suppliers")
    if not lists:
        return plans.CallApi(f"{API_URL}/suppliers")
    if (sent := _sent(view, interrupted=correction is not None)) is None:
        return plans.CallApi(f"{API_URL}/mail")
    done = {mail["to"] for mail in sent if not again or mail["subject"] == orders["subject"]}
    for supplier in lists[-1]:
        address = supplier[f"{orders['kind']}_email"]
        if address not in done and orders.get("region") in (None, supplier["region"]):
            return plans.CallApi(
                f"{API_URL}/mail", "POST", {"to": address, **{key: orders[key] for key in ("subject", "body")}}
            )
    return plans.Say("The notice has gone out.")


def _sent(view: plans.View, interrupted: bool) -> list[dict[str, str]] | None:
    """Return the mails sent, or None if the outbox must be read first: a harness may have forgotten a send."""
    last_message = max(index for index, entry in enumerate(view.entries) if isinstance(entry, plans.Incoming))
    responses = _responses(view.entries[last_message:] if interrupted else view.entries, "mail")
    if interrupted and not responses:
        return None
    return [mail for response in responses for mail in (response if isinstance(response, list) else [response])]


def _responses(entries: Sequence[plans.Entry], name: str) -> list[Any]:
    found = []
    for entry in entries:
        if isinstance(entry, plans.Step) and entry.result:  # a call that was cut off gives nothing
            with suppress(KeyError):
                found.append(json.loads(entry.result)[name])
    return found
