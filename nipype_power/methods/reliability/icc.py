"""Intraclass correlations (Shrout & Fleiss, 1979), with intervals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from nipype_power.methods.alignment import NamedColumns, aligned
from nipype_power.methods.arrays import Array, as_codes, as_matrix, divide
from nipype_power.methods.confounds import Confounds
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.parallel import map_blocks, single_threaded_blas, slices
from nipype_power.methods.reliability.anova import MeanSquares, RepeatedDesign
from nipype_power.options import RunOptions
from nipype_power.options.reliability import FORMS, Form, ReliabilityOptions

_UPPER = 0.975
_VALUES_PER_BLOCK = 2**16
_TABLE_STEPS = 256


@dataclass(frozen=True)
class ReliabilityResult(NamedColumns):
    """The analysis of variance of each feature, from which every form of the ICC follows.

    Attributes
    ----------
    design : RepeatedDesign
        The numbers of participants and sessions, and the degrees of freedom.
    ms_participants, ms_sessions, ms_error : (features,) arrays
        The mean squares.
    widening : (features,) array
        How much wider than the classical one each interval is, on the scale of log F; at least 1.
    mean_margins : dict
        For each form, half the width of the interval of `mean_icc`.
    """

    design: RepeatedDesign
    ms_participants: Array
    ms_sessions: Array
    ms_error: Array
    widening: Array
    mean_margins: dict[str, float]

    def icc(self, form: Form = ReliabilityOptions.icc) -> Estimate[Array]:
        """Return each feature's ICC with its 95% interval. A constant feature has 0.

        Parameters
        ----------
        form : {"3,1", "2,1", "3,k", "2,k"}
            3 is consistency and 2 absolute agreement; 1 is for one session, and k for the mean of
            all sessions. As the second has no lower bound, it is cut off at −1.
        """
        value, design = self.icc_values(form), self.design
        if form.startswith("3"):
            quantiles = _f_quantiles(design.df_participants, np.array([design.df_error]))
        else:
            # The quantiles are smooth in 1 / df, and a table spares most of the time.
            inverse = 1 / self._agreement_df()
            steps = np.linspace(1 / (design.df_error + design.df_sessions), 1, _TABLE_STEPS) ** 2
            table = np.log(_f_quantiles(design.df_participants, 1 / steps))
            quantiles = np.exp([np.interp(inverse, steps, row) for row in table])
        # Each limit is the ICC at which the observed F would be that quantile.
        low, high = (
            _icc(design, form, self.ms_participants / factor, self.ms_sessions, self.ms_error)
            for factor in quantiles**self.widening
        )
        return Estimate(value, np.minimum(low, value), np.maximum(high, value))

    def icc_values(self, form: Form = ReliabilityOptions.icc) -> Array:
        """Return each feature's ICC without the interval, which takes most of the time of `icc`.

        Parameters
        ----------
        form : {"3,1", "2,1", "3,k", "2,k"}
            As in `icc`.
        """
        ReliabilityOptions(icc=form)
        return _icc(self.design, form, self.ms_participants, self.ms_sessions, self.ms_error)

    def mean_icc(self, form: Form = ReliabilityOptions.icc) -> Estimate[float]:
        """Return the mean of `icc` over features, with a 95% interval for other participants.

        The sessions count as fixed. A single feature has its own interval.
        """
        each = self.icc_values(form)
        if len(each) == 1:
            return self.icc(form).at(0)
        mean, margin = float(each.mean()), self.mean_margins[form]
        # A sample's ICC is too low on average, which shows in a precise mean.
        bias = 2 * (1 - each) if form.endswith("k") else each * (1 - each**2)
        allowance = max(float(bias.mean()), 0) / self.design.df_participants
        return Estimate(mean, max(mean - margin, -1), min(mean + margin + allowance, 1))

    def _agreement_df(self) -> Array:
        """Return Satterthwaite's degrees of freedom for the error of absolute agreement."""
        design, icc = self.design, self.icc_values("2,1").clip(min=0)
        weight = design.per_participant * icc / design.per_session
        sessions = weight * self.ms_sessions
        error = (1 - icc + weight * (design.per_session - 1)) * self.ms_error
        of_sessions = divide(sessions, sessions + error)
        return 1 / (of_sessions**2 / design.df_sessions + (1 - of_sessions) ** 2 / design.df_error)


def _f_quantiles(df: int, error_df: Array) -> Array:
    return special.fdtri(df, error_df, [[_UPPER], [1 - _UPPER]])


def _icc(
    design: RepeatedDesign, form: str, participants: Array, sessions: Array, error: Array
) -> Array:
    true = (participants - error) / design.per_participant
    noise = error + (sessions - error) / design.per_session if form.startswith("2") else error
    total = true + noise / (design.n_sessions if form.endswith("k") else 1)
    return divide(true, np.maximum(total, -true))


def spearman_brown(icc: ArrayLike, times: ArrayLike) -> Array:
    """Return the reliability of a measurement that is some times as long. Below 0 counts as 0.

    Parameters
    ----------
    icc : float or array
        The reliability of the present measurement.
    times : float or array
        The new length over the present one.

    Examples
    --------
    >>> spearman_brown(0.5, 3).item()
    0.75
    """
    single = np.clip(icc, 0, 1)
    return times * single / (1 + (np.asarray(times) - 1) * single)


@aligned
@single_threaded_blas()
def reliability(
    brain: ArrayLike,
    participants: ArrayLike,
    sessions: ArrayLike,
    *,
    confounds: ArrayLike | None = None,
    sites: ArrayLike | None = None,
    families: ArrayLike | None = None,
    intervals: str = ReliabilityOptions.intervals,
    num_threads: int = RunOptions.num_threads,
) -> ReliabilityResult:
    """Measure how well each feature tells participants apart, from one session to another.

    Parameters
    ----------
    brain : (rows, features) array
        A row for each participant and session, in any order. People may miss sessions.
    participants, sessions : (rows,) arrays of labels
        Whose each row is, and its session, run or half of a run.
    confounds : (rows, columns) array, optional
        Their effects count neither as true differences nor as error. They may change with the
        session.
    sites : (rows,) array of labels, optional
        Their means are removed likewise.
    families : (rows,) array of labels, optional
        Relatives, who count as one unit in robust intervals.
    intervals : {"robust", "classical"}
        Robust ones are widened where participants differ more in their influence than normal
        noise of one size would explain.
    num_threads : int
        Never changes the result.

    Returns
    -------
    ReliabilityResult
    """
    ReliabilityOptions(intervals=intervals)  # type: ignore[arg-type]
    RunOptions(num_threads=num_threads)
    values = as_matrix(brain, "brain")
    n_rows, n_features = values.shape
    owners, visits, units = (
        np.asarray(as_codes(labels, name, n_rows=n_rows))
        for name, labels in {
            "participants": participants,
            "sessions": sessions,
            "families": participants if families is None else families,
        }.items()
    )
    design = RepeatedDesign.of(owners, visits, Confounds.of(n_rows, confounds, sites), units)
    n_units = int(units.max()) + 1
    # Residuals are smaller than errors, by the degrees of freedom that the model takes.
    correction = n_units / (n_units - 1) * owners.max() / design.df_participants

    def analyze(features: slice) -> tuple[Array, Array]:
        squares = design.mean_squares(values[:, features])
        variance = np.einsum("ij,ij->j", squares.influence, squares.influence)
        return np.array([*squares[:3], variance]), _influence_on_sum(design, squares)

    blocks = slices(n_features, max(256, _VALUES_PER_BLOCK // n_rows))
    each, on_sums = zip(*map_blocks(analyze, blocks, num_threads=num_threads), strict=True)
    ms_participants, ms_sessions, ms_error, variance = np.hstack(each)
    normal_variance = 2 / design.df_participants + 2 / design.df_error
    widening = np.sqrt(np.maximum(correction * variance / normal_variance, 1))
    errors = np.sqrt(correction * np.sum(np.sum(on_sums, axis=0) ** 2, axis=0)) / n_features
    margins = special.stdtrit(n_units - 1, _UPPER) * errors
    return ReliabilityResult(
        design,
        ms_participants,
        ms_sessions,
        ms_error,
        widening if intervals == "robust" else np.ones(n_features),
        dict(zip(FORMS, margins.tolist(), strict=True)),
    )


def _influence_on_sum(design: RepeatedDesign, squares: MeanSquares) -> Array:
    """Return what each family adds to the sum of the features' ICCs, as (families, forms)."""
    step = 0.01
    changed = squares.participants * np.exp([[-step / 2], [step / 2]])
    slopes = [
        np.diff(_icc(design, form, changed, squares.sessions, squares.error), axis=0)[0] / step
        for form in FORMS
    ]
    return squares.influence @ np.array(slopes, dtype=squares.influence.dtype).T
