"""What a power analysis starts from: pilot images, a statistic map or a stated effect."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.design import Design
from nipype_power.io.maps import MapRef, MaskSummary, list_maps, read_maps
from nipype_power.io.matching import Match, identify
from nipype_power.io.names import id_key, id_order, refuse_repeats, short_names
from nipype_power.io.outputs import read_json
from nipype_power.io.spaces import VolumeSpace
from nipype_power.io.statistic_map import StatisticMap, volume_space
from nipype_power.io.study import Study
from nipype_power.io.template import brain_space
from nipype_power.io.volumes import read_mask, read_on_grid
from nipype_power.methods.arrays import Array
from nipype_power.methods.power import Pilot, StudyDesign
from nipype_power.methods.random_fields import Smoothness
from nipype_power.methods.random_fields.lattice import per_axis
from nipype_power.options import ReadingOptions
from nipype_power.options.power import EffectOptions, PowerOptions

TYPICAL_VOXEL_MM = 2.0
_MAX_REGIONS = 2000


@dataclass(frozen=True)
class Evidence:
    """The effects and noise to plan for.

    Attributes
    ----------
    space : VolumeSpace
    smoothness : Smoothness
    pilot : Pilot or None
        None for a stated effect.
    study : Study or None
        The pilot's participants, if their images were given.
    mask_summary : MaskSummary or None
        None where a typical brain stands in for a mask.
    cautions : tuple of str
    """

    space: VolumeSpace
    smoothness: Smoothness
    pilot: Pilot | None = None
    study: Study | None = None
    mask_summary: MaskSummary | None = None
    cautions: tuple[str, ...] = ()

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        if self.study:
            return self.study.summary()
        return {
            "n_features": self.space.n_features,
            "cautions": self.cautions,
            "mask": asdict(self.mask_summary) if self.mask_summary else "typical brain",
        }


def match_without_table(
    refs: Sequence[MapRef], participant_ids: Sequence[str] | None, exclude: Sequence[str]
) -> Match[MapRef]:
    """Name the maps of one sample, by their IDs if they all have one, or else by their files."""
    if participant_ids or all(ref.participant for ref in refs):
        names = identify(refs, participant_ids)
    else:
        names = short_names(list(map(str, refs)))
    key = id_key(names)
    keys = list(map(key, names))
    refuse_repeats(
        keys,
        lambda first, second: (
            f"{names[first]} has two images: {refs[first]} and {refs[second]}. Give one each, "
            "and those of a second condition with --baseline-images."
        ),
    )
    if unknown := [name for name in exclude if key(name) not in keys]:
        raise InputError(f"Cannot exclude {name_some(unknown)}: no such participant. Check the ID.")
    order = sorted(range(len(refs)), key=lambda row: id_order(keys[row]))
    rows = [row for row in order if keys[row] not in set(map(key, exclude))]
    return Match(
        [names[row] for row in rows],
        [[refs[row]] for row in rows],
        Design(len(rows), defaultdict(list)),
        {names[row]: "excluded on request" for row in order if row not in rows},
    )


def read_pilot_study(
    match: Match[MapRef],
    baseline_files: Sequence[str | Path],
    mask_file: str | Path | None,
    options: ReadingOptions,
    num_threads: int,
) -> Study:
    """Read each participant's image, less their baseline image if there are such."""
    names, refs = match.participants, [ref for (ref,) in match.items]
    StudyDesign().check_pilot_size(len(refs))
    baselines: list[MapRef] = []
    left_out = match.left_out
    if baseline_files:
        baselines, left_out = _match_baselines(match, list_maps(baseline_files))
    labels = names + [f"baseline of {name}" for name in names[: len(baselines)]]
    maps = read_maps(
        refs + baselines,
        mask_file,
        labels=labels,
        keep_zeros=options.keep_zeros,
        num_threads=num_threads,
    )
    brain = np.subtract(*np.split(maps.values, 2)) if baselines else maps.values
    return Study(names, brain, maps.space, match.design, left_out, maps.mask_summary, maps.cautions)


def _match_baselines(
    match: Match[MapRef], refs: Sequence[MapRef]
) -> tuple[list[MapRef], dict[str, str]]:
    """Return each participant's baseline, and all who are left out."""
    names = match.participants
    if unnamed := [ref for ref in refs if ref.participant is None]:
        raise InputError(
            f"Cannot tell whose baseline image {unnamed[0]} is. Put sub-<ID> in its path, or give "
            "the differences as --images."
        )
    ids = identify(refs, None)
    key = id_key(names, ids)
    keys = list(map(key, ids))
    refuse_repeats(keys, lambda first, _: f"{ids[first]} has two baseline images. Give one each.")
    if lacking := [name for name in names if key(name) not in keys]:
        raise InputError(
            f"No baseline image was given for {name_some(lacking)}. Add it, or use --exclude."
        )
    known = set(map(key, [*names, *match.left_out]))
    unpaired = {name: "only a baseline image" for name in ids if key(name) not in known}
    return [refs[keys.index(key(name))] for name in names], match.left_out | unpaired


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
        return brain_space(TYPICAL_VOXEL_MM), None
    grid = volume_space(list_maps([mask_file])[0]).grid
    return VolumeSpace(read_mask(mask_file, grid)[0], grid), MaskSummary("given", 0, 0)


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


def read_regions(path: str | Path, space: VolumeSpace) -> Array:
    """Return each voxel's region number; 0 is no region."""
    labels = read_on_grid(path, space.grid)[0][space.mask]
    if np.abs(labels - labels.round()).max() > 0.01 or len(np.unique(labels)) > _MAX_REGIONS:
        raise InputError(
            f"{path} is not a label image. Give up to {_MAX_REGIONS:,} regions, as whole numbers."
        )
    if not labels.any():
        raise InputError(f"{path} has no region inside the search volume. Check its space.")
    return labels.round().astype(int)
