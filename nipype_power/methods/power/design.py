"""How a design turns a sample size into degrees of freedom and non-centrality."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array
from nipype_power.options.base import Tail
from nipype_power.options.power import DesignName, PowerOptions

_MIN_DF = 3


@dataclass(frozen=True)
class StudyDesign:
    """A group-level test, whatever its sample size.

    Inside the package an effect is a *ratio* of signal to noise: d, f, or r / √(1 − r²). The
    non-centrality δ (√λ for F) is that ratio times the square root of the `information`.

    Attributes
    ----------
    name : {"one-sample", "paired", "two-sample", "f", "correlation"}
        The kind of test.
    numerator_df : int, optional
        Of an F test.
    n_covariates : int
        Further regressors in the model, each of which costs a degree of freedom.
    group_ratio : float
        Size of one group over the other's, for two samples.
    """

    name: DesignName = "one-sample"
    numerator_df: int | None = None
    n_covariates: int = 0
    group_ratio: float = 1.0

    def __post_init__(self) -> None:
        if (self.name == "f") != (self.numerator_df is not None):
            raise InputError("The design f, and no other, needs a number of groups (--n-groups).")
        if self.group_ratio != 1 and self.name != "two-sample":
            raise InputError(f"--group-ratio is for two samples, not for the design {self.name}.")

    @classmethod
    def stated(cls, options: PowerOptions) -> "StudyDesign":
        """Return the design that the options state."""
        return cls(
            options.design or ("f" if options.n_groups else "one-sample"),
            options.n_groups - 1 if options.n_groups else None,
            options.n_covariates or 0,
            options.group_ratio,
        )

    def planned(self, options: PowerOptions) -> "StudyDesign":
        """Return the design of the study that follows a pilot of this design."""
        name = options.design or self.name
        if name != self.name and {name, self.name} != {"one-sample", "paired"}:
            raise InputError(
                f"The pilot's design is {self.name}, not {name}. A correlation needs --behavior, "
                "two samples or F need --group, and one sample needs neither."
            )
        if options.n_groups and options.n_groups != self.n_parameters - self.n_covariates:
            raise InputError(f"The pilot does not have {options.n_groups} groups. Drop --n-groups.")
        n_covariates = self.n_covariates if options.n_covariates is None else options.n_covariates
        return replace(self, name=name, n_covariates=n_covariates, group_ratio=options.group_ratio)

    @property
    def symbol(self) -> str:
        """The letter of the effect size."""
        return {"f": "f", "correlation": "r"}.get(self.name, "d")

    @property
    def n_parameters(self) -> int:
        """Columns of the design matrix."""
        slopes = self.numerator_df or int(self.name in ("two-sample", "correlation"))
        return 1 + slopes + self.n_covariates

    @property
    def min_n(self) -> int:
        """The smallest sample for which power is computed."""
        return self.n_parameters + _MIN_DF

    def check_pilot_size(self, n: int) -> None:
        """Raise `InputError` if a pilot of ``n`` participants is too small to learn from."""
        if n < self.min_n:
            raise InputError(
                f"A pilot of {n} is too small: this design needs at least {self.min_n} "
                "participants. Add some, or state an effect with --effect-size."
            )

    def check_effect(self, effect_size: float, tail: Tail) -> None:
        """Raise `InputError` unless a test of this ``tail`` can detect the effect."""
        tested_sign = {"positive": 1, "negative": -1, "both": np.sign(effect_size)}
        if not 0 < effect_size * tested_sign[self.tested_tail(tail)] < np.inf:
            raise InputError(
                f"This test cannot detect an effect size of {effect_size:g}. Give one that is not "
                "0 and lies in the tested direction."
            )
        self.as_ratio(effect_size)

    def check_sizes(self, options: PowerOptions) -> int:
        """Return the largest sample size to try, or raise `InputError` if one is too small."""
        sizes = [options.max_n, *options.reported_sizes]
        if min(sizes) < self.min_n:
            raise InputError(
                f"This design needs at least {self.min_n} participants, not {min(sizes)}. "
                f"Raise {'--fixed-n' if min(sizes) == options.fixed_n else '--sizes or --max-n'}."
            )
        return max(sizes)

    def tested_tail(self, tail: Tail) -> Tail:
        """Return the direction in which effects count; F has only the upper one."""
        return "positive" if self.numerator_df else tail

    def df(self, n: ArrayLike) -> Array:
        """Return the error degrees of freedom of ``n`` participants in all."""
        return np.asarray(n) - self.n_parameters

    def groups(self, n: ArrayLike) -> tuple[Array, Array]:
        """Return the sizes of two groups that total ``n``."""
        total = np.asarray(n)
        first = np.clip(np.round(total / (1 + self.group_ratio)), 1, total - 1).astype(int)
        return first, total - first

    def information(self, n: ArrayLike) -> Array:
        """Return the expected sum of squares of the tested regressor, given the covariates."""
        total = np.asarray(n, dtype=np.float64)
        if self.name in ("one-sample", "paired"):
            return total
        left_by_covariates = 1 - self.n_covariates / (total - 1)
        if self.name == "two-sample":
            return np.multiply(*self.groups(n)) / total * left_by_covariates
        return (total if self.name == "f" else total - 1) * left_by_covariates

    def regressor_spread(self, df: ArrayLike, quantiles: Array) -> Array:
        """Return quantiles, along a new last axis, of a study's δ over the expected one.

        Only a random regressor makes it differ from 1: a sample may span a narrow range of scores.
        """
        if self.name != "correlation":
            return np.ones((*np.shape(df), 1))
        half = (np.asarray(df)[..., None] + 1) / 2
        return np.sqrt(special.gammaincinv(half, quantiles) / half)

    def as_ratio(self, effect_size: float) -> float:
        """Return the signal-to-noise ratio of an effect size."""
        if self.name != "correlation":
            return effect_size
        if abs(effect_size) >= 1:
            raise InputError(f"A correlation lies between −1 and 1, unlike {effect_size:g}.")
        return float(effect_size / np.sqrt(1 - effect_size**2))

    def as_effect_size(self, ratio: Array) -> Array:
        """Return the effect sizes of signal-to-noise ratios."""
        ratio = ratio + 0.0  # turns −0 into 0
        return ratio / np.sqrt(1 + ratio**2) if self.name == "correlation" else ratio

    def exceedance(self, height: ArrayLike, n: ArrayLike, ratio: ArrayLike) -> Array:
        """Return the chance that one t or F exceeds ``height``. The arguments are broadcast."""
        from scipy import stats

        df = self.df(n)
        spread = self.regressor_spread(df, even_quantiles(64))
        delta = (np.sqrt(self.information(n)) * ratio)[..., None] * spread
        height, df = np.asarray(height)[..., None], df[..., None]
        if self.numerator_df:
            chance = stats.ncf.sf(height, self.numerator_df, df, np.maximum(delta**2, 1e-12))
        else:
            chance = stats.nct.sf(height, df, delta)
        return np.nan_to_num(chance, nan=1).mean(axis=-1)  # SciPy gives up on huge effects


def even_quantiles(count: int) -> Array:
    """Return the middles of ``count`` equal parts of 0 to 1: quantiles to average over."""
    return (np.arange(count) + 0.5) / count
