"""Data as the page holds it: gzip in base64, which no text can break out of."""

import base64
import gzip
import json


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def pack(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()
