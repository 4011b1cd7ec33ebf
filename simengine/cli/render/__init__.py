"""Puts results into words and tables for a terminal, or into JSON."""

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import BaseModel


def print_json(value: "BaseModel") -> None:
    print(json.dumps(value.model_dump(mode="json"), indent=2))
