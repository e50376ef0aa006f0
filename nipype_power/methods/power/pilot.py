"""A pilot study, reduced to its statistic map and the smoothness of its noise."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_codes, as_matrix, divide
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.parallel import single_threaded_blas
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.random_fields import Smoothness, estimate_smoothness
from nipype_power.methods.random_fields.lattice import as_mask, per_axis


@dataclass(frozen=True)
class Pilot:
    """What a pilot says about effects and noise.

    Attributes
    ----------
    statistic : (voxels,) array
        The unthresholded t or F at the mask's voxels, in C order.
    mask : (x, y, z) array of bool
    df : float
        Error degrees of freedom.
    smoothness : Smoothness
    design : StudyDesign
    information : float, optional
        See `StudyDesign`, from which it follows by default.
    """

    statistic: Array
    mask: Array
    df: float
    smoothness: Smoothness
    design: StudyDesign = StudyDesign()  # noqa: RUF009
    information: float | None = None

    def __post_init__(self) -> None:
        as_mask(self.mask, len(as_matrix(self.statistic, "statistic")))
        self.design.check_pilot_size(self.n)

    @property
    def n(self) -> int:
        """Number of participants."""
        return round(self.df) + self.design.n_parameters

    @property
    def delta_per_ratio(self) -> float:
        """The pilot's non-centrality for an effect whose signal-to-noise ratio is 1."""
        return float(np.sqrt(self.information or self.design.information(self.n)))


def typical_smoothness(fwhm: ArrayLike) -> Smoothness:
    """Return noise of this FWHM in voxels, with the long tail that real contrast images have."""
    return Smoothness(
        per_axis(fwhm), tail_share=0.45, core_width=0.74, tail_width=4.0, global_share=0.2
    )


@single_threaded_blas()
def fit_pilot(
    brain: ArrayLike,
    mask: ArrayLike,
    *,
    behavior: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
) -> Pilot:
    """Test a pilot's mean, its correlation with ``behavior``, or the difference of its ``groups``.

    Parameters
    ----------
    brain : (participants, voxels) array
        One contrast a participant; for a paired design, the differences.
    mask : (x, y, z) array of bool
    behavior : (participants,) array, optional
    groups : (participants,) array of labels, optional
        Two give the t of the later label, in sorted order, less the earlier. More give F.
    confounds : (participants, columns) array, optional
    sites : (participants,) array of labels, optional
    """
    images = as_matrix(brain, "brain")
    n = len(images)
    model = Confounds.of(n, confounds, sites)
    design, regressors = _tested(n, behavior, groups, model.rank - 1)
    design.check_pilot_size(n)
    df = n - design.n_parameters
    residuals, lengths = model.standardize(images)
    information = None
    if regressors is None:
        statistic = divide(images.mean(axis=0, dtype=np.float64), lengths) * np.sqrt(n * df)
    else:
        unit, spread = model.standardize(regressors)
        basis, singular_values, _ = np.linalg.svd(unit, full_matrices=False)
        if singular_values.min() < 1e-6:
            raise InputError("The tested column is constant, or collinear with the confounds.")
        basis = (unit if unit.shape[1] == 1 else basis).astype(images.dtype)
        loadings = basis.T @ residuals
        for row, weights in zip(residuals, basis, strict=True):
            row -= weights @ loadings
        each = divide(loadings, np.sqrt(np.einsum("ij,ij->j", residuals, residuals) / df))
        statistic = (each**2).mean(axis=0) if design.numerator_df else each[0]
        information = float(spread[0] ** 2) if design.name == "two-sample" else None
    inside = np.asarray(mask, dtype=bool)
    smoothness = estimate_smoothness(residuals, inside, df)
    return Pilot(statistic, inside, df, smoothness, design, information)


def _tested(
    n: int, behavior: ArrayLike | None, groups: ArrayLike | None, n_covariates: int
) -> tuple[StudyDesign, Array | None]:
    """Return the design that the columns imply, and its tested regressors."""
    codes = as_codes(groups, "groups", n_rows=n)
    if behavior is not None:
        scores = as_matrix(behavior, "behavior", n_rows=n).astype(np.float64)
        if codes is not None or scores.shape[1] != 1:
            raise InputError("Power is for one test at a time. Give one measure, or the groups.")
        return StudyDesign("correlation", n_covariates=n_covariates), scores
    if codes is None:
        return StudyDesign(n_covariates=n_covariates), None
    n_groups = int(codes.max()) + 1
    if n_groups < 2:
        raise InputError("All participants are in one group. Leave the groups out.")
    indicators = np.eye(n_groups)[codes, 1:]
    if n_groups == 2:
        return StudyDesign("two-sample", n_covariates=n_covariates), indicators
    return StudyDesign("f", n_groups - 1, n_covariates), indicators
