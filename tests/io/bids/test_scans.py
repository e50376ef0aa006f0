import json

import pytest

from nipype_power.errors import InputError
from nipype_power.io.bids import Dataset, Selection, find_bold, find_maps, find_timeseries

MNI = "MNI152NLin2009cAsym"


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("{}")
    return folder


@pytest.fixture
def listed(real_data, tmp_path):
    """Create the files of a real listing, empty."""

    def create(listing):
        names = (real_data / "bids_tables/listings" / f"{listing}.txt").read_text().split()
        files = [name for name in names if not any(n.startswith(f"{name}/") for n in names)]
        return Dataset(touch(tmp_path / "derivatives/out", [n for n in files if n[-1] != "/"]))

    return create


def choose(**entities):
    return Selection(entities={key: labels.split() for key, labels in entities.items()})


def test_fmriprep_20_with_events_of_the_raw_dataset(listed, tmp_path):
    events = "sub-{0}/func/sub-{0}_task-balloonanalogrisktask_run-0{1}_events.tsv"
    touch(tmp_path, ["dataset_description.json", *(events.format(10, run) for run in "123")])
    scans = find_bold(listed("fmriprep_ds000001"), Selection())
    assert len(scans) == 12
    for scan in scans:
        stem = scan.path.name.removesuffix("_desc-preproc_bold.nii.gz")
        assert scan.mask_file.name == f"{stem}_desc-brain_mask.nii.gz"
        assert (
            scan.confounds_file.name == f"{stem.split('_space')[0]}_desc-confounds_timeseries.tsv"
        )
    assert [scan.events_file for scan in scans[:4]] == [
        *(tmp_path / events.format(10, run) for run in "123"),
        None,
    ]


@pytest.mark.parametrize("listing", ["fmriprep-21.0.2_ds000228", "fmriprep_ci_ds210"])
def test_several_spaces_are_named(listed, listing):
    dataset = listed(listing)
    with pytest.raises(InputError, match=f"'space' .*{MNI}.*--space"):
        find_bold(dataset, Selection())
    scans = find_bold(dataset, choose(space=MNI))
    assert [scan.participant for scan in scans] == dataset.participants
    assert all(MNI in scan.mask_file.name and scan.confounds_file for scan in scans)


def test_echoes_are_named(listed):
    dataset = listed("fmriprep_ci_ds210")
    with pytest.raises(InputError, match=r"sub-02.*'echo' \(1, 2, 3\).*--bids-filter echo=1"):
        find_bold(dataset, choose(space="none"))
    (scan,) = find_bold(dataset, choose(space="none", echo="2"))
    assert scan.mask_file.name == "sub-02_task-cuedSGT_run-01_desc-brain_mask.nii.gz"


def test_output_without_volumes(listed):
    with pytest.raises(InputError, match=r"no BOLD runs.*--level full"):
        find_bold(listed("fmriprep_ci_ds005"), Selection())


def test_xcp_d_time_series(listed):
    dataset = listed("xcp_d_ds001419_cifti")
    with pytest.raises(InputError, match=r"'atlas'.*--atlas 4S156Parcels"):
        find_timeseries(dataset, choose(task="imagery"))
    scans = find_timeseries(dataset, choose(task="imagery", atlas="4S256Parcels"))
    assert [scan.entities["run"] for scan in scans] == ["01", "02"]
    assert scans[1].path.name.endswith("atlas-4S256Parcels_stat-mean_timeseries.tsv")
    assert scans[1].outliers_file.name == "sub-01_task-imagery_run-02_outliers.tsv"
    assert scans[1].confounds_file.name == "sub-01_task-imagery_run-02_motion.tsv"


def test_xcp_d_maps(listed):
    scans = find_maps(listed("xcp_d_ds001419_nifti"), choose(task="imagery", stat="reho"))
    assert [scan.confounds_file.name[-17:] for scan in scans] == [
        "run-01_motion.tsv",
        "run-02_motion.tsv",
    ]


def test_older_xcp_d_says_seg(tmp_path):
    touch(tmp_path, [f"sub-1/func/sub-1_task-a_seg-{a}_stat-mean_timeseries.tsv" for a in "xy"])
    assert len(find_timeseries(Dataset(tmp_path), choose(atlas="x"))) == 1


def test_fitlins_levels(tmp_path):
    names = [
        f"{start}contrast-win_stat-{stat}_statmap.nii.gz"
        for start in (
            "node-run/sub-1/sub-1_run-1_",
            "node-run/sub-1/sub-1_run-2_",
            "node-subject/sub-1/sub-1_",
            "node-dataset/",
        )
        for stat in ("effect", "t")
    ]
    dataset = Dataset(touch(tmp_path, names))
    with pytest.raises(InputError, match=r"'node' \(run, subject\)"):
        find_maps(dataset, Selection())
    with pytest.raises(InputError, match="sub-1's maps differ in the entity 'run'"):
        find_maps(dataset, choose(node="run"))
    assert [scan.path for scan in find_maps(dataset, choose(node="subject"))] == [
        tmp_path / names[4]
    ]


@pytest.fixture
def sessions(tmp_path):
    name = "sub-{0}/ses-{1}/func/sub-{0}_ses-{1}_task-a_run-{2}_desc-preproc_bold.nii"
    runs = [name.format(s, ses, run) for s in (10, 2) for ses in ("pre", "post") for run in (2, 10)]
    return Dataset(touch(tmp_path, [*runs, "task-a_events.tsv", "sub-2/sub-2_task-a_events.tsv"]))


def test_sessions_are_chosen_or_all_taken(sessions):
    with pytest.raises(InputError, match=r"'ses' .post, pre.*--session-label.*--average-sessions"):
        find_bold(sessions, Selection())
    assert len(find_bold(sessions, Selection(all_sessions=True, exclude=["10"]))) == 4
    scans = find_bold(sessions, choose(ses="ses-Pre"))
    assert [(s.participant, s.entities["run"], s.events_file.name) for s in scans] == [
        ("sub-2", "2", "sub-2_task-a_events.tsv"),
        ("sub-2", "10", "sub-2_task-a_events.tsv"),
        ("sub-10", "2", "task-a_events.tsv"),
        ("sub-10", "10", "task-a_events.tsv"),
    ]


def test_labels_that_fit_nothing(sessions):
    with pytest.raises(InputError, match=r"No BOLD run has ses 'mid'. Choose from post, pre"):
        find_bold(sessions, choose(ses="pre mid"))
    with pytest.raises(InputError, match="No BOLD run of 3 fits"):
        find_bold(sessions, Selection(participants=["02", "3"], all_sessions=True))


def test_tasks_must_agree_across_participants(tmp_path):
    touch(tmp_path, ["sub-1/sub-1_task-a_bold.nii", "sub-2/sub-2_task-b_bold.nii"])
    with pytest.raises(InputError, match="--task a"):
        find_bold(Dataset(tmp_path), Selection())


def test_links_keep_their_names(tmp_path):
    link = tmp_path / "sub-1/func/sub-1_task-a_desc-preproc_bold.nii.gz"
    link.parent.mkdir(parents=True)
    link.symlink_to("../../.git/annex/MD5E-s2--9.nii.gz")
    with pytest.raises(InputError, match="datalad get"):
        find_bold(Dataset(tmp_path), Selection())
    touch(tmp_path, [".git/annex/MD5E-s2--9.nii.gz"])
    assert [scan.path for scan in find_bold(Dataset(tmp_path), Selection())] == [link]


def test_the_raw_dataset_is_found_by_its_link(tmp_path):
    names = ["participants.tsv", "phenotype/iq.tsv", "sub-1/sub-1_sessions.tsv"]
    raw = touch(tmp_path / "raw", names)
    (out := tmp_path / "out").mkdir()
    assert Dataset(out).tables() == []
    assert Dataset(out, raw).tables("own.csv")[1:] == [raw / name for name in names[1:]]
    (out / "dataset_description.json").write_text(json.dumps({"DatasetLinks": {"raw": str(raw)}}))
    assert Dataset(out).tables() == [raw / name for name in names]
