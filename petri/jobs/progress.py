"""A progress bar on stderr."""

import contextlib
from collections.abc import Iterator

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn


class Bar:
    def __init__(self, progress: Progress, total: int, unit: str) -> None:
        self._progress, self._task = progress, progress.add_task(unit, total=total)

    def show(self, done: int, total: int | None = None) -> None:
        self._progress.update(self._task, completed=done, total=total)

    def advance(self, more: int = 1) -> None:
        self._progress.advance(self._task, more)

    def say(self, text: str) -> None:
        """Print a line above the bar. It also reaches a log, where no bar is drawn."""
        self._progress.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextlib.contextmanager
def progress_bar(total: int, unit: str, shown: bool = True) -> Iterator[Bar]:
    console = Console(stderr=True, quiet=not shown)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    progress = Progress(*columns, console=console, transient=True, refresh_per_second=2)
    with progress if shown and console.is_terminal else contextlib.nullcontext():
        yield Bar(progress, total, unit)
