"""What the explanations of a node and of a pair share: saving their picture, and their display in a notebook."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from ...system.atomic import write_bytes


class Illustrated(ABC):
    @property
    @abstractmethod
    def headline(self) -> str: ...

    @abstractmethod
    def png(self) -> bytes: ...

    def save(self, path: str | os.PathLike) -> None:
        """Write the picture as PNG."""
        write_bytes(Path(path), self.png())

    def _repr_html_(self) -> str:
        from ...report.templating import render

        return render("explanation.html", text=repr(self), headline=self.headline, picture=self.png())
