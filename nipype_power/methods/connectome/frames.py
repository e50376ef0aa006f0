"""Choosing frames by their co-fluctuation, and connectivity from the chosen frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from nipype_power.errors import InputError
from nipype_power.methods.arrays import Array, correlate, divide
from nipype_power.methods.connectome.edges import to_edges
from nipype_power.methods.resampling import generator
from nipype_power.options import RunOptions
from nipype_power.options.connectome import MIN_FRAMES, Amplitude, FrameOptions, State


def _unit_columns(series: Array) -> Array:
    """Center each parcel and scale it to length 1. One without signal becomes zeros."""
    centered = np.subtract(series, series[0], dtype=np.float64)  # exact for a constant
    centered -= centered.mean(axis=0)
    centered[:, np.isnan(centered[0])] = 0
    centered *= divide(1, np.sqrt(np.einsum("ij,ij->j", centered, centered)))
    return centered


def _as_series(series: ArrayLike) -> Array:
    values = np.asarray(series)
    if values.ndim != 2 or len(values) < MIN_FRAMES or values.shape[1] < 2:
        raise InputError(
            f"A time series must have at least {MIN_FRAMES} frames in rows and 2 parcels in "
            f"columns, not the shape {values.shape}."
        )
    if not (np.isfinite(values).all(axis=0) | np.isnan(values).all(axis=0)).all():
        raise InputError("A parcel lacks some frames, or is infinite. Leave those frames out.")
    return values


def amplitude(series: ArrayLike, *, over: Amplitude = FrameOptions.amplitude) -> Array:
    """Return each frame's co-fluctuation amplitude, without building the edge time series.

    Parameters
    ----------
    series : (frames, parcels) array
        A constant or all-NaN parcel adds nothing.
    over : {"full", "upper"}
        The root sum of squares over all pairs of parcels (Wehrheim et al., 2023), or over the upper
        triangle with sample SDs (Zamani Esfahlani et al., 2020).
    """
    FrameOptions(amplitude=over)
    return _amplitude(_as_series(series), over)


def _amplitude(series: Array, over: Amplitude) -> Array:
    squares = _unit_columns(series) ** 2
    if over == "full":
        return len(squares) * squares.sum(axis=1)
    pairs = squares.sum(axis=1) ** 2 - np.einsum("ij,ij->i", squares, squares)
    return (len(squares) - 1) * np.sqrt(pairs.clip(0) / 2)


def connectivity(series: ArrayLike) -> Array:
    """Return the Pearson correlations between parcels as edges; NaN without signal.

    Parameters
    ----------
    series : (frames, parcels) array
        The time series of one scan.
    """
    return _connectivity(_as_series(series))


def _connectivity(series: Array) -> Array:
    unit = _unit_columns(series)
    unit[:, ~unit.any(axis=0)] = np.nan
    return to_edges(unit.T @ unit)


@dataclass(frozen=True)
class Frames:
    """The frames of one scan that survived censoring.

    Attributes
    ----------
    series : (frames, parcels) array
        The parcels' time series.
    times : (frames,) array of int
        Each frame's number in the scan as it was acquired.
    displacement : (frames,) array, optional
        Framewise, in mm.
    over : {"full", "upper"}
        See `amplitude`.
    """

    series: Array
    times: Array
    displacement: Array | None = None
    over: Amplitude = FrameOptions.amplitude

    @cached_property
    def amplitude(self) -> Array:
        """The co-fluctuation amplitude of each frame."""
        return _amplitude(self.series, self.over)

    @cached_property
    def static(self) -> Array:
        """The correlations over all frames."""
        return _connectivity(self.series)

    def select(self, state: State, n_frames: int, seed: int = 0, *keys: int) -> Array:
        """Return the rows of a state, in order. A state of peaks or troughs may have fewer.

        The ``seed`` and the ``keys`` choose the draw of a random state.
        """
        return choose_rows(self.amplitude, self.times, state, n_frames, seed, *keys)

    def connectivity(self, rows: Array) -> Array:
        """Return the correlations over some rows; all NaN if they are too few."""
        if len(rows) == len(self.series):
            return self.static
        if len(rows) < MIN_FRAMES:
            return np.full_like(self.static, np.nan)
        return _connectivity(self.series[rows])

    def describe(self, rows: Array) -> dict[str, float]:
        """Return what characterizes some rows, with NaN for what cannot be known.

        That is their number, the similarity of their connectivity to the static one, their mean
        spacing in acquired frames, and their mean displacement in mm.
        """
        edges = self.connectivity(rows)
        known = ~np.isnan(edges)
        moved = np.empty(0) if self.displacement is None else self.displacement[rows]
        moved = moved[~np.isnan(moved)]
        return {
            "n_frames": len(rows),
            "similarity": correlate(edges[known], self.static[known]) if known.any() else np.nan,  # type: ignore[dict-item]
            "spacing": np.diff(self.times[rows]).mean() if len(rows) > 1 else np.nan,
            "displacement_mm": moved.mean() if len(moved) else np.nan,
        }


def choose_rows(
    amplitudes: Array, times: Array, state: State, n_frames: int, seed: int, *keys: int
) -> Array:
    """Do as `Frames.select`, which needs only each frame's amplitude and time."""
    rows = np.arange(len(times))
    if state == "static":
        return rows
    if n_frames > len(rows):
        raise InputError(f"{n_frames} frames were asked for, but the scan has {len(rows)}.")
    height = amplitudes if state in ("HiCo", "MxCo", "Mx", "randomMx") else -amplitudes
    if state.startswith("random"):
        ranked = generator(seed, "frames", *keys).permutation(rows)
    else:
        ranked = np.argsort(-height, kind="stable")
    if state in ("MxCo", "MnCo"):
        ranked = ranked[:n_frames]
    if state not in ("HiCo", "LoCo", "random"):
        ranked = ranked[_is_peak(height, times)[ranked]]
    return np.sort(ranked[:n_frames])


def _is_peak(height: Array, times: Array) -> Array:
    # Next to a censored frame, a peak cannot be told from a slope.
    rises, adjacent = np.diff(height), np.diff(times) == 1
    is_peak = np.zeros(len(height), dtype=bool)
    is_peak[1:-1] = (rises[:-1] > 0) & (rises[1:] < 0) & adjacent[:-1] & adjacent[1:]
    return is_peak


def select_frames(
    series: ArrayLike,
    state: State,
    n_frames: int,
    *,
    censored: ArrayLike | None = None,
    over: Amplitude = FrameOptions.amplitude,
    seed: int = RunOptions.seed,
) -> Array:
    """Return the numbers of the frames in a state, in order. Of tied frames the earlier wins.

    Parameters
    ----------
    series : (frames, parcels) array
        The time series of one scan.
    state : str
        ``HiCo`` and ``LoCo`` are the frames of highest and lowest amplitude, ``MxCo`` and ``MnCo``
        the peaks and troughs among those, ``Mx`` and ``Mn`` the highest peaks and lowest troughs.
        ``random``, ``randomMx`` and ``randomMn`` draw frames, peaks or troughs without replacement.
    n_frames : int
        How many to choose. A state of peaks or troughs may have fewer.
    censored : (frames,) array of bool, optional
        Frames to leave out.
    over : {"full", "upper"}
        See `amplitude`.
    seed : int
        Of the random states' draws.

    Examples
    --------
    >>> series = np.outer([0, 3, -1, -2, 0, 0], [1, 2])
    >>> select_frames(series, "Mx", 3).tolist()
    [1, 3]
    """
    FrameOptions(state=state, n_frames=n_frames, amplitude=over)
    values = np.asarray(series)
    dropped = np.zeros(len(values), bool) if censored is None else np.asarray(censored, dtype=bool)
    if dropped.shape != (len(values),):
        raise InputError(f"censored must hold one flag for each of the {len(values)} frames.")
    frames = Frames(_as_series(values[~dropped]), np.flatnonzero(~dropped), over=over)
    return frames.times[frames.select(state, n_frames, seed)]
