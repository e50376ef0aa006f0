"""A function for each command that analyzes."""

import functools
import inspect
import os
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from nipype_power.notebook.command import Command
from nipype_power.notebook.result import Result

Function = TypeVar("Function", bound=Callable[..., Result])

_SCANS = (
    "A list, in the order of the table's rows unless the files' names hold sub-<ID>, or a mapping "
    "from participant ID."
)
_LEADING = {
    "images": "paths or images\n    nibabel or nilearn images, one 4-D image, or a DataFrame of "
    f"participants × features. {_SCANS}",
    "participants": "path or DataFrame\n    A row for each participant, or for each image. The "
    "IDs are in a column or in the index.",
    "timeseries": f"paths, arrays or DataFrames\n    Frames × parcels of each scan. {_SCANS}",
    "bold": "paths or images\n    Realigned 4-D runs on one grid.",
    "events": "paths or DataFrames\n    BIDS events: one table a run, or one for all.",
    "maps": "paths or images\n    Statistic maps in one space.",
    "model": "path\n    The ``model.json`` of a prediction.",
    "first": "Result or path\n    The first analysis, or a paper's map or table of coordinates.",
}


def _from_command(function: Function) -> Function:
    """Give a function the keywords, defaults, help and work of the command that has its name."""
    own = inspect.signature(function)
    *leading, _ = own.parameters.values()
    command = Command(function.__name__, positional=leading[0].name)

    @functools.wraps(function)
    def analyze(*values: Any, **settings: Any) -> Result:
        given = own.bind(*values, **settings).arguments
        return _run(command, command.known(given.pop("settings", {}) | given))

    signature, entries = command.describe(leading)
    first = "\n".join(f"{each.name} : {_LEADING[each.name]}" for each in leading)
    analyze.__signature__ = signature  # type: ignore[attr-defined]
    analyze.__doc__ = (
        f"{function.__doc__}\n\nThe keywords are the flags of ``nipype-power {command.name}``. "
        "In place of a file, it takes the image, matrix or DataFrame that the file holds.\n\n"
        f"Parameters\n----------\n{first}\n{entries}\n\nReturns\n-------\nResult\n"
    )
    return analyze  # type: ignore[return-value]


def _run(command: Command, settings: dict[str, Any]) -> Result:
    from nipype_power.notebook.staging import Stage

    os.environ["NIPYPE_NO_ET"] = "1"  # or Nipype asks a server for its latest version
    scratch, here = TemporaryDirectory(prefix="nipype_power_"), Path.cwd()
    with_files = [keyword for keyword in settings if command.takes_files(keyword)]
    staged = Stage(Path(scratch.name, "objects")).with_paths(settings, with_files)
    output = Path(staged.get("output_dir") or Path(scratch.name, "out")).absolute()

    def publish(folder: Path) -> None:
        # A second call finds the work done, and only writes the folder.
        work = Path(f"{output}-work" if "output_dir" in settings else f"{scratch.name}/work")
        with chdir(here):
            command.run({"work_dir": work} | staged | {"output_dir": folder})

    publish(output)
    return Result(output, publish)


@_from_command
def regress(images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Find where the brain relates to a measure, or where conditions or groups differ."""


@_from_command
def pls(images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Find the brain patterns that relate to behavior or to the task."""


@_from_command
def stability(images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Measure whether a map replicates, and forecast the sample size that it needs."""


@_from_command
def similarity(maps: Any, **settings: Any) -> Result:
    """Compare statistic maps."""


@_from_command
def power(images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Plan a study's sample size, from a pilot or a stated effect."""


@_from_command
def predict(timeseries: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Predict a score or a diagnosis from connectivity."""


@_from_command
def apply(model: Any, timeseries: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Apply a model that `predict` exported to a new sample."""


@_from_command
def decode(bold: Any = None, events: Any = None, **settings: Any) -> Result:
    """Classify time points, conditions or participants."""


@_from_command
def searchlight(bold: Any = None, events: Any = None, **settings: Any) -> Result:
    """Map where time points, conditions or participants can be classified."""


@_from_command
def replicate(first: Any, images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Test the findings of a first analysis, or of a paper, in a second sample."""


@_from_command
def reliability(images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Map the test-retest reliability of each feature."""


@_from_command
def budget(images: Any = None, participants: Any = None, **settings: Any) -> Result:
    """Trade participants against minutes of scanning, for a target or a budget."""
