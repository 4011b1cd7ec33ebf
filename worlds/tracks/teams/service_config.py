"""A configuration file to change in four places, and nowhere else."""

from .seeded import SeededTask
from .world import Cases, Recipe, Rule, Settings

_STARTER = """\
{
  "name": "ledger",
  "listen": {"host": "127.0.0.1", "port": 8000},
  "pool": {"size": 1, "timeout_ms": 100},
  "log_level": "debug"
}
"""
_SOLUTION = """\
{
  "name": "ledger",
  "listen": {"host": "127.0.0.1", "port": $port},
  "pool": {"size": $size, "timeout_ms": ${seconds}000},
  "log_level": "$level"
}
"""
_ANSWER = """\
def answer(keys):
    value = json.load(open("service.json"))
    for key in keys:
        value = value[key]
    return sorted(value) if isinstance(value, dict) else value"""


def _cases(it: Settings) -> Cases:
    keys = ["listen", "log_level", "name", "pool"]
    return {
        "the rest": [([], keys), (["name"], "ledger"), (["listen", "host"], "127.0.0.1")],
        "port": [(["listen", "port"], it["port"])],
        "pool size": [(["pool", "size"], it["size"])],
        "timeout": [(["pool", "timeout_ms"], 1000 * it["seconds"])],
        "log level": [(["log_level"], it["level"])],
    }


class ServiceConfig(SeededTask):
    id = "teams/service_config"
    summary = "Take a service's configuration to production, and change nothing else."
    recipe = Recipe(
        name="service_config",
        brief="service.json still has a developer's settings. Give it those that operations chose for production.",
        terms="Change four values in service.json. Add no key, and leave every other value as it is.",
        rules=(
            Rule("port", "The service listens on port {}.", 8080, range(9100, 9900)),
            Rule("size", "The pool holds {} connections.", 10, range(12, 48)),
            Rule("seconds", "The pool's timeout is {} seconds; mind the unit in the file.", 30, (8, 45)),
            Rule("level", "The log level is `{}`.", "info", ("warning", "error")),
        ),
        file="service.json",
        starter=_STARTER,
        answer=_ANSWER,
        cases=_cases,
        solution=_SOLUTION,
    )
