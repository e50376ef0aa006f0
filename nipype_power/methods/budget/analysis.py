"""From a pilot with repeated measurements to the designs that are worth their cost."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.alignment import aligned
from nipype_power.methods.arrays import Array, as_codes, as_matrix
from nipype_power.methods.budget.designs import Choices, ScanDesign, round_numbers
from nipype_power.methods.budget.growth import RepeatedPilot
from nipype_power.methods.budget.outcomes import MODELS, OutcomeModel
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.options import RunOptions
from nipype_power.options.budget import BudgetOptions
from nipype_power.options.keywords import with_keywords

_TIED = 1e-4  # forecasts this close count as equal


@dataclass(frozen=True)
class BudgetResult:
    """The forecast over sample sizes and scan times, and the designs to choose.

    Attributes
    ----------
    model : OutcomeModel
        With the ``growth`` of reliability and, for power, the ``effect``.
    choices : Choices
        The ``minutes`` that were considered, and the costs.
    options : BudgetOptions
        The settings that were used.
    """

    model: OutcomeModel
    choices: Choices
    options: BudgetOptions

    def forecast(self, n: ArrayLike, minutes: ArrayLike) -> Estimate[Array]:
        """Return the outcome of designs; NaN where the pilot supports none.

        The interval's lower bound combines the less favorable bounds of the reliability and of the
        forecast at the pilot's scan time, and its upper bound the more favorable ones.

        Parameters
        ----------
        n, minutes : arrays
            Participants, and minutes for each. They are broadcast.
        """
        sizes, efficiency = np.asarray(n), self.model.growth.efficiency_at(minutes)
        return Estimate(*(self.model.at(sizes, each)[part] for part, each in enumerate(efficiency)))

    def _value(self, n: Array, minutes: Array) -> Array:
        return self.model.at(n, self.model.growth.efficiency_at(minutes).value).value

    def _designs(self, sizes: Array) -> list[ScanDesign]:
        """Return a design for each scan time at which its size is large enough."""
        kept = sizes >= self.choices.min_n
        n, minutes = sizes[kept], self.choices.minutes[kept]
        costs, found = self.choices.cost(n, minutes), self.forecast(n, minutes)
        return [
            ScanDesign(int(n[i]), float(minutes[i]), float(costs[i]), found.at(i))
            for i in range(len(n))
        ]

    @cached_property
    def on_target(self) -> list[ScanDesign]:
        """The smallest design that reaches the target, for each scan time at which one does."""
        aim = self.options.aim
        return self._designs(self.choices.needed(self._value, aim)) if aim else []

    @cached_property
    def on_budget(self) -> list[ScanDesign]:
        """The largest design that the budget buys, for each scan time."""
        budget = self.options.budget
        return self._designs(self.choices.affordable(budget)) if budget else []

    @property
    def cheapest(self) -> ScanDesign | None:
        """The cheapest design that reaches the target, if any does."""
        return min(self.on_target, key=lambda design: design.cost, default=None)

    @property
    def best(self) -> ScanDesign | None:
        """The design that gets most out of the budget, if there is one. Its forecast may be NaN."""
        values = np.array([design.forecast.value for design in self.on_budget])
        top = np.nanmax(values, initial=-np.inf)
        # Among designs that are tied or have no forecast, the most precise map wins.
        tied = compress(self.on_budget, ~(values < top - _TIED))
        return max(tied, key=self._effective_n, default=None)

    def _effective_n(self, design: ScanDesign) -> float:
        return float(design.n * self.model.growth.efficiency_at(design.minutes).value)

    def table(self) -> dict[str, Array]:
        """Return ``n``, ``minutes``, ``cost`` and ``forecast`` with its interval, over a grid."""
        chosen = [design.n for design in (*self.on_target, *self.on_budget)]
        largest = min(2 * max(chosen), self.choices.max_n) if chosen else self.choices.max_n
        ladder = round_numbers(self.choices.min_n, largest).astype(int)
        sizes = np.unique([*ladder, largest, *chosen])
        n, minutes = (each.ravel() for each in np.meshgrid(sizes, self.choices.minutes))
        columns = {"n": n, "minutes": minutes, "cost": self.choices.cost(n, minutes)}
        return columns | self.forecast(n, minutes).named("forecast")


@with_keywords(BudgetOptions)
@aligned
@single_threaded_blas()
def scan_budget(
    brain: ArrayLike,
    participants: ArrayLike,
    sessions: ArrayLike,
    *,
    behavior: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
    **options: Any,
) -> BudgetResult:
    """Forecast a study over sample sizes and scan times, and find the designs worth their cost.

    ``pilot_minutes``, ``cost_per_participant`` and ``cost_per_minute`` are required.

    Parameters
    ----------
    brain : (rows, features) array
        A row for each participant and repeat. The repeats are equally long, and people may miss
        some.
    participants, sessions : (rows,) arrays of labels
        Whose each row is, and its run, half of a run, or session.
    behavior : (rows,) array, optional
        The score to correlate with, or to predict.
    groups : (rows,) array of labels, optional
        Groups to compare. Without these or a score, the mean is tested.
    confounds : (rows, columns) array, optional
        Controlled for, here and in the planned study.
    sites, families : (rows,) arrays of labels, optional
        Site means are removed, and relatives stay together in every split of the pilot.
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the proportion of the work that is done.
    **options
        See `BudgetOptions`.

    Returns
    -------
    BudgetResult
    """
    RunOptions(seed=seed, num_threads=num_threads)
    settings = BudgetOptions(**options)
    Choices.of(settings)
    values = as_matrix(brain, "brain")
    n_rows = len(values)
    score = None if behavior is None else as_matrix(behavior, "behavior", n_rows=n_rows)
    if score is not None and (groups is not None or score.shape[1] > 1):
        raise InputError("A study is planned for one effect. Give one measure, or the groups.")
    pilot = RepeatedPilot(
        values,
        np.asarray(as_codes(participants, "participants", n_rows=n_rows)),
        np.asarray(as_codes(sessions, "sessions", n_rows=n_rows)),
        score,
        Confounds.of(n_rows, confounds).columns,
        as_codes(groups, "groups", n_rows=n_rows),
        as_codes(sites, "sites", n_rows=n_rows),
        as_codes(families, "families", n_rows=n_rows),
        float(settings.pilot_minutes or 0),
    )
    pilot.growth(slice(1))  # checks the design before the long work
    run: dict[str, Any] = {"seed": seed, "num_threads": num_threads, "progress": progress}
    model = MODELS[settings.outcome](pilot, settings, **run)
    return BudgetResult(model, Choices.of(settings, model.min_n), settings)
