"""Where, across what and in how many participants the classes can be told apart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nipype_power.io.decoding.accuracy_maps import TestedMaps
from nipype_power.io.regions import region_cautions
from nipype_power.io.spaces import RegionSpace
from nipype_power.methods.decoding.information import InformationTest, fewest_informative
from nipype_power.methods.estimate import Estimate
from nipype_power.reports.content import Figure, Table
from nipype_power.reports.decoding.parts import (
    Part,
    accuracy_figure,
    as_percent,
    with_interval,
)
from nipype_power.reports.wording import count, decimal, p_value, sentences

_MOST_ROWS, _MOST_IN_ANSWER = 20, 6
_CORRECTIONS = {
    "voxel": ("family-wise error correction", "the largest z (Nichols & Holmes, 2002)"),
    "cluster": ("family-wise error correction by cluster mass", "the largest cluster mass"),
    "tfce": ("family-wise error correction by TFCE", "the largest TFCE (Smith & Nichols, 2009)"),
    "fdr": ("false discovery correction", "the false discovery rate (Benjamini & Hochberg, 1995)"),
}


def regions_part(atlas: RegionSpace, tested: TestedMaps) -> Part:
    """Show one participant's accuracy in each region, and say which regions were left out."""
    part, cautions = information_part(tested), [*region_cautions(atlas)]
    if n_small := atlas.n_features - len(tested.accuracy):
        cautions.append(f"Regions too small for a correlation were left out ({n_small}).")
    return replace(part, caution=" ".join(cautions), methods=f"{atlas.origin} {part.methods}")


def information_part(tested: TestedMaps) -> Part:
    """Show the mean accuracy of centers or regions, and what its test found."""
    everyone, accuracy, test, numbers = (
        tested.everyone,
        tested.accuracy,
        tested.test,
        tested.summary,
    )
    space, chance, several = everyone[0].space, numbers["chance"], len(everyone) > 1
    of_regions = isinstance(space, RegionSpace)
    unit, title = ("region", "Regions") if of_regions else ("center", "Brain maps")
    marked = None if test is None else test.p_corrected <= tested.alpha
    blocks: list[str | Figure | Table] = []
    peak = ""
    if several or of_regions:
        subject = f"Averaged over {len(everyone)} participants" if several else "Among the regions"
        peak = (
            f"{subject}, balanced accuracy peaks at {as_percent(accuracy.max())} "
            f"{'in' if of_regions else 'at'} {numbers['peak']['label']}, where guessing gives "
            f"{as_percent(chance)}."
        )
        caption = sentences(
            f"Mean balanced accuracy of the {unit}s that all participants have."
            if several
            else "Balanced accuracy of each region.",
            "Those that pass the test are marked." if test else "",
        )
        name = "regions" if of_regions else "accuracy"
        blocks.append(accuracy_figure(name, caption, space, accuracy, chance, marked))
    methods = "Each region was classified from all its features." if of_regions else ""
    if test is None:
        untested = "That was not tested: add --n-permutations 100 for corrected p values."
        return Part(title, blocks, sentences(peak, untested), methods)
    if test.findings:
        blocks.append(_findings_table(numbers["findings"], _CORRECTIONS[test.inference][0]))
    answer = sentences(peak, _verdict(tested, test, unit))
    return Part(title, blocks, answer, sentences(methods, _describe_test(tested, test, unit)))


def _verdict(tested: TestedMaps, test: InformationTest, unit: str) -> str:
    n_passed, what = tested.summary["n_significant"], unit
    if test.inference in ("cluster", "tfce"):
        n_passed, what = len(test.findings), "cluster"
    verdict = (
        f"After {_CORRECTIONS[test.inference][0]} at {tested.alpha:g} over "
        f"{count(len(tested.accuracy), unit)}, {count(n_passed, what) if n_passed else 'nothing'} "
        f"{'beat' if n_passed > 1 else 'beats'} chance "
        f"(smallest p = {p_value(tested.summary['smallest_p'])})."
    )
    if len(tested.everyone) == 1 or not test.findings:
        return verdict
    most = test.n_informative.max()
    bound = f": {_at_least(most, len(tested.everyone))} it in the same {unit}" if most else ""
    return f"{verdict} That shows information in some participants, if not in all{bound}."


def _describe_test(tested: TestedMaps, test: InformationTest, unit: str) -> str:
    statistic = _CORRECTIONS[test.inference][1]
    if test.inference == "cluster":
        statistic += f", with a forming threshold of p < {tested.options.cluster_p:g}"
    corrected = f"and corrected at {tested.alpha:g} by {statistic}"
    if len(tested.everyone) == 1:
        null = count(test.n_draws, "relabeling")
        return f"Accuracy of each {unit} was compared, as a z, with its {null}, {corrected}."
    return (
        f"The mean accuracy of each {unit} was compared, as a z, with {test.n_draws:,} means of "
        "one map of each participant, drawn from the real one and "
        f"{len(tested.everyone[0].accuracy) - 1:,} relabelings, {corrected}. The number of "
        "participants with information was bounded by partial conjunction, with Fisher's "
        f"combination and Bonferroni's correction over the {unit}s."
    )


def _at_least(number: int, total: int) -> str:
    return f"at least {number} of the {total} {'has' if number == 1 else 'have'}"


def _findings_table(findings: Sequence[Mapping[str, Any]], correction: str) -> Table:
    bounded = any(row.get("n_informative") for row in findings)
    rows = [
        [
            row["finding"],
            row["peak"],
            f"{decimal(row['extent'], 0)} {row['extent_unit']}",
            f"{decimal(100 * row['effect_size'], 1)} points",
            p_value(row["p"]),
            *([row["n_informative"]] if bounded else []),
        ]
        for row in findings[:_MOST_ROWS]
    ]
    header = ["Finding", "Peak at", "Extent", "Above chance", "Corrected p"]
    caption = f"What survives {correction}, up to {_MOST_ROWS}; findings.tsv lists all."
    return Table(caption, [*header, "Participants, at least"] if bounded else header, rows)


def prevalence(
    p_values: Sequence[float | None], alpha: float, where: str
) -> tuple[int | None, str]:
    """Bound the number of participants with an effect, and say so, if all were tested."""
    if None in p_values:
        return None, ""
    bound = int(fewest_informative(np.array(p_values), alpha))
    if not bound:
        return 0, "Their own tests cannot say in how many of them the information is present."
    return bound, (
        f"With {100 * (1 - alpha):g}% confidence, {_at_least(bound, len(p_values))} the "
        f"information {where}."
    )


def cross_part(directions: Sequence[Mapping[str, Any]], chance: float) -> Part:
    """Tell the accuracy of each direction: one participant's, or a group's mean."""
    rows, told = [], []
    for own in directions:
        accuracy = with_interval(Estimate.from_row(own, "accuracy"))
        p = np.nan if own["p_value"] is None else own["p_value"]
        rows.append([own["trained_on"], own["tested_on"], accuracy, p_value(p)])
        tested = f", p = {p_value(p)}" if np.isfinite(p) else ""
        told.append(
            f"Trained on {own['trained_on']} and tested on {own['tested_on']}: {accuracy}{tested}."
        )
    if len(told) > _MOST_IN_ANSWER:
        mean = np.mean([own["accuracy"] for own in directions])
        told = [f"Its {len(told)} directions average {as_percent(mean)}."]
    caption = "Each direction is tested by itself, without correction for their number."
    return Part(
        "Cross-decoding",
        [Table(caption, ["Trained on", "Tested on", "Balanced accuracy", "p"], rows)],
        sentences(f"In cross-decoding, guessing gives {as_percent(chance)}.", *told),
        "For cross-decoding we trained in one context and tested in another, never on the same "
        "run; the null relabeled the tested context alone.",
    )
