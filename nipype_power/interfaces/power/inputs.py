"""The inputs of a power analysis: what it starts from, where it searches, and for which effect."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from nipype_power.errors import InputError
from nipype_power.interfaces.jobs import SplitInputSpec
from nipype_power.interfaces.random_fields import given_smoothness
from nipype_power.interfaces.specs import with_inputs, with_options
from nipype_power.interfaces.study import StudyInputSpec
from nipype_power.io.anatomy.names import with_anatomy
from nipype_power.io.connectome.edge_maps import read_edge_mask
from nipype_power.io.maps import read_mask_of
from nipype_power.io.power.evidence import Evidence, pilot_of_map, read_any_space
from nipype_power.io.power.pilot import read_pilot_study
from nipype_power.io.power.plan import StudyPlan
from nipype_power.io.regions import read_regions, region_cautions
from nipype_power.io.spaces import EdgeSpace, Region, Space, VolumeSpace
from nipype_power.io.statistic_map import read_statistic_map
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import Pilot, StudyDesign, typical_smoothness
from nipype_power.methods.power.analysis import planned_ball
from nipype_power.methods.power.literature import (
    PublishedPeak,
    StatedEffect,
    attenuation,
    effect_of_peak,
)
from nipype_power.methods.power.sample import PilotSample
from nipype_power.methods.random_fields import SearchVolume, Smoothness
from nipype_power.options import ReadingOptions
from nipype_power.options.declaration import refuse_set
from nipype_power.options.inputs import AnatomyInputs, PowerInputs, RegionInputs
from nipype_power.options.power import EffectOptions, PowerOptions

_WITHOUT_IMAGES = (
    *("stat_map", "mask_file", "search_mask_file", "smoothness_file", "surfaces"),
    *vars(RegionInputs()),
    *vars(AnatomyInputs()),
)


@with_inputs(PowerInputs)
@with_options(EffectOptions, PowerOptions)
class PowerInputSpec(StudyInputSpec, SplitInputSpec):
    """A pilot, a published peak or a stated effect, and the planned study."""

    @property
    def has_images(self) -> bool:
        """Whether the data of a pilot's participants were given."""
        return bool(self.image_files() or self.given("timeseries_files"))

    @property
    def is_stated(self) -> bool:
        """Whether the effect comes from no pilot. A pilot's images then only give the noise."""
        has_size = self.given("effect_size") is not None
        return has_size or bool(self.given("published_peak") or self.given("fixed_n"))

    def read_evidence(self) -> Evidence:
        """Check that the inputs fit together, and read the pilot or the mask."""
        given, effect, options = self.given, self.options(EffectOptions), self.options(PowerOptions)
        self._check(effect, options)
        if self.has_images:
            return self._read_images()
        refuse_set(self.data(), "only goes with --images", but=_WITHOUT_IMAGES)
        if given("stat_map"):
            found = read_statistic_map(given("stat_map"), given("mask_file"), effect)
            smoothness = self._stated_smoothness(found.space)
            pilot = pilot_of_map(found, smoothness, effect, options)
            summary, cautions = found.maps.mask_summary, found.maps.cautions
            space = with_anatomy(found.space, self.data(), given("stat_map"))
            return Evidence(space, smoothness, pilot, None, summary, cautions)
        mask_file = given("mask_file", given("search_mask_file"))
        space, of_mask = read_any_space(mask_file, given("surfaces", ()))
        space = with_anatomy(space, self.data())
        if isinstance(space, VolumeSpace) and not options.region_mean:
            return Evidence(space, self._stated_smoothness(space), mask_summary=of_mask)
        return Evidence(space, None, mask_summary=of_mask)

    def _check(self, effect: EffectOptions, options: PowerOptions) -> None:
        has_images, has_map = self.has_images, bool(self.given("stat_map"))
        ways = [has_map, effect.effect_size is not None, effect.published_peak, options.fixed_n]
        if sum(map(bool, ways)) > 1 or (has_images and has_map) or not (has_images or any(ways)):
            raise InputError(
                "Give one of --images, --stat-map, --published-peak and --effect-size, or ask with "
                "--fixed-n for the smallest detectable effect. The last three can take their noise "
                "from --images. For a known effect's power with some participants, use --sizes."
            )
        is_voxel_test = options.inference == "voxel" and not options.region_mean
        has_no_error = effect.effect_size is not None or options.fixed_n
        for is_set, fits, complaint in [
            (effect.df, has_map, "--df only goes with --stat-map"),
            (effect.pilot_groups, has_map, "--pilot-groups only goes with --stat-map"),
            (
                effect.statistic,
                has_map or effect.published_peak,
                "--statistic only goes with --stat-map or --published-peak",
            ),
            (effect.effect_source, self.is_stated, "--effect-source is for a stated effect"),
            (
                effect.reliability,
                has_no_error,
                "--reliability goes with --effect-size or --fixed-n. What a pilot or a paper has "
                "measured is weakened by its errors already",
            ),
            (
                has_map,
                is_voxel_test,
                "A statistic map plans the voxel test only. Give the pilot's --images, or state "
                "an --effect-size",
            ),
            (
                options.estimator != "calibrated" or options.engine != "lattice",
                is_voxel_test,
                "--estimator and --engine are for the voxel test",
            ),
            (
                options.region_mean,
                options.inference == "voxel",
                "Regions' means are corrected for family-wise error. Leave out either "
                "--region-mean or --inference",
            ),
            (
                effect.published_peak and not is_voxel_test,
                not (options.region_mean or self.given("regions_file")),
                "A peak does not tell the effect in a whole region. State an --effect-size, or "
                "leave out --regions and --region-mean",
            ),
            (
                options.inference == "cluster",
                options.cluster_p,
                "--inference cluster needs a threshold that forms clusters. Raise --cluster-p",
            ),
        ]:
            if is_set and not fits:
                raise InputError(f"{complaint}.")

    def _stated_smoothness(self, space: VolumeSpace) -> Smoothness:
        smoothness = given_smoothness(self, space)
        if self.given("smoothness_file") or self.noise == "gaussian":
            return smoothness
        return typical_smoothness(smoothness.fwhm)

    def _read_images(self) -> Evidence:
        data = self.data()
        study, is_paired = read_pilot_study(data, self.options(ReadingOptions), self.num_threads)
        space, design = study.space, study.design
        sample = PilotSample.of(
            study.brain,
            behavior=design.matrix("behavior") if data.behavior else None,
            groups=design.labels("group"),
            confounds=design.matrix("confounds"),
            sites=design.labels("site"),
            families=design.labels("family"),
        )
        if is_paired and sample.design.name == "one-sample":
            sample = replace(sample, design=replace(sample.design, name="paired"))
        found = Evidence(space, None, None, study, study.mask_summary, study.cautions, sample)
        has_smoothness = self.given("fwhm_mm") or data.smoothness_file
        is_voxel_test = isinstance(space, VolumeSpace) and self.inference == "voxel"
        if has_smoothness and not is_voxel_test:
            raise InputError("The noise is that of the pilot's own maps. Leave out the smoothness.")
        if not isinstance(space, VolumeSpace) or self.region_mean:
            return found
        pilot = Pilot.of(sample, space.mask)
        if has_smoothness:
            fwhm = given_smoothness(self, space).fwhm
            pilot = replace(pilot, smoothness=replace(pilot.smoothness, fwhm=fwhm))
        return replace(found, smoothness=pilot.smoothness, pilot=None if self.is_stated else pilot)

    def search_space(self, evidence: Evidence) -> Space:
        """Return the features over which the study will correct."""
        space = evidence.space
        if path := self.given("search_mask_file"):
            space = space.restrict(_selected(space, path))
            if not space.n_features:
                raise InputError(f"{path} has no {space.unit} inside the mask. Check its space.")
        return space

    def regions(self, space: Space) -> tuple[list[Region], tuple[str, ...]]:
        """Return the regions that have features in the search space, and cautions on the rest."""
        data = self.data()
        if not isinstance(space, EdgeSpace):
            if not data.regions_file:
                return [], ()
            # A search volume is meant to leave regions out, and the voxel test only lists them.
            if data.search_mask_file or (self.inference == "voxel" and not self.region_mean):
                data = replace(data, allow_empty_regions=True)
            found = read_regions(data, space, *data.in_files[:1])
            return found.regions, region_cautions(found)
        if self.region_mean and space.networks and not data.regions_file:
            return space.network_pairs().regions, ()
        regions = []
        for number, path in enumerate(data.region_files, 1):
            if not len(members := np.flatnonzero(_selected(space, path))):
                raise InputError(f"{path} has no edge inside the mask. Check both.")
            regions.append(Region(Path(path).name.split(".")[0], number, members))
        return regions, ()

    def planned_design(self, evidence: Evidence) -> StudyDesign:
        """Return the design of the study to come."""
        options = self.options(PowerOptions)
        if evidence.pilot:
            return evidence.pilot.design.planned(options)
        if evidence.sample and not (self.is_stated and (options.design or options.n_groups)):
            return evidence.sample.design.planned(options)
        return StudyDesign.stated(options)

    def stated_effect(self, plan: StudyPlan, smallest: Callable[[int], float]) -> StatedEffect:
        """Return the effect to plan for; ``smallest`` gives the least that some people detect."""
        effect, options, design = plan.effect_options, plan.options, plan.design
        evidence, space = plan.evidence, plan.space
        factor = attenuation(effect.reliability, design)
        found = StatedEffect(0, reliability=effect.reliability, source=effect.effect_source)
        if effect.effect_size is not None:
            design.check_effect(effect.effect_size, options.tail)
            return replace(found, size=factor * effect.effect_size)
        if options.fixed_n:
            design.check_sizes(options)
            size = smallest(options.fixed_n)
            if not size / factor < (1 if design.name == "correlation" else np.inf):
                raise InputError(
                    f"With {options.fixed_n} participants no effect has the target power. Raise "
                    f"--fixed-n{' or --reliability' if effect.reliability else ''}."
                )
            return replace(found, size=-size if plan.tail == "negative" else size)
        if not isinstance(space, VolumeSpace) or not evidence.smoothness:
            raise InputError(
                f"--published-peak is for voxels. For {space.unit}s, state an --effect-size."
            )
        # The paper searched the whole brain, even if the new study will not.
        whole = evidence.space.mask
        volume = SearchVolume.of(whole, evidence.smoothness.fwhm)
        peak = PublishedPeak.of(effect.published_peak, design, volume, effect.statistic)
        design.check_effect(peak.face_value(design), options.tail)
        ball = planned_ball(evidence.smoothness, options, space.grid.voxel_mm)
        safe, likely = effect_of_peak(peak, ball, design, seed=self.seed)
        return replace(found, size=safe, likely=likely, peak=peak)


def _selected(space: Space, path: str) -> Array:
    """Return which features a mask holds. All regions of an atlas count."""
    if isinstance(space, EdgeSpace):
        return read_edge_mask(space, path)[space.mask]
    return read_mask_of(space, path, merge_labels=True)[0][space.mask]
