"""Assembles the HTML file, whose policy allows only our script and our style, each by its hash."""

import base64
import gzip
import hashlib
import html
import json
import re
from collections.abc import Mapping
from graphlib import TopologicalSorter
from importlib import resources
from string import Template

_ASSETS = resources.files("simengine._report") / "assets"
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async function|function|class|const) (\w+))", re.MULTILINE)

compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode  # `dumps` would make one for each call


def pack(text: str) -> str:
    """Gives gzip in base64, which no text can break out of."""
    return base64.b64encode(gzip.compress(text.encode(errors="replace"), 6, mtime=0)).decode()


def render(title: str, blobs: Mapping[str, str]) -> str:
    script, style = linked(assets(".js")), "\n".join(assets(".css").values())
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; base-uri 'none'; form-action 'none'"
    )
    data = "\n".join(f'<script type="text/plain" id="{name}">{blob}</script>' for name, blob in blobs.items())
    shell = Template(assets(".html")["page"])
    return shell.substitute(title=html.escape(title), policy=policy, style=style, script=script, data=data)


def assets(suffix: str) -> dict[str, str]:
    names = sorted(asset.name for asset in _ASSETS.iterdir() if asset.name.endswith(suffix))
    return {name.removesuffix(suffix): (_ASSETS / name).read_text("utf-8") for name in names}


def linked(modules: Mapping[str, str]) -> str:
    """Joins ES modules into one script, since a page in one file has no addresses to import from.

    Each keeps a scope of its own, and runs after those that it imports. Only named imports and exports are read.
    """
    imports = {name: [other for _, other in _IMPORT.findall(source)] for name, source in modules.items()}
    scopes = []
    for name in TopologicalSorter(imports).static_order():
        exports = ", ".join(each for _, each in _EXPORT.findall(modules[name]))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = $\2;", modules[name]))
        scopes.append(f"const ${name} = await (async () => {{\n{body}return {{ {exports} }};\n}})();\n")
    return "".join(scopes)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
