"""The memory that a power analysis takes. Measured with benchmarks/memory/maps.py."""

from nipype_power.interfaces.power.inputs import PowerInputSpec
from nipype_power.interfaces.study_size import GB, StudySize
from nipype_power.io.maps import count_features, list_maps
from nipype_power.methods.power.noise import N_NOISE_MAPS
from nipype_power.methods.power.sample import MAX_BLOCKS

_BYTES_PER_VALUE = 4
_TYPICAL_VOXELS = 250_000
_COPIES_OF_PILOT = 4  # the maps and their residuals, and both again without one participant
_COPIES_FOR_NOISE = 2
# In maps of single precision:
_MAPS_OF_RESULTS = 50
_MAPS_PER_CONTRAST = 4 * MAX_BLOCKS  # the jackknife's, of features and of balls, in two plans
_MAPS_PER_THREAD, _MAPS_PER_REGRESSOR = 100, 5  # of the few studies that are tested at a time
_LATTICE_GB = 0.05


def power_gb(inputs: PowerInputSpec, num_threads: int) -> float:
    """Estimate the peak of a power analysis, from headers alone."""
    size = _study_size(inputs)
    of_baseline = bool(inputs.given("baseline_files"))
    if inputs.region_mean:
        return size.read_only_gb + of_baseline * size.maps_gb
    copies, n_maps, lattice_gb = _COPIES_FOR_NOISE + of_baseline, 0, _LATTICE_GB * num_threads
    if not inputs.is_stated:
        n_groups = inputs.given("n_groups") or (3 if inputs.given("group") else 2)
        copies, n_maps = _COPIES_OF_PILOT, _MAPS_PER_CONTRAST * (n_groups - 1)
    if inputs.inference != "voxel" or inputs.given("timeseries_files") or inputs.given("surfaces"):
        n_maps, lattice_gb = max(n_maps, _simulated_maps(inputs, size, num_threads)), 0
    return size.peak_gb(copies, _BYTES_PER_VALUE * (_MAPS_OF_RESULTS + n_maps)) + lattice_gb


def simulation_gb(inputs: PowerInputSpec, num_threads: int) -> float:
    """Estimate the peak of a job that simulates studies, and so has no need of a pilot's maps."""
    size = _study_size(inputs)
    n_maps = _MAPS_OF_RESULTS + _simulated_maps(inputs, size, num_threads)
    return _BYTES_PER_VALUE * n_maps * size.n_features / GB


def _simulated_maps(inputs: PowerInputSpec, size: StudySize, num_threads: int) -> int:
    n_regressors = inputs.given("n_covariates") or size.n_regressors
    n_noise = min(size.n_rows, N_NOISE_MAPS) if inputs.has_images else N_NOISE_MAPS
    # Each noise map is kept with its squares.
    return 2 * n_noise + (_MAPS_PER_THREAD + _MAPS_PER_REGRESSOR * n_regressors) * num_threads


def _study_size(inputs: PowerInputSpec) -> StudySize:
    """Return the size of the pilot, or without one that of a single map."""
    if inputs.has_images:
        return StudySize.of_maps(inputs)
    mask = inputs.given("mask_file")
    files = inputs.given("stat_map") or mask or inputs.given("search_mask_file")
    if not files:
        return StudySize(1, _TYPICAL_VOXELS)
    scans = list_maps([files] if isinstance(files, str) else files)
    return StudySize(1, count_features(scans[0], mask))
