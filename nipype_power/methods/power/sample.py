"""A pilot's effect size at each feature, and how much it owes to each participant.

Nothing here knows where the features lie.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, as_codes, as_matrix, divide
from nipype_power.methods.confounds import Confounds, complement, orthonormal, unit_residuals
from nipype_power.methods.power.design import StudyDesign
from nipype_power.methods.resampling import family_codes

MAX_BLOCKS = 30
"""A larger pilot is left out several families at a time, which bounds time and memory."""

_MIN_GROUP = 2
_SINGULAR = 1e-10
_MIN_VARIANCE_LEFT = 0.01  # keeps a feature that varies in one participant alone finite


@dataclass(frozen=True)
class EffectEstimates:
    """Estimated effects, as ratios of signal to noise (see `StudyDesign`), with their errors.

    Attributes
    ----------
    values : (contrasts, features) array
        An F test has several contrasts, and its effect is their length.
    influence : (blocks, contrasts, features) array
        What each independent block of participants adds to the values. The blocks sum to 0, and
        their squares to the values' sampling variance.
    df : float
        Degrees of freedom of that variance.
    """

    values: Array
    influence: Array
    df: float

    @property
    def variance(self) -> Array:
        """Each feature's sampling variance, averaged over the contrasts."""
        return np.einsum("bkf,bkf->f", self.influence, self.influence) / len(self.values)

    def averaged(self, average: Callable[[Array], Array]) -> Self:
        """Return the effects of places; ``average`` turns (maps, features) into (maps, places)."""
        influence = average(self.influence.reshape(-1, self.values.shape[1]))
        influence = influence.reshape(*self.influence.shape[:2], -1)
        return replace(self, values=average(self.values), influence=influence)


@dataclass(frozen=True)
class PilotSample:
    """A pilot's participants and its linear model.

    Attributes
    ----------
    brain : (participants, features) array
        One map a participant.
    design : StudyDesign
        The pilot's test.
    regressors : (participants, contrasts) array or None
        The tested columns; None tests the mean.
    confounds : Confounds
        With the sites.
    families : (participants,) array of int
        Relatives share a number.
    """

    brain: Array
    design: StudyDesign
    regressors: Array | None
    confounds: Confounds
    families: Array

    @classmethod
    def of(
        cls,
        brain: ArrayLike,
        behavior: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        confounds: ArrayLike | None = None,
        sites: ArrayLike | None = None,
        families: ArrayLike | None = None,
    ) -> Self:
        """Check a caller's arrays, and work out the design. See `fit_pilot`."""
        maps = as_matrix(brain, "brain")
        n = len(maps)
        design, regressors = _tested(n, behavior, groups)
        model = Confounds.of(n, confounds, sites)
        if behavior is not None:
            model = model.with_curves(behavior)
        design = replace(design, n_covariates=model.rank - 1)
        return cls(maps, design, regressors, model, family_codes(families, n))

    def __post_init__(self) -> None:
        self.design.check_pilot_size(len(self.brain))
        if self.n_families < self.design.min_n:
            raise InputError(
                f"A pilot of {self.n_families} families is too small: this design needs at least "
                f"{self.design.min_n}. Check the family column."
            )
        if self.regressors is None:
            return
        unit, _ = self.confounds.standardize(self.regressors)
        if np.linalg.svd(unit, compute_uv=False).min() < 1e-6:
            raise InputError("The tested column is constant, or collinear with the confounds.")
        sizes = self.regressors.sum(axis=0)
        if self.design.name != "correlation" and min(*sizes, len(unit) - sizes.sum()) < _MIN_GROUP:
            raise InputError(
                "A group has one participant, which says nothing of its noise. Leave it out, or "
                "add to it."
            )

    def without(self, row: int) -> Self:
        """Return the sample that lacks one participant."""
        kept = np.arange(len(self.brain)) != row
        confounds = self.confounds[kept]
        return type(self)(
            self.brain[kept],
            replace(self.design, n_covariates=confounds.rank - 1),
            None if self.regressors is None else self.regressors[kept],
            confounds,
            self.families[kept],
        )

    @property
    def n_families(self) -> int:
        """Number of independent participants or families."""
        return len(np.unique(self.families))

    @property
    def df(self) -> int:
        """Error degrees of freedom."""
        return len(self.brain) - self.design.n_parameters

    @cached_property
    def information(self) -> float:
        """See `StudyDesign`; two samples count with the sizes that they have."""
        if self.regressors is not None and self.design.name == "two-sample":
            return float(self.confounds.standardize(self.regressors)[1][0] ** 2)
        return float(self.design.information(len(self.brain)))

    @cached_property
    def _model(self) -> Array:
        """Orthonormal design matrix, whose first columns are the tested ones."""
        if self.regressors is None:
            mean = np.full((len(self.brain), 1), len(self.brain) ** -0.5)
            return np.hstack([mean, complement(self.confounds.basis, mean)])
        unit, _ = self.confounds.standardize(self.regressors)
        return np.hstack([unit if unit.shape[1] == 1 else orthonormal(unit), self.confounds.basis])

    @cached_property
    def _fit(self) -> tuple[Array, Array]:
        residuals, lengths = unit_residuals(self.brain, self._model)
        tested = self._model[:, : self.design.numerator_df or 1]
        return divide(np.einsum("ik,if->kf", tested, self.brain), lengths), residuals

    @property
    def residuals(self) -> Array:
        """The model's residuals, (participants, features), with each column scaled to length 1."""
        return self._fit[1]

    @property
    def statistic(self) -> Array:
        """The least-squares t or F of each feature."""
        t = self._fit[0] * np.sqrt(self.df)
        return (t**2).mean(axis=0) if self.design.numerator_df else t[0]

    @cached_property
    def noise(self) -> Array:
        """Each participant's residual variance over all features, relative to the average."""
        free = 1 - (self._model**2).sum(axis=1)
        squares = np.einsum("if,if->i", self.residuals, self.residuals, dtype=np.float64)
        noise = divide(squares * self.df, free * squares.sum())
        return np.where(free > 1e-6, noise, 1)

    @cached_property
    def blocks(self) -> Array:
        """Each participant's block, from 0 up. A family is never divided."""
        return np.unique(self.families, return_inverse=True)[1] % MAX_BLOCKS

    def estimates(self, n_independent: float) -> EffectEstimates:
        """Estimate each feature's effect, and by the jackknife what each block adds to it.

        Noisy participants count for less in the signal, which finds the true places more often.
        They count fully in the noise, since the planned study will have such participants too.

        Parameters
        ----------
        n_independent : float
            About how many independent values the features hold. With few, a participant's noise
            is poorly known, and the weights stay nearly equal.
        """
        weighted = self._model / (self.noise[:, None] + 2 / n_independent)
        sums = weighted.T @ self._model, _project(weighted.T, self.residuals)
        values = self._effects_without(np.zeros(len(weighted), dtype=bool), weighted, *sums)
        n_blocks = self.blocks.max() + 1
        influence = np.empty((n_blocks, *values.shape), dtype=np.float32)
        for block in range(n_blocks):
            influence[block] = self._effects_without(self.blocks == block, weighted, *sums)
        influence -= influence.mean(axis=0)
        influence *= -np.sqrt(1 - 1 / n_blocks)
        df = min(n_blocks - 1, self.n_families - self.design.n_parameters)
        return EffectEstimates(values, influence, df)

    def _effects_without(self, out: Array, weighted: Array, gram: Array, moments: Array) -> Array:
        """Return the effects, of shape (contrasts, features), without some participants.

        ``gram`` and ``moments`` are the products of the ``weighted`` model with the model and with
        the residuals, in everyone. So only those who are left out need to be read.
        """
        coefficients, model, residuals = self._fit[0], self._model[out], self.residuals[out]
        inverse = np.linalg.pinv(gram - weighted[out].T @ model, _SINGULAR, hermitian=True)
        solver = inverse[: len(coefficients)]
        change = _project(solver, moments) - _project(solver @ weighted[out].T, residuals)
        # The others' residuals shrink further, once the model is fitted to them alone.
        variances, axes = np.linalg.eigh(np.eye(len(gram)) - model.T @ model)
        estimable = variances > _SINGULAR
        refitted = _project((model @ axes[:, estimable] / variances[estimable] ** 0.5).T, residuals)
        left = 1 - np.einsum("if,if->f", residuals, residuals) - (refitted**2).sum(axis=0)
        df = int(np.sum(~out) - estimable.sum())
        scale = hedges_factor(df) * np.sqrt(df / self.information)
        if self.design.name == "correlation":
            # A correlation grows with the range of the scores, which is a matter of chance too.
            scale *= self._model[~out, 0].std(ddof=1) / self._model[:, 0].std(ddof=1)
        effects = scale * (coefficients + change) / np.sqrt(left.clip(min=_MIN_VARIANCE_LEFT))
        return effects.astype(np.float32)


def _project(rows: Array, maps: Array) -> Array:
    """Multiply in the precision of the maps, which spares a copy of them."""
    return np.dot(rows.astype(maps.dtype), maps)


def hedges_factor(df: float) -> float:
    """Return the factor that removes the bias of dividing by an estimated standard deviation."""
    return 1 - 3 / (4 * df - 1)


def _tested(
    n: int, behavior: ArrayLike | None, groups: ArrayLike | None
) -> tuple[StudyDesign, Array | None]:
    """Return the design that the columns imply, and its tested regressors."""
    codes = as_codes(groups, "groups", n_rows=n)
    if behavior is not None:
        scores = as_matrix(behavior, "behavior", n_rows=n).astype(np.float64)
        if codes is not None or scores.shape[1] != 1:
            raise InputError("Power is for one test at a time. Give one measure, or the groups.")
        return StudyDesign("correlation"), scores
    if codes is None:
        return StudyDesign(), None
    n_groups = int(codes.max()) + 1
    if n_groups < 2:
        raise InputError("All participants are in one group. Leave the groups out.")
    design = StudyDesign("two-sample") if n_groups == 2 else StudyDesign("f", n_groups - 1)
    return design, np.eye(n_groups)[codes, 1:]
