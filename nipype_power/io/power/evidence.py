"""What a power analysis starts from: pilot images, a statistic map or a stated effect."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.anatomy.template import ellipsoid_space
from nipype_power.io.images.volumes import read_mask
from nipype_power.io.maps import MaskFiles, MaskSummary, list_maps, read_mask_of
from nipype_power.io.outputs import read_json
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.io.spaces.meshes import with_meshes
from nipype_power.io.statistic_map import StatisticMap, volume_space
from nipype_power.io.study import Study
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import Pilot, StudyDesign
from nipype_power.methods.power.sample import PilotSample
from nipype_power.methods.random_fields import Smoothness
from nipype_power.methods.random_fields.lattice import per_axis
from nipype_power.options.power import EffectOptions, PowerOptions

TYPICAL_VOXEL_MM = 2.0


@dataclass(frozen=True)
class Evidence:
    """The effects and noise to plan for.

    Attributes
    ----------
    space : Space
        The pilot's features, or those of the mask.
    smoothness : Smoothness or None
        Of the noise in a volume.
    pilot : Pilot or None
        A pilot in a volume, unless it only lends its noise to a stated effect.
    study : Study or None
        The pilot's participants, if their images were given.
    mask_summary : MaskSummary or None
        None where a typical brain stands in for a mask.
    cautions : tuple of str
        What looks wrong with the inputs.
    sample : PilotSample or None
        The model of the ``study``.
    """

    space: Space
    smoothness: Smoothness | None
    pilot: Pilot | None = None
    study: Study | None = None
    mask_summary: MaskSummary | None = None
    cautions: tuple[str, ...] = ()
    sample: PilotSample | None = None

    def with_cautions(self, more: tuple[str, ...]) -> "Evidence":
        """Add to what looks wrong with the inputs."""
        study = self.study and replace(self.study, cautions=self.study.cautions + more)
        return replace(self, study=study, cautions=self.cautions + more)

    def without_maps(self) -> "Evidence":
        """Return what a report needs, to hand to another node."""
        study = self.study and replace(self.study, brain=np.empty(0))
        sample = self.sample and replace(self.sample, brain=np.empty((len(self.sample.brain), 0)))
        return replace(self, pilot=None, study=study, sample=sample)

    @property
    def n_participants(self) -> int:
        """The size of the pilot; 0 if there is none."""
        if self.sample:
            return len(self.sample.brain)
        return self.pilot.n if self.pilot else 0

    @property
    def df(self) -> float:
        """The pilot's error degrees of freedom, with each family counted once."""
        if self.sample:
            return self.sample.n_families - self.sample.design.n_parameters
        return self.pilot.df if self.pilot else 0

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        if self.study:
            return self.study.summary()
        return {
            "n_features": self.space.n_features,
            "cautions": self.cautions,
            "mask": asdict(self.mask_summary) if self.mask_summary else "typical brain",
        }


def pilot_of_map(
    found: StatisticMap, smoothness: Smoothness, effect: EffectOptions, options: PowerOptions
) -> Pilot:
    """Work out the study behind a statistic map from its df and the options."""
    name = options.design or ("two-sample" if effect.pilot_groups else "one-sample")
    if found.numerator_df:
        name = "f"
    elif name == "f":
        raise InputError("The design f needs an F map, with two degrees of freedom (--df 2 27).")
    design = StudyDesign(name, found.numerator_df, options.n_covariates or 0)
    pilot = Pilot(found.maps.values[0], found.space.mask, found.df, smoothness, design)
    if not effect.pilot_groups:
        return pilot
    if name != "two-sample" or len(effect.pilot_groups) != 2 or sum(effect.pilot_groups) != pilot.n:
        raise InputError(
            f"--pilot-groups takes the sizes of two samples, which by the map's df total "
            f"{pilot.n}. Check them, --design and --n-covariates."
        )
    first, second = effect.pilot_groups
    ratio = replace(design, group_ratio=second / first)
    return replace(pilot, information=float(ratio.information(pilot.n)))


def read_search_space(mask_file: str | Path | None) -> tuple[VolumeSpace, MaskSummary | None]:
    """Return a mask on its own grid, or without one a typical brain."""
    if mask_file is None:
        return ellipsoid_space(TYPICAL_VOXEL_MM), None
    grid = volume_space(list_maps([mask_file])[0]).grid
    return VolumeSpace(read_mask(mask_file, grid), grid), MaskSummary("given", 0, 0)


def read_any_space(
    mask_file: MaskFiles | None, surfaces: Sequence[str]
) -> tuple[Space, MaskSummary | None]:
    """Return the voxels, vertices or grayordinates of a mask, or without one a typical brain."""
    if mask_file is None:
        return read_search_space(None)
    paths = [mask_file] if isinstance(mask_file, str | Path) else list(mask_file)
    scan = list_maps(paths)[0]
    if isinstance(space := scan.source.space(), VolumeSpace):
        return read_search_space(scan.path)
    space = replace(space, mask=read_mask_of(space, mask_file)[0])
    return with_meshes(space, list(map(str, paths)), surfaces), MaskSummary("given", 0, 0)


def fwhm_in_voxels(fwhm_mm: Sequence[float], space: VolumeSpace) -> Array:
    """Convert one or three widths, rounding off the imprecision of a stored affine."""
    return (per_axis(fwhm_mm, "--fwhm-mm") / space.grid.voxel_mm).round(5)


def smoothness_as_json(smoothness: Smoothness, space: VolumeSpace) -> dict[str, Any]:
    """Return a smoothness in the form that `read_smoothness` takes."""
    shape = asdict(smoothness)
    fwhm = shape.pop("fwhm")
    return {"fwhm_mm": fwhm * space.grid.voxel_mm, "fwhm_voxels": fwhm, "correlation": shape}


def read_smoothness(path: str | Path, space: VolumeSpace) -> Smoothness:
    """Read the file that `EstimateSmoothness` wrote."""
    try:
        content = read_json(path)
        return Smoothness(fwhm_in_voxels(content["fwhm_mm"], space), **content["correlation"])
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is not a file from EstimateSmoothness. Give the FWHM with --fwhm-mm."
        ) from None
