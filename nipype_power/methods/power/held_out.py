"""Which effect a pilot supports, in any space: the likely one, and a safe one to plan for.

A place that is selected for its large effect owes part of it to chance. So the selection is
repeated on part of the pilot, and the effect is read in the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from nipype_power.methods.arrays import Array, divide
from nipype_power.methods.parallel import slices
from nipype_power.methods.power.sample import EffectEstimates
from nipype_power.methods.resampling import generator
from nipype_power.options.base import Tail

SELECTED_CONFIDENCE, NAMED_CONFIDENCE = 0.85, 0.9
"""Of the one-sided lower bounds. A held-out effect needs less: fewer people selected its place."""

MIN_DF = 5
"""With fewer degrees of freedom a standard error is too uncertain, and every bound is 0."""

N_FOLDS = 3
N_REPEATS = 60
_PLACES_AT_ONCE = 1024  # with all splits, they fit in the processor's cache


@dataclass(frozen=True)
class SupportedEffects:
    """The effect at each place, as ratios of signal to noise.

    Attributes
    ----------
    observed : (places,) array
        Its size in the tested direction, as the pilot shows it.
    likely, safe : (places,) arrays
        Its size without the bias of selection, and a lower bound of that. Both are at least 0.
    sign : (places,) array
        The direction, 1 or −1.
    """

    observed: Array
    likely: Array
    safe: Array
    sign: Array


def place_means(places: Sequence[Array], maps: Array) -> Array:
    """Average (maps, features) over the features of each place."""
    return np.column_stack([maps[:, members].mean(axis=1) for members in places])


def named_effects(places: EffectEstimates, tail: Tail) -> SupportedEffects:
    """Return the effects of places that were named before the pilot was seen.

    Parameters
    ----------
    places : EffectEstimates
        With one feature for each place.
    tail : {"both", "positive", "negative"}
        The direction in which effects count.
    """
    observed, variance = _size(places.values, tail), places.variance
    # The length of several contrasts takes up the noise of each.
    extra = (len(places.values) - 1) * variance
    likely = np.sqrt((observed.clip(min=0) ** 2 - extra).clip(min=0))
    safe = _lower_bound(likely, variance, places.df, NAMED_CONFIDENCE)
    return SupportedEffects(observed, likely, safe, _sign(places.values, tail))


def selected_effects(
    places: EffectEstimates, tail: Tail, *, preference: Array | float = 1.0, seed: int
) -> SupportedEffects:
    """Return the effects of places among which the pilot itself picks the best.

    The best place gets the held-out effect. Every other gets less, by as much as it trails the best
    in the pilot.

    Parameters
    ----------
    places : EffectEstimates
        With one feature for each place.
    tail : {"both", "positive", "negative"}
        The direction in which effects count.
    preference : (places,) array, optional
        Multiplies each place's effect in the selection.
    seed : int
        Of the splits.
    """
    preferred = np.full(places.values.shape[1], preference, dtype=places.values.dtype)
    observed = _size(places.values, tail) * preferred
    likely = _held_out_effect(places, tail, preferred, seed) - (observed.max() - observed)
    # The selected place's own standard error tends to be small by chance.
    safe = _lower_bound(likely, np.median(places.variance), places.df, SELECTED_CONFIDENCE)
    sign = _sign(places.values, tail)
    return SupportedEffects(observed, likely.clip(min=0), safe, sign)


def _held_out_effect(places: EffectEstimates, tail: Tail, preference: Array, seed: int) -> float:
    """Return the mean effect, in held-out blocks, of the place that the other blocks select."""
    rng, n_blocks = generator(seed, "pilot splits"), len(places.influence)
    folds = np.array([rng.permutation(n_blocks) % N_FOLDS for _ in range(N_REPEATS)])
    held_out = (folds[:, None] == np.arange(N_FOLDS)[:, None]).reshape(-1, n_blocks)
    fraction = held_out.mean(axis=1, keepdims=True)
    # Leaving blocks out moves the estimate by their influence, so no split needs a new fit.
    to_training = (-1 / (1 - fraction) * held_out).astype(places.values.dtype)
    to_test = held_out / fraction

    best = _best_places(places, to_training, tail, preference)
    values, influence = places.values[:, best], places.influence[..., best]
    training = values + np.einsum("sb,bks->ks", to_training, influence)
    test = values + np.einsum("sb,bks->ks", to_test, influence)
    direction = divide(training, _size(training, tail))
    return float(np.sum(direction * test, axis=0).mean())


def _best_places(places: EffectEstimates, weights: Array, tail: Tail, preference: Array) -> Array:
    """Return the place that each split selects, given its (splits, blocks) weights of influence."""
    with_values = np.column_stack([np.ones_like(weights[:, 0]), weights])
    winners, sizes = [], []
    for part in slices(len(preference), _PLACES_AT_ONCE):
        terms = np.concatenate([places.values[None, :, part], places.influence[..., part]])
        size = _size(with_values @ (terms * preference[part]).swapaxes(0, 1), tail)
        winner = size.argmax(axis=1)
        winners.append(part.start + winner)
        sizes.append(size[np.arange(len(size)), winner])
    return np.array(winners)[np.argmax(sizes, axis=0), np.arange(len(weights))]


def _lower_bound(likely: Array, variance: Array, df: float, confidence: float) -> Array:
    if df < MIN_DF:
        return np.zeros(len(likely))
    return (likely - special.stdtrit(df, confidence) * np.sqrt(variance)).clip(min=0)


def _size(values: Array, tail: Tail) -> Array:
    """Return the size of (contrasts, ...) effects; below 0 if it is against a tested tail."""
    if len(values) > 1:
        return np.linalg.norm(values, axis=0)
    return np.abs(values[0]) if tail == "both" else values[0] if tail == "positive" else -values[0]


def _sign(values: Array, tail: Tail) -> Array:
    if len(values) > 1 or tail == "positive":
        return np.ones(values.shape[1])
    return np.where((values[0] < 0) | (tail == "negative"), -1.0, 1.0)
