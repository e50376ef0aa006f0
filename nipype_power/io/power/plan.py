"""The plan of a study: its power curves, with what they started from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nipype_power.io.power.evidence import Evidence
from nipype_power.io.spaces import Region, Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import PowerResult, StudyDesign
from nipype_power.methods.power.curves import PlaceCurves, to_recruit
from nipype_power.methods.power.literature import StatedEffect
from nipype_power.methods.power.sensitivity import InfluentialParticipant
from nipype_power.methods.power.simulation import Simulation
from nipype_power.methods.power.studies import Detections
from nipype_power.options.base import Tail
from nipype_power.options.power import EffectOptions, PowerOptions


@dataclass(frozen=True)
class StudyPlan:
    """How many participants a study needs, for any test.

    Attributes
    ----------
    evidence : Evidence
        The pilot, or the mask and the noise.
    space : Space
        The features over which the study will correct.
    design, options, effect_options : StudyDesign, PowerOptions, EffectOptions
        The planned test, and the user's settings.
    regions : sequence of Region
        Those that have features in the ``space``.
    stated : StatedEffect or None
        None for a pilot's own effects.
    peak : int
        The feature at the center of the answer's place; for a test of means, its region's index.
    places : sequence of PlaceCurves
        The answer's place, then each region.
    influential : InfluentialParticipant or None
        A pilot's participant who decides the answer, or is an outlier.
    effect_map : (features,) array or None
        The effect size that is planned for.
    power_maps : dict of (features,) arrays
        By sample size, each feature's own chance to be significant.
    voxelwise : PowerResult or None
        For the voxel test in a volume, the power of the ball around every voxel.
    peaks : dict of PlaceCurves
        For that test, the best balls by their central voxel.
    """

    evidence: Evidence
    space: Space
    design: StudyDesign
    options: PowerOptions
    effect_options: EffectOptions
    regions: Sequence[Region]
    stated: StatedEffect | None = None
    peak: int = 0
    places: Sequence[PlaceCurves] = ()
    influential: InfluentialParticipant | None = None
    effect_map: Array | None = None
    power_maps: Mapping[int, Array] = field(default_factory=dict)
    voxelwise: PowerResult | None = None
    peaks: Mapping[int, PlaceCurves] = field(default_factory=dict)

    @property
    def best(self) -> PlaceCurves:
        """The place that the answer is about."""
        return self.places[0]

    @property
    def best_region(self) -> str:
        """For a test of means, the name of the region that the answer is about."""
        return self.regions[self.peak].name if self.regions else "the region"

    @property
    def by_region(self) -> list[tuple[Region, PlaceCurves]]:
        """Each region with its curves."""
        return list(zip(self.regions, self.places[1:], strict=True))

    @property
    def tail(self) -> Tail:
        """The direction in which effects count."""
        return self.design.tested_tail(self.options.tail)

    @property
    def n(self) -> float:
        """The participants to analyze; infinite if no number of them will do."""
        return self.options.fixed_n or self.best.sample_size

    @property
    def reached(self) -> bool:
        """Whether there is a sample size."""
        return math.isfinite(self.n)

    @property
    def is_lower_bound(self) -> bool:
        """Whether the planned effect is a lower bound, with a likely effect above it."""
        return bool(self.stated.peak) if self.stated else self.options.estimator == "calibrated"

    @property
    def is_preselected(self) -> bool:
        """Whether the test is of one region's mean, so that a pilot has no place to select."""
        return self.options.region_mean and len(self.regions) == 1

    @property
    def answer_covers_regions(self) -> bool:
        """Whether the answer's sample size is that of each region too."""
        if not self.stated:
            return self.is_preselected
        return self.options.region_mean or (len(self.regions) == 1 and not self.voxelwise)

    @property
    def is_uneven(self) -> bool:
        """Whether the power of a ball allows for an effect that varies within it."""
        varies = self.voxelwise is not None and self.voxelwise.effects.unevenness > 0
        return varies and self.options.engine == "lattice"

    def sample_size(self, place: PlaceCurves) -> float:
        """Return a place's participants to analyze; a fixed number stands for the best place."""
        return self.n if place is self.best else place.sample_size

    def to_recruit(self, n: float) -> float:
        """Return how many to recruit so that ``n`` are expected to be left after drop-out."""
        return float(to_recruit(n, self.options.dropout))

    def influential_summary(self) -> dict[str, Any] | None:
        """Return the influential participant, with what the others support."""
        if not self.influential or not self.evidence.study:
            return None
        size = self.influential.sample_size
        without: dict[str, Any] = {"sample_size_without": whole_number(size)}
        if not self.voxelwise:  # no simulation was run again; see `PilotEffects.relative_size`
            effect = self.design.as_effect_size(np.array(size) ** -0.5)
            without = {"effect_size_without": float(effect)}
        return {
            "participant_id": self.evidence.study.participants[self.influential.row],
            **without,
            "relative_noise": self.influential.noise,
            "decides": self.influential.decides,
        }

    def with_results(self, simulation: Simulation, done: Sequence[Detections]) -> Self:
        """Add the curves and maps, given the results of all the simulation's tasks."""
        # A pilot does not tell the effects of single features well enough to map their power.
        sizes = self.options.reported_sizes if self.stated else ()
        return replace(
            self,
            places=simulation.places(done),
            effect_map=self.design.as_effect_size(simulation.scenarios[0].ratios),
            power_maps={n: simulation.power_map(done, n) for n in sizes},
        )


def whole_number(sample_size: float) -> int | None:
    """Return a sample size for ``results.json``, where None stands for one that is not reached."""
    return int(sample_size) if math.isfinite(sample_size) else None
