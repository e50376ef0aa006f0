"""Plans for all but the voxel test in a volume."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.interfaces.power_inputs import PowerInputSpec
from nipype_power.io.evidence import Evidence
from nipype_power.io.power_plan import CurvesPlan
from nipype_power.io.spaces import CorticalSpace, EdgeSpace, Region, Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import typical_smoothness
from nipype_power.methods.power.analysis import planned_ball
from nipype_power.methods.power.held_out import named_effects, place_means, selected_effects
from nipype_power.methods.power.noise import (
    N_NOISE_MAPS,
    noise_fields,
    smoothed_noise,
    standardized,
)
from nipype_power.methods.power.region_means import RegionMeanTest, mean_estimates
from nipype_power.methods.power.sample import PilotSample
from nipype_power.methods.power.scenarios import PilotEffects, Scenario
from nipype_power.methods.power.sensitivity import influential_at
from nipype_power.methods.power.simulation import Simulation, detectable_factor
from nipype_power.methods.power.studies import Simulator
from nipype_power.methods.random_fields import Smoothness
from nipype_power.methods.resampling import generator
from nipype_power.options.power import EffectOptions, PowerOptions


def plan_region_means(inputs: PowerInputSpec, evidence: Evidence, space: Space) -> CurvesPlan:
    """Plan a test of each region's mean. Of a pilot's regions, the answer is about the best."""
    options, design = inputs.options(PowerOptions), inputs.planned_design(evidence)
    regions, cautions = inputs.regions(space)
    evidence = evidence.with_cautions(cautions)
    test = RegionMeanTest(design, options, max(len(regions), 1))
    plan = CurvesPlan(evidence, space, design, options, regions, inputs.options(EffectOptions))
    if inputs.is_stated:
        stated = inputs.stated_effect(evidence, space, test.detectable)
        best = test.curves(stated.size, stated.alternatives(design))
        return replace(plan, stated=stated, places=[best] * (1 + len(regions)))
    if not regions:
        raise InputError("--region-mean needs the pilot's --regions, or for edges --networks.")
    assert evidence.sample is not None
    brain = evidence.sample.brain[:, space.mask[evidence.space.mask]]
    means = place_means([region.members for region in regions], brain)
    estimates, tail = mean_estimates(replace(evidence.sample, brain=means)), plan.tail
    named = chosen = named_effects(estimates, tail)
    if len(regions) > 1:
        chosen = selected_effects(estimates, tail, seed=inputs.seed)
    peak = int(chosen.observed.argmax())
    places = []
    for found, index in [(chosen, peak), *((named, index) for index in range(len(regions)))]:
        # Having been selected never earns a region more than its own estimate.
        own = [named.safe[index], named.likely[index]]
        ratios = found.sign[index] * np.minimum([found.safe[index], found.likely[index]], own)
        safe, likely = design.as_effect_size(ratios + 0.0).tolist()
        places.append(test.curves(safe, [likely], index))
    return replace(plan, peak=peak, places=places)


def plan_simulation(
    inputs: PowerInputSpec, evidence: Evidence, space: Space, run: dict[str, Any]
) -> tuple[CurvesPlan, Simulation]:
    """Return a plan that lacks its curves, and the simulation that gives them."""
    options, design = inputs.options(PowerOptions), inputs.planned_design(evidence)
    design.check_sizes(options)
    graph = space.graph(options.neighbors)
    if options.inference in ("cluster", "tfce") and not graph:
        space.require_graph(f"--inference {options.inference}")
    regions, cautions = inputs.regions(space)
    evidence = evidence.with_cautions(cautions)
    plan = CurvesPlan(
        evidence.without_maps(), space, design, options, regions, inputs.options(EffectOptions)
    )
    members = [region.members for region in regions]
    if inputs.is_stated:
        peak, places = _stated_places(evidence, space, regions, options)
        unit = Scenario.filling(places, -1 if plan.tail == "negative" else 1, space.n_features)
        simulator = Simulator(_noise(inputs, evidence, space), graph, design, options)

        def smallest(n: int) -> float:
            return float(
                design.as_effect_size(np.array(detectable_factor(simulator, unit, n, **run)))
            )

        stated = inputs.stated_effect(evidence, space, smallest)
        ratio, others = design.as_ratio(stated.size), stated.alternatives(design)
        scenarios = [Scenario.filling(places, ratio, space.n_features)]
        likely_ratios = [design.as_ratio(size) for size in others]
        plan = replace(plan, stated=stated, peak=peak)
    else:
        assert evidence.sample is not None
        estimate = partial(_pilot_effects, evidence, plan, inputs.seed)
        effects = estimate(evidence.sample)
        influential = influential_at(
            evidence.sample,
            effects.estimates,
            effects.safe.places[0],
            effects.relative_size,
            lambda others: estimate(others).relative_size,
        )
        simulator = Simulator(_noise(inputs, evidence, space), graph, design, options)
        scenarios = [effects.safe, *([effects.in_regions(members, plan.tail)] if members else [])]
        ratio, likely_ratios = float(effects.safe.place_ratios[0]), [effects.likely_ratio]
        plan = replace(plan, peak=effects.peak, influential=influential)
    factors = [other / ratio for other in likely_ratios] if ratio else []
    return plan, Simulation.of(simulator, scenarios, factors, **run)


def _stated_places(
    evidence: Evidence, space: Space, regions: Sequence[Region], options: PowerOptions
) -> tuple[int, list[Array]]:
    """Return a feature in the middle of the effect, and all that it fills, then each region."""
    if regions:
        members = [region.members for region in regions]
        largest = max(members, key=len)
        return int(largest[len(largest) // 2]), [np.unique(np.concatenate(members)), *members]
    if not isinstance(space, VolumeSpace) or not evidence.smoothness:
        form = ": a matrix with 1 at its edges" if isinstance(space, EdgeSpace) else ""
        raise InputError(f"Power depends on an effect's extent. Give it with --regions{form}.")
    ball = planned_ball(evidence.smoothness, options, space.grid.voxel_mm)
    off_center = np.linalg.norm(space.positions - space.positions.mean(axis=0), axis=1)
    center = int(np.lexsort([off_center, -ball.counts(space.mask)])[0])
    return center, [np.flatnonzero(ball.around(space.mask, center))]


def _pilot_effects(
    evidence: Evidence, plan: CurvesPlan, seed: int, sample: PilotSample
) -> PilotEffects:
    space = plan.space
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
    brain = sample.brain[:, space.mask[evidence.space.mask]]
    return PilotEffects.of_features(replace(sample, brain=brain), plan.tail, seed)


def _noise(inputs: PowerInputSpec, evidence: Evidence, space: Space) -> Array:
    """Return the pilot's residuals, or else noise of the stated smoothness."""
    rng = generator(inputs.seed, "noise maps")
    if evidence.sample:
        return standardized(evidence.sample.residuals[:, space.mask[evidence.space.mask]])
    if evidence.smoothness:
        return standardized(noise_fields(space.mask, evidence.smoothness, N_NOISE_MAPS, rng))
    if not isinstance(space, CorticalSpace):
        raise InputError(f"The noise of {space.unit}s must come from a pilot. Give its data too.")
    effect = inputs.options(EffectOptions)
    if len(effect.fwhm_mm) != 1:
        raise InputError("Give the smoothness of the noise along the surface, as one --fwhm-mm.")
    shape = typical_smoothness(1) if effect.noise == "long-tailed" else Smoothness(np.ones(3))
    return standardized(
        smoothed_noise(space.smooth, space.n_features, effect.fwhm_mm[0], shape, rng)
    )
