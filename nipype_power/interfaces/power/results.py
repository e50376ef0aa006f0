"""The maps, tables and headline numbers of a study plan."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from nipype_power.io.outputs import OutputFolder
from nipype_power.io.power.evidence import smoothness_as_json
from nipype_power.io.power.plan import StudyPlan, whole_number
from nipype_power.io.spaces import VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.power.curves import PlaceCurves, to_recruit


def write_maps(folder: OutputFolder, plan: StudyPlan) -> dict[str, Any]:
    """Write the maps that a plan has, and return them as the node's outputs."""
    if plan.effect_map is None:
        return {}
    space, outputs = plan.space, {}
    if result := plan.voxelwise:
        mark = result.not_reached
        recruits = np.minimum(result.to_recruit(result.sample_size), mark)
        df = np.minimum(plan.design.df(result.sample_size), mark)
        outputs = {
            "sample_size_map": folder.write_map(space, recruits, "samplesize", fill=mark),
            "df_map": folder.write_map(space, df, "df", fill=mark),
            "not_reached": mark,
            "power_maps": [
                folder.write_map(space, result.power(n), "power", n=n) for n in plan.power_maps
            ],
        }
    return outputs | {
        "effect_map": folder.write_map(space, plan.effect_map, "effect"),
        "single_voxel_power_maps": [
            folder.write_map(space, power, "voxelpower", n=n)
            for n, power in plan.power_maps.items()
        ],
        "analysis_mask": folder.write_mask(space),
    }


def write_curves(folder: OutputFolder, plan: StudyPlan) -> dict[str, str]:
    """Write the tables of power against sample size, and return them as the node's outputs."""
    curve, outputs = _columns(plan, plan.best), {}
    if result := plan.voxelwise:
        curve |= {"threshold": result.thresholds, "detectable_effect": result.detectable_effect}
        peaks = (
            {"peak": number, **_columns(plan, place)}
            for number, place in enumerate(plan.peaks.values(), 1)
        )
        outputs["peak_curves_file"] = folder.write_table("peak_curves", _stacked(peaks))
    if plan.regions:
        regions = (
            {"region": region.number, **_columns(plan, place), "name": region.name}
            for region, place in plan.by_region
        )
        outputs["region_curves_file"] = folder.write_table("region_curves", _stacked(regions))
    return outputs | {"power_curve_file": folder.write_table("power_curve", curve)}


def _columns(plan: StudyPlan, place: PlaceCurves) -> dict[str, Array]:
    columns = {
        "n": place.n,
        "power": place.power[place.test],
        _name_of_proportion(plan): place.proportion_found[place.test],
        "n_to_recruit": to_recruit(place.n, plan.options.dropout).astype(int),
        "df": plan.design.df(place.n),
    }
    if not plan.voxelwise:
        for test in place.power:
            columns[f"power_{test}"] = place.power[test]
            columns[f"proportion_found_{test}"] = place.proportion_found[test]
    return columns


def _name_of_proportion(plan: StudyPlan) -> str:
    return "single_voxel_power" if plan.voxelwise else "proportion_found"


def _stacked(tables: Iterable[dict[str, Any]]) -> dict[str, Array]:
    """Put tables below each other. A single value fills its column."""
    parts = list(tables)
    return {
        name: np.concatenate([np.broadcast_to(part[name], len(part["n"])) for part in parts])
        for name in parts[0]
    }


def summarize(plan: StudyPlan) -> dict[str, Any]:
    """Return what ``results.json`` holds under ``power``."""
    space, best = plan.space, _summary(plan, plan.best)
    found = {"design": plan.design.name, "test": plan.best.test, **best}
    if plan.options.fixed_n:
        found["detectable_effect"] = plan.best.effect
    if (result := plan.voxelwise) and isinstance(space, VolumeSpace):
        peaks = [space.locate(at) | _summary(plan, peak) for at, peak in plan.peaks.items()]
        found |= {
            "not_reached": result.not_reached,
            "ball_voxels": result.ball.n_voxels,
            "search_voxels": result.volume.n_voxels,
            "resels": result.volume.resels,
            "smoothness": smoothness_as_json(result.ball.smoothness, space),
            "sizes": [result.summary(n) for n in plan.options.reported_sizes],
        }
    elif plan.options.region_mean:
        peaks = [{"label": plan.best_region, **best}]
    else:
        peaks = [space.locate(plan.peak) | {"n_features": len(plan.best.members), **best}]
    return found | {
        "peaks": peaks,
        "regions": [
            {"region": region.number, "name": region.name, **_summary(plan, place)}
            for region, place in plan.by_region
        ],
        "influential_participant": plan.influential_summary(),
    }


def _summary(plan: StudyPlan, place: PlaceCurves) -> dict[str, Any]:
    sizes, has_likely = plan.options.reported_sizes, plan.is_lower_bound and place.alternatives

    def of_test(test: str) -> dict[str, Any]:
        return {
            "sample_size": whole_number(place.needs(test)),
            "power": {n: place.at(n, test)[0] for n in sizes},
            _name_of_proportion(plan): {n: place.at(n, test)[1] for n in sizes},
        }

    summary = {
        "effect_size": place.effect,
        **of_test(place.test),
        "sample_size": whole_number(plan.sample_size(place)),
        "to_recruit": whole_number(plan.to_recruit(plan.sample_size(place))),
        "likely_effect_size": place.likely_effect if has_likely else None,
        "likely_sample_size": int(place.likely_sample_size)
        if has_likely and place.reached
        else None,
        "sensitivity": [
            {"effect_size": other.effect, "sample_size": whole_number(other.sample_size)}
            for other in place.alternatives
        ],
    }
    if not plan.voxelwise:
        found = place.at(place.sample_size)[1] if place.reached else None
        summary["proportion_found_at_sample_size"] = found
        summary["tests"] = {test: of_test(test) for test in place.power}
    return summary
