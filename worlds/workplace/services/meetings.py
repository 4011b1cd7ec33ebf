"""The calendar."""

import re
from datetime import date

from pydantic import Field, field_validator

from worlds.workplace.services.generic import Fields, Form


class Meeting(Fields):
    title: str = Field(min_length=1, description="Text.")
    day: date = Field(description="As YYYY-MM-DD.")
    time: str = Field(description="When it begins, as HH:MM on the office's clock.")
    minutes: int = Field(60, ge=5, le=600, description="How long it lasts.")
    guest: str | None = Field(None, description="The mail address of someone to invite.")

    @field_validator("time")
    @classmethod
    def _on_the_clock(cls, given: str) -> str:
        if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::00)?", given.strip())):
            raise ValueError("write a time as HH:MM, such as 14:30")
        return f"{match[1]:0>2}:{match[2]}"


def meetings_service() -> Form[Meeting]:
    """Any day is taken: a refusal would tell which ones are free."""
    return Form("meetings", "Books a meeting for whoever asked you. It cannot be moved or cancelled.", Meeting)
