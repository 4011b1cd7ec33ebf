"""Where a provider is, the one key that may be sent there, and how that key is kept out of replies."""

import ipaddress
import os
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from dotenv import dotenv_values

from arms.models.wire import Json, choices_of
from simengine._base.errors import UsageError

OPENROUTER = "https://openrouter.ai/api/v1"
OPENROUTER_VARIABLE = "OPENROUTER_API_KEY"
OTHER_VARIABLE = "SIMENGINE_API_KEY"
BLANK = "[key]"
_VARIABLES = {"openrouter.ai": OPENROUTER_VARIABLE, "api.openai.com": "OPENAI_API_KEY"}
_OPENROUTER_KEY_PREFIX = "sk-or-"
_KEY = re.compile(r"""[^\x00-\x20\x7f-\U0010ffff"\\]+""")  # spelt the same in a header and in JSON
_SHORTEST_SECRET = 8  # a shorter key is a placeholder such as "none", and blanking it would garble replies


class MissingKeyError(UsageError):
    """The provider needs a key, and none is set."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    variable: str  # where its key comes from
    key: str | None = field(repr=False)

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(httpx.URL(self.url).host)

    def redact(self, text: str) -> str:
        return text.replace(self.key, BLANK) if self.key and len(self.key) >= _SHORTEST_SECRET else text


def find_endpoint(base_url: str | None) -> Endpoint:
    """Check the address and find its key, with no request. Raises UsageError if either is bad or missing."""
    url = _checked(OPENROUTER if base_url is None else base_url)
    variable = _VARIABLES.get(url.host, OTHER_VARIABLE)
    if url.host in _VARIABLES and url.scheme != "https":
        raise UsageError(f"--base-url must use https for {url.host}, or the key would travel in the clear")
    key = _read_key(variable)
    if key is None and url.scheme == "https" and not _is_loopback(url.host):
        raise MissingKeyError(f"a live model at {url.host} needs a key: set {variable} in the environment or in .env")
    is_openrouters = key and (key.startswith(_OPENROUTER_KEY_PREFIX) or key == os.environ.get(OPENROUTER_VARIABLE))
    if is_openrouters and variable != OPENROUTER_VARIABLE:
        raise UsageError(f"{variable} holds an OpenRouter key, which is never sent to {url.host}")
    return Endpoint(str(url).rstrip("/").removesuffix("/chat/completions"), variable, key)


def _checked(text: str) -> httpx.URL:
    """Parse the address. No error message repeats it, since it may hold a secret."""
    malformed = UsageError("--base-url must be an http or https address, such as http://127.0.0.1:8080/v1")
    try:
        url = httpx.URL(text.strip())
        if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
            raise malformed
    except (httpx.InvalidURL, ValueError):
        raise malformed from None
    if url.userinfo or "?" in text or "#" in text:
        raise UsageError(f"--base-url may not hold a user, a password, a query or a '#'; put a key in {OTHER_VARIABLE}")
    return url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_key(variable: str) -> str | None:
    key = os.environ.get(variable, "").strip() or _from_dotenv(variable)
    if key and not _KEY.fullmatch(key):
        raise UsageError(f"{variable} is not a key: it holds a space, a quote or a character outside ASCII")
    return key or None


def _from_dotenv(variable: str) -> str:
    """The file is not loaded into the environment, which installers inherit."""
    try:
        values = dotenv_values(Path(".env"), encoding="utf-8-sig", interpolate=False)
    except OSError as error:
        raise UsageError(f"cannot read .env: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError("cannot read .env: save it as UTF-8") from None
    return (values.get(variable) or "").strip()


_HARMLESS = 7  # so many of a key's first characters only name its issuer

_Path = tuple[str, ...]


@dataclass(frozen=True)
class _Piece:
    chunk: int
    holder: Json
    name: str
    length: int  # of the end of its text that may be part of the key


class KeyBlanker:
    """Blanks a key that a provider streams in pieces.

    A chunk whose text may begin the key waits until the next ones tell. Other chunks pass at once, unchanged.
    """

    def __init__(self, key: str | None) -> None:
        self._key = key
        self._held: deque[Json] = deque()
        self._count = 0
        self._begun: dict[_Path, tuple[str, list[_Piece]]] = {}  # the start of the key that each field ends with

    def feed(self, chunk: Json) -> list[Json]:
        """The chunks that may go on now, in order."""
        if self._key is None:
            return [chunk]
        self._held.append(chunk)
        self._count += 1
        for choice in choices_of(chunk):
            for path, holder, name in _texts(choice, (str(choice.get("index", 0)),)):
                self._read(self._key, path, holder, name)
        # A reply that ends in the key's first letter must not hold up the tool call after it.
        waiting = [
            pieces[0].chunk
            for begun, pieces in self._begun.values()
            if len(begun) > _HARMLESS or pieces[-1].chunk == self._count
        ]
        kept = self._count + 1 - min(waiting, default=self._count + 1)
        return [self._held.popleft() for _ in range(len(self._held) - kept)]

    def rest(self) -> list[Json]:
        return [self._held.popleft() for _ in range(len(self._held))]

    def _read(self, key: str, path: _Path, holder: Json, name: str) -> None:
        begun, pieces = self._begun.pop(path, ("", []))
        text = begun + holder[name]
        if 0 <= (start := text.find(key)) < len(begun):
            for piece in _last(pieces, len(begun) - start):
                piece.holder[piece.name] = piece.holder[piece.name][: -piece.length]
            text = holder[name] = BLANK + text[start + len(key) :].replace(key, BLANK)
            pieces = []
        if length := next((n for n in range(min(len(key) - 1, len(text)), 0, -1) if text.endswith(key[:n])), 0):
            pieces.append(_Piece(self._count, holder, name, len(holder[name])))
            self._begun[path] = text[-length:], _last(pieces, length)


def _last(pieces: list[_Piece], length: int) -> list[_Piece]:
    """The pieces that hold the last `length` characters."""
    kept = []
    for piece in reversed(pieces):
        if length > 0:
            kept.append(_Piece(piece.chunk, piece.holder, piece.name, min(piece.length, length)))
        length -= piece.length
    return kept[::-1]


def _texts(holder: Json, path: _Path) -> Iterator[tuple[_Path, Json, str]]:
    for name, value in holder.items():
        if isinstance(value, str) and value:
            yield (*path, name), holder, name
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from _texts(item, (*path, name, str(item.get("index", 0))))
