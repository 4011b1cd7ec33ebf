"""What `simengine check-arm` prints."""

import textwrap

from simengine._checks.check_arm.trial import Report
from simengine.cli.render.text import plain

_LABELS = {"pass": "ok", "fail": "FAIL", "skip": "skip"}
_INDENT = " " * 16


def print_report(report: Report) -> None:
    for probe in report.probes:
        print(f"{_LABELS[probe.status]:6}{probe.name:10}{plain(probe.detail)}")
        if probe.mend:
            print(textwrap.fill(probe.mend, 110, initial_indent=_INDENT, subsequent_indent=_INDENT))
    if report.cut_short:
        print(f"\nThe check is not complete: {plain(report.cut_short)}. Offer that tool, or give a live --model.")
    print(f"\nRun: {report.path}")
