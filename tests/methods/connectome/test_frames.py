import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nipype_power.errors import InputError
from nipype_power.methods.connectome import Frames, amplitude, connectivity, select_frames
from nipype_power.methods.connectome.scans import combine_scans
from nipype_power.options.connectome import SIX_STATES


def test_the_edge_time_series_is_never_built(rng):
    series = rng.standard_normal((500, 300))
    tracemalloc.start()
    select_frames(series, "Mx", 20, over="upper")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * series.nbytes  # the edge time series would take 150 times


@pytest.mark.parametrize("state", SIX_STATES)
def test_units_levels_and_silent_parcels_change_no_choice(sample, state, rng):
    series = sample.series[0]
    changed = series * rng.uniform(0.01, 100, 12) + rng.normal(0, 1000, 12)
    changed = np.column_stack([changed, np.full(120, 0.1), np.full(120, np.nan)])
    assert_array_equal(select_frames(changed, state, 15), select_frames(series, state, 15))


def test_a_silent_parcel_has_undefined_edges(sample):
    series = np.column_stack([np.full(120, 0.1), sample.series[0]])
    assert_array_equal(np.isnan(connectivity(series)), np.arange(78) < 12)


def test_censored_frames_and_their_neighbors_are_no_peaks(sample):
    series, censored = sample.series[0].copy(), np.arange(120) % 10 == 5
    series[censored] = 1e6
    peaks = select_frames(series, "Mx", 100, censored=censored)
    height = np.full(120, np.inf)
    height[~censored] = amplitude(series[~censored])
    expected = [t for t in range(1, 119) if np.inf > height[t] > max(height[t - 1], height[t + 1])]
    assert peaks.tolist() == expected


def test_plateaus_are_no_peaks_and_the_earlier_frame_wins():
    series = np.outer([0, 2, -2, 0, 1, 0, -1, 0], [1, 3])
    assert select_frames(series, "Mx", 5).tolist() == [4, 6]
    assert select_frames(series, "HiCo", 3).tolist() == [1, 2, 4]


def test_random_frames_are_drawn_without_replacement(sample):
    series = sample.series[0]
    first, second = (select_frames(series, "random", 100, seed=seed) for seed in (0, 1))
    assert len(set(first)) == 100
    assert set(first) != set(second)
    peaks = select_frames(series, "Mx", 120)
    assert set(select_frames(series, "randomMx", 9)) < set(peaks)
    assert set(select_frames(series, "randomMx", 9)) != set(select_frames(series, "Mx", 9))


def test_spacing_counts_acquired_frames_and_motion_skips_the_unknown(sample):
    frames = Frames(sample.series[0][:4], np.array([0, 1, 5, 9]), np.array([np.nan, 1, 2, 5]))
    found = frames.describe(np.array([0, 2, 3]))
    assert (found["spacing"], found["displacement_mm"], found["n_frames"]) == (4.5, 3.5, 3)


def test_scans_are_averaged_over_those_that_have_an_edge():
    edges = np.array([[1, np.nan, np.nan], [3, 4, np.nan], [5, 6, 7]])
    combined = combine_scans(edges, np.array([0, 0, 1]), separate=False)
    assert_allclose(combined, [[[2, 4, np.nan], [5, 6, 7]]])


def test_mistakes(sample):
    series = sample.series[0].copy()
    with pytest.raises(InputError, match="121 frames were asked for, but the scan has 120"):
        select_frames(series, "HiCo", 121)
    with pytest.raises(InputError, match="at least 3"):
        select_frames(series, "HiCo", 2)
    series[3, 3] = np.nan
    with pytest.raises(InputError, match="lacks some frames"):
        amplitude(series)
