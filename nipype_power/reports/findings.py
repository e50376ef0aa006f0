"""What a report says about the chosen inference, and about the things that it found."""

from collections.abc import Mapping
from typing import Any

from nipype_power.io.spaces import Space
from nipype_power.methods.glm_result import GLMResult
from nipype_power.methods.spatial.graph import TFCE_POWERS
from nipype_power.options import RegressionOptions
from nipype_power.reports.content import Table
from nipype_power.reports.forecasts import forecast_blocks
from nipype_power.reports.inference import resampled_p
from nipype_power.reports.peaks import MOST_FINDINGS, Rows, extent_in_words, peak_table
from nipype_power.reports.wording import count, decimal, listing, p_value, sentences

Headlines = Mapping[str, Mapping[str, Any]]


def cluster_noun(result: GLMResult) -> str:
    """Return what connected features are called."""
    return "network component" if result.on_edges else "cluster"


def correction_name(result: GLMResult) -> str:
    """Name the chosen inference, to follow "after"."""
    by_mass = "the network-based statistic" if result.on_edges else "cluster mass"
    return {
        "voxel": "family-wise error correction",
        "cluster": f"family-wise error correction by {by_mass}",
        "tfce": "family-wise error correction by TFCE",
        "fdr": "false discovery correction",
    }[result.inference]


def what_passed(result: GLMResult, space: Space) -> tuple[int, str]:
    """Return how many things passed, and their name: features only where each was tested."""
    if result.inference in ("cluster", "tfce"):
        return len(result.findings), cluster_noun(result)
    return sum(len(finding.members) for finding in result.findings), space.unit


def corrected_p(result: GLMResult) -> str:
    """Format the smallest corrected p of a map."""
    smallest = float(result.p_corrected.min())
    if result.inference == "fdr":
        return f"p = {p_value(smallest)}"
    return resampled_p(smallest, len(result.null_max_r))


def describe_inference(result: GLMResult, family: str, options: RegressionOptions) -> str:
    """Return the methods' sentences on the test behind the findings."""
    if result.inference == "fdr":
        return (
            f"The false discovery rate was controlled at {result.alpha:g} within each map "
            "(Benjamini & Hochberg, 1995)."
        )
    controlled = f"Family-wise error across {family} was controlled at {result.alpha:g} by the"
    if result.inference == "voxel" or result.graph is None:
        return f"{controlled} maximum statistic (Nichols & Holmes, 2002)."
    kinds = [part.kind for part in result.graph.parts]
    joined = {
        "volume": f"voxels that share {options.neighbors}",
        "mesh": "adjacent vertices, weighted by area",
        "edges": "edges that share a node",
    }
    if result.inference == "cluster":
        source = "Zalesky et al., 2010" if result.on_edges else "Nichols & Holmes, 2002"
        test = (
            f"{controlled} largest {cluster_noun(result)} mass ({source}), with a forming "
            f"threshold of p < {options.cluster_p:g}, joining "
            f"{listing([joined[kind] for kind in kinds])}."
        )
    else:
        settings = ["{}: E = {:g}, H = {:g}".format(joined[k], *TFCE_POWERS[k]) for k in kinds]
        test = (
            f"{controlled} largest threshold-free cluster enhancement (TFCE; Smith & Nichols, "
            f"2009), integrated exactly ({'; '.join(settings)})."
        )
    together = "Cortex and subcortex were each scaled by their own null, and corrected together."
    return sentences(test, together if len(kinds) > 1 else "")


def finding_blocks(
    space: Space, results: Mapping[str, GLMResult], headlines: Headlines, peaks: Mapping[str, Rows]
) -> list[str | Table]:
    """List every effect's findings, with their peaks."""
    result = next(iter(results.values()))
    if not any(peaks.values()):
        return [f"Nothing survives {correction_name(result)} at {result.alpha:g}."]
    meaning = {
        "cluster": f"Each {cluster_noun(result)} holds an effect somewhere, not at each member.",
        "tfce": "TFCE shows an effect in or next to each of these, not at each member.",
    }.get(result.inference, "")
    caption = sentences(
        f"What survives {correction_name(result)} at {result.alpha:g}.",
        "The effect size is the mean over the finding.",
        meaning,
    )
    sizes = {
        name: [f"{fit.effect_size_type} = {decimal(own.effect_size)}" for own in fit.findings]
        for name, fit in results.items()
    }
    letters = sorted({"t" if fit.numerator_df == 1 else "F" for fit in results.values()})
    table = peak_table(caption, space, peaks, " or ".join(reversed(letters)), sizes)
    return [table, *forecast_blocks(headlines, MOST_FINDINGS)]


def cluster_blocks(result: GLMResult, headlines: Headlines, cluster_p: float) -> list[str | Table]:
    """List the clusters that pass by size or by mass; ``result`` is any of the effects."""
    noun = cluster_noun(result)
    rows = [
        [
            name,
            row["cluster"],
            row["peak"],
            extent_in_words(row),
            p_value(row["p_size"]),
            p_value(row["p_mass"]),
            f"{int(100 * row['true_proportion'] + 1e-9)}%",
        ]
        for name, found in headlines.items()
        for row in found["significant_clusters"][:MOST_FINDINGS]
    ]
    if not rows:
        return [f"No {noun} of p < {cluster_p:g} has a corrected p of {result.alpha:g} or less."]
    caption = (
        f"{count(len(rows), noun)} of uncorrected p < {cluster_p:g}, significant by size or by "
        "mass. The last column bounds the proportion of true effects (Rosenblatt et al., 2018). "
        "clusters.tsv lists all."
    )
    header = ["Effect", "Number", "Peak at", "Extent", "p (size)", "p (mass)", "True, at least"]
    return [Table(caption, header, rows, folded=result.inference != "cluster")]
