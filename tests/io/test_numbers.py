import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import savemat

from nipype_power.errors import InputError
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.sizes import data_gb
from nipype_power.io.tables import matrices
from nipype_power.io.tables.matrices import read_numbers

NAMES = ("V1", "Sub", "T", "M1")
VALUES = np.random.default_rng(0).normal(size=(12, 4))
FRAME = pd.DataFrame(VALUES, columns=NAMES)
TIMES = (np.arange(12) * 0.735).round(2)


def with_column(name, values):
    return pd.concat([pd.DataFrame({name: values}), FRAME], axis=1)


NAMED = {
    "savetxt.txt": lambda path: np.savetxt(path, VALUES, header=" ".join(NAMES), footer="end"),
    "savetxt.csv": lambda path: np.savetxt(path, VALUES, "%.9f", ",", header=",".join(NAMES)),
    "comments.txt": lambda path: np.savetxt(path, VALUES, header="run 1\n" + " ".join(NAMES)),
    "index.csv": FRAME.to_csv,
    "two indexes.csv": with_column("Unnamed: 0", range(12)).to_csv,
    "times.csv": with_column("elapsed", TIMES).to_csv,
    "censored times.csv": with_column("Time (s)", TIMES**2).to_csv,
    "last.tsv": lambda path: FRAME.assign(n=range(12)).to_csv(path, sep="\t", index=False),
    "european.csv": lambda path: with_column("t", TIMES).to_csv(path, sep=";", decimal=","),
    "r.txt": lambda path: FRAME.set_axis(range(1, 13)).to_csv(path, sep=" ", index_label=False),
    "book.xlsx": FRAME.to_excel,
}
UNNAMED = {
    "afni.1D": lambda path: np.savetxt(path, VALUES, " %.9f", header="<matrix\n ni_type\n>"),
    "times.txt": lambda path: np.savetxt(path, np.c_[TIMES, VALUES]),
    "array.npy": lambda path: np.save(path, VALUES),
    "matlab.mat": lambda path: savemat(path, {"ts": VALUES, "TR": 2, "atlas": "aal"}),
    "sparse.mat": lambda path: savemat(path, {"ts": sparse.csc_array(VALUES)}),
}
INDEX = "the unnamed column"
DROPPED = {
    "index.csv": (INDEX,),
    "two indexes.csv": (INDEX, "column 'Unnamed: 0'"),
    "times.csv": (INDEX, "column 'elapsed'"),
    "censored times.csv": (INDEX, "column 'Time (s)'"),
    "last.tsv": ("column 'n'",),
    "european.csv": (INDEX, "column 't'"),
    "r.txt": (INDEX,),
    "book.xlsx": (INDEX,),
    "times.txt": ("column '1'",),
}


@pytest.mark.parametrize("name", NAMED | UNNAMED)
def test_as_programs_save_it(tmp_path, name):
    (NAMED | UNNAMED)[name](tmp_path / name)
    grid = read_numbers(tmp_path / name)
    assert_allclose(grid.values, VALUES, atol=1e-8)
    assert grid.column_names == (NAMES if name in NAMED else None)
    assert data_gb([tmp_path / name]) > 0
    assert grid.dropped == DROPPED.get(name, ())


@given(
    arrays(float, (3, 4), elements=st.floats(-1e9, 1e9) | st.just(np.nan)), st.sampled_from("\t,;")
)
def test_both_readers_agree(tmp_path_factory, values, separator):
    path = str(tmp_path_factory.mktemp("matrix") / "matrix.csv")
    frame = pd.DataFrame(values, pd.Index([*"abc"], name="id"), NAMES).rename(columns={"Sub": "S"})
    frame.to_csv(path, sep=separator, na_rep="n/a")
    for grid in (matrices._read_plain(path), matrices._read_edited(path)):
        assert_array_equal(grid.values, values)
        assert (grid.row_names, grid.has_ids) == (("a", "b", "c"), True)


@pytest.mark.parametrize(("row", "message"), [("1,x", "Line 9.*'x'"), ("1,2,3", "Line 9.*cells")])
def test_a_fault_far_down_is_named(tmp_path, row, message):
    (path := tmp_path / "matrix.csv").write_text("a,b\n" + "0.5,0.25\n" * 7 + row)
    with pytest.raises(InputError, match=message):
        read_numbers(path)


def test_unclear_matlab_files(tmp_path):
    savemat(path := tmp_path / "two.mat", {"r": VALUES, "z": VALUES})
    with pytest.raises(InputError, match=r"several MATLAB variables \(r, z\)"):
        read_numbers(path)
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(400))
    with pytest.raises(InputError, match="-v7"):
        read_numbers(path)
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="as a MATLAB file"):
        read_numbers(path)


def test_a_vector_for_each_participant_is_a_map(tmp_path):
    for number, row in enumerate(VALUES):
        np.save(tmp_path / f"sub-{number:02}.npy", row)
    refs = list_maps(sorted(tmp_path.iterdir()))
    assert refs[3].participant == "sub-03"
    assert_allclose(read_maps(refs).values, VALUES, rtol=1e-6)


def test_a_feature_that_counts_the_rows_is_named_as_left_out(tmp_path):
    table = FRAME.assign(visit=range(12)).rename(index="sub-{}".format)
    table.to_csv(path := tmp_path / "brain.csv", index_label="participant_id")
    maps = read_maps(list_maps([path]))
    assert maps.space.names == NAMES
    assert maps.cautions == ("We left out column 'visit' of brain.csv, as row numbers or times.",)
