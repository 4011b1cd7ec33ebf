"""A price list with a threshold, a step and a surcharge."""

from .seeded import SeededTask
from .world import Cases, Recipe, Rule, Settings, calling

_SOLUTION = """\
def fee(total, grams, island):
    mainland = 0 if total >= $free_from else $base + $per_kilo * ((grams - 1) // 1000)
    return mainland + ($island if island else 0)
"""


def _cases(it: Settings) -> Cases:
    base, free_from = it["base"], it["free_from"]
    return {
        "large order": [([90_000, 4000, False], 0)],
        "base fee": [([100, 1, False], base), ([100, 1000, False], base)],
        "threshold": [([free_from, 500, False], 0), ([free_from - 1, 500, False], base)],
        "weight": [([100, 1001, False], base + it["per_kilo"]), ([100, 3000, False], base + 2 * it["per_kilo"])],
        "islands": [([90_000, 500, True], it["island"])],
    }


class ShippingFee(SeededTask):
    id = "teams/shipping_fee"
    summary = "Price a parcel by a tariff that only the specification gives."
    recipe = Recipe(
        name="shipping_fee",
        brief="The shop has a new shipping tariff. Make `fee` in shipping.py follow it. Large orders still ship free.",
        terms="`fee(total, grams, island)` takes an order's total in cents, its weight (at least 1 gram) and whether "
        "it goes to an island. It returns whole cents.",
        rules=(
            Rule("base", "A parcel of up to 1000 grams costs {} cents.", 500, range(310, 490, 10)),
            Rule(
                "free_from",
                "An order of {} cents or more pays for neither parcel nor weight.",
                5000,
                range(5500, 9900, 100),
            ),
            Rule("per_kilo", "Each further kilogram, or part of one, adds {} cents.", 100, (85, 130)),
            Rule("island", "An island adds {} cents to every order, even one that ships free.", 1000, (650, 1240)),
        ),
        file="shipping.py",
        starter="def fee(total, grams, island):\n    return 700\n",
        answer=calling("shipping", "fee"),
        cases=_cases,
        solution=_SOLUTION,
    )
