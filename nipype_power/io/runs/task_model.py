"""The task's part of a first-level model: conditions, their modulators, and contrasts of these."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.runs.events import Events
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrasts import contrast_weights
from nipype_power.methods.labels import label_key, one_spelling
from nipype_power.options.first_level import FirstLevelOptions


@dataclass(frozen=True)
class TaskModel:
    """The regressors that one participant's events give.

    Attributes
    ----------
    runs : list of Events
    terms : list of (condition, modulator)
        First each condition's response, with no modulator; then its slope on each that varies.
    options : FirstLevelOptions
    """

    runs: list[Events]
    terms: list[tuple[str, str]]
    options: FirstLevelOptions

    @classmethod
    def of(cls, runs: Sequence[Events], options: FirstLevelOptions) -> Self:
        """Find the conditions of all runs, and which of them each modulator varies in."""
        spelled = one_spelling(name for run in runs for name in run.conditions)
        conditions = sorted(set(spelled), key=str.casefold)
        terms = [(name, "") for name in conditions]
        for column in options.modulator_columns:
            varying = [
                name
                for name in conditions
                if any(_varies(run.modulators[column][run.of(name)]) for run in runs)
            ]
            if not varying:
                raise InputError(
                    f"The modulator '{column}' does not vary among any condition's events in a "
                    "run. Choose another column, or put these events into one condition."
                )
            terms += [(name, column) for name in varying]
        return cls(list(runs), terms, options)

    @property
    def names(self) -> list[str]:
        """What contrasts and design matrices call each term."""
        return [":".join(filter(None, label)) for label in self._labels]

    @property
    def _labels(self) -> list[tuple[str, str]]:
        # Where a condition and a modulator share a name, it means the slope.
        taken = set(map(label_key, self.options.modulator_columns))
        return [
            (name + ("_mean" if label_key(name) in taken else ""), by) for name, by in self.terms
        ]

    def weights(self, contrast: str) -> Array:
        """Return a contrast's weight for each term."""
        columns = self.options.modulator_columns
        try:
            rows = contrast_weights(contrast, self._labels, only_by_name=columns, names_only=True)
        except InputError as error:
            words = re.findall(r"\w+", contrast.casefold())
            named = [name for name in self._unused() if name.casefold() in words]
            hint = f" To model that column of the events, pass --modulators {name_some(named)}."
            raise InputError(f"{error}{hint if named else ''}") from None
        if len(rows) > 1:
            raise InputError(
                f"The contrast '{contrast}' has several parts, but runs give one effect map for "
                "each contrast. Give each part as a contrast of its own."
            )
        if not self.options.modulators:
            self._refuse_names_of_columns(contrast, rows[0])
        return rows[0]

    def responses(self, events: Events, times: Array) -> Array:
        """Return one run's regressors, of shape (volumes, 1 or with derivatives 2, terms)."""
        from nilearn.glm.first_level import compute_regressor

        hrf, n_shapes = str(self.options.hrf_model), 1
        if self.options.hrf_derivative:
            hrf, n_shapes = f"{hrf} + derivative", 2
        responses = np.zeros((len(times), n_shapes, len(self.terms)))
        for index, (name, modulator) in enumerate(self.terms):
            own = events.of(name)
            heights = events.amplitudes[own]
            if modulator:
                heights = heights * _centered(events.modulators[modulator][own])
            if heights.any():
                trials = np.array([events.onsets[own], events.durations[own], heights])
                responses[..., index] = compute_regressor(trials, hrf, times)[0]
        return responses

    def notes(self) -> list[str]:
        """Say what in the events was filled in or not modeled."""
        notes = [note for run in self.runs for note in run.notes]
        notes += [
            f"Events of {name} without a value of {modulator} were given the mean of their run."
            for name, modulator in self.terms
            if modulator
            and any(np.isnan(run.modulators[modulator][run.of(name)]).any() for run in self.runs)
        ]
        if unused := self._unused():
            notes.append(
                f"These columns of the events were not modeled: {name_some(unused, 20)}. "
                "A numeric one can be named under --modulators."
            )
        return notes

    def _unused(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.unused))

    def _refuse_names_of_columns(self, contrast: str, weights: Array) -> None:
        named = {label_key(name) for (name, _), w in zip(self.terms, weights, strict=True) if w}
        for run in self.runs:
            for column, values in run.unused.items():
                if label_key(column) in named and _varies(values[run.of(column)]):
                    raise InputError(
                        f"In the contrast '{contrast}', '{column}' is both a condition and a "
                        f"column of the events. Pass --modulators {column} for the slope on that "
                        "column, or --modulators none for the mean response."
                    )


def _varies(values: Array) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _centered(values: Array) -> Array:
    return np.nan_to_num(values - np.nanmean(values)) if _varies(values) else np.zeros(len(values))
