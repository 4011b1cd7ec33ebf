"""Reads the JSON that an arm sends, within limits."""

from typing import Any

from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from simengine._base.text import valid_json


def parse_json(data: bytes | str) -> Any:
    """Parse JSON. Raises ValueError if it is invalid, or could not be stored: NaN, or nesting past 200 levels."""
    return from_json(valid_json(data), allow_inf_nan=False)


async def read_json(request: Request, limit: int) -> Any:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"the body is over the limit of {limit} bytes")
        return parse_json(bytes(body))
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    except ValueError as error:
        raise HTTPException(400, f"the body is not valid JSON: {error}") from None
