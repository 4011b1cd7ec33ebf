"""The JSON Schema of scenario files, for editors. `python -m worlds.loaders.yaml_files.schema` prints it."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from worlds.loaders.yaml_files.extension import Extension
from worlds.loaders.yaml_files.format import ScenarioFile
from worlds.scenario.fault_schedule import KINDS


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_text() -> str:
    models = [
        (model, "validation", TypeAdapter(model).core_schema) for model in (ScenarioFile, Extension, *KINDS.values())
    ]
    references, schema = _Untitled().generate_definitions(models)  # type: ignore[arg-type]
    definitions: Any = schema

    def reference(model: type) -> Any:
        return references[model, "validation"]

    for kind in KINDS.values():
        definitions[kind.__name__].setdefault("required", []).append("kind")
    for model in (ScenarioFile, Extension):
        definitions[model.__name__]["properties"]["faults"]["items"] = {"oneOf": list(map(reference, KINDS.values()))}
    whole = {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "simengine scenario file",
        "if": {"required": ["extends"]},
        "then": reference(Extension),
        "else": reference(ScenarioFile),
        "$defs": definitions,
    }
    return json.dumps(whole, indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
