"""A progress bar for the node that is at work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from nipype_power.interfaces.base import PROGRESS_LOG

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class _Bars(logging.Handler):
    """Shows a bar on a terminal, once a task has taken long enough to need one."""

    bar: tqdm | None = None
    task = ""

    def emit(self, record: logging.LogRecord) -> None:
        task, share = record.__dict__["task"], record.__dict__["share"]
        if self.bar is None or self.task != task or share < self.bar.n:
            self.close()
            self.task = task
            self.bar = tqdm(
                desc=task, total=1, delay=0.5, leave=False, disable=None, bar_format=_FORMAT
            )
        self.bar.update(share - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the progress that nodes report."""
    handler = _Bars()
    PROGRESS_LOG.setLevel(logging.DEBUG)
    PROGRESS_LOG.addHandler(handler)
    try:
        yield
    finally:
        PROGRESS_LOG.removeHandler(handler)
        handler.close()
