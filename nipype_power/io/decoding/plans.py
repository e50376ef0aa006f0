"""How a run is cleaned, worked out from its header and tables before any data are read."""

import re
from dataclasses import dataclass, field

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.decoding.trials import (
    BetaDesign,
)
from nipype_power.io.runs.nuisance import mean_displacement, read_nuisance
from nipype_power.io.runs.timing import Timing, read_timing
from nipype_power.io.scans import Scan
from nipype_power.io.tables import is_table
from nipype_power.methods.arrays import Array
from nipype_power.options.decoding import SampleOptions

_ESTIMATES = re.compile(r"(?i)(?<![a-z])(betas?|betaseries|copes?|statmap|[tz]stats?)(?![a-z])")
_FEWEST_BOLD_VOLUMES = 40


@dataclass(frozen=True)
class RunPlan:
    """How one run is cleaned and labelled.

    Attributes
    ----------
    run : Scan
    n_volumes, n_dummies : int
    confounds : (volumes after the dummies, regressors) array
    displacement : float
        Mean framewise displacement in mm, or NaN.
    notes : tuple of str
        What was dropped or filled in.
    volumes, labels, blocks : (labelled volumes,) arrays
        The volumes that are analyzed, counted from the file's first, with their classes and the
        numbers of their events. Without events, the blocks are None. A beta has the volume in
        which its first event starts.
    contexts : (labelled volumes,) array of str, optional
        For cross-decoding, if a table gives them.
    lags : dict of seconds to (labelled volumes,) array
        The volumes at each lag that a fold may choose, the usual one first.
    betas : BetaDesign, optional
    """

    run: Scan
    n_volumes: int
    n_dummies: int
    confounds: Array
    displacement: float
    notes: tuple[str, ...]
    volumes: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    labels: Array = field(default_factory=lambda: np.empty(0, dtype=int))
    blocks: Array | None = None
    contexts: Array | None = None
    lags: dict[float, Array] = field(default_factory=dict)
    betas: BetaDesign | None = None

    @property
    def rows(self) -> Array:
        """The volumes that are kept: those of any lag."""
        return np.unique(list(self.lags.values())) if self.lags else self.volumes

    @property
    def file_names(self) -> list[str]:
        """The names of the tables that are read with the run."""
        paths = map(self.run.companion, ("events", "labels", "confounds", "gaze"))
        return [path.name for path in paths if path]


def count_volumes(run: Scan) -> int:
    """Return the length of a run, or refuse a file with a single volume."""
    count = len(run.source.ids)
    if count < 2:
        raise InputError(f"{run} holds one volume, not a run. For contrast images, use --images.")
    return count


def plan_cleaning(run: Scan, options: SampleOptions) -> RunPlan:
    """Read the run's header and confounds. No volume has a label yet."""
    n_volumes, flagged = count_volumes(run), 0
    confounds, displacement, notes = np.empty((n_volumes, 0)), np.nan, []
    if run.confounds_file:
        nuisance = read_nuisance(run.confounds_file, n_volumes, motion_format=options.motion_format)
        if options.clean:
            regressors = nuisance.regressors(options.nuisance, from_rest=True)
            confounds, notes = regressors.values, regressors.notes
        displacement = mean_displacement([nuisance])
        flagged = int(np.argmin(nuisance.non_steady()))
    n_dummies = flagged if options.dummy_volumes is None else options.dummy_volumes
    if n_dummies > n_volumes - 2:
        raise InputError(
            f"{run.name} has {n_volumes} volumes, too few to drop {n_dummies}. "
            "Lower --dummy-volumes."
        )
    return RunPlan(
        run, n_volumes, n_dummies, confounds[n_dummies:], displacement, (*notes, *run.source.notes)
    )


def timing_of(run: Scan, n_volumes: int, options: SampleOptions) -> Timing:
    """Return when the run's volumes were acquired, or refuse a run that does not say."""
    seconds, start = options.repetition_time, options.start_time
    if not is_table(run.path):
        return read_timing(run.path, seconds, start, events_file=run.events_file)
    if seconds is None:
        raise InputError(f"{run.name} states no repetition time (TR). Pass --repetition-time.")
    return Timing(n_volumes, seconds, start or 0.0)


def repetition_time_of(plan: RunPlan, options: SampleOptions) -> float | None:
    """Return a run's repetition time if it is known; time-point classes can do without."""
    try:
        return timing_of(plan.run, plan.n_volumes, options).repetition_time
    except InputError:
        return None


def holds_betas(run: Scan, options: SampleOptions) -> bool:
    """Tell a run of estimates, which has no drift to remove, from a BOLD run.

    Only a run with a table of labels and without confounds can be one. It is if its name says so,
    or if its values lie around 0 and it is very short or an image without a repetition time.
    """
    if not run.labels_file or run.confounds_file or options.repetition_time:
        return False
    if _ESTIMATES.search(run.path.name):
        return True
    source = run.source
    first = np.nan_to_num(source.read_first(source.space()))
    if np.sum(first < 0) < np.sum(first > 0) / 10:
        return False
    if len(source.ids) < _FEWEST_BOLD_VOLUMES:
        return True
    return not is_table(run.path) and not repetition_time_of(plan_cleaning(run, options), options)
