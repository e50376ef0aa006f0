"""What a design is forecast to achieve, from its n and the relative efficiency of its scans.

Longer scans leave a true effect as it is, and shrink the variance around it. So each outcome is
that of an existing forecast at the pilot's scan time, with a larger effect or a larger n.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.budget.designs import MIN_N
from nipype_power.methods.budget.growth import Growth, RepeatedPilot
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.connectome import forecast_prediction
from nipype_power.methods.connectome.forecast import MIN_TRAINING_SIZE
from nipype_power.methods.contrasts import MEAN
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.held_out import named_effects, selected_effects
from nipype_power.methods.power.region_means import RegionMeanTest, mean_estimates
from nipype_power.methods.power.sample import PilotSample
from nipype_power.methods.stability import stability, task_stability
from nipype_power.methods.stability.comparison import MIN_FEATURES_TO_CORRELATE
from nipype_power.methods.stability.forecast import MAX_EXTRAPOLATION
from nipype_power.options import PowerOptions, StabilityOptions
from nipype_power.options.budget import BudgetOptions

_MODEL = ("confounds", "sites", "families")
_STRONGEST = 0.01  # the proportion of features whose reliability stands for that of the effect
# Only the unthresholded maps count here, so the subsamples' tests get the least possible work.
_MAPS_ONLY = StabilityOptions(n_permutations=19, n_bootstraps=2, max_subsamples=4)


@dataclass(frozen=True)
class PlannedEffect:
    """The effect that power is computed for, as scans of the pilot's length show it.

    Attributes
    ----------
    design : StudyDesign
    size : float
        As it was stated, or a lower bound of the pilot's.
    n_tests : int
    likely : float, optional
        The pilot's best estimate, without the bias of selection.
    feature : int, optional
        Where the pilot shows it.
    """

    design: StudyDesign
    size: float
    n_tests: int
    likely: float | None = None
    feature: int | None = None


@dataclass(frozen=True)
class OutcomeModel:
    """A forecast, and how it depends on scan time.

    Attributes
    ----------
    at : callable
        Takes n and `Growth.efficiency_at`, and returns the outcome with its interval. The value
        is NaN where the pilot supports none.
    growth : Growth
    min_n : int
    effect : PlannedEffect, optional
        For power.
    """

    at: Callable[[Array, Array], Estimate[Array]] = field(repr=False)
    growth: Growth
    min_n: int = MIN_N
    effect: PlannedEffect | None = None


def power_model(
    pilot: RepeatedPilot, options: BudgetOptions, *, seed: int, **_: Any
) -> OutcomeModel:
    """Forecast the power at one feature, with Bonferroni's correction."""
    n_tests = options.n_tests or pilot.brain.shape[1]
    if options.effect_size is None:
        effect, growth = _pilots_effect(pilot, n_tests, seed)
    else:
        effect, growth = _stated_effect(pilot, n_tests, abs(options.effect_size), options.design)
    if options.design not in (None, effect.design.name):
        raise InputError(
            f"The pilot's design is {effect.design.name}, not {options.design}. A correlation "
            "needs --behavior and two samples need --group; or state an --effect-size."
        )
    test = RegionMeanTest(effect.design, PowerOptions(alpha=options.alpha), n_tests)
    ratio = effect.design.as_ratio(effect.size)

    def at(n: Array, efficiency: Array) -> Estimate[Array]:
        power = test.power(n, ratio * np.sqrt(efficiency)) * (1 if ratio else np.nan)
        return Estimate(power, power, power)

    return OutcomeModel(at, growth, effect.design.min_n, effect)


def _pilots_effect(pilot: RepeatedPilot, n_tests: int, seed: int) -> tuple[PlannedEffect, Growth]:
    sample = PilotSample.of(pilot.maps, **pilot.of_people("behavior", "groups", *_MODEL))
    estimates, n_features = mean_estimates(sample), pilot.brain.shape[1]
    if n_features == 1:
        found = named_effects(estimates, "both")
    else:
        found = selected_effects(estimates, "both", seed=seed)
    strongest = np.argsort(-found.observed, kind="stable")[: max(1, int(_STRONGEST * n_features))]
    best = int(strongest[0])
    ratios = np.array([found.safe[best], found.likely[best]], dtype=float)
    safe, likely = sample.design.as_effect_size(ratios).tolist()
    growth = pilot.growth(strongest) if safe else pilot.growth()
    return PlannedEffect(sample.design, safe, n_tests, likely, best), growth


def _stated_effect(
    pilot: RepeatedPilot, n_tests: int, size: float, name: Any
) -> tuple[PlannedEffect, Growth]:
    people = pilot.of_people("behavior", "groups", *_MODEL)
    if pilot.behavior is None and pilot.groups is None:
        model = Confounds.of(len(pilot.maps), people["confounds"], people["sites"])
        design = StudyDesign(name or "one-sample", n_covariates=model.rank - 1)
    else:
        design = PilotSample.of(pilot.maps[:, :1], **people).design
    design.as_ratio(size)  # refuses a correlation beyond 1
    growth = pilot.growth()
    if design.name == "correlation" and pilot.behavior is None:
        growth = _without_score(growth, size)
    return PlannedEffect(design, size, n_tests), growth


def _without_score(growth: Growth, r: float) -> Growth:
    """Take out of the stable variance what a score with this correlation would explain."""
    stable = growth.reliability_at(growth.pilot_minutes)
    if r**2 > stable.high:
        raise InputError(
            f"Scans with a reliability of {stable.value:.2f} cannot show a correlation of {r:g}. "
            f"Give an --effect-size below {np.sqrt(stable.value):.2f}."
        )
    left = np.clip((np.array(stable) - r**2) / (1 - r**2), 0, 1)
    times = growth.pilot_minutes / growth.repeat_minutes
    return replace(growth, icc=Estimate(*(left / (times - (times - 1) * left)).tolist()))


def similarity_model(pilot: RepeatedPilot, options: BudgetOptions, **run: Any) -> OutcomeModel:
    """Forecast the Spearman correlation between the maps of two independent studies."""
    if pilot.brain.shape[1] < MIN_FEATURES_TO_CORRELATE:
        raise InputError("One or two features are no map to correlate. Use --outcome power.")
    people = pilot.of_people("behavior", "groups", *_MODEL)
    behavior, groups = people.pop("behavior"), people.pop("groups")
    if behavior is not None:
        result = stability(pilot.maps, behavior, **people, options=_MAPS_ONLY, **run)
    elif groups is not None and groups.max() != 1:
        raise InputError(f"A map compares two groups, not {groups.max() + 1}. Check --group.")
    else:
        labels = None if groups is None else np.array(["first", "second"])[groups]
        contrast = MEAN if groups is None else "first - second"
        people |= {"groups": labels, "options": _MAPS_ONLY}
        result = task_stability(pilot.maps, contrast, **people, **run)
    forecast = result.forecasts["regression"]

    def at(n: Array, efficiency: Array) -> Estimate[Array]:
        equivalent = n * efficiency
        found = forecast.supported_at(equivalent)
        in_reach = equivalent <= MAX_EXTRAPOLATION * forecast.n_participants
        return found._replace(value=np.where(in_reach, found.value, np.nan))

    rank = Confounds.of(len(pilot.maps), people["confounds"], people["sites"]).rank
    return OutcomeModel(at, pilot.growth(), rank + MIN_N)


def prediction_model(
    pilot: RepeatedPilot, options: BudgetOptions, *, seed: int, num_threads: int, **_: Any
) -> OutcomeModel:
    """Forecast the r, in new people, of ridge regression that is trained on the whole study."""
    if pilot.behavior is None:
        raise InputError("Say which score to predict, with --behavior.")
    people = pilot.of_people("behavior", *_MODEL)
    score = people.pop("behavior")[:, 0]
    curves = forecast_prediction(
        pilot.maps, score, **people, model="ridge", seed=seed, num_threads=num_threads
    )

    def at(n: Array, efficiency: Array) -> Estimate[Array]:
        trained = curves.r_at(n * efficiency)
        # Less noise in the people who are predicted raises the odds of r² too. It gains nothing
        # where the score's own noise is the limit, and the interval allows for that.
        value, low, high = (
            r * np.sqrt(efficiency / (1 + (efficiency - 1) * r**2)) for r in trained
        )
        return Estimate(value, np.minimum(low, trained.low), np.maximum(high, trained.high))

    return OutcomeModel(at, pilot.growth(), MIN_TRAINING_SIZE)


MODELS = {"power": power_model, "similarity": similarity_model, "prediction": prediction_model}
