"""From the inputs of a power analysis to the plan of a study, for each kind of test."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.interfaces.power.inputs import PowerInputSpec
from nipype_power.io.power.plan import StudyPlan
from nipype_power.io.spaces import CorticalSpace, EdgeSpace, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import stage
from nipype_power.methods.power import power_from_effect, power_from_pilot, typical_smoothness
from nipype_power.methods.power.analysis import planned_ball
from nipype_power.methods.power.held_out import named_effects, place_means, selected_effects
from nipype_power.methods.power.noise import (
    N_NOISE_MAPS,
    noise_fields,
    smoothed_noise,
    standardized,
)
from nipype_power.methods.power.places import peak_places, region_places
from nipype_power.methods.power.region_means import RegionMeanTest, mean_estimates
from nipype_power.methods.power.sample import PilotSample
from nipype_power.methods.power.scenarios import PilotEffects, Scenario
from nipype_power.methods.power.sensitivity import influential_at, influential_participant
from nipype_power.methods.power.simulation import Simulation, detectable_effect
from nipype_power.methods.power.studies import Simulator
from nipype_power.methods.random_fields import Smoothness
from nipype_power.methods.resampling import generator
from nipype_power.options.power import EffectOptions, PowerOptions

SCOUTING_PROGRESS = 0.1
"""The proportion of a simulation's work that goes into choosing its sample sizes."""

_N_PEAKS = 5
_ANY_EFFECT = 0.5


def plan_study(inputs: PowerInputSpec, run: dict[str, Any]) -> tuple[StudyPlan, Simulation | None]:
    """Return the plan and, if it still lacks its curves, the simulation that gives them.

    ``run`` holds ``seed``, ``num_threads`` and ``progress``.
    """
    evidence = inputs.read_evidence()
    space = inputs.search_space(evidence)
    regions, cautions = inputs.regions(space)
    plan = StudyPlan(
        evidence=evidence.with_cautions(cautions),
        space=space,
        design=inputs.planned_design(evidence),
        options=inputs.options(PowerOptions),
        effect_options=inputs.options(EffectOptions),
        regions=regions,
    )
    if plan.options.region_mean:
        return _plan_region_means(inputs, plan), None
    if plan.options.inference == "voxel" and isinstance(space, VolumeSpace):
        return _plan_voxel_test(inputs, plan, space, run), None
    scouting = run | {"progress": stage(run["progress"], 0, SCOUTING_PROGRESS)}
    plan, simulation = _plan_simulation(inputs, plan, scouting)
    return replace(plan, evidence=plan.evidence.without_maps()), simulation


def _plan_voxel_test(
    inputs: PowerInputSpec, plan: StudyPlan, space: VolumeSpace, run: dict[str, Any]
) -> StudyPlan:
    settings = {"voxel_mm": space.grid.voxel_mm, "options": plan.options, **run}
    if pilot := plan.evidence.pilot:
        result = power_from_pilot(pilot, search_mask=space.mask, **settings)
        plan = replace(plan, influential=influential_participant(pilot, result, seed=inputs.seed))
        peaks = peak_places(result, _N_PEAKS)
    else:
        assert plan.evidence.smoothness is not None
        # One table of power serves every effect size, also one that is found from it.
        size = -_ANY_EFFECT if plan.tail == "negative" else _ANY_EFFECT
        table = power_from_effect(
            size, space.mask, plan.evidence.smoothness, design=plan.design, **settings
        )
        stated = inputs.stated_effect(plan, table.smallest_effect)
        plan, result = replace(plan, stated=stated), table.with_effect(stated.size)
        peaks = peak_places(result, 1, stated.alternatives(plan.design))
    peak, members = next(iter(peaks)), [region.members for region in plan.regions]
    return replace(
        plan,
        peak=peak,
        places=[peaks[peak], *(region_places(result, members) if members else [])],
        effect_map=result.effect,
        power_maps={n: result.single_voxel_power(n) for n in plan.options.reported_sizes},
        voxelwise=result,
        peaks=peaks,
    )


def _plan_region_means(inputs: PowerInputSpec, plan: StudyPlan) -> StudyPlan:
    """Plan a test of each region's mean. Of a pilot's regions, the answer is about the best."""
    regions, design, sample = plan.regions, plan.design, plan.evidence.sample
    test = RegionMeanTest(design, plan.options, max(len(regions), 1))
    if inputs.is_stated:
        stated = inputs.stated_effect(plan, test.detectable)
        best = test.curves(stated.size, stated.alternatives(design))
        return replace(plan, stated=stated, places=[best] * (1 + len(regions)))
    if not regions:
        raise InputError("--region-mean needs the pilot's --regions, or for edges --networks.")
    assert sample is not None
    means = place_means([region.members for region in regions], _searched(plan, sample.brain))
    estimates = mean_estimates(replace(sample, brain=means))
    named = chosen = named_effects(estimates, plan.tail)
    if len(regions) > 1:
        chosen = selected_effects(estimates, plan.tail, seed=inputs.seed)
    peak = int(chosen.observed.argmax())
    sizes = np.column_stack([named.safe, named.likely])
    # Having been selected never earns a region more than its own estimate.
    selected = np.minimum([chosen.safe[peak], chosen.likely[peak]], sizes[peak])
    ratios = np.vstack([named.sign[peak] * selected, named.sign[:, None] * sizes])
    places = [
        test.curves(safe, [likely]) for safe, likely in design.as_effect_size(ratios).tolist()
    ]
    return replace(plan, peak=peak, places=places)


def _plan_simulation(
    inputs: PowerInputSpec, plan: StudyPlan, run: dict[str, Any]
) -> tuple[StudyPlan, Simulation]:
    space, design, options, sample = plan.space, plan.design, plan.options, plan.evidence.sample
    design.check_sizes(options)
    graph = space.graph(options.neighbors)
    if options.inference in ("cluster", "tfce") and not graph:
        space.require_graph(f"--inference {options.inference}")
    if inputs.is_stated:
        peak, places = _stated_places(plan)
        unit = Scenario.filling(places, -1 if plan.tail == "negative" else 1, space.n_features)
        simulator = Simulator(_noise(plan, inputs.seed), graph, design, options)
        stated = inputs.stated_effect(plan, partial(detectable_effect, simulator, unit, **run))
        scenarios = [Scenario.filling(places, design.as_ratio(stated.size), space.n_features)]
        alternatives = [design.as_ratio(size) for size in stated.alternatives(design)]
        plan = replace(plan, stated=stated, peak=peak)
    else:
        assert sample is not None
        effects = _pilot_effects(plan, sample, inputs.seed)
        influential = influential_at(
            sample,
            effects.estimates,
            effects.safe.places[0],
            effects.relative_size,
            lambda others: _pilot_effects(plan, others, inputs.seed).relative_size,
        )
        simulator = Simulator(_noise(plan, inputs.seed), graph, design, options)
        scenarios, alternatives = [effects.safe], [effects.likely_ratio]
        if members := [region.members for region in plan.regions]:
            scenarios.append(effects.in_regions(members, plan.tail))
        plan = replace(plan, peak=effects.peak, influential=influential)
    ratio = float(scenarios[0].place_ratios[0])
    factors = [other / ratio for other in alternatives] if ratio else []
    return plan, Simulation.of(simulator, scenarios, factors, **run)


def _searched(plan: StudyPlan, maps: Array) -> Array:
    """Return the columns of a pilot's maps that lie in the search space."""
    searched = plan.space.mask[plan.evidence.space.mask]
    return maps if searched.all() else maps[:, searched]


def _stated_places(plan: StudyPlan) -> tuple[int, list[Array]]:
    """Return a feature in the middle of the effect, and all that it fills, then each region."""
    space, evidence = plan.space, plan.evidence
    if members := [region.members for region in plan.regions]:
        largest = max(members, key=len)
        return int(largest[len(largest) // 2]), [np.unique(np.concatenate(members)), *members]
    if not isinstance(space, VolumeSpace) or not evidence.smoothness:
        form = ": a matrix with 1 at its edges" if isinstance(space, EdgeSpace) else ""
        raise InputError(f"Power depends on an effect's extent. Give it with --regions{form}.")
    ball = planned_ball(evidence.smoothness, plan.options, space.grid.voxel_mm)
    off_center = np.linalg.norm(space.positions - space.positions.mean(axis=0), axis=1)
    center = int(np.lexsort([off_center, -ball.counts(space.mask)])[0])
    return center, [np.flatnonzero(ball.around(space.mask, center))]


def _pilot_effects(plan: StudyPlan, sample: PilotSample, seed: int) -> PilotEffects:
    space, evidence = plan.space, plan.evidence
    if isinstance(space, CorticalSpace):
        raise InputError(
            "On surfaces, a pilot's own effects are not validated as a basis for this test. Add "
            "--effect-size and --regions to plan for a stated effect in the pilot's noise, or plan "
            "for the pilot's effect in --regions with --region-mean."
        )
    if evidence.pilot and isinstance(space, VolumeSpace):
        ball = planned_ball(evidence.pilot.smoothness, plan.options, space.grid.voxel_mm)
        return PilotEffects.in_volume(
            replace(evidence.pilot, sample=sample), ball, space.mask, plan.tail, seed
        )
    brain = _searched(plan, sample.brain)
    return PilotEffects.of_features(replace(sample, brain=brain), plan.tail, seed)


def _noise(plan: StudyPlan, seed: int) -> Array:
    """Return the pilot's residuals, or else noise of the stated smoothness."""
    space, evidence, effect = plan.space, plan.evidence, plan.effect_options
    rng = generator(seed, "noise maps")
    if evidence.sample:
        return standardized(_searched(plan, evidence.sample.residuals))
    if evidence.smoothness:
        return standardized(noise_fields(space.mask, evidence.smoothness, N_NOISE_MAPS, rng))
    if not isinstance(space, CorticalSpace):
        raise InputError(f"The noise of {space.unit}s must come from a pilot. Give its data too.")
    if len(effect.fwhm_mm) != 1:
        raise InputError("Give the smoothness of the noise along the surface, as one --fwhm-mm.")
    shape = typical_smoothness(1) if effect.noise == "long-tailed" else Smoothness(np.ones(3))
    return standardized(
        smoothed_noise(space.smooth, space.n_features, effect.fwhm_mm[0], shape, rng)
    )
