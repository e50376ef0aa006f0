"""Smoothness and family-wise thresholds, with no need of SPM or FSL."""

from nipype.interfaces.base import File, TraitedSpec, traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Step
from nipype_power.interfaces.declared import many_files
from nipype_power.interfaces.specs import InputFile, NodeInputSpec, with_options
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.outputs import OutputFolder, write_json
from nipype_power.io.power.evidence import (
    fwhm_in_voxels,
    read_search_space,
    read_smoothness,
    smoothness_as_json,
)
from nipype_power.io.sizes import maps_gb
from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.statistic_map import check_df, read_statistic_map, volume_space
from nipype_power.methods.random_fields import (
    SearchVolume,
    Smoothness,
    estimate_smoothness,
    resel_counts,
)
from nipype_power.methods.random_fields.search_volume import n_tails
from nipype_power.options.power import RFTOptions, StatisticOptions


def given_smoothness(inputs: NodeInputSpec, space: VolumeSpace) -> Smoothness:
    """Return the smoothness from the inputs ``fwhm_mm`` or ``smoothness_file``."""
    fwhm_mm, path = inputs.given("fwhm_mm"), inputs.given("smoothness_file")
    if bool(fwhm_mm) == bool(path):
        raise InputError(
            "Give the smoothness of the noise, once: as --fwhm-mm (SPM prints it under its results "
            "table, FSL in stats/smoothness) or as a --smoothness-file."
        )
    return read_smoothness(path, space) if path else Smoothness(fwhm_in_voxels(fwhm_mm, space))


class _SmoothnessInputSpec(NodeInputSpec):
    in_files = many_files(
        mandatory=True, desc="one contrast image a participant, or residual images"
    )
    mask_file = InputFile(desc="voxels to use; by default, all that every image has")
    residual_df = traits.Float(
        desc="the images are residuals with these degrees of freedom; unset, their mean is removed"
    )


class _SmoothnessOutputSpec(TraitedSpec):
    fwhm_mm = traits.List(traits.Float(), desc="FWHM along each axis of the grid, in mm")
    fwhm_voxels = traits.List(traits.Float(), desc="the same in voxels")
    resels = traits.List(traits.Float(), desc="the mask's resel counts, R0 to R3")
    n_voxels = traits.Int(desc="voxels in the mask")
    smoothness_file = File(desc="all this and the long-tailed correlation function, as JSON")
    analysis_mask = File(desc="the voxels that were used")


class EstimateSmoothness(Step):
    """Estimate the FWHM of noise, its spatial correlation function and the resel counts.

    Examples
    --------
    >>> smoothness = EstimateSmoothness(residual_df=18)
    """

    input_spec = _SmoothnessInputSpec
    output_spec = _SmoothnessOutputSpec
    task = "Smoothness"

    def working_gb(self) -> float:  # noqa: D102
        return 1.2 * maps_gb(self.inputs.given("in_files", ()), self.inputs.given("mask_file"))

    def _work(self, folder: OutputFolder) -> None:
        refs = list_maps(self.inputs.in_files)
        grid = volume_space(refs[0]).grid
        maps = read_maps(refs, self.inputs.given("mask_file"), num_threads=self.num_threads)
        space, residuals = VolumeSpace(maps.space.mask, grid), maps.values
        df = self.inputs.given("residual_df")
        if df is None:
            residuals -= residuals.mean(axis=0)
            df = len(residuals) - 1
        smoothness = estimate_smoothness(residuals, space.mask, df)
        found = smoothness_as_json(smoothness, space)
        found |= {"resels": resel_counts(space.mask, smoothness.fwhm), "n_voxels": space.n_features}
        self._results.update(
            {name: found[name].tolist() for name in ("fwhm_mm", "fwhm_voxels", "resels")},
            n_voxels=space.n_features,
            smoothness_file=write_json(folder.add("smoothness.json"), found),
            analysis_mask=folder.write_mask(space),
        )


@with_options(RFTOptions, StatisticOptions)
class _ThresholdInputSpec(NodeInputSpec):
    mask_file = InputFile(desc="the search volume; by default, where the map has data")
    stat_map = InputFile(desc="unthresholded t, F or z map to correct")
    smoothness_file = InputFile(desc="from EstimateSmoothness, in place of fwhm_mm")


class _ThresholdOutputSpec(TraitedSpec):
    threshold = traits.Float(desc="the lower of the next two, as t or F")
    rft_threshold = traits.Float(desc="from random field theory; infinite if the df are too few")
    bonferroni_threshold = traits.Float(desc="from the number of voxels")
    resels = traits.List(traits.Float(), desc="the search volume's resel counts, R0 to R3")
    p_fwe_map = File(desc="corrected p of each voxel of stat_map")


class RFTThreshold(Step):
    """Find the t or F that controls family-wise error: the lower of RFT and Bonferroni.

    Examples
    --------
    >>> threshold = RFTThreshold(df=[19], fwhm_mm=[9.5, 9.8, 8.7], tail="positive")
    """

    input_spec = _ThresholdInputSpec
    output_spec = _ThresholdOutputSpec
    task = "Threshold"

    def _work(self, folder: OutputFolder) -> None:
        options, described = self.inputs.options(RFTOptions), self.inputs.options(StatisticOptions)
        path, mask_file = self.inputs.given("stat_map"), self.inputs.given("mask_file")
        if path:
            found = read_statistic_map(path, mask_file, described)
            space, df, k = found.space, found.df, found.numerator_df
        elif mask_file and described.statistic != "z":
            statistic = described.statistic or ("f" if len(described.df) == 2 else "t")
            check_df(statistic, described.df, "The threshold")
            space, df = read_search_space(mask_file)[0], described.df[-1]
            k = round(described.df[0]) if statistic == "f" else None
        else:
            raise InputError("A threshold needs a stat_map, or a mask_file and the df of t or F.")
        volume = SearchVolume.of(space.mask, given_smoothness(self.inputs, space).fwhm)
        level = options.alpha / n_tails(options.tail, k)
        self._results.update(
            threshold=float(volume.threshold(df, numerator_df=k, **options.as_dict())),
            rft_threshold=float(volume.rft_threshold(df, level, k)),
            bonferroni_threshold=float(volume.bonferroni_threshold(df, level, k)),
            resels=volume.resels.tolist(),
        )
        if path:
            p = volume.p_fwe(found.maps.values[0], df, numerator_df=k, tail=options.tail)
            self._results["p_fwe_map"] = folder.write_map(space, p, "prft", fill=1)
