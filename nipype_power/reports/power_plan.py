"""A study plan, and the phrases that all texts about it share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from nipype_power.io.anatomy.names import anatomical_names, atlas_name
from nipype_power.io.evidence import Evidence
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.methods.power import PowerResult, StudyDesign
from nipype_power.methods.power.literature import StatedEffect
from nipype_power.methods.power.places import Place
from nipype_power.methods.power.result import to_recruit
from nipype_power.methods.power.sensitivity import OUTLYING_NOISE, InfluentialParticipant
from nipype_power.options.power import PowerOptions
from nipype_power.reports.inference import describe_curves
from nipype_power.reports.wording import SIDEDNESS, count, decimal, percent, sentences

NOISE_KINDS = {
    True: "correlated over long distances, as in real scans",
    False: "smoothed white noise",
}
"""By whether the noise has a long tail."""

_TESTS = {
    "one-sample": "one-sample t test",
    "paired": "paired t test",
    "two-sample": "two-sample t test",
    "correlation": "test of a brain-behavior correlation",
}


class PlannedTest(Protocol):
    """Anything that knows the planned study."""

    @property
    def design(self) -> StudyDesign:
        """Its design."""

    @property
    def options(self) -> PowerOptions:
        """Its test and its drop-out."""


@dataclass(frozen=True)
class StudyPlan:
    """A power analysis with what it started from.

    Attributes
    ----------
    evidence : Evidence
    space : VolumeSpace
        The search volume.
    result : PowerResult
    peaks, regions : sequences of Place
        The answer is about the first peak.
    influential : InfluentialParticipant or None
    stated : StatedEffect or None
    region_names : dict
        By the regions' numbers.
    """

    evidence: Evidence
    space: VolumeSpace
    result: PowerResult
    peaks: Sequence[Place]
    regions: Sequence[Place] = ()
    influential: InfluentialParticipant | None = None
    stated: StatedEffect | None = None
    region_names: Mapping[int, str] = field(default_factory=dict)

    @property
    def best(self) -> Place:
        """The place that the answer is about."""
        return self.peaks[0]

    @property
    def is_lower_bound(self) -> bool:
        """Whether the planned effect is a pilot's lower bound, with a likely effect above it."""
        return self.result.effects.voxels is not None

    @property
    def is_uneven(self) -> bool:
        """Whether power allows for an effect that varies within the ball."""
        return self.result.effects.unevenness > 0 and self.result.options.engine == "lattice"

    @property
    def is_unsupported(self) -> bool:
        """Whether this is a pilot that supports no sample size."""
        return self.evidence.pilot is not None and not self.best.reached

    @property
    def alternatives(self) -> dict[float, float]:
        """The sample sizes for the effects beside the planned one."""
        if self.stated:
            sizes, result = self.stated.alternatives(self.result.design), self.result
            ratios = np.abs([result.design.as_ratio(size) for size in sizes])
            needed = result.needed(result.formula.curves(self.best.n_voxels, ratios))
            return dict(zip(sizes, needed.tolist(), strict=True))
        return (
            {self.best.likely_effect: self.best.likely_sample_size} if self.is_lower_bound else {}
        )

    def label(self, place: Place) -> str:
        """Say where a peak is."""
        return name_of_place(self.space, place.voxel)

    def influential_summary(self) -> dict[str, Any] | None:
        """Return the influential participant, for ``results.json``."""
        if not self.influential or not self.evidence.study:
            return None
        without = self.influential.sample_size
        return {
            "participant_id": self.evidence.study.participants[self.influential.row],
            "sample_size_without": int(without) if math.isfinite(without) else None,
            "relative_noise": self.influential.noise,
            "decides": self.influential.decides,
        }


def name_of_place(space: Space, feature: int, *, cited: bool = False) -> str:
    """Say where a feature is, with its anatomical name if known, and if ``cited`` its atlas."""
    label, (name,) = str(space.locate(feature)["label"]), anatomical_names(space, [feature])
    if not name:
        return label
    place = f"{label} {'' if name.startswith('near ') else 'in '}{name}"
    return f"{place} of {atlas_name(space)}" if cited else place


def describe_size(result: PlannedTest, n: float) -> str:
    """Give a sample size, with its groups and drop-out."""
    notes = []
    if result.design.name == "two-sample":
        notes.append("groups of {:,} and {:,}".format(*map(int, result.design.groups(n))))
    if dropout := result.options.dropout:
        notes.append(f"recruit {to_recruit(n, dropout):,.0f} for {percent(dropout)} drop-out")
    return count(n, "participant") + (f" ({'; '.join(notes)})" if notes else "")


def describe_effect(result: PlannedTest, size: float) -> str:
    """Give an effect size with its symbol."""
    return f"{result.design.symbol} = {decimal(size)}"


def describe_influential(found: InfluentialParticipant, name: str, supported: str) -> str:
    """Name a participant who stands out, and say what the others support."""
    noisy = f"Check {name}, whose noise variance is {found.noise:.0f} times the usual."
    opening = "One participant decides the answer: without" if found.decides else "Without"
    return sentences(
        noisy if found.noise >= OUTLYING_NOISE else "",
        f"{opening} {name}, the pilot supports {supported}.",
    )


def describe_noise(plan: StudyPlan) -> str:
    """Say which spatial correlation power was computed for."""
    result = plan.result
    return NOISE_KINDS[result.ball.smoothness.tail_share > 0 and result.options.engine == "lattice"]


def name_of_test(result: PlannedTest) -> str:
    """Name the planned test."""
    design = result.design
    name = _TESTS.get(design.name) or f"F test of {(design.numerator_df or 0) + 1} equal groups"
    return f"{name} with {count(design.n_covariates, 'covariate')}" if design.n_covariates else name


def describe_sidedness(result: PlannedTest) -> str:
    """Say in which directions the planned test looks."""
    return "any direction" if result.design.numerator_df else SIDEDNESS[result.options.tail]


def describe_fwhm(plan: StudyPlan) -> str:
    """Give the smoothness of the noise."""
    return describe_widths(plan.result.ball.smoothness.fwhm * plan.space.grid.voxel_mm)


def describe_widths(fwhm_mm: Iterable[float]) -> str:
    """Give a smoothness in mm, once if it is the same along all axes."""
    lengths = [decimal(mm, 1) for mm in fwhm_mm]
    return f"{' × '.join(lengths if len(set(lengths)) > 1 else lengths[:1])} mm FWHM"


def describe_ball(plan: StudyPlan) -> str:
    """Give the ball's radius and voxels, and how many the mask leaves at the best place."""
    ball = plan.result.ball
    radius = np.prod(ball.radius * plan.space.grid.voxel_mm) ** (1 / 3)
    size = count(ball.n_voxels, "voxel")
    left = int(ball.around(plan.result.search_mask, plan.best.voxel).sum())
    whole = f"a ball of {decimal(radius, 1)} mm radius"
    if left < ball.n_voxels and not plan.is_unsupported:
        return f"the searched part ({count(left, 'voxel')}) of {whole}"
    return f"{whole} ({size})"


def describe_curved_confounds(plan: StudyPlan) -> str:
    """Say which of the pilot's confounds were removed as curves; nothing if none."""
    study, pilot = plan.evidence.study, plan.evidence.pilot
    if study and pilot and pilot.sample:
        return describe_curves(study, pilot.sample.confounds.curved)
    return ""
