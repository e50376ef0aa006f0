"""A shared copy names nobody and holds nobody's data; a report pairs no ID with a value."""

import base64
import gzip
import json
import pkgutil
import re
import shutil
from functools import cache

import matplotlib.figure
import matplotlib.text
import nibabel as nib
import numpy as np
import pytest
from prov.model import ProvDocument

from nipype_power import simulate
from nipype_power.cli import commands, main
from nipype_power.errors import InputError
from nipype_power.execution import file_origin, share_results, verify_results
from nipype_power.execution.manifest import MANIFEST, write_manifest
from nipype_power.execution.sharing.people import People

N = 37  # no curve or axis has this many points
ID = re.compile(r"sub-\d+")
NUMBER = re.compile(r"(?<![\w.])\d+\.\d+")
FEW = "--n-permutations 19"
MAPS = "--images study/sub-*.nii.gz --participants study/participants.tsv --exclude sub-003"
SERIES = "--timeseries series/sub-*/func/*_timeseries.tsv --participants series/participants.tsv"
COMMANDS = {
    "regress": f"regress {MAPS} --behavior memory --confounds diagnosis {FEW}",
    "contrast": f"regress {MAPS} --group diagnosis --contrast patient-control {FEW}",
    "edges": f"regress {SERIES} --behavior memory {FEW}",
    "fmriprep": f"regress --bids-derivatives prep --contrast face-house {FEW}",
    "pls": f"pls {MAPS} --behavior memory --n-bootstraps 20 {FEW}",
    "stability": f"stability {MAPS} --behavior memory --sizes 12 --n-partitions 2 {FEW}",
    "similarity": "similarity study/sub-00[12]*.nii.gz",
    "power": "power --images study/sub-*.nii.gz --exclude sub-003",
    "predict": f"predict {SERIES} --behavior memory --n-folds 3 {FEW}",
    "diagnosis": f"predict {SERIES} --behavior diagnosis --n-folds 3 --analyses none {FEW}",
    "classes": f"decode {MAPS} --label-column diagnosis {FEW}",
    "apply": f"apply predict-out/model.json {SERIES.replace('series/', 'new/')}",
    "reliability": f"reliability {SERIES} --condition half",
    "budget": f"budget {SERIES} --condition half --behavior memory --pilot-minutes 8 --budget 9000 "
    "--cost-per-participant 50 --cost-per-minute 1",
    "replicate": f"replicate peaks.tsv {MAPS} --behavior memory",
    "decode": f"decode --bold movie/sub-*_bold.nii.gz {FEW}",
    "searchlight": "searchlight --bold movie/sub-*_bold.nii.gz --classifier nmc --radius-mm 72 "
    + FEW,
}


def spell_out(figure, file, **how):
    """Save a figure as its texts and points, which a search can read."""
    points = [line.get_xydata() for axes in figure.axes for line in axes.lines]
    points += [dots.get_offsets() for axes in figure.axes for dots in axes.collections]
    words = [text.get_text() for text in figure.findobj(matplotlib.text.Text)]
    words += [f"{value:.4f}" for own in points for value in np.ravel(own).tolist() if value]
    words += ["a-point-for-each"] * any(len(own) == N for own in points)
    text = f"<svg>{' '.join(words)}</svg>"
    file.write(text if hasattr(file, "encoding") else text.encode())


@pytest.fixture(scope="module")
def analyze(tmp_path_factory):
    """Run one of the commands on studies whose scores are like no other number."""
    data = tmp_path_factory.mktemp("data")
    simulate.simulate_study(data / "study", n_participants=N + 1, voxel_mm=20, effect=0.5)
    for seed, name in enumerate(["series", "new"]):
        simulate.simulate_timeseries(
            data / name, n_participants=N, n_parcels=8, n_frames=120, seed=seed
        )
    simulate.simulate_movie(data / "movie", n_participants=5, n_runs=4, n_volumes=8, voxel_mm=36)
    simulate.simulate_fmriprep(data / "prep", n_participants=6, voxel_mm=30)
    (data / "peaks.tsv").write_text("x\ty\tz\n0\t-20\t20\n")
    scores = []
    for table in (data / name / "participants.tsv" for name in ("study", "series", "new")):
        header, *rows = (line.split("\t") for line in table.read_text().splitlines())
        own = [700_000.25 + round(1000 * float(row[header.index("memory")])) for row in rows]
        groups = ["patient", "control"] * N
        lines = (f"{row[0]}\t{a}\t{b}\n" for row, a, b in zip(rows, own, groups, strict=False))
        table.write_text("participant_id\tmemory\tdiagnosis\n" + "".join(lines))
        scores += own

    @cache
    def run(name):
        if name == "apply":
            run("predict")
        words = COMMANDS[name].split()
        expanded = [x for w in words for x in sorted(data.glob(w)) or [w]]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(matplotlib.figure.Figure, "savefig", spell_out)
            patch.chdir(data)
            assert main([*map(str, expanded), "-o", str(data / f"{name}-out")]) == 0
        return data / f"{name}-out"

    run.scores = np.array(scores)
    return run


def readable(path):
    """Return a file's name and text, with images unpacked and embedded ones decoded."""
    content = path.read_bytes()
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    embedded = re.findall(rb"base64,([A-Za-z0-9+/=]+)", content)
    return b" ".join([bytes(path), content, *map(base64.b64decode, embedded)]).decode("latin-1")


def has_score(text, scores):
    numbers = np.array(NUMBER.findall(text), dtype=float)
    return np.isin(numbers.round(2), scores).any()


def leaks(folder, scores):
    texts = {path.name: readable(path) for path in folder.rglob("*") if path.is_file()}
    return {
        name
        for name, text in texts.items()
        if ID.search(text) or "a-point-for-each" in text or has_score(text, scores)
    }


def test_every_analysis_has_an_example():
    names = {module.name for module in pkgutil.iter_modules(commands.__path__)}
    assert names - set(COMMANDS) == {"demo", "lineage", "share", "simulate", "verify"}


@pytest.mark.parametrize(
    "name", [x if x == "pls" else pytest.param(x, marks=pytest.mark.slow) for x in COMMANDS]
)
def test_a_copy_and_a_report_keep_people_private(name, analyze, tmp_path):
    out, copy = analyze(name), tmp_path / "copy"
    assert leaks(out, analyze.scores)
    assert main(["share", str(out), "-o", str(copy)]) == 0
    assert not leaks(copy, analyze.scores)
    assert verify_results(copy).passed
    assert ProvDocument.deserialize(copy / "provenance.json").records
    assert file_origin(copy, "results.json").steps[-1].name == "share"
    if name != "similarity":
        own = {path.name for path in out.glob("*_stat-*")} | {
            path.name for path in out.glob("stat-*")
        }
        assert {name for name in own if "fold" not in name} <= {
            path.name for path in copy.iterdir()
        }
    assert 'class="methods"' in (copy / "report.html").read_text()

    page = re.sub(r"base64,[A-Za-z0-9+/=]+", "", (out / "report.html").read_text())
    for part in re.split(r"</(?:tr|p|li|figcaption|g)>", page):
        if ID.search(part):
            assert not has_score(part, analyze.scores)
            assert not re.search(r"\b(patient|control)\b", part)


@pytest.fixture
def edited(analyze, tmp_path):
    """A folder that a test may change, as if its analysis had written it so."""
    return shutil.copytree(analyze("pls"), tmp_path / "edited")


def seal(folder):
    (folder / MANIFEST).unlink()
    write_manifest(folder)


def test_what_is_new_or_names_someone_is_left_out(edited, tmp_path):
    (edited / "novel.tsv").write_text("value\n1\n")
    (edited / "stat-novel_statmap.nii.gz").write_bytes(b"")
    (edited / "findings.tsv").write_text("finding\trests_on\n1\tsub-007\n")
    image = nib.load(path := edited / "lv-1_stat-bsr_statmap.nii.gz")
    image.header["descrip"] = "from sub-012"
    nib.Nifti1Image(image.get_fdata(), image.affine, image.header).to_filename(path)
    results = json.loads((edited / "results.json").read_text())
    results["novel"] = 1
    results["latent_variables"][0] |= {"scores": [0.5] * N, "worst": "sub-007"}
    (edited / "results.json").write_text(json.dumps(results))
    seal(edited)
    shared = share_results(edited, tmp_path / "copy")
    assert {"novel.tsv", "stat-novel_statmap.nii.gz", "findings.tsv", path.name} < {
        *shared.withheld
    }
    assert not re.search('novel|scores"|worst', (tmp_path / "copy/results.json").read_text())


def test_figures_keep_their_captions_unless_they_show_somebodys_anatomy(edited, tmp_path):
    share_results(edited, tmp_path / "plain")
    assert "voxels that were analyzed" in (tmp_path / "plain/report.html").read_text()
    record = json.loads((edited / "provenance.json").read_text())
    next(iter(record["activity"].values()))["parameter:anatomy_file"] = "input:T1w.nii"
    (edited / "provenance.json").write_text(json.dumps(record))
    seal(edited)
    share_results(edited, tmp_path / "copy")
    assert not (tmp_path / "copy/figures").exists()
    assert "data:image/png" not in (tmp_path / "copy/report.html").read_text()


def test_an_id_that_is_a_number_costs_only_sentences():
    people = People(["17", "50002", "NDAR_INV1"])
    answer = ["It holds, r = 0.17. Without 17, it fails.", "Check 50002."]
    by_person = {"17": 1, "50002": 2, "NDAR_INV1": 3}
    results = {"answer": answer, "peak": "(17, 0, 4) mm", "file": "NDAR_INV1.nii", "x": by_person}
    assert people.removed_from(results, 3) == {
        "answer": ["It holds, r = 0.17."],
        "peak": "(17, 0, 4) mm",
    }


def test_refusals_lose_nothing(edited, tmp_path):
    with pytest.raises(InputError, match="not an empty folder"):
        share_results(edited, edited)
    assert verify_results(edited).passed
    results = json.loads((edited / "results.json").read_text())
    (edited / "results.json").write_text(json.dumps(results | {"n_participants": 1}))
    with pytest.raises(InputError, match=r"results\.json in .* changed"):
        share_results(edited, tmp_path / "copy")
    seal(edited)
    with pytest.raises(InputError, match="5 or more participants"):
        share_results(edited, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
