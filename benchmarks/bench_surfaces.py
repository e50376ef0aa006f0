"""Reading CIFTI files of 91,282 grayordinates, beside nibabel."""

import tempfile
from collections.abc import Iterator

import nibabel as nib
import numpy as np

from benchmarks.timing import Row, cpu_seconds
from nipype_power.io.images import cifti
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import CiftiSpace

N_FILES, N_FOR_THE_PEER = 100, 10


def standard_sized_space(rng: np.random.Generator) -> CiftiSpace:
    """Return as many vertices, voxels and structures as the files of HCP and fMRIPrep have."""
    model, shape = nib.cifti2.BrainModelAxis, (91, 109, 91)
    left, right = (
        model.from_surface(np.sort(rng.permutation(32492)[:size]), 32492, name)
        for name, size in (("CortexLeft", 29696), ("CortexRight", 29716))
    )
    paired = (
        "Accumbens Amygdala Caudate Cerebellum DiencephalonVentral Hippocampus Pallidum Putamen"
    )
    names = [name + side for name in [*paired.split(), "Thalamus"] for side in ("Left", "Right")]
    voxels = np.array_split(30 + np.argwhere(np.ones((32, 32, 32)))[:31870], len(names) + 1)
    axis = left + right
    for name, own in zip([*names, "BrainStem"], voxels, strict=True):
        axis += model(name, voxel=own, affine=np.diag([2, 2, 2, 1]), volume_shape=shape)
    return CiftiSpace(np.ones(len(axis), dtype=bool), axis)


def compare() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    space = standard_sized_space(rng)
    with tempfile.TemporaryDirectory() as name:
        folder = OutputFolder(name)
        for number in range(N_FILES):
            folder.write_map(space, rng.standard_normal(space.n_features), "effect", sub=number)

        def ours() -> None:
            cifti._parse_axis.cache_clear()
            read_maps(list_maps(folder.files))

        def theirs() -> None:
            for path in folder.files[:N_FOR_THE_PEER]:
                nib.load(path).get_fdata(dtype=np.float32)

        yield Row(
            f"Read and check {N_FILES} dscalar files",
            cpu_seconds(ours),
            f"nibabel, scaled up from {N_FOR_THE_PEER}",
            cpu_seconds(theirs, repeats=2) * N_FILES / N_FOR_THE_PEER,
        )
