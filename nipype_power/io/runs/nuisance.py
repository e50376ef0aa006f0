"""A run's nuisance signals: a confounds table of fMRIPrep or XCP-D, or a plain motion file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import natural
from nipype_power.io.sidecars import read_sidecars
from nipype_power.io.tables import TextTable, read_table
from nipype_power.io.tables.columns import MISSING, parse_numbers, read_matrix
from nipype_power.methods.arrays import Array
from nipype_power.options.first_level import MotionFormat

MOTION = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")
HEAD_RADIUS_MM = 50
"""Turns rotations into displacements, as in fMRIPrep (Power et al., 2012)."""

_DERIVATIVES = tuple(f"{name}_derivative1" for name in MOTION)
_SETS = {
    "none": (),
    "all": ("*",),
    "motion": MOTION,
    "motion12": MOTION + _DERIVATIVES,
    "motion24": MOTION + _DERIVATIVES + tuple(f"{name}_power2" for name in MOTION + _DERIVATIVES),
    "wm_csf": ("white_matter", "csf"),
    "outliers": ("motion_outlier*",),
}
_N_COMPONENTS = 6
# XCP-D censors by the first, from which it has filtered the motion that breathing feigns.
_DISPLACEMENTS = ("framewise_displacement_filtered", "framewise_displacement")
_NON_STEADY = "non_steady_state*"
_MAY_BE_ABSENT = ("cosine*", "motion_outlier*", _NON_STEADY)
# Before fMRIPrep 1.2. Its other names differ from today's only in case and underscores.
_OLD_NAMES = dict(zip(("X", "Y", "Z"), MOTION, strict=False))
_FROM_DIFFERENCES = re.compile(r"derivative|displacement|dvars|rmsd", re.IGNORECASE)
_FORMAT_OF_NAME: dict[str, MotionFormat] = {"*.par": "fsl", "rp_*.txt": "spm", "*.1d": "afni"}
_COLUMNS_OF_FORMAT = {
    "spm": MOTION,
    "fsl": MOTION[3:] + MOTION[:3],
    "afni": ("rot_z", "rot_x", "rot_y", "trans_z", "trans_x", "trans_y"),
}


@dataclass(frozen=True)
class Regressors:
    """Named columns of shape (volumes, regressors); ``notes`` say what was filled in."""

    names: list[str]
    values: Array
    notes: list[str]


@dataclass(frozen=True)
class Nuisance:
    """The nuisance signals of one run, with a row for each volume.

    Attributes
    ----------
    table : TextTable
        The six columns of a plain motion file are named as fMRIPrep names them.
    radians_per_unit : float or None
        Of the rotations; None if it is not known which columns they are.
    path : Path or None
        The file, whose JSON sidecar describes the CompCor components.
    """

    table: TextTable
    radians_per_unit: float | None = 1.0
    path: Path | None = field(default=None, compare=False)

    def regressors(self, choice: Sequence[str], *, from_rest: bool = False) -> Regressors:
        """Return the chosen regressors, without gaps.

        Parameters
        ----------
        choice : sequence of str
            Column names, patterns such as ``cosine*``, and these sets: ``motion`` (6 parameters),
            ``motion12`` (with derivatives), ``motion24`` (and their squares), ``wm_csf``,
            ``acompcor`` (up to 6 components of the combined mask, and the cosines), ``outliers``,
            ``all`` and ``none``. A ``_derivative1`` or ``_power2`` that is lacking is computed.
        from_rest : bool
            Whether a difference without a first value starts at 0, and not at its second value.
        """
        sets = dict(_SETS)
        notes: list[str] = []
        if "acompcor" in map(str.lower, choice):
            components, notes = self._anatomical_components()
            # fMRIPrep finds the components after high-pass filtering, so they need its cosines.
            sets["acompcor"] = (*components, "cosine*")
        patterns = (pattern for item in choice for pattern in sets.get(item.lower(), [item]))
        names = list(dict.fromkeys(name for pattern in patterns for name in self._expand(pattern)))
        values = np.empty((len(self.table.rows), len(names)))
        filled = False
        for name, column in zip(names, values.T, strict=True):
            column[:] = self._column(name)
            if np.isnan(column[0]) and _FROM_DIFFERENCES.search(name):
                column[0], filled = 0 if from_rest else column[:2][-1], True
            self._refuse_gaps(name, column)
        first = "0" if from_rest else "the second"
        note = f"Regressors made from differences have no first value; it was set to {first}."
        return Regressors(names, values, notes + ([note] if filled else []))

    def motion(self) -> Array:
        """Return the six motion parameters, of shape (volumes, 6), in the file's units."""
        return self.regressors(["motion"]).values

    def framewise_displacement(self) -> Array | None:
        """Return each volume's displacement in mm, NaN for the first; None if it is not known.

        That is XCP-D's filtered column or the plain one, or else it is computed from the motion
        parameters.
        """
        if name := self.table.first_of(_DISPLACEMENTS):
            displacement = self._column(name)
            displacement[0] = 0
            self._refuse_gaps(name, displacement)
            return np.r_[np.nan, displacement[1:]]
        if self.radians_per_unit is None or not all(map(self.table.matching, MOTION)):
            return None
        to_mm = np.repeat([1, HEAD_RADIUS_MM * self.radians_per_unit], 3)
        return np.r_[np.nan, np.abs(np.diff(self.motion(), axis=0)) @ to_mm]

    def non_steady(self) -> Array:
        """Return which volumes fMRIPrep found not to be at steady state, as booleans."""
        flags = self.regressors([_NON_STEADY])
        return np.asarray(flags.values.any(axis=1))

    def _anatomical_components(self) -> tuple[list[str], list[str]]:
        """Return the first components of white matter and CSF together, and any doubt of that.

        fMRIPrep 1.4 to 20.2 numbers those of three masks in one series, in an order that varies.
        """
        names = self._expand("a_comp_cor_*")
        described = read_sidecars(self.path) if self.path else {}
        masks = {name: described.get(name, {}).get("Mask") for name in names}
        if any(masks.values()):
            combined = [name for name in names if str(masks[name]).lower() == "combined"]
            if not combined:
                raise InputError(
                    f"By its sidecar, {self.table.name} has no aCompCor component of the combined "
                    "mask. Name the columns that you want with --nuisance."
                )
            return sorted(combined, key=natural)[:_N_COMPONENTS], []
        doubt = (
            "A confounds table has no JSON sidecar that gives the masks of its aCompCor "
            "components, so the first six were taken. From fMRIPrep 20.2, these are of the CSF "
            "alone: put the sidecar beside the table."
        )
        one_series = len(names) > _N_COMPONENTS and not self.table.matching("c_comp_cor_00")
        return self._expand(f"a_comp_cor_0[0-{_N_COMPONENTS - 1}]"), [doubt] if one_series else []

    def _expand(self, pattern: str) -> list[str]:
        if self.table.matching(pattern) or not re.search(r"[*\[]", pattern):
            return [pattern]
        plain = {name: re.sub(r"[\s_-]", "", name.lower()) for name in self.table.header}
        wanted = re.sub(r"[\s_]|-(?![^\[]*\])", "", pattern.lower())  # [0-5] keeps its hyphen
        names = [n for n in self.table.header if n and fnmatchcase(plain[n], wanted)]
        if not names and pattern not in _MAY_BE_ABSENT:
            raise InputError(
                f"No column of {self.table.name} matches '{pattern}'. "
                f"Its columns are {name_some(self.table.header, 12)}."
            )
        return names

    def _column(self, name: str) -> Array:
        if not self.table.matching(name):
            if name.endswith("_power2"):
                return self._column(name.removesuffix("_power2")) ** 2
            if name.endswith("_derivative1"):
                return np.diff(self._column(name.removesuffix("_derivative1")), prepend=np.nan)
            if name in MOTION:
                raise InputError(
                    f"{self.table.name} has neither a column '{name}' nor six columns without a "
                    "header. Name the regressors with --nuisance, or pass --nuisance all."
                )
        return read_matrix(self.table, [self.table.find(name)])[:, 0]

    def _refuse_gaps(self, name: str, column: Array) -> None:
        if len(gaps := np.flatnonzero(np.isnan(column))):
            lines = name_some((self.table.lines[row] for row in gaps), 3)
            raise InputError(
                f"Column '{name}' of {self.table.name} has no value on line {lines}. "
                "Fill it in, or choose other regressors."
            )


def read_nuisance(
    path: str | Path, n_volumes: int | None = None, *, motion_format: MotionFormat | None = None
) -> Nuisance:
    """Read a confounds table, or a motion file without header as FSL, SPM and AFNI write it.

    Parameters
    ----------
    path : path
    n_volumes : int, optional
        The length of the run, which the file must have too.
    motion_format : {"fsl", "spm", "afni"}, optional
        The order and units of a motion file's columns, which only framewise displacement depends
        on. By default they follow from a name like ``*.par``, ``rp_*.txt`` or ``*.1D``.
    """
    table = read_table(path, header=False)
    first = [cell for cell in table.rows[0] if cell.casefold() not in MISSING]
    if np.isnan(parse_numbers(first)).all():
        header = [_OLD_NAMES.get(name, name) for name in table.rows[0]]
        table = replace(table, header=header, rows=table.rows[1:], lines=table.lines[1:])
        nuisance = Nuisance(table, path=Path(path))
    else:
        nuisance = _without_header(table, motion_format)
    if not table.rows or n_volumes not in (None, len(table.rows)):
        read_matrix(table, [0])  # a row of units or a footnote is the likelier cause
        raise InputError(
            f"{table.name} has {len(table.rows)} rows, but its run has {n_volumes or 'more'} "
            "volumes. Check that it belongs to this run, and that neither was trimmed."
        )
    return nuisance


def _without_header(table: TextTable, motion_format: MotionFormat | None) -> Nuisance:
    if len(table.header) != len(MOTION):
        return Nuisance(table)
    named = (
        kind for name, kind in _FORMAT_OF_NAME.items() if fnmatchcase(table.name.lower(), name)
    )
    known = motion_format or next(named, None)
    table = replace(table, header=list(_COLUMNS_OF_FORMAT[known or "spm"]))
    return Nuisance(table, None if known is None else np.pi / 180 if known == "afni" else 1.0)


def mean_displacement(runs: Sequence[Nuisance]) -> float:
    """Return the mean framewise displacement in mm over all volumes of these runs, or NaN."""
    series = [run.framewise_displacement() for run in runs]
    known = [values[1:] for values in series if values is not None]
    return float(np.concatenate(known).mean()) if known and len(known) == len(runs) else np.nan


def read_mean_displacement(
    paths: Sequence[str | Path], motion_format: MotionFormat | None
) -> float:
    """Return the `mean_displacement` of one participant's confounds or motion files."""
    return mean_displacement([read_nuisance(path, motion_format=motion_format) for path in paths])
