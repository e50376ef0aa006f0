import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nipype_power.methods.connectome.identification import (
    chance_of_equal,
    confirmed_namesakes,
    identify,
    is_training_sample,
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(10, 200), st.sampled_from([28, 120, 512]))
def test_copies_are_recognized_and_strangers_are_not(seed, n_training, n_edges):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=(n_training + 50, 3)) @ rng.normal(size=(3, n_edges))
    training, strangers = np.split(5 + shared + rng.normal(size=shared.shape), [n_training])
    training[-1] = training[0]  # a scan that was in the training twice
    nearest, is_same = identify(np.vstack([training[:5].round(2), strangers]), training)
    assert np.flatnonzero(is_same).tolist() == nearest[:5].tolist() == [0, 1, 2, 3, 4]


def test_ids_count_only_if_they_agree_beyond_chance():
    def confirmed(n_agreeing, chance):
        return confirmed_namesakes(np.arange(40) < n_agreeing, chance).sum()

    assert [confirmed(n, 0.05) for n in (0, 4, 15, 30)] == [0, 0, 15, 40]
    assert confirmed(40, chance_of_equal(np.arange(40) < 20)) == 0  # patients first, in both


def test_a_constant_prediction_is_no_sign_of_the_training_sample():
    classes = np.arange(20) % 2 * 1.0
    assert not is_training_sample(np.full(20, 0.5), classes, 20)
    assert is_training_sample(0.25 + classes / 2, classes, 20)
    assert not is_training_sample(0.25 + classes / 2, classes, 30)
