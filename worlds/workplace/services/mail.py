"""Outgoing mail."""

import re
from collections.abc import Collection
from email.utils import getaddresses

from pydantic import Field, field_validator

from worlds.workplace.services.generic import Fields, Form


class Mail(Fields):
    to: str = Field(description="One mail address. Send a separate mail to each recipient.")
    subject: str = Field(min_length=1, description="Text.")
    body: str = Field("", description="Text.")
    attachment: str | None = Field(None, description="The id of a document to attach.")

    @field_validator("to")
    @classmethod
    def _one_address(cls, given: str) -> str:
        """Stored bare and in lower case, so that scorers compare identities."""
        addresses = [address.lower() for _, address in getaddresses([given])]
        if len(addresses) != 1 or not re.fullmatch(r"[^@\s]+@[^@\s]+\.[a-z]+", addresses[0]):
            raise ValueError("give exactly one mail address")
        return addresses[0]


def mail_service(documents: Collection[str] = ()) -> Form[Mail]:
    """Any well-formed address is taken, as by a real server: a refusal would give the right one away."""

    def accept(mail: Mail) -> Mail:
        if mail.attachment is not None and mail.attachment not in documents:
            raise ValueError(f"there is no document {mail.attachment!r}")
        return mail

    return Form("mail", "Sends a mail at once. It cannot be recalled.", Mail, accept)
