import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nipype_power.errors import InputError
from nipype_power.io.cohort.design import Design
from nipype_power.io.tables.columns import Column

N_ROWS = 24
SITES = np.array(list("abc")).repeat(8)
_RANDOM = np.random.default_rng(0).normal(size=(3, N_ROWS))
COLUMNS = {
    "age": 1e6 + _RANDOM[0],
    "motion": 1e-9 * _RANDOM[1],
    "sum": _RANDOM[0] + _RANDOM[1],
    "constant": np.full(N_ROWS, 3.0),
    "field": np.where(SITES == "a", 1.5, 3.0),
    "scanner": np.array(list("wxyz")).repeat([4, 4, 8, 8]),  # one site has two
    "country": np.where(SITES == "a", "SE", "DK"),
    "one level": np.full(N_ROWS, "F"),
}


def design_of(confounds, behavior=_RANDOM[2], *, with_sites=True):
    roles = {
        "confounds": [Column(name, COLUMNS[name]) for name in confounds],
        "site": [Column("site", SITES)] if with_sites else [],
        "behavior": [Column("score", behavior)],
    }
    return Design(N_ROWS, roles)


@given(st.lists(st.sampled_from(list(COLUMNS)), unique=True), st.booleans())
def test_the_first_column_that_adds_no_rank_is_named(names, with_sites):
    design = design_of(names, with_sites=with_sites)
    model = SITES[:, None] == np.unique(SITES) if with_sites else np.ones((N_ROWS, 1))
    for column in design.roles["confounds"]:
        centered = column.as_regressors() - column.as_regressors().mean(axis=0)
        wider = np.hstack([model, centered / centered.std(axis=0).clip(1e-30)])
        if np.linalg.matrix_rank(wider, 1e-6) == np.linalg.matrix_rank(1.0 * model, 1e-6):
            with pytest.raises(InputError, match=f"'{column.name}' is (constant|collinear)"):
                design.check()
            return
        model = wider
    design.check()


def test_a_measure_is_judged_among_those_who_have_it():
    design_of(["age"], np.where(SITES == "a", np.nan, _RANDOM[2])).check()
    with pytest.raises(InputError, match="'score' is collinear with site, age"):
        design_of(["age"], np.where(SITES == "a", np.nan, COLUMNS["age"])).check()
    with pytest.raises(InputError, match="value for 3 of the participants"):
        design_of(["age"], np.where(np.arange(N_ROWS) < 3, _RANDOM[2], np.nan)).check()
