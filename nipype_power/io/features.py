"""From an analysis' inputs to its features: those of maps, their regions, or edges."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nipype_power.errors import InputError
from nipype_power.io.anatomy.names import with_anatomy
from nipype_power.io.cohort import Cohort, match_cohort
from nipype_power.io.cohort.roster import image_files
from nipype_power.io.connectome.edge_maps import read_edge_maps
from nipype_power.io.connectome.matrices import is_matrix_file, is_series_file
from nipype_power.io.connectome.networks import read_networks
from nipype_power.io.connectome.sample import companion_files, match_series
from nipype_power.io.connectome.sizes import connectome_size
from nipype_power.io.maps import list_maps, read_maps
from nipype_power.io.regions import names_beside, read_regions, region_cautions
from nipype_power.io.sizes import maps_gb
from nipype_power.io.spaces import EdgeSpace, TableSpace
from nipype_power.io.study import Study
from nipype_power.options import ReadingOptions
from nipype_power.options.connectome import FrameOptions
from nipype_power.options.inputs import RegionInputs, StudyInputs


def connectivity_files(inputs: StudyInputs, options: ReadingOptions) -> Sequence[str]:
    """Return the time series, or the images if each is a connectivity matrix; else nothing."""
    images = image_files(inputs, options)
    if inputs.timeseries_files and images:
        raise InputError("Give either --images or --timeseries.")
    return images if len(images) > 1 and is_matrix_file(images[0]) else inputs.timeseries_files


def match_study(
    inputs: StudyInputs, options: ReadingOptions, *, infer_condition: bool = False
) -> Cohort:
    """Match the maps, time series or matrices to the table, without reading them all."""
    if files := connectivity_files(inputs, options):
        return match_series(inputs, options, files=files, infer_condition=infer_condition)
    images = image_files(inputs, options)
    has_labels = inputs.participant_ids or options.match_by_order
    if len(images) > 1 and not has_labels and is_series_file(images[0]):
        raise InputError(
            f"{images[0]} has many rows for one participant, as a time series does. To analyze "
            "connectivity, give these files with --timeseries."
        )
    return match_cohort(list_maps(images), inputs, options, infer_condition=infer_condition)


def read_features(
    cohort: Cohort, inputs: StudyInputs, options: ReadingOptions, num_threads: int = 1
) -> Study:
    """Read the scans of `match_study`, and average them by region if the inputs ask for it."""
    if connectivity_files(inputs, options):
        frames = FrameOptions(
            frames_in=inputs.frames_in, max_displacement_mm=inputs.max_displacement_mm
        )
        _refuse_regions(inputs)
        maps = read_edge_maps(cohort, frames, inputs.mask_file, num_threads)
    else:
        maps = read_maps(
            cohort.scans,
            inputs.mask_file,
            surfaces=inputs.surfaces,
            labels=[f"{scan.participant} {scan.condition}".strip() for scan in cohort.scans],
            keep_zeros=options.keep_zeros,
            num_threads=num_threads,
        )
    study = Study.of(cohort, maps)
    if type(study.space) is TableSpace and (edges := EdgeSpace.named_in(study.space)):
        _refuse_regions(inputs)
        study = replace(study, space=edges)
    if inputs.networks_file:
        study = _with_networks(study, inputs.networks_file)
    study = replace(study, space=with_anatomy(study.space, inputs, cohort.scans[0].path))
    return by_region(study, inputs, cohort.scans[0].path) if inputs.regions_file else study


def by_region(study: Study, inputs: RegionInputs, map_file: str | Path | None = None) -> Study:
    """Return a study of each region's mean. See `read_regions` for the parameters."""
    space = read_regions(inputs, study.space, map_file)
    cautions = study.cautions + region_cautions(space)
    return replace(study, brain=space.means(study.brain), space=space, cautions=cautions)


def without_regions(inputs: StudyInputs) -> StudyInputs:
    """Return the inputs of an analysis that reads its regions by itself."""
    return replace(inputs, **vars(RegionInputs()))


def _refuse_regions(inputs: StudyInputs) -> None:
    if inputs.regions_file:
        raise InputError("--regions is for maps. To average edges, give --networks.")


def _with_networks(study: Study, path: str) -> Study:
    if not isinstance(study.space, EdgeSpace):
        raise InputError(
            f"--networks is for connectivity, and these data are {study.space.unit}s. Give "
            "--timeseries, or average maps with --regions."
        )
    networks = tuple(read_networks(path, study.space.parcels).tolist())
    return replace(study, space=replace(study.space, networks=networks))


def features_gb(inputs: StudyInputs, options: ReadingOptions) -> float:
    """Return the size of the matrix that `read_features` will fill, from one file or headers."""
    if files := connectivity_files(inputs, options):
        size = connectome_size(files, frames_in_columns=inputs.frames_in == "columns")
        return size.edges_gb(averaged=False)
    return maps_gb(image_files(inputs, options), inputs.mask_file)


def files_beside(series_files: Sequence[str], atlas_files: Sequence[str]) -> list[str]:
    """Return what may be read though no input names it: XCP-D's tables, and atlases' names."""
    tables = [file for own in companion_files(series_files).values() for file in own]
    return list(map(str, [*tables, *filter(None, map(names_beside, atlas_files))]))
