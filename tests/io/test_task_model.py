import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import make_first_level_design_matrix

from nipype_power.errors import InputError
from nipype_power.io.runs.design import read_first_level_design
from nipype_power.io.scans import Scan
from nipype_power.options.first_level import FirstLevelOptions


@pytest.fixture
def events(rng):
    kinds = ["go", "stop"] * 8
    columns = {"onset": 4 + 11 * np.arange(16), "duration": 2, "trial_type": kinds}
    return pd.DataFrame(columns | {"amount": rng.uniform(5, 20, 16), "word": "hello"})


@pytest.fixture
def design(tmp_path):
    bold, table = tmp_path / "run.nii", tmp_path / "events.tsv"
    nib.Nifti1Image(np.zeros((1, 1, 1, 100), np.float32), np.eye(4)).to_filename(bold)

    def design(events, *contrasts, modulators=()):
        events.to_csv(table, sep="\t", index=False, na_rep="n/a")
        options = FirstLevelOptions(repetition_time=2, modulators=modulators)
        return read_first_level_design([Scan.of(bold, events_file=table)], contrasts, options)

    return design


def test_slopes_equal_nilearns_with_centered_heights(design, events):
    events.loc[2, "amount"] = np.nan
    model = design(events, "go - stop", "Amount", "go:amount - stop:amount", modulators=("amount",))
    (run,) = model.runs
    assert run.names[:4] == ["go", "stop", "go:amount", "stop:amount"]
    assert run.contrasts[:, :4].tolist() == [[1, -1, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 1, -1]]
    centered = events.amount - events.groupby("trial_type").amount.transform("mean")
    slopes = events.assign(trial_type=events.trial_type + ":amount", modulation=centered.fillna(0))
    both = pd.concat([events.assign(modulation=1), slopes]).drop(columns=["amount", "word"])
    theirs = make_first_level_design_matrix(2.0 * np.arange(100), both)
    np.testing.assert_allclose(run.matrix[:, :4], theirs[run.names[:4]], atol=1e-9)
    assert any("go without a value of amount" in note for note in model.notes)


def test_columns_that_are_not_modeled_are_named(design, events):
    assert any("not modeled: amount, word" in note for note in design(events, "go").notes)
    with pytest.raises(InputError, match="pass --modulators amount"):
        design(events, "go:amount")


def test_a_name_of_both_a_condition_and_a_column(design, events):
    events = events.rename(columns={"amount": "go"})
    with pytest.raises(InputError, match="both a condition and a column"):
        design(events, "go")
    assert design(events, "go", modulators=("none",)).runs[0].contrasts[0, :2].tolist() == [1, 0]
    events.loc[events.trial_type == "stop", "go"] = np.nan
    (run,) = design(events, "go", "go_mean - stop", modulators=("go",)).runs
    assert run.contrasts[:, :3].tolist() == [[0, 0, 1], [1, -1, 0]]


@pytest.mark.parametrize(
    ("contrast", "modulators", "message"),
    [
        ("go", ("duration",), "does not vary"),
        ("go", ("word",), "where a number is expected"),
        ("go", ("amonut",), "Did you mean 'amount'"),
        ("go; stop", (), "several parts"),
        ("go = stop", (), "equation"),
    ],
)
def test_mistakes(design, events, contrast, modulators, message):
    with pytest.raises(InputError, match=message):
        design(events, contrast, modulators=modulators)
