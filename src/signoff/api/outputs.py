"""What every result can do: be saved, printed, and shown in a notebook."""

import html
import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from signoff.base.files import write_texts
from signoff.base.records import Record
from signoff.base.settings import SETTINGS_FILE

RESULTS_FILE, REPORT_FILE = "results.json", "report.html"


@dataclass(frozen=True, repr=False)
class Reported(ABC):
    """A result with figures and a report. Printing it gives a summary."""

    FILES: ClassVar[tuple[str, ...]] = (RESULTS_FILE, SETTINGS_FILE, REPORT_FILE)

    settings: str = field(default="", kw_only=True)  # the TOML that repeats the run

    if TYPE_CHECKING:  # each result has a field of this name

        @property
        def results(self) -> Record: ...

    @abstractmethod
    def to_html(self) -> str:
        """The report: one page that needs no network."""

    def to_json(self) -> str:
        """The text of results.json."""
        return self.results.model_dump_json(indent=1) + "\n"

    def texts(self) -> tuple[str, ...]:
        """The text of each of `FILES`."""
        return self.to_json(), self.settings, self.to_html()

    def files(self, folder: Path) -> dict[Path, str]:
        """The files that `save` writes, with their texts."""
        return {folder / name: text for name, text in zip(self.FILES, self.texts(), strict=True)}

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the files, and give the report's path. Earlier ones go only with `overwrite`."""
        folder = Path(folder).expanduser()
        write_texts(self.files(folder), overwrite=overwrite)
        return folder / REPORT_FILE

    def _repr_html_(self) -> str:
        page, size = html.escape(self.to_html()), "width:100%;height:40rem;border:0"
        frame = f'title="signoff report" sandbox="allow-scripts" style="{size}"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'
