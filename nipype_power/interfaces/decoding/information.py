"""Testing accuracy maps of centers or regions, of one participant or a group, and their files."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nipype_power.interfaces.base import Step
from nipype_power.interfaces.findings import extent_columns, place_columns
from nipype_power.interfaces.study import neighbors_in
from nipype_power.io.decoding.accuracy_maps import AccuracyMaps, TestedMaps
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.spaces import RegionSpace, Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding.information import InformationTest, information_test
from nipype_power.methods.findings import finding_numbers
from nipype_power.options.regression import InferenceOptions

_FINDINGS_IN_JSON = 100


def assess_maps(
    node: Step,
    folder: OutputFolder,
    everyone: Sequence[AccuracyMaps],
    options: InferenceOptions,
    alpha: float,
) -> tuple[dict[str, Any], TestedMaps]:
    """Average maps of one space, test them if they have relabelings, and write the results."""
    space, several = everyone[0].space, len(everyone) > 1
    of_regions = isinstance(space, RegionSpace)
    chance = float(np.mean([own.chance for own in everyone]))
    accuracy = np.mean([own.accuracy[0] for own in everyone], axis=0, dtype=float).round(7)
    entities: dict[str, Any] = {"desc": "regions"} if of_regions else {}
    if of_regions or several:
        folder.write_map(space, accuracy, "balancedaccuracy", chance=chance, **entities)
    test, columns = None, {"balanced_accuracy": accuracy}
    peak = space.locate(int(accuracy.argmax())) | {"balanced_accuracy": accuracy.max()}
    numbers: dict[str, Any] = {"chance": chance, "peak": peak}
    if min(len(own.accuracy) for own in everyone) > 1:
        test = information_test(
            [own.accuracy for own in everyone],
            chance,
            graph=neighbors_in(space, options)["graph"],
            inference=options.inference,
            cluster_p=options.cluster_p,
            alpha=alpha,
            seed=node.inputs.seed,
            num_threads=node.num_threads,
        )
        maps = _maps(test, with_fwe=several or of_regions, several=several)
        for name, values in maps.items():
            stat = name.replace("_", "")
            folder.write_map(space, values, stat, fill=name.startswith("p"), **entities)
        findings = _findings(test, space, several=several)
        folder.write_table("findings", findings)
        rows = [
            dict(zip(findings, row, strict=True)) for row in zip(*findings.values(), strict=True)
        ]
        columns |= {name: maps[name] for name in maps if name not in ("finding", "thresholded")}
        numbers |= {
            "inference": test.inference,
            "n_draws": test.n_draws,
            "smallest_p": test.p_corrected.min(),
            "n_significant": int(np.sum(test.p_corrected <= alpha)),
            "findings": rows[:_FINDINGS_IN_JSON],
        }
    if isinstance(space, RegionSpace):
        names, sizes = zip(*((r.name, len(r.members)) for r in space.regions), strict=True)
        folder.write_table("regions", {"region": names, **columns, "n_features": sizes})
    return numbers, TestedMaps(everyone, accuracy, test, numbers, options, alpha)


def _maps(test: InformationTest, *, with_fwe: bool, several: bool) -> dict[str, Array]:
    numbers = finding_numbers(test.findings, len(test.z))
    chosen = {"cluster": "p_mass", "tfce": "p_tfce", "fdr": "p_fdr"}.get(test.inference)
    return {
        "effect": test.gain,
        "z": test.z,
        "p": test.p_uncorrected,
        **({"p_fwe": test.p_fwe} if with_fwe else {}),
        **({chosen: test.p_corrected} if chosen else {}),
        **({"n_informative": test.n_informative} if several else {}),
        "finding": numbers,
        "thresholded": np.where(numbers, test.gain, 0),
    }


def _findings(test: InformationTest, space: Space, *, several: bool) -> dict[str, list[Any]]:
    found = test.findings
    bounds = [int(test.n_informative[finding.members].max()) for finding in found]
    return {
        "finding": list(range(1, len(found) + 1)),
        "p": [finding.p for finding in found],
        "effect_size": [finding.effect_size for finding in found],
        "effect_size_type": ["accuracy minus chance"] * len(found),
        **({"n_informative": bounds} if several else {}),
        **extent_columns(space, [finding.members for finding in found]),
        **place_columns(space, [finding.peak for finding in found]),
    }
