"""A released name or parameter stays. Add new ones to the sample, and never take a line out of it."""

import importlib
import inspect
import json
import re
from pathlib import Path
from typing import get_origin

import pytest
from pydantic import BaseModel

import simengine
from simengine._base.packages import PACKAGES

ROOT = Path(__file__).parents[2]
MODULES = {name: importlib.import_module(name) for name in ("simengine", "simengine.parts", "simengine.summary")}
# In each, `name` is required, `name=` is optional, and those after a `*` are keywords. A model's fields are `.name`.
RELEASED = json.loads((Path(__file__).with_name("samples") / "public-names.json").read_text())


def parameters_of(thing):
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return [], [f".{name}" for name in (*thing.model_fields, *thing.model_computed_fields)]
    if not callable(thing) or get_origin(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return [], []
    positional, keywords = [], []
    for each in inspect.signature(thing).parameters.values():
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        word = stars + each.name + ("" if each.default is each.empty else "=")
        (keywords if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else positional).append(word)
    return positional, keywords


def test_the_sample_has_every_export():
    exported = {f"{name}.{export}" for name, module in MODULES.items() for export in module.__all__}
    assert exported - set(RELEASED) == set()


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_name_takes_what_it_took(name):
    thing = simengine
    for part in name.split(".")[1:]:
        thing = getattr(thing, part)
    positional, keywords = parameters_of(thing)
    were_positional, were_keywords = (words.split() for words in RELEASED[name].partition("* ")[::2])
    assert positional[: len(were_positional)] == were_positional
    assert set(were_keywords) <= set(keywords)
    added = {*positional, *keywords} - {*were_positional, *were_keywords}
    assert [word for word in added if word.isidentifier()] == [], "a new parameter needs a default"


def test_type_checkers_see_the_same_exports():
    assert sorted(re.findall(r"import (\w+) as \1", inspect.getsource(simengine))) == simengine.__all__


def test_the_docs_list_every_export():
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/api.md").read_text()))
    assert {export for module in MODULES.values() for export in module.__all__} - listed == set()


def test_docs_and_examples_import_only_public_modules():
    files = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.py")]
    ours = rf"(?m)^\s*(?:from|import) ((?:{'|'.join(PACKAGES)})\b[\w.]*)"
    imported = {module for file in files for module in re.findall(ours, file.read_text())}
    assert "simengine" in imported
    assert imported <= set(MODULES)
