"""The maps, tables and headline numbers of a regression or a contrast."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.specs import AnalysisOutputSpec
from nipype_power.io.anatomy.names import anatomical_names
from nipype_power.io.names import entity_labels
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import RegionSpace, Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.findings import finding_numbers
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.group_contrast import ContrastResult
from nipype_power.methods.max_statistic import directed
from nipype_power.methods.regions import region_rows
from nipype_power.methods.resampling import group_rows
from nipype_power.methods.spatial.discoveries import true_proportions

Columns = dict[str, list[Any]]
_FINDINGS_IN_JSON = 100


class GLMOutputSpec(AnalysisOutputSpec):
    """What `write_results` writes. Each list has a map for each measure or contrast."""

    t_maps = traits.List(File(), desc="Student's t, one map for each measure or t contrast")
    effect_maps = traits.List(File(), desc="the slope or the contrast, in the images' units")
    r_maps = traits.List(File(), desc="partial correlation")
    p_maps = traits.List(File(), desc="uncorrected p")
    p_fdr_maps = traits.List(File(), desc="FDR-adjusted p")
    p_fwe_maps = traits.List(File(), desc="FWE p of each feature, from the relabelings")
    p_rft_maps = traits.List(File(), desc="random-field FWE p of each voxel")
    p_size_maps = traits.List(File(), desc="FWE p of the size of each feature's cluster")
    p_mass_maps = traits.List(File(), desc="FWE p of the mass of each feature's cluster")
    cluster_maps = traits.List(File(), desc="each feature's cluster number, as in the table")
    tfce_maps = traits.List(File(), desc="signed TFCE, if that is the inference")
    p_tfce_maps = traits.List(File(), desc="FWE p of each feature's TFCE")
    finding_maps = traits.List(File(), desc="each feature's finding number, as in the table")
    thresholded_maps = traits.List(File(), desc="t or F in the findings, and 0 elsewhere")
    clusters_table = File(desc="each cluster's size, mass, p values and peak")
    findings_table = File(desc="what passed the chosen inference: its p, effect size and place")
    peaks_table = File(desc="each finding's peak and sub-peaks, with their anatomical names")
    regions_table = File(desc="each region's effect, interval, statistic and p values")
    network_pairs_table = File(desc="the same for the mean edge of each pair of networks")
    analysis_mask = File(desc="the features that were analyzed")
    p_values = from_results(
        float,
        "regression.*.smallest_p|contrasts.*.smallest_p",
        "the smallest corrected p of each effect",
    )
    peak_r = from_results(
        float,
        "regression.*.peak.partial_r|contrasts.*.peak.partial_r",
        "partial r at its peak, which selection inflates",
    )
    n_findings = from_results(
        int, "regression.*.n_findings|contrasts.*.n_findings", "its number of findings"
    )


def write_results(
    folder: OutputFolder, space: Space, results: Mapping[str, GLMResult]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Write the maps and tables of each named effect; return the outputs and the headlines."""
    outputs: dict[str, Any] = {"analysis_mask": folder.write_mask(space)}
    for label, result in zip(entity_labels(list(results)), results.values(), strict=True):
        for stat, values in _maps(result).items():
            if not np.isnan(values).all():
                name = "F" if stat == "f" else stat.replace("_", "")
                df = {"t": (result.df,), "f": (result.numerator_df, result.df)}.get(stat, ())
                path = folder.write_map(
                    space, values, name, fill=stat[0] == "p", df=df, contrast=label
                )
                outputs.setdefault(f"{stat}_maps", []).append(path)
    findings = {name: _findings(result, space) for name, result in results.items()}
    clusters = {name: _clusters(result, space) for name, result in results.items()}
    outputs["findings_table"] = folder.write_table("findings", _stacked(findings))
    if any(clusters.values()):
        outputs["clusters_table"] = folder.write_table("clusters", _stacked(clusters))
    if isinstance(space, RegionSpace):
        outputs["regions_table"] = folder.write_rows("regions", region_table(space, results))
    return outputs, {
        name: _headline(result, space, _rows(findings[name]), _rows(clusters[name]))
        for name, result in results.items()
    }


def region_table(space: RegionSpace, results: Mapping[str, GLMResult]) -> list[dict[str, Any]]:
    """Return a row for each named effect and region."""
    names = [region.name for region in space.regions]
    return [
        {"contrast": name, **row, "n_features": len(region.members), "coverage": region.coverage}
        for name, result in results.items()
        for row, region in zip(region_rows(result, names), space.regions, strict=True)
    ]


def _stacked(tables: Mapping[str, Columns]) -> Columns:
    stacked: Columns = {"contrast": [name for name, own in tables.items() for _ in _rows(own)]}
    for columns in tables.values():
        for key, values in columns.items():
            stacked.setdefault(key, []).extend(values)
    return stacked


def _rows(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _maps(result: GLMResult) -> dict[str, Array]:
    numbers = finding_numbers(result.findings, len(result.statistic))
    maps = {
        "t" if result.numerator_df == 1 else "f": result.statistic,
        "effect": result.effect,
        "r": result.partial_r,
        "p": result.p_uncorrected,
        "p_fdr": result.p_fdr,
        "p_fwe": result.p_fwe,
        "p_rft": result.p_rft,
        "finding": numbers,
        "thresholded": np.where(numbers, result.statistic, 0),
    }
    if isinstance(result, ContrastResult):
        maps["d"] = result.cohens_d
    if clusters := result.clusters:
        maps["cluster"] = clusters.labels
        if len(result.null_max_r):
            maps["p_size"], maps["p_mass"] = map(
                clusters.spread, (clusters.p_size, clusters.p_mass)
            )
    if result.tfce is not None:
        maps["tfce"], maps["p_tfce"] = result.tfce, result.p_tfce
    return maps


def extent_columns(space: Space, sets: Sequence[Array]) -> Columns:
    """Return the columns that say how large each set of features is."""
    extents = [space.extent(members) for members in sets]
    return {
        "n_features": [len(members) for members in sets],
        "extent": [extent.size for extent in extents],
        "extent_unit": [extent.unit for extent in extents],
    }


def place_columns(space: Space, peaks: Sequence[int]) -> Columns:
    """Return the columns that say where each of these features lies."""
    places = [space.locate(peak) for peak in peaks]
    coordinates = [place.get("mm", [None] * 3) for place in places]
    return {
        **{f"{name}_mm": [mm[axis] for mm in coordinates] for axis, name in enumerate("xyz")},
        "peak": [place["label"] for place in places],
        "peak_name": anatomical_names(space, peaks),
    }


def _findings(result: GLMResult, space: Space) -> Columns:
    found, peaks = result.findings, [finding.peak for finding in result.findings]
    return {
        "finding": list(range(1, len(found) + 1)),
        "p": [finding.p for finding in found],
        "sign": [finding.sign for finding in found],
        "effect_size": [finding.effect_size for finding in found],
        "effect_size_type": [result.effect_size_type] * len(found),
        **_forecasts(result),
        **extent_columns(space, [finding.members for finding in found]),
        "peak_statistic": result.statistic[peaks].tolist(),
        **place_columns(space, peaks),
    }


def _forecasts(result: GLMResult) -> Columns:
    found = result.forecasts
    columns: Columns = {
        "expected_effect_size": [own.expected.value for own in found],
        "expected_effect_size_low": [own.expected.low for own in found],
        "expected_effect_size_high": [own.expected.high for own in found],
        "replication_probability": [own.probability for own in found],
        "replication_probability_alone": [own.probability_alone for own in found],
        "replication_sample_size": [own.sample_size for own in found],
        "n_decisive_participants": [len(own.rests_on) for own in found],
    }
    return {name: values or [None] * len(result.findings) for name, values in columns.items()}


def _clusters(result: GLMResult, space: Space) -> Columns:
    if not (found := result.clusters):
        return {}
    inside, peaks = np.flatnonzero(found.labels), found.peaks
    members = [inside[rows] for rows in group_rows(found.labels[inside]) if len(rows)]
    extents = extent_columns(space, members)
    if isinstance(space, VolumeSpace):
        extents = {"n_voxels": extents["n_features"], "volume_mm3": extents["extent"]}
    return {
        "cluster": list(range(1, len(peaks) + 1)),
        **extents,
        "mass": found.masses.tolist(),
        "p_size": found.p_size.tolist(),
        "p_mass": found.p_mass.tolist(),
        "peak_statistic": result.statistic[peaks].tolist(),
        "peak_p_fwe": result.p_fwe[peaks].tolist(),
        "peak_p_rft": result.p_rft[peaks].tolist(),
        **place_columns(space, peaks.tolist()),
        "true_proportion": true_proportions(result.p_uncorrected, members, result.alpha).tolist(),
    }


def _headline(
    result: GLMResult, space: Space, findings: list[dict[str, Any]], clusters: list[dict[str, Any]]
) -> dict[str, Any]:
    peak = int(directed(result.statistic, result.tail).argmax())
    at_peak = {name: getattr(result, name) for name in ("partial_r", "effect")}
    at_peak["t" if result.numerator_df == 1 else "F"] = result.statistic
    if isinstance(result, ContrastResult):
        at_peak["cohens_d"] = result.cohens_d
    tests = ["fwe", "rft", "fdr", "uncorrected", *(["tfce"] if result.tfce_test else [])]
    p_values = {name: getattr(result, f"p_{name}") for name in tests}
    at_peak |= {f"p_{name}": p for name, p in p_values.items()}
    headline: dict[str, Any] = {
        "df": result.df,
        "numerator_df": result.numerator_df,
        "robust_df": result.errors.df,
        "relabeling": result.relabeling,
        "inference": result.inference,
        "smallest_p": float(result.p_corrected.min()),
        "peak": space.locate(peak)
        | {"name": anatomical_names(space, [peak])[0]}
        | {name: float(own[peak]) for name, own in at_peak.items()},
        "n_significant": {
            name: math.nan if np.isnan(p[0]) else int((p <= result.alpha).sum())
            for name, p in p_values.items()
        },
        "n_findings": len(findings),
        "findings": findings[:_FINDINGS_IN_JSON],
    }
    if result.fwhm is not None and isinstance(space, VolumeSpace):
        headline["fwhm_mm"] = result.fwhm * space.grid.voxel_mm
    if result.clusters:
        headline["cluster_threshold"] = result.clusters.threshold
        headline["significant_clusters"] = [
            row for row in clusters if min(row["p_mass"], row["p_size"]) <= result.alpha
        ]
    return headline
