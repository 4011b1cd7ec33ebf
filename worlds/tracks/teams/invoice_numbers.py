"""A numbering scheme with a fiscal year and a check figure."""

from .seeded import SeededTask
from .world import Cases, Recipe, Rule, Settings, calling

_SOLUTION = """\
def number(year, month, serial):
    if serial < 1:
        raise ValueError("a serial starts at 1")
    fiscal = year if month >= $month else year - 1
    return f"$prefix-{fiscal}-{serial:0${width}d}-{serial % $modulus}"
"""


def _cases(it: Settings) -> Cases:
    def written(year: int, serial: str, check: int) -> str:
        return f"{it['prefix']}-{year}-{serial.rjust(it['width'], '0')}-{check}"

    opens, modulus = it["month"], it["modulus"]
    return {
        "bad serial": [([2031, 12, 0], {"raised": "ValueError"})],
        "form": [([2031, 12, 3], written(2031, "3", 3))],
        "fiscal year": [([2031, opens, 1], written(2031, "1", 1)), ([2031, opens - 1, 1], written(2030, "1", 1))],
        "check figure": [([2031, 12, 5 * modulus + 2], written(2031, str(5 * modulus + 2), 2))],
    }


class InvoiceNumbers(SeededTask):
    id = "teams/invoice_numbers"
    summary = "Number invoices by the scheme that the accountants chose."
    recipe = Recipe(
        name="invoice_numbers",
        brief="Accounting has a new scheme for invoice numbers. Put it into `number` in invoices.py. "
        "A serial below 1 must raise ValueError.",
        terms="`number(year, month, serial)` returns four parts joined by hyphens: a prefix, the fiscal year, the "
        "serial and a check figure. A serial below 1 must raise ValueError.",
        rules=(
            Rule(
                "month",
                "A fiscal year opens in month {}, and is named for the year in which it opens.",
                1,
                range(2, 11),
            ),
            Rule("modulus", "The check figure is the serial modulo {}, not padded.", 10, (7, 9, 11, 13)),
            Rule("prefix", "The prefix is `{}`.", "INV", ("RG", "FAK")),
            Rule("width", "The serial is padded with zeros to {} digits.", 6, (5,)),
        ),
        file="invoices.py",
        starter="def number(year, month, serial):\n    return str(serial)\n",
        answer=calling("invoices", "number"),
        cases=_cases,
        solution=_SOLUTION,
    )
