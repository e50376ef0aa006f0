"""The columns of the participants table that an analysis uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.names import refuse_repeats
from nipype_power.io.tables import TextTable
from nipype_power.io.tables.columns import Column, read_column, read_conditions
from nipype_power.methods.arrays import Array
from nipype_power.methods.confounds import MIN_RESIDUAL_DF, Confounds, orthonormal
from nipype_power.methods.factors import cross
from nipype_power.options import ReadingOptions
from nipype_power.options.inputs import HOLDS_LABELS


@dataclass(frozen=True)
class Design:
    """Columns by their role: each of `HOLDS_LABELS` has none, one or several.

    ``participants`` tells whose each row is, once the rows have been matched to scans.
    """

    n_rows: int
    roles: dict[str, list[Column]]
    participants: tuple[str, ...] = ()

    def __getitem__(self, rows: Sequence[int]) -> "Design":
        indices = np.asarray(rows, dtype=int)
        subset = {
            role: [column[indices] for column in columns] for role, columns in self.roles.items()
        }
        owners = tuple(self.participants[row] for row in rows if self.participants)
        return Design(len(rows), subset, owners)

    def names(self, role: str) -> list[str]:
        """Return the names of the columns in a role."""
        return [column.name for column in self.roles[role]]

    def matrix(self, role: str) -> Array:
        """Return a role's columns as a (rows, regressors) matrix."""
        empty = np.empty((self.n_rows, 0))
        return np.hstack([empty, *(column.as_regressors() for column in self.roles[role])])

    def labels(self, role: str) -> Array | None:
        """Return a role's values, crossed if it has several columns; None if it has none."""
        return cross(factors) if (factors := self.factors(role)) else None

    def factors(self, role: str) -> dict[str, Array]:
        """Return a role's columns by name."""
        return {column.name: column.values for column in self.roles[role]}

    def regressor_names(self) -> list[str]:
        """Return what contrasts call each column of the confounds' matrix."""
        return [
            name
            for column in self.roles["confounds"]
            for name in (
                [f"{column.name}_{level}" for level in np.unique(column.values)[1:]]
                if column.is_categorical
                else [column.name]
            )
        ]

    def model_arguments(self) -> dict[str, Any]:
        """Return the ``confounds``, ``sites`` and ``families`` that the methods take."""
        return {
            "confounds": self.matrix("confounds"),
            "sites": self.labels("site"),
            "families": self.labels("family"),
        }

    def missing(self, *, any_measure: bool = False) -> list[list[str]]:
        """Return, for each row, the names of the columns that lack a value there.

        With ``any_measure``, a row that has one of the measures lacks none of them.
        """
        names: list[list[str]] = [[] for _ in range(self.n_rows)]
        for column in {c.name: c for columns in self.roles.values() for c in columns}.values():
            for row in np.flatnonzero(column.missing):
                names[row].append(column.name)
        measures = set(self.names("behavior") if any_measure else ())
        return [
            own if measures <= set(own) else [name for name in own if name not in measures]
            for own in names
        ]

    def filled(self, owners: Sequence[str], roles: Sequence[str]) -> "Design":
        """Give all rows of a participant the label that some of them have in these roles."""

        def fill(column: Column) -> Column:
            known = {
                name: label for name, label in zip(owners, column.values, strict=True) if label
            }
            pairs = zip(owners, column.values, strict=True)
            return replace(column, values=np.array([v or known.get(name, "") for name, v in pairs]))

        return replace(self, roles=self.roles | {r: list(map(fill, self.roles[r])) for r in roles})

    def check(self) -> None:
        """Raise `InputError` for too few rows, or for a constant or collinear column."""
        model = Confounds.of(self.n_rows, self.matrix("confounds"), self.labels("site"))
        needed = len(np.unique(model.sites)) + model.columns.shape[1] + 1 + MIN_RESIDUAL_DF
        if self.n_rows < needed:
            raise InputError(
                f"{self.n_rows} participants have both an image and all values, and this model "
                f"needs at least {needed}. Add participants or name fewer confounds."
            )
        earlier = self.names("site")
        # In the model's own basis, the rank of each subset of its columns is cheap to find.
        within_sites = Confounds.of(self.n_rows, None, model.sites).standardize(model.columns)[0]
        coordinates = model.column_basis.T @ within_sites
        width = rank = 0
        for column in self.roles["confounds"]:
            width += column.as_regressors().shape[1]
            previous, rank = rank, orthonormal(coordinates[:, :width]).shape[1]
            if rank == previous:
                _refuse_redundant(column, earlier)
            earlier.append(column.name)
        for column in self.roles["behavior"]:
            has = ~column.missing
            own = model if has.all() else model[has]
            if not has.any() or has.sum() <= own.rank + MIN_RESIDUAL_DF:
                raise InputError(
                    f"Column '{column.name}' has a value for {has.sum()} of the participants, too "
                    "few for this model. Leave it out, or name fewer confounds."
                )
            if not own.standardize(column[has].as_regressors())[1].any():
                _refuse_redundant(column[has], earlier)


def _refuse_redundant(column: Column, earlier: list[str]) -> NoReturn:
    if len(set(column.values)) == 1:
        raise InputError(
            f"Column '{column.name}' is constant ({column.values[0]}) in the {len(column.values)} "
            "participants analyzed. Leave it out."
        )
    raise InputError(
        f"Column '{column.name}' is collinear with {name_some(earlier)}: they determine it "
        "completely. Leave one of them out."
    )


def read_design(
    table: TextTable,
    names: Mapping[str, Sequence[str]],
    options: ReadingOptions,
    holds_labels: Mapping[str, bool | None] = HOLDS_LABELS,
) -> Design:
    """Read the columns that are named for each role, in all rows, missing values included."""
    declared = {table.find(name) for name in names.get("categorical", ())}
    sites = {table.find(name) for name in names.get("site", ())}

    def read(role: str, name: str) -> Column:
        if role == "condition":
            return read_conditions(table, name, options=options)
        is_label = holds_labels[role]
        if is_label is None and table.find(name) in declared:
            is_label = True
        return read_column(table, name, categorical=is_label, options=options)

    roles = {
        role: [
            read(role, name)
            for name in names.get(role, ())
            # A named site is removed in any case, so naming it as a confound changes nothing.
            if role != "confounds" or table.find(name) not in sites
        ]
        for role in HOLDS_LABELS
    }
    design = Design(len(table.rows), roles)
    used = design.names("behavior") + design.names("confounds")
    refuse_repeats(
        used, lambda first, _: f"Column '{used[first]}' is named twice in the model. Name it once."
    )
    return design
