"""The Typer application, and the options that its commands share."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from simengine._base.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep the last value of an option that takes one, and drop the others unseen."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise UsageError(f"{option.opts[0]} is given {count} times, and `{self.name}` takes it once")
        return super().parse_args(ctx, args)


class _Application(typer.Typer):
    def command(self, name: str | None = None, **settings: Any) -> Callable[[F], F]:
        return super().command(name, cls=_Command, **settings)


app = _Application(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where each run gets a folder of its own.")]
Run = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Targets = Annotated[list[str], Argument(metavar="TARGET...", help="A track, track/scenario, all, or a file.")]
ArmName = Annotated[str, Option(metavar="NAME", help="The assistant under test; see `list`.")]
ModelName = Annotated[str | None, Option(metavar="NAME", help="A provider's model, or scripted:PLAN; see `list`.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="A live model's provider. Default: OpenRouter.")]
MaxTokens = Annotated[int | None, Option(metavar="N", help="Stop once this many tokens are used in all.")]
MaxCost = Annotated[float | None, Option(metavar="USD", help="Stop once this much is spent in all.")]
PersonaModel = Annotated[
    str | None, Option(metavar="NAME", help="The people's voice: rules, or a model. Default: a live --model.")
]
Weeks = Annotated[int | None, Option(metavar="N", help="Virtual weeks; each scenario has a default.")]
Start = Annotated[str | None, Option(metavar="ISO_DATE", help="The first day, from 14:00. Default: 2027-03-01.")]
Zone = Annotated[str | None, Option(metavar="IANA_ZONE", help="The owner's and the harness's zone. Default: UTC.")]
PaceName = Annotated[str, Option(metavar="NAME", help="real, exact, step or leap: what a jump may pass.")]
ProfileName = Annotated[str, Option(metavar="NAME", help="workplace or stock: the harness's settings.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A scenario's parameter, arm.* or limits.*.")
]
Mounts = Annotated[list[Path] | None, Option(metavar="PATH", help="Show a path to the arm, read-only.")]


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    """Reads what `--set` gave, by key."""
    from simengine._records.settings import once_each, parse_assignment

    return once_each(map(parse_assignment, assignments or ()), "--set")


def settings_in(options: Mapping[str, Any], *, without: Collection[str] = ()) -> dict[str, Any]:
    """Picks a run's settings from a command's `locals()`, as the public functions take them."""
    from simengine._records.settings import ARGUMENTS

    given = {name: options[name] for name in ARGUMENTS if name in options and name not in without}
    return given | {"set": assigned(options["assignments"]), "mount": options["mount"] or ()}
