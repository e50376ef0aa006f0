import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nipype_power.errors import InputError
from nipype_power.interfaces.connectome.connectivity import FrameConnectivity
from nipype_power.io.connectome.matrices import write_connectivity
from nipype_power.io.connectome.networks import read_networks
from nipype_power.io.connectome.sample import match_series, read_matrices, read_timeseries
from nipype_power.io.connectome.sizes import connectome_size
from nipype_power.methods.connectome import connectivity, fisher_z, to_matrix
from nipype_power.options.connectome import FrameOptions
from nipype_power.options.inputs import SeriesInputs
from nipype_power.simulate.timeseries import draw_scans

PARCELS = [f"p{number}" for number in range(12)]
SCANS = list(draw_scans(np.ones(4) / 2, np.zeros(4), 12, 60, np.random.default_rng(0)))
EDGES = np.array([fisher_z(connectivity(scan)) for scan in SCANS])


def table(path, values, columns=PARCELS, **how):
    pd.DataFrame(values, columns=columns).to_csv(path, **{"sep": "\t", "index": False} | how)


def cifti(path, values, rows=None):
    voxels = [nib.cifti2.BrainModelAxis.from_surface([i], 12, "CortexLeft") for i in range(12)]
    parcels = nib.cifti2.ParcelsAxis.from_brain_models(list(zip(PARCELS, voxels, strict=True)))
    nib.Cifti2Image(
        values, (parcels if rows else nib.cifti2.SeriesAxis(0, 2, 60), parcels)
    ).to_filename(path)


def shuffled(path, values):
    order = np.arange(12) if "sub-0" in path.name else np.random.default_rng(0).permutation(12)
    table(path, values[:, order], np.array(PARCELS)[order])


def write(folder, save=table, extension=".tsv", arrays=SCANS):
    paths = [folder / f"sub-{number}_timeseries{extension}" for number in range(len(arrays))]
    for path, values in zip(paths, arrays, strict=True):
        save(path, values)
    return list(map(str, paths))


def read(paths, folder, motion=(), outliers=(), **options):
    cohort = match_series(
        SeriesInputs(in_files=paths, motion_files=motion, outliers_files=outliers)
    )
    return read_timeseries(cohort, folder, FrameOptions(**options), seed=0)


def read_ready(paths, **options):
    return read_matrices(match_series(SeriesInputs(in_files=paths)), FrameOptions(**options))


@pytest.mark.parametrize(
    ("extension", "save"),
    [
        (".tsv", table),
        (".tsv", shuffled),
        (".tsv", lambda path, values: table(path, values, [*PARCELS[:11], "Sub"])),
        (".tsv.gz", lambda path, values: table(path, values, np.arange(12) * 100 + 1)),
        (".csv", lambda path, values: table(path, values, None, sep=",", index=True)),
        (".csv", lambda path, values: table(path, values, sep=";", decimal=",", encoding="utf-16")),
        (".txt", np.savetxt),
        (".1D", lambda path, values: table(path, values, [f"#{n}" for n in range(12)])),
        (".tsv", lambda path, values: table(path, np.round(values * 1e6).astype(int))),
        (".txt", lambda path, values: np.savetxt(path, np.round(values * 1e6), "%d")),
        (".npy", lambda path, values: np.save(path, values + 1e6)),
        (".ptseries.nii", cifti),
    ],
)
def test_time_series_in_every_form_give_the_same_edges(tmp_path, extension, save):
    assert_allclose(read(write(tmp_path, save, extension), tmp_path).edges[0], EDGES, atol=1e-5)


@pytest.mark.parametrize(
    "save",
    [
        lambda path, values: np.savetxt(path, values.T),
        lambda path, values: table(path, values.T, None),
        lambda path, values: pd.DataFrame(values.T, index=PARCELS).to_csv(path, sep="\t"),
    ],
)
def test_transposed_time_series(tmp_path, save):
    paths = write(tmp_path, save)
    with pytest.raises(InputError, match=r"sub-0_timeseries.tsv.*transposed"):
        read(paths, tmp_path)
    assert_allclose(read(paths, tmp_path, frames_in="columns").edges[0], EDGES, atol=1e-5)


def test_more_parcels_than_frames_are_told_from_transposed(tmp_path, rng):
    wide = list(draw_scans(np.zeros(5), np.zeros(5), 300, 80, rng))
    assert read(write(tmp_path, np.savetxt, arrays=wide), tmp_path).edges.shape == (1, 5, 44850)
    with pytest.raises(InputError, match="transposed"):
        read(write(tmp_path, np.savetxt, arrays=[scan.T for scan in wide]), tmp_path)


@pytest.mark.parametrize("odd", [0, 2])
@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda path, values: table(path, values[:, 1:], PARCELS[1:]), "other parcels.*lacks p0"),
        (lambda path, values: table(path, values, ["x", *PARCELS[1:]]), "other parcels.*lacks p0"),
        (lambda path, values: table(path, values, ["p1", *PARCELS[1:]]), "two parcels named 'p1'"),
        (lambda path, values: table(path, values.T, None), "transposed"),
        (lambda path, values: table(path, values * 0), "too little signal"),
        (
            lambda path, values: table(path, np.where(values == values[4, 2], np.nan, values)),
            "'p2' in frame 5",
        ),
    ],
)
def test_an_odd_file_is_named(tmp_path, odd, save, message):
    paths = write(tmp_path)
    save(paths[odd], SCANS[odd])
    with pytest.raises(InputError, match=message) as caught:
        read(paths, tmp_path)
    assert str(caught.value).startswith(paths[odd])


def test_more_frames_than_exist(tmp_path):
    paths = write(tmp_path, arrays=[*SCANS[:3], SCANS[3][:30]])
    with pytest.raises(InputError, match=r"40 frames, but .*sub-3_timeseries.tsv has only 30"):
        read(paths, tmp_path, state="HiCo", n_frames=40)


def test_silent_parcels(tmp_path):
    scans = np.array(SCANS)
    scans[1, :, 0], scans[2, :, 1], scans[:, :, 11] = 7.3, np.nan, 0
    paths = write(tmp_path, arrays=scans)
    sample = read(paths, tmp_path)
    assert (sample.incomplete, sample.dropped_parcels) == (["sub-1", "sub-2"], ["p11"])
    assert np.isnan(sample.edges[0]).sum(axis=1).tolist() == [0, 10, 10, 0]
    dropped = read(paths, tmp_path, missing_parcels="drop")
    assert_allclose(to_matrix(dropped.edges[0, 1]), to_matrix(EDGES[1])[2:11, 2:11], atol=1e-5)


@pytest.mark.parametrize("form", ["interpolated", "removed", "n/a", "by displacement"])
def test_censored_frames_are_left_out(tmp_path, form):
    bad = np.arange(60) % 7 == 3
    marked = np.nan if form == "n/a" else 50
    scans = [
        scan[~bad] if form == "removed" else np.where(bad[:, None], marked, scan) for scan in SCANS
    ]
    paths = write(tmp_path, lambda path, values: table(path, values, na_rep="n/a"), arrays=scans)
    kind = "motion" if form == "by displacement" else "outliers"
    tables = [path.replace("timeseries.", f"{kind}.") for path in reversed(paths)] * (form != "n/a")
    for path in tables:
        table(path, np.column_stack([~bad, bad]).astype(int), ["exact_9", "framewise_displacement"])
    limit = 0.5 if form == "by displacement" else None
    sample = read(paths, tmp_path, **{kind: tables}, max_displacement_mm=limit)
    assert_allclose(sample.edges[0, 2], fisher_z(connectivity(SCANS[2][~bad])), atol=1e-5)
    assert sample.n_censored == 4 * bad.sum()
    assert sample.scans.frames[0].times.tolist() == np.flatnonzero(~bad).tolist()


def test_outliers_beside_the_series_are_hashed_and_must_be_complete(tmp_path):
    node = FrameConnectivity(in_files=write(tmp_path))
    hashes = {node.inputs.get_hashval()[1]}
    for flags in (np.zeros(60, int), np.eye(60, dtype=int)[0]):
        table(tmp_path / "sub-1_outliers.tsv", flags, ["framewise_displacement"])
        hashes.add(node.inputs.get_hashval()[1])
    assert len(hashes) == 3
    with pytest.raises(InputError, match=r"No outliers file goes with .*sub-0"):
        node.run(cwd=str(tmp_path))


@pytest.mark.parametrize(
    ("extension", "save"),
    [
        (
            ".tsv",
            lambda path, r: pd.DataFrame(r, PARCELS, PARCELS).to_csv(
                path, sep="\t", index_label="Node"
            ),
        ),
        (".txt", np.savetxt),
        (".npy", lambda path, r: np.save(path, np.arctanh(r - np.eye(12)))),
        (".pconn.nii", lambda path, r: cifti(path, r, rows="parcels")),
    ],
)
def test_ready_matrices_become_fisher_z_once(tmp_path, extension, save):
    paths = write(tmp_path, save, extension, [np.corrcoef(scan.T) for scan in SCANS])
    assert_allclose(read_ready(paths).edges[0], EDGES, atol=1e-5)


def test_bad_matrices(tmp_path):
    r = np.corrcoef(SCANS[0].T)
    cases = {
        "not symmetric": np.triu(r),
        "one kind": r - np.eye(12),
        "no connectivity matrix": SCANS[0],
    }
    for message, odd in cases.items():
        with pytest.raises(InputError, match=message):
            read_ready(write(tmp_path, np.savetxt, arrays=[r, odd]))


def test_a_connectivity_table_is_read_by_its_edges_names(tmp_path):
    ids = [f"sub-{number}" for number in range(4)]
    path = write_connectivity(tmp_path / "connectivity.tsv", ids, PARCELS, EDGES)
    pd.read_csv(path, sep="\t").iloc[::-1, ::-1].to_csv(path, sep="\t", index=False)
    sample = read_ready([path])
    order = [sample.parcels.index(name) for name in PARCELS]
    assert_allclose(
        to_matrix(sample.edges[0, 1])[np.ix_(order, order)], to_matrix(EDGES[1]), atol=1e-6
    )


def test_network_table(tmp_path):
    path = tmp_path / "atlas.tsv"
    path.write_text("index\tlabel\tnetwork_label\n1\tb\tVis\n2\ta\tDefault\n3\tc\tn/a\n")
    assert read_networks(str(path), "abc").tolist() == ["Default", "Vis", "unassigned"]
    for parcels, message in (("abcd", "lacks d"), ("ab", "adds c")):
        with pytest.raises(InputError, match=f"atlas.tsv has other parcels.*{message}"):
            read_networks(str(path), parcels)


def test_thousands_of_files_can_be_hashed(tmp_path):
    paths = write(tmp_path, lambda path, _: path.touch(), arrays=range(1500))
    hashes = {
        FrameConnectivity(in_files=paths[:count]).inputs.get_hashval()[1] for count in (1499, 1500)
    }
    assert len(hashes) == 2


@pytest.mark.parametrize("given", [True, False])
def test_outliers_are_found_however_their_run_is_padded(tmp_path, given):
    paths = [str(tmp_path / f"sub-{n}_run-01_timeseries.tsv") for n in range(4)]
    flags = [str(tmp_path / f"sub-{n}_run-1_outliers.tsv") for n in range(5)]
    for path, values in zip(paths, SCANS, strict=True):
        table(path, values)
    for path in flags:
        table(path, 1 * (np.arange(60) < 10), ["framewise_displacement"])
    sample = read(paths, tmp_path, outliers=flags if given else ())
    assert sample.n_censored == 40
    assert ["sub-4_run-1_outliers" in caution for caution in sample.cautions] == [True] * given


def test_a_dropped_column_of_row_numbers_is_reported(tmp_path):
    paths = write(
        tmp_path, lambda path, values: table(path, values, index=True, index_label="index")
    )
    assert "as row numbers" in read(paths, tmp_path).cautions[0]


def test_a_table_of_everyone_is_sized_by_its_rows(tmp_path):
    path = write_connectivity(tmp_path / "all.tsv", list("abcd"), PARCELS, EDGES)
    of_table, of_series = connectome_size([path]), connectome_size(write(tmp_path))
    assert of_series[:3] == (4, 4, 66)
    assert_allclose(of_table[:3], of_series[:3], atol=1)  # the header and the IDs count
