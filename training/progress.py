"""Progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: int, completed: int = 0) -> Iterator[T]:
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
    # No refreshing thread: workers are forked while the bar is up.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False) as progress:
        task = progress.add_task(f"{description:<32}", total=total, completed=completed)
        for item in items:
            yield item
            progress.update(task, advance=1, refresh=True)
