"""Each estimate of memory follows the sizes that its node's peak was measured to depend on."""

import nibabel as nib
import numpy as np
import pytest

from nipype_power.interfaces import (
    BehaviorPLS,
    BrainBehaviorRegression,
    CheckRuns,
    CompareSubsamples,
    DrawSubsamples,
    GroupContrast,
    LDAClassification,
    Replication,
    StabilitySummary,
)
from nipype_power.interfaces.decoding.group import _concatenate
from nipype_power.interfaces.study_size import StudySize
from nipype_power.io.decoding import analyses
from nipype_power.io.first_study.extent import extent_of


def write_volume(path, values):
    nib.Nifti1Image(values.astype(np.float32), np.diag([2.0, 2, 2, 1])).to_filename(path)
    return str(path)


def first_slices(count):
    return np.broadcast_to(np.arange(20) < count, (20, 20, 20))


@pytest.fixture
def volumes(tmp_path, rng):
    return write_volume(tmp_path / "maps.nii", rng.normal(size=(20, 20, 20, 200)))


@pytest.fixture
def classes(tmp_path):
    (path := tmp_path / "classes.csv").write_text(
        "participant_id,kind\n" + "".join(f"sub-{n},{'ab'[n % 2]}\n" for n in range(200))
    )
    return {"participants_file": path, "label_column": "kind", "match_by_order": True}


def test_two_gifti_files_are_one_map_and_hold_their_values(tmp_path, rng):
    paths = [tmp_path / f"sub-{n}_hemi-{side}.func.gii" for n in range(5) for side in "LR"]
    for path in paths:
        array = nib.gifti.GiftiDataArray(rng.random(642, dtype=np.float32), encoding="B64BIN")
        nib.GiftiImage(darrays=[array]).to_filename(path)
    size = StudySize.of(BehaviorPLS(in_files=paths).inputs)
    assert (size.n_rows, size.n_features, size.n_cells) == (5, 2 * 642, 1)
    assert size.opened_gb == size.maps_gb == CheckRuns(in_files=paths).working_gb()


def test_a_surface_file_of_all_participants_is_read_whole(tmp_path, rng):
    paths = [tmp_path / f"{side}.thickness.mgh" for side in ("lh", "rh")]
    for path in paths:
        nib.MGHImage(rng.random((642, 1, 1, 50), dtype=np.float32), np.eye(4)).to_filename(path)
    size = StudySize.of(BehaviorPLS(in_files=paths).inputs)
    assert (size.n_rows, size.opened_gb) == (50, 0)
    assert size.read_only_gb > 3.5 * size.maps_gb


def test_an_analysis_of_regions_only_reads_the_maps(volumes, tmp_path):
    atlas = write_volume(tmp_path / "atlas.nii", first_slices(2))
    by_voxel = BrainBehaviorRegression(in_files=[volumes])
    by_region = BrainBehaviorRegression(in_files=[volumes], regions_file=atlas)
    assert by_region.working_gb() == by_voxel.preparing_gb() < by_voxel.working_gb()


def test_a_contrast_grows_with_the_number_of_contrasts(volumes):
    none, one, three = (
        GroupContrast(in_files=[volumes], **settings).working_gb()
        for settings in ({}, {"contrasts": ["a"]}, {"contrasts": ["a", "b", "c"]})
    )
    assert none == one < three


def test_a_replication_grows_with_the_extent_of_the_findings(volumes, tmp_path):
    papers = [write_volume(tmp_path / f"paper{n}.nii", first_slices(n)) for n in (1, 20)]
    small, whole = (Replication(in_files=[volumes], first_result=path) for path in papers)
    maps_gb = StudySize.of(small.inputs).maps_gb
    assert whole.working_gb() > max(3 * maps_gb, small.working_gb() + maps_gb)


def test_features_without_neighbors_are_each_a_finding(tmp_path):
    (table := tmp_path / "paper.tsv").write_text("feature\tt\na\t5\nb\t0\nc\t-4\nd\t0\n")
    assert extent_of(str(table), [], []) == (0.5, 0.5)
    assert extent_of(write_volume(tmp_path / "paper.nii", first_slices(20)), [], []) == (1, 0)


def test_decoding_grows_with_the_largest_region(volumes, classes, tmp_path):
    atlases = [write_volume(tmp_path / f"atlas{n}.nii", first_slices(n)) for n in (1, 20)]
    small, whole = (
        LDAClassification(in_files=[volumes], **classes, regions_file=path, n_voxels=10)
        for path in atlases
    )
    assert whole.working_gb() > 2 * small.working_gb()


def test_images_are_laid_out_again_only_if_something_changed(volumes, classes, monkeypatch):
    calls, lay_out = [], analyses.lay_out_images
    monkeypatch.setattr(analyses, "lay_out_images", lambda *a: calls.append(a) or lay_out(*a))

    def labels(**settings):
        node = LDAClassification(in_files=[volumes], **classes, **settings)
        return set(node.inputs.open_source().layouts["first"].labels)

    assert labels() == labels(num_threads=2) == {"a", "b"}
    assert len(calls) == 1
    table = classes["participants_file"]
    table.write_text(table.read_text().replace(",a\n", ",c\n"))
    assert labels() == labels(seed=1) == {"b", "c"}
    assert len(calls) == 3


def test_stability_counts_busy_threads_and_the_files_of_all_jobs(study_inputs, tmp_path):
    drawn = DrawSubsamples(**study_inputs, sizes=[10, 20]).run(cwd=tmp_path).outputs
    files = {"study_files": drawn.study_files, "subsamples_file": drawn.subsamples_file}
    one, two, eight = (
        CompareSubsamples(**files, partitions=[0], num_threads=n).working_gb() for n in (1, 2, 8)
    )
    assert one < two == eight
    (block := tmp_path / "block.pkl").write_bytes(bytes(2**20))
    few, many = (
        StabilitySummary(**files, comparisons_files=[block] * n).working_gb() for n in (1, 9)
    )
    assert many - few == pytest.approx(8 / 2**10)


def test_a_groups_predictions_are_its_participants_under_one_header(tmp_path):
    tables = [tmp_path / f"{name}.tsv" for name in "ab"]
    for table in tables:
        table.write_text(f"id\tpredicted\n{table.stem}\t1\n{table.stem}\t2\n")
    _concatenate(tables, tmp_path / "all.tsv")
    assert (tmp_path / "all.tsv").read_text() == "id\tpredicted\na\t1\na\t2\nb\t1\nb\t2\n"
