"""The one exception for a user's mistake."""

from collections.abc import Iterable


class InputError(ValueError):
    """A mistake in the input. The message is one line that names the cause and the remedy."""


def name_some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items, for a message.

    >>> name_some(range(7), limit=3)
    '0, 1, 2 and 4 more'
    """
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
