"""Labelled volumes, whatever they were read from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.decoding.plans import RunPlan
from nipype_power.io.decoding.runs import Role
from nipype_power.io.maps import MaskSummary
from nipype_power.io.scans import Scan
from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.lags import Lagged
from nipype_power.methods.decoding.scheme import Scheme
from nipype_power.options.decoding import LabelNull, SampleOptions

Origin = Literal["time points", "events", "betas", "table", "images"]


@dataclass(frozen=True, kw_only=True)
class SampleLayout:
    """What is known of the volumes without reading them. The arrays have a value for each.

    Attributes
    ----------
    origin : {"time points", "events", "betas", "table", "images"}
        Where the classes come from.
    labels : array
    runs : array of int
        Positions in ``units``.
    volumes : array of int
        Positions in their files.
    groups, blocks, families : array or None
        The ``sessions``, ``blocks`` and ``families`` that the methods take.
    contexts : array of str or None
        Between which cross-decoding goes.
    confounds : (volumes, regressors) array or None
        Of the columns in ``confound_names``.
    lag_rows : (lags, volumes) array of int or None
        The ``lags`` that the methods take, at each of ``lag_seconds``.
    left_out_together : {"run", "session", "participant", "fold", "site"}
    units : list of Scan
        The runs or, among contrast images, one scan of each participant.
    plans : sequence of RunPlan
        Of each run, if they are 4-D.
    cautions : tuple of str
        What looks wrong.
    left_out : dict
        The reason for each participant who was not analyzed.
    """

    origin: Origin
    labels: Array
    runs: Array
    volumes: Array
    groups: Array | None
    blocks: Array | None = None
    families: Array | None = None
    contexts: Array | None = None
    confounds: Array | None = None
    confound_names: tuple[str, ...] = ()
    lag_rows: Array | None = None
    left_out_together: Literal["run", "session", "participant", "fold", "site"]
    units: list[Scan]
    plans: Sequence[RunPlan] = ()
    cautions: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)

    def arguments(self) -> dict[str, Any]:
        """Return the labels and their structure, as the methods take them with the ``series``."""
        return {**self._structure(), "lags": self.lag_rows}

    def _structure(self) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "runs": self.runs,
            "sessions": self.groups,
            "blocks": self.blocks,
            "families": self.families,
            "confounds": self.confounds,
        }

    @cached_property
    def scheme(self) -> Scheme:
        """The folds; making them checks the design."""
        return Scheme.of(len(self.labels), **self._structure())

    def relabeling(self, requested: LabelNull) -> LabelNull:
        """Return the null to draw: a participant's images have no order in time to rotate."""
        unordered = self.origin == "images" and self.scheme.labels_vary_within(self.scheme.runs)
        return "permute" if unordered else requested

    def check_tolerance(self, tolerance: int) -> None:
        """Refuse a tolerance that means nothing for these classes."""
        if tolerance and self.origin != "time points":
            raise InputError("--tolerance needs ordered, time-point classes. Leave it out.")
        if tolerance >= max(1, self.scheme.n_classes - 1):
            raise InputError(f"With a --tolerance of {tolerance}, every guess is right. Lower it.")

    def folds_for(self, control: "SampleLayout") -> Array:
        """Return for each control volume the fold that left out its session, or each in turn."""
        folds = self.scheme.folds[np.unique(self.runs, return_index=True)[1]]
        by_run = np.resize(folds, len(control.units))
        if self.left_out_together != "run":
            group_of = attrgetter(self.left_out_together)  # a scan's participant or session
            fold_of = dict(zip(map(group_of, self.units), folds, strict=True))
            for index, unit in enumerate(control.units):
                by_run[index] = fold_of.get(group_of(unit), by_run[index])
        return by_run[control.runs]

    @property
    def lag_seconds(self) -> tuple[float, ...]:
        """The lags among which the folds choose, if they do."""
        return tuple(self.plans[0].lags) if self.plans else ()

    @property
    def notes(self) -> list[str]:
        """What was dropped from the runs, or filled in."""
        return list(dict.fromkeys(note for plan in self.plans for note in plan.notes))

    @property
    def n_rows(self) -> int:
        """The rows of the ``series``: the volumes that have a label at any lag."""
        return len(self.labels) if self.lag_rows is None else int(self.lag_rows.max()) + 1

    @property
    def row(self) -> str:
        """What is classified."""
        return {"images": "image", "betas": "beta"}.get(self.origin, "volume")

    @cached_property
    def unit(self) -> str:
        """What one of ``units`` is called."""
        n_participants = len({unit.participant for unit in self.units})
        return "participant" if n_participants == len(self.units) > 1 else "run"


@dataclass(frozen=True)
class Samples:
    """The (rows, features) ``series`` in single precision, with their space and layout."""

    series: Array
    space: Space
    mask_summary: MaskSummary
    layout: SampleLayout

    @cached_property
    def lag(self) -> int:
        """Which of the layout's lags all runs together favor."""
        layout = self.layout
        labels = np.unique(layout.labels, return_inverse=True)[1][None]
        everything = np.ones(labels.shape, dtype=bool)
        return Lagged(self.series, layout.lag_rows).choose(labels, layout.runs, everything).item()

    @cached_property
    def values(self) -> Array:
        """The (volumes, features) values at that lag."""
        return Lagged(self.series, self.layout.lag_rows).at(self.lag)

    def summary(self) -> dict[str, Any]:
        """Return what was analyzed, for ``results.json``."""
        layout = self.layout
        return {
            "n_volumes": len(layout.labels),
            "n_features": self.space.n_features,
            "n_classes": len(np.unique(layout.labels)),
            f"n_{layout.unit}s": len(layout.units),
            "classes_from": layout.origin,
            "cross_validation": f"leave one {layout.left_out_together} out",
            "left_out": layout.left_out,
            "notes": layout.notes,
            "cautions": layout.cautions,
            "mask": asdict(self.mask_summary),
        }


class SampleSource(ABC):
    """The checked files of one analysis. ``layouts`` has the roles that there are."""

    layouts: dict[Role, SampleLayout]
    options: SampleOptions
    """As they apply to these files."""

    @property
    def acquisitions(self) -> list[Role]:
        """The roles that are analyzed."""
        return [role for role in self.layouts if role != "control"]

    def read_acquisitions(self) -> dict[Role, Samples]:
        """Read each of the `acquisitions`, with the smoothing of the ``options``."""
        return {role: self.read(self.options.smoothing_fwhm, role) for role in self.acquisitions}

    @abstractmethod
    def read(self, fwhm_mm: float, role: Role = "first") -> Samples:
        """Read the volumes at some smoothing. Every call gives the same features."""

    @abstractmethod
    def full_space(self) -> Space:
        """Return the space of all features, from a header."""

    @abstractmethod
    def count_features(self) -> int:
        """Return the most features that `read` can give, reading one volume at the most."""

    def size_gb(self) -> float:
        """Return the size of the largest role's ``series``."""
        n_rows = max(layout.n_rows for layout in self.layouts.values())
        return 4 * n_rows * self.count_features() / 2**30

    def reading_gb(self) -> float:
        """Return the memory that `read` takes while it works, beyond that of its result."""
        return 0.0
