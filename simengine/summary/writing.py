"""Writes a summary's four files. Text from a run stays text in each."""

import csv
import io
import json
import re
import secrets
from collections.abc import Iterable
from os import PathLike

from simengine._base.environment import user_path
from simengine._base.errors import UsageError
from simengine._records.results import RunResult
from simengine.cli.render.text import plain
from simengine.summary.baseline import Baseline, as_summary
from simengine.summary.comparison import Comparison, compare, comparison_lines
from simengine.summary.conditions import canonical
from simengine.summary.junit import junit
from simengine.summary.model import MERGED, Summary
from simengine.summary.tables import headline, tables

_FIELDS = ("scenario", "arm", "model", "persona_model", "evidence", "profile", "seed", "outcome", "reason", "cost")
_LATER_FIELDS = ("tokens_estimated", "virtual_seconds", "real_seconds", "digest", "path")
_CONTROL = re.compile(r"(?![\t\r\n])[\x00-\x1f\x7f-\x9f]")  # a terminal would act on these
# Besides markup: what GitHub would turn into a link, a mention, an emoji or mathematics.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)


def write_summary(summary: Summary, folder: str | PathLike[str], baseline: Baseline | None = None) -> None:
    """summary.md, merged.json, results.csv and junit.xml, each replaced whole. The first and last heed a baseline."""
    comparison = None if baseline is None else compare(summary, as_summary(baseline))
    files = {
        "summary.md": _markdown(summary, comparison),
        MERGED: json.dumps(summary.model_dump(mode="json"), separators=(",", ":")) + "\n",
        "results.csv": _csv(summary),
        "junit.xml": junit(summary, comparison),
    }
    target = user_path(folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            draft = target / f".{name}.{secrets.token_hex(3)}.part"
            try:
                draft.write_bytes(text.encode(errors="backslashreplace"))
                draft.replace(target / name)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write the summary to {target}: {error.strerror}") from None


def _markdown(summary: Summary, comparison: Comparison | None) -> str:
    def text(words: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", plain(words))

    def row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(text, cells))} |"

    blocks = ["# Summary", text(headline(summary))]
    if comparison:
        findings = comparison_lines(comparison.differences, comparison.regressions)
        blocks += ["## Against the baseline", "\n".join(f"- {text(line)}" for line in findings)]
    for table in tables(summary):
        lines = [row(table.columns), "|" + "---|" * len(table.columns), *map(row, table.rows)]
        blocks += [f"## {text(table.title)}", text(table.note), "\n".join(lines)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _csv(summary: Summary) -> str:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        is_formula = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
        return ("'" if is_formula else "") + _CONTROL.sub(lambda found: plain(found[0]), value)

    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow([*_FIELDS, "tokens", *_LATER_FIELDS, "group", "label", "conditions"])
    for number, group in enumerate(summary.groups):
        for place in group.runs:
            run = summary.runs[place]
            fields = run.model_dump(mode="json", include={*_FIELDS, *_LATER_FIELDS})
            values = [*map(fields.get, _FIELDS), _tokens(run), *map(fields.get, _LATER_FIELDS)]
            writer.writerow(map(cell, [*values, number, group.label, canonical(group.conditions)]))
    return output.getvalue()


def _tokens(run: RunResult) -> int | None:
    ledger = run.ledger
    if not ledger or ledger.prompt_tokens is None or ledger.completion_tokens is None:
        return None
    return ledger.prompt_tokens + ledger.completion_tokens
