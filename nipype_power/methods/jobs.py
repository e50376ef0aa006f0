"""The one way in which a long computation is split between the jobs of a cluster.

Every job runs the same code, and computes only its share of the blocks. A last run of that code
finds all blocks done, and so gives the very numbers of a run that was never split.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from nipype_power.methods.parallel import Progress, no_progress

Block = TypeVar("Block")
Result = TypeVar("Result")


class Job:
    """One of ``n_jobs`` runs, to which the blocks of a computation are dealt in turn.

    Parameters
    ----------
    number : int
        Which of them, from 0.
    n_jobs : int, optional
        If given, ``done`` receives this job's results, for the last run; the method's own result
        is incomplete. Without it, this is the last run, or the only one.
    done : mapping, optional
        The results of blocks that other jobs computed, by their turn.

    Examples
    --------
    >>> first, second = Job(0, 2), Job(1, 2)
    >>> list(first.map(str, range(3))), list(second.map(str, range(3)))
    (['0', '2'], ['1'])
    >>> list(Job(done=first.done | second.done).map(print, range(3)))
    ['0', '1', '2']
    """

    def __init__(
        self, number: int = 0, n_jobs: int | None = None, done: Mapping[int, Any] | None = None
    ) -> None:
        self.number, self.n_jobs, self.done = number, n_jobs, dict(done or {})
        self._turns = itertools.count()

    def share(self, blocks: Sequence[Block]) -> Sequence[Block]:
        """Return this job's blocks, for a method whose partial results can be joined."""
        return blocks[self.number :: self.n_jobs]

    def map(
        self,
        function: Callable[[Block], Result],
        blocks: Iterable[Block],
        progress: Progress = no_progress,
    ) -> Iterator[Result]:
        """Yield ``function(block)`` in order, for the blocks that are this job's or are done.

        Turns go on from one call to the next, so which blocks there are must not depend on the
        results of earlier ones.
        """
        listed = list(blocks)
        for position, block in enumerate(listed, 1):
            turn = next(self._turns)
            if turn in self.done:
                yield self.done[turn]
            elif turn % (self.n_jobs or 1) == self.number:
                result = function(block)
                if self.n_jobs:
                    self.done[turn] = result
                yield result
            progress(position / len(listed))
