"""Progress, on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

T = TypeVar("T")

LOG_SECONDS = 20.0


def track(items: Iterable[T], description: str, total: int, completed: int = 0) -> Iterator[T]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield from _logged(items, description.strip(), total, completed)
        return
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
    # No refreshing thread: workers are forked while the bar is up.
    with Progress(*columns, console=console, auto_refresh=False) as progress:
        task = progress.add_task(f"{description:<32}", total=total, completed=completed)
        for item in items:
            yield item
            progress.update(task, advance=1, refresh=True)


def _logged(items: Iterable[T], description: str, total: int, completed: int) -> Iterator[T]:
    start = shown = monotonic()
    for done, item in enumerate(items, completed + 1):
        yield item
        if done == total or monotonic() - shown >= LOG_SECONDS:
            shown = monotonic()
            left = (shown - start) * (total - done) / (done - completed)
            ending = f", about {left:.0f} s left" if done < total else ""
            print(
                f"{description}: {done}/{total} in {shown - start:.0f} s{ending}", file=sys.stderr, flush=True
            )
