"""Whether one participant decides what a pilot supports."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.parallel import single_threaded_blas
from nipype_power.methods.power.ball_effects import calibrated_effects
from nipype_power.methods.power.held_out import MIN_DF
from nipype_power.methods.power.pilot import Pilot
from nipype_power.methods.power.result import PowerResult
from nipype_power.methods.power.sample import EffectEstimates, PilotSample
from nipype_power.options import RunOptions

DECISIVE_FACTOR = 2
"""By how much the sample size must change without a participant, for them to decide it."""

OUTLYING_NOISE = 5
"""The residual variance, relative to the median participant's, that makes an image an outlier."""


@dataclass(frozen=True)
class InfluentialParticipant:
    """A participant who decides the answer, or whose image is an outlier.

    Attributes
    ----------
    row : int
        Their place in the pilot.
    sample_size : float
        What the others support, at the whole pilot's smoothness; infinite if they support none.
    noise : float
        The participant's residual variance, relative to the median participant's.
    decides : bool
        Whether their absence gives or takes the sample size, or halves or doubles it.
    """

    row: int
    sample_size: float
    noise: float
    decides: bool


@single_threaded_blas()
def influential_participant(
    pilot: Pilot, result: PowerResult, *, seed: int = RunOptions.seed
) -> InfluentialParticipant | None:
    """Plan again without the noisiest participant, and without the most influential one.

    Parameters
    ----------
    pilot : Pilot
        With its participants' maps; of a statistic map, nobody can be named.
    result : PowerResult
        The pilot's plan.
    seed : int
        That of the plan.

    Returns
    -------
    InfluentialParticipant or None
        One who decides the answer, or else an outlier, if there is either.
    """
    sample, voxels = pilot.sample, result.effects.voxels
    if sample is None or voxels is None:
        return None
    best = int(result.promise.argmax())

    def plan_again(others: PilotSample) -> float:
        search, rest = result.search_mask, replace(pilot, sample=others)
        effects = calibrated_effects(rest, result.ball, search, result.tail, seed)
        return float(replace(result, effects=effects).sample_size.min())

    in_ball = result.ball.around(result.search_mask, best)
    return influential_at(sample, voxels, in_ball, result.sample_size[best], plan_again)


def influential_at(
    sample: PilotSample,
    estimates: EffectEstimates,
    place: Array,
    sample_size: float,
    plan_again: Callable[[PilotSample], float],
) -> InfluentialParticipant | None:
    """Do what `influential_participant` does, for any ``place`` among the features and any plan."""
    # In the smallest pilot that can support a sample size, everyone would decide it.
    if estimates.df <= MIN_DF:
        return None
    influence = estimates.influence[..., place].mean(axis=-1)
    members = np.flatnonzero(sample.blocks == np.linalg.norm(influence, axis=1).argmax())
    suspects = [sample.noise.argmax(), members[sample.noise[members].argmax()]]
    found = []
    for row in dict.fromkeys(map(int, suspects)):
        try:
            without = plan_again(sample.without(row))
        except InputError:  # the rest are too few to test
            continue
        smaller, larger = sorted([without, sample_size])
        decides = bool(np.isfinite(smaller) and larger >= DECISIVE_FACTOR * smaller)
        noise = float(divide(sample.noise[row], np.median(sample.noise)))
        if decides or noise >= OUTLYING_NOISE:
            found.append(InfluentialParticipant(row, without, noise, decides))
    return max(found, key=lambda participant: participant.decides, default=None)
