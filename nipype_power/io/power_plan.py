"""The plan of a study whose test is simulated, or is of regions' means."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nipype_power.io.evidence import Evidence
from nipype_power.io.spaces import Region, Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import StudyDesign
from nipype_power.methods.power.curves import PlaceCurves
from nipype_power.methods.power.literature import StatedEffect
from nipype_power.methods.power.sensitivity import InfluentialParticipant
from nipype_power.methods.power.simulation import Simulation
from nipype_power.methods.power.studies import Detections
from nipype_power.options.base import Tail
from nipype_power.options.power import EffectOptions, PowerOptions


@dataclass(frozen=True)
class CurvesPlan:
    """Power curves, with what they started from.

    Attributes
    ----------
    evidence : Evidence
    space : Space
        The features over which the study will correct.
    design : StudyDesign
    options : PowerOptions
    regions : sequence of Region
    effect_options : EffectOptions
    stated : StatedEffect or None
        None for a pilot's own effects.
    peak : int
        The feature at the center of the answer's place; for a test of means, its region's index.
    places : sequence of PlaceCurves
        The answer's place, then each region.
    influential : InfluentialParticipant or None
        Their sample size is a `PilotEffects.relative_size`.
    effect_map : (features,) array or None
        The effect size that was simulated.
    power_maps : dict of (features,) arrays
        By sample size, each feature's chance to be significant. A pilot gets none: it does not
        tell the effects of single features well enough.
    """

    evidence: Evidence
    space: Space
    design: StudyDesign
    options: PowerOptions
    regions: Sequence[Region]
    effect_options: EffectOptions
    stated: StatedEffect | None = None
    peak: int = 0
    places: Sequence[PlaceCurves] = ()
    influential: InfluentialParticipant | None = None
    effect_map: Array | None = None
    power_maps: Mapping[int, Array] = field(default_factory=dict)

    @property
    def best(self) -> PlaceCurves:
        """The place that the answer is about."""
        return self.places[0]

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

    def influential_summary(self) -> dict[str, Any] | None:
        """Return the influential participant, with the size of the safe effect without them."""
        if not self.influential or not self.evidence.study:
            return None
        ratio = np.array(self.influential.sample_size) ** -0.5
        return {
            "participant_id": self.evidence.study.participants[self.influential.row],
            "effect_size_without": float(self.design.as_effect_size(ratio)),
            "relative_noise": self.influential.noise,
            "decides": self.influential.decides,
        }

    def with_results(self, simulation: Simulation, done: Sequence[Detections]) -> "CurvesPlan":
        """Add the curves and maps, given the results of all the simulation's tasks."""
        sizes = self.options.reported_sizes if self.stated else ()
        return replace(
            self,
            places=simulation.places(done),
            effect_map=self.design.as_effect_size(simulation.scenarios[0].ratios),
            power_maps={n: simulation.power_map(done, n) for n in sizes},
        )
