"""Assembles the HTML file, whose policy allows only our script, our style and Plotly, each by its hash."""

import base64
import functools
import gzip
import hashlib
import html
import json
import re
from collections.abc import Mapping
from importlib import metadata, resources
from pathlib import Path
from string import Template

from simengine._base.errors import SetupError


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def pack(text: str) -> str:
    """Gives gzip in base64, which no text can break out of."""
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()


_ASSETS = resources.files("simengine._report") / "assets"
_ORDER = {"words.js": -1, "app.js": 1}  # the first has constants that others need at once; the last starts the page
# Plotly adds a style sheet for maps unless an element has that sheet's id. We draw no maps.
_PLOTLY_SHEET = re.compile(r'getElementById\("([0-9a-f]{64})"\)')


def render(title: str, blobs: Mapping[str, str], with_plotly: bool) -> str:
    script, style = _joined(".js"), _joined(".css")
    scripts, placeholders = [script], []
    if with_plotly:  # packed like a run, so that only the plots wait for it
        plotly, packed = _plotly()
        scripts.append(plotly)
        placeholders = _PLOTLY_SHEET.findall(plotly)
        blobs = {**blobs, "plotly": packed}
    policy = (
        f"default-src 'none'; script-src {' '.join(map(_hash, scripts))}; "
        f"style-src {_hash(style)} {_hash('')}; "  # Plotly fills an empty sheet rule by rule
        "base-uri 'none'; form-action 'none'"
    )
    data = [f'<script type="text/plain" id="{name}">{blob}</script>' for name, blob in blobs.items()]
    data += [f'<template id="{name}"></template>' for name in placeholders]
    shell = Template((_ASSETS / "page.html").read_text("utf-8"))
    return shell.substitute(title=html.escape(title), policy=policy, style=style, script=script, data="\n".join(data))


def _joined(suffix: str) -> str:
    names = [asset.name for asset in _ASSETS.iterdir() if asset.name.endswith(suffix)]
    names.sort(key=lambda name: (_ORDER.get(name, 0), name))
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)


@functools.cache
def _plotly() -> tuple[str, str]:
    """Gives Plotly's script, plain and packed. The Python package is never imported."""
    try:
        bundle = metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
        source = Path(str(bundle)).read_text("utf-8")
    except (metadata.PackageNotFoundError, OSError):
        raise SetupError("the report's plots need plotly.js: pip install --force-reinstall plotly") from None
    return source, pack(source)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
