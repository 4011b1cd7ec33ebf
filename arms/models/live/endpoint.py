"""Where a provider is, and the one key that may be sent there."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from dotenv import dotenv_values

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
    """Raises UsageError for a bad address or a missing key. It contacts nobody."""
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
    """No message repeats the address, which may hold a secret."""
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
