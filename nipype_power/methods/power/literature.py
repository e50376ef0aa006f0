"""The effect to plan for, from a published peak or from measures that are not fully reliable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import no_progress, single_threaded_blas
from nipype_power.methods.power.ball import Ball
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.held_out import SELECTED_CONFIDENCE
from nipype_power.methods.power.lattice import LatticeTable
from nipype_power.methods.random_fields import SearchVolume
from nipype_power.options import RunOptions
from nipype_power.options.power import PowerOptions

SENSITIVITY = (0.8, 1.2)
"""A stated effect is also planned at these multiples."""

_LARGEST_FORMING_P = 0.01
_WELL_SIMULATED = (0.02, 0.98)


@dataclass(frozen=True)
class PublishedPeak:
    """A peak that was reported because it passed a threshold.

    Attributes
    ----------
    t, threshold : float
        The threshold is a height of t, above 0.
    n : int
        Participants of that study, whose design is taken to be the planned one.
    family_wise : float
        The height that corrects that study's test over the search volume.
    """

    t: float
    n: int
    threshold: float
    family_wise: float

    @classmethod
    def of(
        cls,
        numbers: Sequence[float],
        design: StudyDesign,
        volume: SearchVolume,
        statistic: str | None = None,
    ) -> "PublishedPeak":
        """Read the option ``published_peak``; ``statistic`` is "t" or "z"."""
        if len(numbers) not in (2, 3) or numbers[1] != round(numbers[1]):
            raise InputError(
                "--published-peak takes the peak's t or z, the study's participants, and its "
                "threshold, as in --published-peak 5.2 24 0.001."
            )
        if design.numerator_df or statistic == "f":
            raise InputError("--published-peak takes a t or a z. For F, state an --effect-size.")
        height, n = numbers[0], round(numbers[1])
        design.check_pilot_size(n)
        df = int(design.df(n))

        def as_t(value: float) -> float:
            is_z = statistic == "z"
            return float(-special.stdtrit(df, special.ndtr(-abs(value))) if is_z else abs(value))

        # Papers mostly test each direction on its own.
        threshold = family_wise = float(volume.threshold(df, alpha=0.05, tail="positive"))
        for given in map(abs, numbers[2:]):
            if not given or _LARGEST_FORMING_P < given < 1:
                raise InputError(
                    f"A threshold of {given:g} is neither a height nor an uncorrected p of up to "
                    f"{_LARGEST_FORMING_P:g}. Leave it out for family-wise error at 0.05, or give "
                    "the t or z that the paper names."
                )
            threshold = as_t(given) if given >= 1 else float(-special.stdtrit(df, given))
        if as_t(height) <= threshold:
            remedy = "Check their order, and --statistic."
            if len(numbers) == 2:
                remedy = "That is the family-wise one; add the paper's own, such as 0.001."
            raise InputError(
                f"The peak (t = {as_t(height):.2f}) is not above its threshold "
                f"(t = {threshold:.2f}). {remedy}"
            )
        return cls(float(np.copysign(as_t(height), height)), n, threshold, family_wise)

    def face_value(self, design: StudyDesign) -> float:
        """Return the effect size that the peak has without any correction."""
        return float(design.as_effect_size(self.t / np.sqrt(design.information(self.n))))


@single_threaded_blas()
def effect_of_peak(
    peak: PublishedPeak, ball: Ball, design: StudyDesign, *, seed: int = RunOptions.seed
) -> tuple[float, float]:
    """Return the safe and the likely size of the even effect in the ball around a published peak.

    The peak is the highest voxel of its ball, and is known only because it passed the threshold.
    Given both, half of all peaks of the likely effect would be higher, and 15% of the safe one's.
    """
    face_value = abs(peak.t) / np.sqrt(design.information(peak.n))
    ratios, n = np.linspace(0, 1.5 * face_value, 300), np.array([peak.n])
    alone = design.exceedance([[abs(peak.t)], [peak.threshold]], peak.n, ratios).clip(max=1 - 1e-12)
    table = LatticeTable(
        ball,
        np.array([ball.n_voxels]),
        design,
        n,
        lambda df: np.full(np.shape(df), abs(peak.t)),
        n_draws=PowerOptions.n_draws,
        seed=seed,
        num_threads=1,
        progress=no_progress,
    )
    higher, reported = _anywhere(alone, table.power(0, ratios)[0])
    chance = np.maximum.accumulate(higher / reported)
    found = np.sign(peak.t) * np.interp([1 - SELECTED_CONFIDENCE, 0.5], chance, ratios)
    safe, likely = design.as_effect_size(found).tolist()
    return safe, likely


def _anywhere(alone: Array, in_ball: Array) -> Array:
    """Turn one voxel's chances into the ball's, even where they are too small to simulate.

    ``in_ball`` matches the first row of ``alone``, which gives the ball's independent voxels.
    """
    known = (in_ball > _WELL_SIMULATED[0]) & (in_ball < _WELL_SIMULATED[1])
    independent = np.log1p(-in_ball[known]) / np.log1p(-alone[0, known])
    counts = np.interp(np.log(alone), np.log(alone[0, known]), independent)
    return -np.expm1(counts * np.log1p(-alone))


def attenuation(reliability: Sequence[float], design: StudyDesign) -> float:
    """Return the factor by which errors of measurement shrink an effect size (Spearman, 1904)."""
    if reliability and len(reliability) != (2 if design.name == "correlation" else 1):
        raise InputError(
            "--reliability takes one value, of the brain measure, or with --design correlation "
            "two: of the brain measure and of the score. Give 1 for a measure without error."
        )
    if 0 in reliability:
        raise InputError("A measure with a reliability of 0 shows no effect. Check --reliability.")
    return float(np.sqrt(np.prod(reliability)))


@dataclass(frozen=True)
class StatedEffect:
    """An effect that comes from no pilot.

    Attributes
    ----------
    size : float
        The effect size to plan for, as it will be measured.
    likely : float or None
        The best estimate of a published peak's effect, of which ``size`` is a lower bound.
    peak : PublishedPeak or None
    reliability : tuple of float
    source : str or None
        Where the user has it from.
    """

    size: float
    likely: float | None = None
    peak: PublishedPeak | None = None
    reliability: tuple[float, ...] = ()
    source: str | None = None

    def alternatives(self, design: StudyDesign) -> list[float]:
        """Return the other effect sizes to plan for, which show how much depends on this one."""
        if self.likely is not None:
            return [self.likely]
        sizes = [factor * self.size for factor in SENSITIVITY]
        return [size for size in sizes if design.name != "correlation" or abs(size) < 1]
