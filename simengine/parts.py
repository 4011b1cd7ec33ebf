"""What a scenario in Python is made of. The built-in ones import the same names, from `worlds.kit`."""

from typing import TYPE_CHECKING

from worlds import kit as _kit

if TYPE_CHECKING:
    from worlds.kit import *  # noqa: F403
else:  # a star import would load the names that the kit puts off
    __all__ = _kit.__all__

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_kit, name)

    def __dir__() -> list[str]:
        return __all__
