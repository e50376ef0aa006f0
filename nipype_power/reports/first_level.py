"""Methods paragraphs for first-level models and parcel time series. They need no data."""

from collections.abc import Sequence

from nipype_power.io.spaces import CiftiSpace, CorticalSpace, Space
from nipype_power.methods.contrasts import split_title
from nipype_power.options.first_level import FirstLevelOptions, ParcelOptions
from nipype_power.reports.wording import count, listing, sentences

_SETS = {
    "motion": "six motion parameters",
    "motion12": "six motion parameters with their derivatives",
    "motion24": "six motion parameters with their derivatives and the squares of both",
    "wm_csf": "mean white-matter and CSF signals",
    "acompcor": "anatomical CompCor components",
    "outliers": "one indicator for each motion outlier",
    "all": "all columns of the confounds file",
    "none": "",
}


def first_level_methods(
    contrasts: Sequence[str],
    options: FirstLevelOptions,
    *,
    with_confounds: bool = True,
    space: Space | None = None,
) -> str:
    """Describe what `FirstLevelContrast` does with these settings."""
    smoothed = f"smoothed with a Gaussian kernel of {options.smoothing_fwhm:g} mm FWHM"
    if isinstance(space, CorticalSpace):
        smoothed += " by distance along the cortex"
    if isinstance(space, CiftiSpace) and space.is_voxel.any():
        smoothed += " and within each subcortical structure"
    prepared = [smoothed] if options.smoothing_fwhm else []
    unit = space.unit if space else "voxel"
    prepared += [f"scaled to percent of each {unit}'s mean"] if options.percent_change else []
    response = {"glover": "Glover's", "spm": "SPM's"}[options.hrf_model]
    derivative = " and its derivative" if options.hrf_derivative else ""
    noise = {"ar1": "first-order autoregressive", "ols": "white"}[options.noise_model]
    return sentences(
        f"BOLD runs were {listing(prepared)}." if prepared else "",
        f"Each run was fitted with a general linear model with {noise} noise, in which the events "
        f"were convolved with {response} hemodynamic response"
        f"{derivative} from nilearn (Abraham et al., 2014).",
        f"The responses were modulated by {listing(options.modulator_columns)}, centered within "
        "each condition and run and not orthogonalized."
        if options.modulator_columns
        else "",
        f"Nuisance regressors were {_removed(options, with_confounds)}.",
        f"The estimates of {listing([split_title(text)[1] for text in contrasts])} were averaged "
        "over each participant's runs.",
    )


def parcel_methods(n_parcels: int, options: ParcelOptions, *, with_confounds: bool = True) -> str:
    """Describe what `ParcelTimeSeries` does with these settings."""
    return (
        f"BOLD runs were averaged within {count(n_parcels, 'parcel')}, of which those with data in "
        f"less than {options.min_coverage:.0%} of their voxels counted as missing. We regressed "
        f"out {_removed(options, with_confounds)}."
    )


def _removed(options: FirstLevelOptions | ParcelOptions, with_confounds: bool) -> str:
    names = [_SETS.get(name.lower(), name) for name in options.nuisance if with_confounds]
    drifts = f"cosine drifts below {options.high_pass:g} Hz" if options.high_pass else ""
    return listing(list(filter(None, [*names, drifts, "the mean"])))
