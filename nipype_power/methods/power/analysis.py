"""From a stated effect or a pilot to power curves for every voxel."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.methods.parallel import Progress, no_progress, single_threaded_blas
from nipype_power.methods.power.ball import MAX_RADIUS, Ball
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.power.effects import (
    RATIOS,
    Beliefs,
    ball_mean_beliefs,
    calibrated_beliefs,
)
from nipype_power.methods.power.lattice import LatticeTable
from nipype_power.methods.power.pilot import Pilot
from nipype_power.methods.power.result import PowerResult
from nipype_power.methods.random_fields import SearchVolume, Smoothness
from nipype_power.methods.random_fields.lattice import per_axis
from nipype_power.options import RunOptions
from nipype_power.options.power import PowerOptions

_EVERY_N_UP_TO = 150
_LADDER_STEP = 1.02


@single_threaded_blas()
def power_from_effect(
    effect_size: float,
    mask: ArrayLike,
    smoothness: Smoothness,
    *,
    voxel_mm: ArrayLike | None = None,
    options: PowerOptions | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> PowerResult:
    """Compute power for an effect of a known size that fills the ball.

    Parameters
    ----------
    effect_size : float
        Cohen's d (of the differences, if paired), Cohen's f, or a correlation, by the design.
    mask : (x, y, z) array of bool
        The search volume.
    smoothness : Smoothness
    voxel_mm : float or (3,) array, optional
        Needed for the option ``radius_mm``.
    options : PowerOptions, optional
    seed, num_threads
        See `RunOptions`.
    progress : callable, optional
        Receives the share of the work that is done.
    """
    options = options or PowerOptions()
    design = StudyDesign(
        options.design or ("f" if options.n_groups else "one-sample"),
        options.n_groups - 1 if options.n_groups else None,
        options.n_covariates or 0,
        options.group_ratio,
    )
    tested_sign = {"positive": 1, "negative": -1, "both": np.sign(effect_size)}[options.tail]
    if not 0 < effect_size * (1 if design.numerator_df else tested_sign) < np.inf:
        raise InputError(
            f"This test cannot detect an effect size of {effect_size:g}. Give one that is not 0 "
            "and lies in the tested direction."
        )
    ratio, search = design.as_ratio(effect_size), np.asarray(mask, dtype=bool)
    ball = _ball(smoothness, options, voxel_mm)
    sizes, kinds = np.unique(ball.means(search)[0], return_inverse=True)
    ratios = np.array([-1, 0, 1]) * abs(ratio)
    beliefs = Beliefs(kinds, sizes, ratios, np.tile(ratios == ratio, (len(sizes), 1)) * 1.0)
    run = RunOptions(seed=seed, num_threads=num_threads)
    return _power(beliefs, search, ball, design, options, run, progress)


@single_threaded_blas()
def power_from_pilot(
    pilot: Pilot,
    *,
    search_mask: ArrayLike | None = None,
    voxel_mm: ArrayLike | None = None,
    options: PowerOptions | None = None,
    seed: int = RunOptions.seed,
    num_threads: int = RunOptions.num_threads,
    progress: Progress = no_progress,
) -> PowerResult:
    """Compute the power of a new study of other people, given a pilot.

    Parameters
    ----------
    pilot : Pilot
        From `fit_pilot`, or made from a statistic map.
    search_mask : (x, y, z) array of bool, optional
        Its voxels within the pilot's mask are those over which the new study will correct.
    voxel_mm, options, seed, num_threads, progress
        See `power_from_effect`.
    """
    options = options or PowerOptions()
    search = pilot.mask if search_mask is None else pilot.mask & np.asarray(search_mask, dtype=bool)
    if not search.any():
        raise InputError("The search mask has no voxel with data. Check that it is in their space.")
    ball = _ball(pilot.smoothness, options, voxel_mm)
    design = _planned(pilot.design, options)
    estimate = calibrated_beliefs if options.estimator == "calibrated" else ball_mean_beliefs
    run = RunOptions(seed=seed, num_threads=num_threads)
    return _power(estimate(pilot, ball, search), search, ball, design, options, run, progress)


def _planned(pilot: StudyDesign, options: PowerOptions) -> StudyDesign:
    name = options.design or pilot.name
    if name != pilot.name and {name, pilot.name} != {"one-sample", "paired"}:
        raise InputError(
            f"The pilot's design is {pilot.name}, not {name}. A correlation needs --behavior, two "
            "samples or F need --group, and one sample needs neither."
        )
    if options.n_groups and options.n_groups != pilot.n_parameters - pilot.n_covariates:
        raise InputError(f"The pilot does not have {options.n_groups} groups. Drop --n-groups.")
    n_covariates = pilot.n_covariates if options.n_covariates is None else options.n_covariates
    return replace(pilot, name=name, n_covariates=n_covariates, group_ratio=options.group_ratio)


def _ball(smoothness: Smoothness, options: PowerOptions, voxel_mm: ArrayLike | None) -> Ball:
    radius = smoothness.fwhm
    if options.radius_mm is not None:
        if voxel_mm is None:
            raise InputError("radius_mm needs the size of a voxel. Give voxel_mm.")
        radius = np.maximum(options.radius_mm / per_axis(voxel_mm, "voxel_mm"), 1e-3)
    if radius.max() > MAX_RADIUS:
        raise InputError(
            f"The ball's radius, by default the FWHM, is {radius.max():.0f} voxels: more than most "
            "brains. Check the units, and that the images differ by more than a constant."
        )
    if options.engine == "closed-form" and smoothness.fwhm.min() < 1:
        raise InputError(
            "The FWHM is under a voxel, where the closed form does not hold. Use --engine lattice."
        )
    return Ball(radius, smoothness)


def _sample_sizes(design: StudyDesign, options: PowerOptions) -> Array:
    smallest, largest = min([options.max_n, *options.sizes]), max([options.max_n, *options.sizes])
    if smallest < design.min_n:
        raise InputError(
            f"This design needs at least {design.min_n} participants, not {smallest}. "
            "Raise --sizes or --max-n."
        )
    steps = np.arange(np.log(_EVERY_N_UP_TO), np.log(largest), np.log(_LADDER_STEP))
    n = np.r_[:_EVERY_N_UP_TO, np.exp(steps).round(), options.sizes, largest].astype(int)
    return np.unique(n.clip(design.min_n, largest))


def _power(
    beliefs: Beliefs,
    search: Array,
    ball: Ball,
    design: StudyDesign,
    options: PowerOptions,
    run: RunOptions,
    progress: Progress,
) -> PowerResult:
    """Average the power of each true effect over the beliefs."""
    n = _sample_sizes(design, options)
    volume = SearchVolume.of(search, ball.smoothness.fwhm)
    threshold = partial(
        volume.threshold, alpha=options.alpha, numerator_df=design.numerator_df, tail=options.tail
    )
    thresholds = threshold(design.df(n))
    sizes = np.union1d(beliefs.ball_sizes, [1])
    if options.engine == "lattice":
        power = LatticeTable(
            ball,
            sizes,
            design,
            n,
            threshold,
            n_draws=options.n_draws,
            progress=progress,
            **run.as_dict(),
        ).power
    else:
        from nipype_power.methods.power.closed_form import ClosedForm

        power = ClosedForm(ball, sizes, design, n, thresholds, df_offset=options.df_offset).power

    # Only a detection in the direction that the pilot points to counts as a success.
    effects = beliefs.weights @ design.as_effect_size(beliefs.ratios)
    downward = effects < 0 if options.tail == "both" else np.full(1, options.tail == "negative")
    flipped = downward[:, None] & (design.numerator_df is None)
    zero = len(beliefs.ratios) // 2
    weights = np.where(flipped, beliefs.weights[:, zero::-1], beliefs.weights[:, zero:])
    magnitudes = beliefs.ratios[zero:]
    curves = np.empty((len(weights), len(n)))
    for index, size in enumerate(sizes):
        rows = beliefs.ball_sizes == size
        curves[rows] = weights[rows] @ power(index, magnitudes, beliefs.unevenness).T

    candidates = RATIOS[RATIOS >= 0]
    detectable = [
        np.interp(options.target_power, row, candidates, right=np.nan)
        for row in power(len(sizes) - 1, candidates)
    ]
    return PowerResult(
        n=n,
        thresholds=thresholds,
        detectable_effect=design.as_effect_size(np.array(detectable)),
        kinds=beliefs.kinds,
        curves=curves.clip(max=1),
        single_voxel_curves=(weights @ power(0, magnitudes).T).clip(max=1),
        kind_effects=effects,
        search_mask=search,
        volume=volume,
        ball=ball,
        design=design,
        options=options,
        like_noise=beliefs.like_noise,
    )
