"""Importing a library without those of its imports that a command seldom needs. Each loads when it is first used."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from types import ModuleType
from typing import Any


@contextmanager
def postponed(names: Iterable[str]) -> Iterator[None]:
    """Within the block, importing one of these modules, or a name from one, gives a stand-in. List packages too."""
    sys.modules.update({name: _Module(name) for name in names if name not in sys.modules})
    try:
        yield
    finally:
        _withdraw()


class _StandIn:
    """Passes attributes and calls on to the module or function of this name."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real(), name)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._real()(*arguments, **keywords)

    def _real(self) -> Any:
        _withdraw()
        return resolve_name(self.__name__)


class _Module(_StandIn, ModuleType):
    def __init__(self, name: str) -> None:
        ModuleType.__init__(self, name)
        self.__path__, self.__all__ = [], list[str]()

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is not self:
            return super().__getattr__(name)
        if name.startswith("__"):
            raise AttributeError(name)
        return _StandIn(f"{self.__name__}.{name}")


def _withdraw() -> None:
    for name, module in sys.modules.copy().items():
        if type(module) is _Module:
            del sys.modules[name]
