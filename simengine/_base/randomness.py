"""Named random streams, so that a new draw in one place moves nothing elsewhere."""

import hashlib
import json
import random


def stream(seed: int, *name: str | int) -> random.Random:
    """The generator for `name` under `seed`: the same in every process and on every machine."""
    key = hashlib.sha256(json.dumps([seed, *name]).encode()).digest()
    return random.Random(int.from_bytes(key))
