"""The real reason for a failed run. Nipype passes a node's exception on as text."""

import errno
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nipype_power.errors import InputError, RunError

_RAISED = re.compile(r"^\s*(?:\w+\.)*(\w*(?:Error|Exception)|KeyboardInterrupt)(?:: (.*))?$", re.M)
_NO_ROOM = re.compile(rf"\[Errno ({errno.ENOSPC}|{errno.EDQUOT}|{errno.EFBIG})\] ([\w ]+)")
_NO_FILE = re.compile(r"existing file, but a value of '(.*)' <class")
_NEEDS = re.compile(r"requires a value for input '(\w+)' because '(\w+)' is set")
_WRAPPERS = ("NodeExecutionError", "RuntimeError")  # in which Nipype passes a cause on
_RESUME = "run the same command to resume."


def failed_job(reason: str) -> dict[str, Any]:
    """Return what a plugin reports for a job that ended without a result."""
    lines = ["The job gave no result.\n", *traceback.format_exception_only(RunError(reason))]
    return {"result": None, "traceback": lines}


@contextmanager
def plain_failures(work: Path) -> Iterator[None]:
    """Turn what a run raises into an `InputError` or `RunError` of one line, or an interrupt."""
    crashes = set(work.glob("crash-*"))
    try:
        yield
    except (InputError, RunError):
        raise
    except Exception as error:
        text = "".join(traceback.format_exception(error))
        written = sorted(set(work.glob("crash-*")) - crashes)
        raise _explain(text, f" Details: {written[0]}" if written else "") from error


def _explain(text: str, details: str) -> BaseException:
    raised = _RAISED.findall(text)
    messages = dict(reversed(raised))  # the first of each kind
    if "KeyboardInterrupt" in messages:
        return KeyboardInterrupt()
    if "InputError" in messages:
        return InputError(messages["InputError"])
    if "TraitError" in messages and (found := _NO_FILE.search(text)):
        return InputError(f"{found[1]} does not exist. Check the path.")
    if found := _NEEDS.search(text):
        return InputError(f"`{found[2]}` only goes with `{found[1]}`. Leave it out.")
    if "RunError" in messages:
        return RunError(messages["RunError"] + details)
    if found := _NO_ROOM.search(text):
        return RunError(
            f"Cannot write: {found[2]}. Earlier results are untouched. Make room in the work and "
            f"output folders, and {_RESUME}"
        )
    if any(name.endswith("MemoryError") for name in messages):
        return RunError(f"Out of memory. Allow more or use fewer threads, and {_RESUME}{details}")
    causes = [own for own in raised if own[0] not in _WRAPPERS] or raised
    name, message = causes[0] if causes else ("an error", "")
    return RunError(f"The run failed with {name}: {message.rstrip('.')}.{details}")
