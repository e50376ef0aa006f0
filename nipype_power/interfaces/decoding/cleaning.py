"""Cleaning one run."""

import re
from pathlib import Path

import numpy as np
from isal import igzip
from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.specs import InputFile, NodeInputSpec, with_options
from nipype_power.io.decoding.labelling import plan_runs
from nipype_power.io.decoding.plans import repetition_time_of
from nipype_power.io.decoding.series import RunSource
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.scans import Scan
from nipype_power.io.sizes import data_gb
from nipype_power.io.spaces import VolumeSpace
from nipype_power.options.decoding import CleaningOptions, SampleOptions


@with_options(CleaningOptions)
class _CleanRunInputSpec(NodeInputSpec):
    in_file = InputFile(mandatory=True, desc="a realigned 4-D run")
    confounds_file = InputFile(desc="its fMRIPrep confounds or motion parameters")
    mask_file = InputFile(desc="voxels to keep; by default, all that vary")


class _CleanRunOutputSpec(TraitedSpec):
    out_file = File(desc="the z-scored run, from the movie's start; 0 outside the mask")
    analysis_mask = File(desc="the voxels that were kept")
    first_volume = traits.Int(desc="which volume of in_file comes first, counted from 0")
    n_dropped = traits.Int(desc="voxels dropped for being constant or missing")
    notes = traits.List(traits.Str(), desc="what was filled in")


class CleanRun(Step):
    """Smooth a run, regress out drift and motion, z-score it and trim it to the movie.

    The decoding nodes do the same by themselves; give them its output with ``clean=False``.

    Examples
    --------
    >>> CleanRun(smoothing_fwhm=4, dummy_volumes=3).inputs.nuisance
    ['motion12']
    """

    input_spec = _CleanRunInputSpec
    output_spec = _CleanRunOutputSpec
    task = "Cleaning"

    def working_gb(self) -> float:  # noqa: D102
        return 4 * data_gb([self.inputs.in_file])

    def _work(self, folder: OutputFolder) -> None:
        options = SampleOptions(**self.inputs.options(CleaningOptions).as_dict())
        confounds = self.inputs.given("confounds_file")
        run = Scan.of(
            self.inputs.in_file, condition="first", confounds_file=confounds and Path(confounds)
        )
        (plan,) = plan_runs([run], options, [run])
        source = RunSource([plan], self.inputs.given("mask_file"), options, self.num_threads)
        if not isinstance(space := source.full_space(), VolumeSpace):
            raise InputError(f"{run.name} is not a volume. Give a 4-D image.")
        samples = source.read(options.smoothing_fwhm)
        series = np.zeros((*space.grid.shape, len(plan.volumes)), dtype=np.float32, order="F")
        series[samples.space.mask] = samples.values.T
        image = space.grid.image(series)
        if seconds := repetition_time_of(plan, options):
            image.header.set_zooms((*space.grid.voxel_mm, seconds))
            image.header.set_xyzt_units("mm", "sec")
        stem = re.sub(r"(_desc-[^_]+)?(_bold)?$", "", run.name.partition(".")[0], count=1)
        path = folder.add(f"{stem}_desc-clean_bold.nii.gz")
        path.write_bytes(igzip.compress(image.to_bytes(), mtime=0))
        self._results.update(
            out_file=str(path),
            analysis_mask=folder.write_mask(samples.space),
            first_volume=int(plan.volumes[0]),
            n_dropped=samples.mask_summary.n_missing + samples.mask_summary.n_constant,
            notes=list(plan.notes),
        )
