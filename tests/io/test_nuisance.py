import json

import numpy as np
import pandas as pd
import pytest

from nipype_power.errors import InputError
from nipype_power.io.runs.nuisance import MOTION, mean_displacement, read_nuisance

REAL_TABLES = {
    "sub-03_task-flocBLOCKED_desc-confounds_regressors.tsv.gz": 0,
    "test_desc-confounds_regressors.tsv": 1,
    "no_nonsteady_desc-confounds_regressors.tsv": 0,
    "test-v21_desc-confounds_timeseries.tsv": 3,
}


@pytest.mark.parametrize(("name", "n_non_steady"), REAL_TABLES.items())
def test_fmriprep_tables(real_data, name, n_non_steady):
    path = real_data / "bids_tables/confounds" / name
    table = pd.read_csv(path, sep="\t")
    nuisance = read_nuisance(path, len(table))
    chosen = nuisance.regressors(["motion24", "wm_csf", "acompcor", "outliers", "dvars"])
    assert (
        len(chosen.names)
        == 27 + table.filter(regex="^(cosine|motion_out|a_comp_cor_0[0-5])").shape[1]
    )
    np.testing.assert_allclose(chosen.values, table[chosen.names].bfill())
    assert chosen.notes
    assert nuisance.non_steady().sum() == n_non_steady
    assert mean_displacement([nuisance]) == pytest.approx(table.framewise_displacement.mean())


def test_acompcor_is_of_the_combined_mask(tmp_path, rng):
    masks = {f"a_comp_cor_{n:02d}": "CSF" if n < 8 else "WM" for n in range(97)}
    masks |= {f"a_comp_cor_{n}": "combined" for n in range(97, 110)}
    path = tmp_path / "sub-1_desc-confounds_timeseries.tsv"
    pd.DataFrame(rng.random((5, 110)), columns=sorted(masks)).to_csv(path, sep="\t", index=False)
    assert "no JSON sidecar" in read_nuisance(path).regressors(["acompcor"]).notes[0]
    path.with_suffix(".json").write_text(json.dumps({n: {"Mask": m} for n, m in masks.items()}))
    chosen = read_nuisance(path).regressors(["aCompCor"])
    assert (chosen.names, chosen.notes) == ([f"a_comp_cor_{n}" for n in range(97, 103)], [])


def test_filtered_displacement_goes_first(tmp_path):
    header = "framewise_displacement\tframewise_displacement_filtered"
    (tmp_path / "motion.tsv").write_text(f"{header}\n0\t0\n0.6\t0.1\n0.7\t0.2\n")
    assert read_nuisance(tmp_path / "motion.tsv").framewise_displacement()[1:].tolist() == [
        0.1,
        0.2,
    ]


def test_six_parameters_give_what_fmriprep_derived_from_them(real_data, tmp_path):
    # The full run: values in the short tables were edited for nilearn's tests.
    table = pd.read_csv(real_data / "bids_tables/confounds" / next(iter(REAL_TABLES)), sep="\t")
    table[list(MOTION)].to_csv(tmp_path / "six.csv", index=False)
    six = read_nuisance(tmp_path / "six.csv")
    derived = six.regressors(["motion24"])
    np.testing.assert_allclose(derived.values, table[derived.names].bfill(), atol=1e-6)
    np.testing.assert_allclose(
        six.framewise_displacement(), table.framewise_displacement, atol=1e-6
    )


def test_names_of_the_first_fmriprep(real_data, tmp_path, rng):
    header = real_data / "bids_tables/confounds/legacy_bold_confounds_header_only.tsv"
    names = header.read_text().split()
    table = pd.DataFrame(rng.random((9, len(names))), columns=names)
    table.to_csv(tmp_path / "old.tsv", sep="\t", index=False)
    nuisance = read_nuisance(tmp_path / "old.tsv")
    found = nuisance.regressors(["motion", "wm_csf", "acompcor"]).values
    np.testing.assert_allclose(
        found[:, [0, 5, 6, 8]], table[["X", "RotZ", "WhiteMatter", "aCompCor00"]]
    )
    assert mean_displacement([nuisance]) == pytest.approx(table.FramewiseDisplacement[1:].mean())


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("rp_run.txt", [1, -2, 0, 0, 0.01, 0]),
        ("run.par", [0, 0.01, 0, 1, -2, 0]),
        ("dfile.1D", [0, 0, np.degrees(0.01), 0, 1, -2]),
    ],
)
def test_motion_files(tmp_path, name, row):
    np.savetxt(tmp_path / name, np.outer([0, 1, 1, 3], row), "%12.8f", "  ")
    nuisance = read_nuisance(tmp_path / name, 4)
    np.testing.assert_allclose(nuisance.framewise_displacement(), [np.nan, 3.5, 0, 7])
    assert nuisance.motion()[1, :3].tolist() == [1, -2, 0]
    assert not nuisance.non_steady().any()


def test_displacement_is_not_guessed(real_data):
    path = real_data / "haxby2001/run-01_motion.txt"
    np.testing.assert_array_equal(read_nuisance(path, 121).motion(), np.loadtxt(path))
    assert np.isnan(mean_displacement([read_nuisance(path)]))
    assert 0.02 < mean_displacement([read_nuisance(path, motion_format="fsl")]) < 0.3


@pytest.mark.parametrize(
    ("n_volumes", "choice", "message"),
    [
        (4, "csf", "c.tsv has 3 rows, but its run has 4"),
        (3, "csf", "'csf' of c.tsv has no value on line 2"),
        (3, "dvars", "'dvars' of c.tsv has no value on line 4"),
        (3, "dvar", "Did you mean 'dvars'"),
        (3, "aroma*", "No column of c.tsv matches"),
        (3, "motion", "--nuisance"),
    ],
)
def test_mistakes(tmp_path, n_volumes, choice, message):
    (tmp_path / "c.tsv").write_text("csf\tdvars\nn/a\tn/a\n1\t2\n3\tn/a\n")
    with pytest.raises(InputError, match=message):
        read_nuisance(tmp_path / "c.tsv", n_volumes).regressors([choice])


def test_headers_as_words(tmp_path):
    text = "A Comp Cor 00;A-Comp-Cor-06;Non Steady State Outlier00\n0,5;7;1\n1,5;8;0\n"
    (tmp_path / "c.csv").write_text(text)
    nuisance = read_nuisance(tmp_path / "c.csv", 2)
    assert nuisance.regressors(["acompcor"]).values.tolist() == [[0.5], [1.5]]
    assert nuisance.non_steady().tolist() == [True, False]
