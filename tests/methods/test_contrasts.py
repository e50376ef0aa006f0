import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nipype_power.errors import InputError
from nipype_power.methods.contrasts import contrast_weights

CELLS = [(group, name) for group in ("old", "young") for name in ("1", "2", "2-back hard")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("young - old", np.repeat([-1, 1], 3) / 3),
        ("2-back hard − 1", np.tile([-0.5, 0, 0.5], 2)),
        ("2 -1", np.tile([-0.5, 0.5, 0], 2)),
        ("load = 2*2 - (1 + 2-back hard) / 2 * 2", None),
        ("load = 2*2 - 2 * (1 + 2-back hard) / 2", np.tile([-0.5, 1, -0.5], 2)),
        ("young:1 - 2:old", [0, -1, 0, 1, 0, 0]),
        ("mean", np.ones(6) / 6),
        ("1, -1, 0, 0, 0, 0.5", [1, -1, 0, 0, 0, 0.5]),
    ],
)
def test_reads_names_with_digits_spaces_and_hyphens(text, expected):
    if expected is None:
        with pytest.raises(InputError, match="weighted sum"):
            contrast_weights(text, CELLS)
    else:
        assert_allclose(contrast_weights(text, CELLS), [expected])


@given(st.lists(st.integers(-9, 9), min_size=6, max_size=6).filter(any))
def test_names_and_weights_agree(weights):
    text = " ".join(f"{w:+d}*{':'.join(cell)}" for w, cell in zip(weights, CELLS, strict=True))
    assert_allclose(contrast_weights(text, CELLS), contrast_weights(weights, CELLS))


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        ("yuong - old", "unknown name 'yuong'. Choose from old"),
        ([1, -1], "2 weights, but the design has 6 cells"),
        ("1, -1", "2 weights"),
        ("old - old", "all 0"),
        ("old:young", "no cell"),
        ("old * young", "weighted sum"),
        ("old + 3", "weighted sum"),
        ("old -", "weighted sum"),
        ("", "weighted sum"),
        ("print(old)", "unknown name 'print'"),
    ],
)
def test_mistakes_name_their_cause(contrast, message):
    with pytest.raises(InputError, match=message):
        contrast_weights(contrast, CELLS)


def test_a_name_of_two_things_is_refused():
    with pytest.raises(InputError, match="ambiguous"):
        contrast_weights("1 - 2", [(group, name) for group in "12" for name in "12"])
