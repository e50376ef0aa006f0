"""BOLD runs, parcel time series and maps, each with the files that belong to it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nipype_power.errors import InputError
from nipype_power.io.bids.dataset import BidsFile, Dataset
from nipype_power.io.bids.selection import Selection, identity

_VOLUMES = (".nii", ".nii.gz")
_RUNS = ("run", "dir")
_OF_ONE_IMAGE = ("desc", "echo", "part")
_OF_ONE_OUTPUT = (*_OF_ONE_IMAGE, "space", "res", "den", "cohort", "atlas", "stat")
_HINTS = {
    "BOLD run": ", from fMRIPrep at --level full",
    "time series file": ", from XCP-D; for fMRIPrep's, add --atlas-file",
}
_NATIVE_SPACES = ("T1w", "T2w", "anat", "fsnative")


@dataclass(frozen=True)
class Scan:
    """A BOLD run, a table of time series or a map. A file that was not found is None.

    Attributes
    ----------
    path : Path
    entities : dict
    mask_file, events_file : Path or None
        Of a BOLD run.
    confounds_file : Path or None
        fMRIPrep's confounds or XCP-D's motion table, for `nipype_power.io.nuisance`.
    outliers_file : Path or None
        XCP-D's flags of censored volumes. It has a row for each acquired volume, and the time
        series may have lost the flagged ones already.
    """

    path: Path
    entities: dict[str, str]
    mask_file: Path | None = None
    events_file: Path | None = None
    confounds_file: Path | None = None
    outliers_file: Path | None = None

    @property
    def participant(self) -> str:
        """The ID, with its ``sub-``."""
        return f"sub-{self.entities['sub']}"

    @property
    def session(self) -> str:
        """The session's label, or an empty string."""
        return self.entities.get("ses", "")

    @property
    def in_native_space(self) -> bool:
        """Whether the name says that it is in the participant's own space."""
        # fMRIPrep names every space but the run's own. A model's maps often name none.
        space = self.entities.get("space", "T1w" if "_bold." in self.path.name else None)
        return space in _NATIVE_SPACES

    def __str__(self) -> str:
        return str(self.path)


def find_bold(dataset: Dataset, selection: Selection) -> list[Scan]:
    """Find preprocessed 4-D volumes, with their masks, confounds and events.

    A participant's files may differ in ``run`` and ``dir``. They are in the order of IDs, then
    of sessions and runs.
    """
    files = [f for f in dataset.files if f.suffix == "bold" and f.extension in _VOLUMES]
    files = _choose(
        dataset, _by_default(files, selection, "desc", "preproc"), selection, "BOLD run"
    )
    mask_of = _companions(dataset, ["mask"], _VOLUMES, _OF_ONE_IMAGE, desc="brain")
    confounds_of = _companions(dataset, ["timeseries", "regressors"], desc="confounds")
    events_of = _inherited(dataset.events)
    return [
        Scan(file.fetched(), file.entities, mask_of(file), events_of(file), confounds_of(file))
        for file in files
    ]


def find_timeseries(dataset: Dataset, selection: Selection) -> list[Scan]:
    """Find XCP-D's parcel time series, with their motion and outliers tables.

    A participant's files may differ in ``run`` and ``dir``. Concatenations of them are passed
    over, and so are CIFTI files if there are tables.
    """
    series = [f for f in dataset.files if f.suffix == "timeseries" and "atlas" in f.entities]
    tables = [file for file in series if file.extension == ".tsv"]
    files = tables or [file for file in series if file.extension == ".ptseries.nii"]
    concatenations = {
        identity(file, left_out)
        for file in files
        for left_out in (["run"], _RUNS)
        if file.entities.keys() & left_out
    }
    files = [file for file in files if identity(file) not in concatenations]
    return _with_motion(dataset, _choose(dataset, files, selection, "time series file"))


def holds_maps(dataset: Dataset) -> bool:
    """Tell whether `find_maps` has anything to choose from."""
    return bool(_maps(dataset))


def find_maps(dataset: Dataset, selection: Selection) -> list[Scan]:
    """Find the effect maps of FitLins or nilearn, or XCP-D's ALFF and ReHo maps."""
    files = _by_default(_maps(dataset), selection, "stat", "effect")
    # XCP-D's maps are of single runs. A model's runs are for its own next level to combine.
    free = _RUNS if all(file.suffix == "boldmap" for file in files) else ()
    return _with_motion(dataset, _choose(dataset, files, selection, "map", free))


def _maps(dataset: Dataset) -> list[BidsFile]:
    return [
        file
        for file in dataset.files
        if file.suffix in ("statmap", "boldmap")
        and file.extension in (*_VOLUMES, ".dscalar.nii", ".func.gii", ".gii")
    ]


def _by_default(
    files: list[BidsFile], selection: Selection, entity: str, label: str
) -> list[BidsFile]:
    usual = [file for file in files if file.entities.get(entity) == label]
    return usual if usual and entity not in selection.entities else files


def _choose(
    dataset: Dataset,
    files: Sequence[BidsFile],
    selection: Selection,
    noun: str,
    free: Collection[str] = _RUNS,
) -> list[BidsFile]:
    if not files:
        raise InputError(
            f"{dataset.folder} holds no {noun}s. Give the folder that has the sub-* folders"
            f"{_HINTS.get(noun, '')}."
        )
    # Padding puts run-2 before run-10.
    ordered = sorted(
        files, key=lambda f: [f.entities.get(name, "").zfill(20) for name in ("ses", "run")]
    )
    chosen = selection.apply(ordered, noun)
    selection.refuse_ambiguity(chosen, noun, free)
    return chosen


def _with_motion(dataset: Dataset, files: Iterable[BidsFile]) -> list[Scan]:
    motion_of, outliers_of = (_companions(dataset, [kind]) for kind in ("motion", "outliers"))
    return [
        Scan(f.fetched(), f.entities, confounds_file=motion_of(f), outliers_file=outliers_of(f))
        for f in files
    ]


def _companions(
    dataset: Dataset,
    suffixes: Collection[str],
    extensions: Collection[str] = (".tsv", ".tsv.gz"),
    ignored: Collection[str] = _OF_ONE_OUTPUT,
    desc: str | None = None,
) -> Callable[[BidsFile], Path | None]:
    """Return the function that finds the file of some kind that has a scan's entities."""
    index = {
        identity(file, ignored): file
        for file in dataset.files
        if file.suffix in suffixes
        and file.extension in extensions
        and desc in (None, file.entities.get("desc"))
    }
    return lambda scan: found.fetched() if (found := index.get(identity(scan, ignored))) else None


def _inherited(roots: Sequence[Sequence[BidsFile]]) -> Callable[[BidsFile], Path | None]:
    """Return the function that finds the most specific file that applies to a scan."""
    index = defaultdict(list)
    for root, files in enumerate(roots):
        for file in files:
            index[root, file.entities.get("sub")].append(file)

    def find(scan: BidsFile) -> Path | None:
        for root in range(len(roots)):
            candidates = index[root, scan.entities["sub"]] + index[root, None]
            if fitting := [file for file in candidates if identity(file) <= identity(scan)]:
                return max(fitting, key=lambda file: len(file.entities)).fetched()
        return None

    return find
