"""Runs that are stopped, crowded or too large."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nipype_power.errors import InputError, RunError
from nipype_power.execution import run_workflow
from nipype_power.interfaces import MapSimilarity
from nipype_power.workflows import init_similarity_wf
from tests.checks import assert_plain_error
from tests.execution.toys import is_alive, start, toy, wait_for_start, wait_until


@pytest.mark.parametrize(
    ("plugin", "stop"),
    [("Linear", "Ctrl-C"), ("MultiProc", "Ctrl-C"), ("MultiProc", "kill")],
)
def test_a_stopped_run_leaves_no_worker_and_resumes(plugin, stop, out, gate, tmp_path):
    (gate / "open-a").touch()
    call = f"run_workflow(toy('ab', gate={str(gate)!r}), {str(out)!r}, plugin={plugin!r}, nprocs=1)"
    run = start(f"try: {call}\nexcept KeyboardInterrupt: print('interrupted')")
    worker = wait_for_start(gate, "b")
    with pytest.raises(InputError, match="Another run is using"):
        run_workflow(toy(), tmp_path / "other", work_dir=tmp_path / "out-work")
    if stop == "Ctrl-C":
        os.killpg(run.pid, signal.SIGINT)
    else:
        run.kill()
    assert run.communicate() == ("interrupted\n" if stop == "Ctrl-C" else "", "")
    wait_until(lambda: not is_alive(worker))
    assert not out.exists()

    (gate / "started-a").unlink()
    (gate / "open-b").touch()
    assert run_workflow(toy("ab", gate=gate), out).exists()
    assert not (gate / "started-a").exists()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_worker_fails_the_run(out, gate):
    with ThreadPoolExecutor() as pool:
        pool.submit(lambda: os.kill(wait_for_start(gate, "a"), signal.SIGKILL))
        with pytest.raises(RunError, match=r"^A worker process died.*Details: .*crash-"):
            run_workflow(toy(gate=gate), out, plugin="MultiProc", nprocs=1)


@pytest.mark.parametrize("plugin", ["Linear", "MultiProc", "SLURM"])
def test_too_little_memory_is_refused_before_any_reading(plugin, command, study, monkeypatch):
    monkeypatch.setattr("nipype_power.io.digests.file_digest", pytest.fail)
    done = command("similarity", *study.images, "--mem", "300M", "--plugin", plugin)
    assert_plain_error(done, "needs about 0.5", "has 0.29 GB")


def test_a_memory_cap_is_seen():
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29, 3 * 2**29))\n"
        "from nipype_power.interfaces.memory import machine_gb; print(machine_gb())"
    )
    assert start(code).communicate()[0] == "1.5\n"


@pytest.mark.parametrize("plugin", ["Linear", "MultiProc"])
def test_a_mistake_inside_a_node_is_an_input_error(plugin, command, study):
    assert_plain_error(command("similarity", study.images[0], "--plugin", plugin), "the only map")


def test_a_missing_file_is_an_input_error(study, out):
    workflow = init_similarity_wf()
    workflow.inputs.inputnode.in_files = [study.images[0], "/no/such.nii"]
    with pytest.raises(InputError, match=r"^/no/such\.nii does not exist"):
        run_workflow(workflow, out)


def test_running_out_of_memory_is_said_plainly(command, study, monkeypatch):
    monkeypatch.setattr(MapSimilarity, "_analyze", lambda *_: bytearray(2**60))
    done = command("similarity", *study.images[:2])
    assert done.status == 1
    assert done.stderr.startswith("nipype-power: error: Out of memory.")


def test_slurm_flags_need_the_plugin(command, study):
    done = command("similarity", *study.images[:2], "--slurm-time", 5)
    assert_plain_error(done, "--time=5", "--plugin SLURM")


@pytest.mark.slow
def test_an_ascii_locale(study, tmp_path):
    table = study.participants_file.read_text().replace("memory", "Gedächtnis")
    (tmp_path / "tábla.tsv").write_text(table, encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    flags = ["--images", *study.images, "--participants", "tábla.tsv", "-o", "é", "--behavior"]
    for column, status in [("Gedächtnis", 0), ("Gedächtniß", 2)]:
        done = subprocess.run(
            [sys.executable, "-m", "nipype_power", "regress", *flags, column],
            cwd=tmp_path,
            env=os.environ | ascii_only,
            capture_output=True,
            encoding="ascii",
            check=False,
        )
        assert done.returncode == status, done.stderr
        assert r"Ged\xe4chtnis" in (done.stderr if status else done.stdout)
    assert "Gedächtnis" in (tmp_path / "é" / "report.html").read_text(encoding="utf-8")


def test_a_node_holds_every_blas_to_one_thread():
    code = """
from nipype.interfaces.base import TraitedSpec
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.specs import NodeInputSpec

class Probe(Step):
    input_spec, output_spec = NodeInputSpec, TraitedSpec

    def _work(self, folder):
        import scipy.linalg, threadpoolctl
        print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})

Probe().run()
"""
    assert start(code, "env", "OPENBLAS_NUM_THREADS=2").communicate()[0] == "{1}\n"
