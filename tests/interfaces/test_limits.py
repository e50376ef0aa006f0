import os

import pytest

from nipype_power.errors import InputError
from nipype_power.interfaces import BrainBehaviorRegression, TaskPLS, memory
from nipype_power.interfaces.study_size import StudySize
from nipype_power.options import RegressionOptions, RunOptions, StabilityOptions
from nipype_power.options.first_level import FirstLevelOptions


@pytest.fixture
def host(monkeypatch, tmp_path):
    """Pretend to have 64 CPUs, and return what puts the process into control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return write


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": "0::/job/step",
            "job/step/cpu.max": "max 100000",
            "job/step/memory.max": "max",
            "job/cpu.max": "250000 100000",
            "job/memory.max": 2**29,
        },
        {
            "own": "4:cpu,cpuacct:/job\n3:memory:/job",
            "cpu,cpuacct/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/job/cpu.cfs_quota_us": 300000,
            "cpu,cpuacct/job/cpu.cfs_period_us": 100000,
            "memory/job/memory.limit_in_bytes": 2**29,
        },
    ],
)
def test_a_container_limits_cpus_and_memory(host, files):
    assert memory.usable_cpus() == 64
    host(files)
    assert (memory.usable_cpus(), memory.machine_gb()) == (3, 0.5)


@pytest.mark.parametrize("megabytes", [{"MEM_PER_NODE": "768"}, {"MEM_PER_CPU": "128"}])
def test_an_allocation_limits_cpus_and_memory(host, monkeypatch, megabytes):
    for name, value in (megabytes | {"CPUS_ON_NODE": "6"}).items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (memory.usable_cpus(), memory.machine_gb()) == (6, 0.75)


@pytest.mark.parametrize(
    ("options", "settings", "limit"),
    [
        (RegressionOptions, {"n_permutations": 10**11}, "1,000,000"),
        (RegressionOptions, {"n_permutations": 10**400}, "1,000,000"),
        (StabilityOptions, {"n_partitions": 5000}, "1,000"),
        (FirstLevelOptions, {"smoothing_fwhm": 600}, "100"),
    ],
)
def test_an_absurd_value_is_refused(options, settings, limit):
    with pytest.raises(InputError, match=f"must be at most {limit},"):
        options(**settings)


def test_a_seed_has_no_limit():
    assert RunOptions(seed=2**63).seed == 2**63


def test_the_size_of_a_study_comes_from_headers_and_lines(study, tmp_path):
    images = BrainBehaviorRegression(in_files=study.images, confounds=["age", "sex"])
    size = StudySize.of(images.inputs)
    assert (size.n_rows, size.n_features) == (len(study.images), study.space.n_features)
    (tmp_path / "brain.csv").write_text("id,a,b,c\n" + "sub-1,1,2,3\n" * 999)
    size = StudySize.of(BrainBehaviorRegression(in_files=[tmp_path / "brain.csv"]).inputs)
    assert (size.n_rows, size.n_features) == (1000, 4)


def test_the_size_of_the_model_comes_from_the_table(study, tmp_path):
    rows = [f"sub-{n},s{n % 7},{'xyz'[n % 3]},{n},{n % 2}\n" for n in range(10)]
    (table := tmp_path / "people.csv").write_text("".join(["id,site,hand,age,group\n", *rows]))
    model = {"site": "site", "confounds": ["hand", "age"], "group": "group"}
    size = StudySize.of(TaskPLS(in_files=study.images, participants_file=table, **model).inputs)
    assert size.n_regressors == 7 + 3 + 1 + 2
    assert size.n_cells == 2 * 4  # 40 maps of 10 participants
