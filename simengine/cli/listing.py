"""What `simengine list` prints."""

from typing import Any

from arms.external import ExternalArm
from simengine.registry import BUILT_IN
from worlds import catalog


def catalogue() -> dict[str, list[dict[str, Any]]]:
    scenarios = [
        {
            "id": cell.id,
            "summary": cell.summary,
            "role": cell.role,
            "plans": list(scenario.plans),
            "needs": sorted(scenario.needs),
            "default_weeks": scenario.default_weeks,
            "parameters": scenario.parameters_type().model_dump(mode="json"),
        }
        for scenario, cell in catalog.cells().values()
    ]
    arms = [
        {
            "name": arm.name,
            "summary": arm.summary,
            "version": arm.version,
            "external": issubclass(arm, ExternalArm),
            "lacks": sorted(arm.lacks),
        }
        for arm in BUILT_IN
    ]
    return {"scenarios": scenarios, "arms": arms}


def print_catalogue() -> None:
    listed = catalogue()
    print("Scenarios")
    for scenario in listed["scenarios"]:
        print(f"  {scenario['id']:34}  {scenario['summary']} Plans: {', '.join(scenario['plans'])}.")
    print("\nArms")
    width = max(len(arm["name"]) for arm in listed["arms"])
    for arm in listed["arms"]:
        print(f"  {arm['name']:{width}}  {arm['summary']}")
