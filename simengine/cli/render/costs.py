"""What `simengine costs` prints."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from scorers.series.costs import usual_wait
from simengine.cli.render.text import plain
from simengine.summary.costs import Costs


def print_costs(costs: Costs) -> None:
    def amount(value: float | None) -> str:
        return "unknown" if value is None else f"${value:,.4f}" if costs.unit == "usd" else f"{value:,.0f}"

    names = [plain(f"{number}: {each.arm}, {each.model or 'no model'}") for number, each in enumerate(costs.designs, 1)]
    curves = [design.cost for design in costs.designs]
    table = Table("", *(Column(Text(name)) for name in names), box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_row("Outcome", *(design.outcome for design in costs.designs))
    for label, field in (
        ("Set-up", "setup"),
        ("Steady, a fire", "steady"),
        ("Changes", "change"),
        ("Repairs", "repair"),
    ):
        table.add_row(label, *(amount(getattr(curve, field)) for curve in curves))
    table.add_row("Between two fires", *(amount(usual_wait(curve)) for curve in curves))
    for fire in range(len(curves[0].by_fire)):
        cells = (f"{amount(curve.by_fire[fire])} ({amount(curve.cumulative[fire])})" for curve in curves)
        table.add_row(f"Fire {fire + 1} (so far)", *cells)
    unit = "US dollars" if costs.unit == "usd" else "estimated tokens" if costs.estimated else "tokens"
    print(plain(f"{costs.scenario}: {unit}, on {costs.evidence} evidence"))
    Console(highlight=False).print(table)
    for each in costs.crossings:
        when = f"{'would be' if each.projected else 'is'} cheaper than {each.dearer + 1} from fire {each.fire} on"
        print(f"{each.cheaper + 1} {when}{', at their steady rates' if each.projected else ''}.")
