"""The exceptions that end a command with a plain message."""

from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in the input. The message is one line that names the cause and the remedy."""


class RunError(RuntimeError):
    """A run that failed for another reason, such as a full disk or a cancelled job."""


def name_some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items, for a message.

    >>> name_some(range(7), limit=3)
    '0, 1, 2 and 4 more'
    """
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
