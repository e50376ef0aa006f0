"""The reports of map similarity and penetration."""

from collections.abc import Mapping

import numpy as np

from nipype_power.errors import name_some
from nipype_power.io.comparison import Compared
from nipype_power.io.maps import Maps
from nipype_power.methods.arrays import Array
from nipype_power.methods.similarity import SimilarityResult
from nipype_power.options import SimilarityOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure, Report, Section, Table
from nipype_power.reports.plotting import drawing
from nipype_power.reports.references import SOFTWARE, cited_in
from nipype_power.reports.study import mask_blocks
from nipype_power.reports.wording import count, decimal, sentences, threshold_rule

_MOST_MAPS_SHOWN = 6


def similarity_report(
    compared: Compared,
    result: SimilarityResult,
    means: Mapping[str, float],
    options: SimilarityOptions,
) -> Report:
    """Tell how alike the maps are; ``means`` are the averages over all pairs."""
    maps, names = compared.maps, compared.names
    unit, rule = maps.space.unit, _rule(options, maps.space.unit)
    # Where one map is active and the other 0, even like maps correlate negatively.
    shown = ("jaccard", "dice") if compared.thresholded else means
    panels = [Panel(f"{i + 1}: {names[i]}", row) for i, row in enumerate(maps.values)]
    listed = [(i + 1, name, f"{result.overlap.n_active[i]:,.0f}") for i, name in enumerate(names)]
    methods = sentences(
        f"Following Grady et al., 2021, we compared all pairs of {len(names)} maps over "
        f"{count(maps.space.n_features, unit)}: by the Spearman and Pearson correlations of the "
        f"maps as given, and by the Jaccard and Dice indices of {rule}.",
        "Overlap required equal signs." if options.tail == "both" else "",
        SOFTWARE,
    )
    caption = f"{'The first maps' if len(names) > _MOST_MAPS_SHOWN else 'The maps'}, as given."
    return Report(
        title=f"How alike are these {len(names)} maps?",
        answer=_answer(compared, means, rule),
        key_numbers=[(decimal(means[name]), name.capitalize()) for name in shown],
        sections=[
            Section(
                "All pairs",
                [_matrices(result), Table("The maps.", ["Map", "File", f"Active {unit}s"], listed)],
            ),
            Section(
                "Maps",
                [
                    map_figure(
                        "maps", caption, maps.space, panels[:_MOST_MAPS_SHOWN], label="value"
                    ),
                    *mask_blocks(maps.space, maps.mask_summary),
                ],
            ),
        ],
        cautions=maps.cautions,
        methods=methods,
        references=cited_in(methods),
    )


def _answer(compared: Compared, means: Mapping[str, float], rule: str) -> list[str]:
    overlap = f"The overlap of {rule} is {decimal(means['jaccard'])} (Jaccard index)."
    if np.isnan(means["jaccard"]):
        overlap = f"No map has any {rule}, so there is no overlap to measure."
    if compared.thresholded:
        return [
            overlap,
            f"Correlations need unthresholded maps, which {name_some(compared.thresholded)} "
            f"{'is' if len(compared.thresholded) == 1 else 'are'} not. Those below count each "
            f"inactive {compared.maps.space.unit} as 0, and understate the likeness.",
        ]
    averaged = ", mean over all pairs" if len(compared.names) > 2 else ""
    return [f"The maps correlate at {decimal(means['spearman'])} (Spearman{averaged}). {overlap}"]


def penetration_report(maps: Maps, counts: Array, options: SimilarityOptions) -> Report:
    """Tell where the thresholded maps agree."""
    unit, n_maps = maps.space.unit, len(maps.values)
    rule = _rule(options, unit)
    figure = map_figure(
        "penetration",
        f"How many maps agree on each {unit}, counting {rule}.",
        maps.space,
        [Panel("Penetration", np.where(counts > 0, counts, np.nan), counts == n_maps)],
        label="number of maps",
        colormap="viridis_r",
        limits=(0, n_maps),
    )
    return Report(
        title="Where do the maps agree?",
        answer=[
            f"All {n_maps} maps agree on {count((counts == n_maps).sum(), unit)}, out of "
            f"{(counts > 0).sum():,} that are active in any."
        ],
        sections=[Section("Penetration map", [figure])],
        methods=f"For each {unit} we counted the maps in which it was among the {rule}, with the "
        "same sign.",
    )


def _rule(options: SimilarityOptions, unit: str) -> str:
    if options.extent is None:
        return f"{unit}s {threshold_rule(options.threshold, options.tail)}"
    side = {"both": "extreme", "positive": "positive", "negative": "negative"}[options.tail]
    return f"{unit}s in the most {side} {100 * options.extent:g}%"


def _matrices(result: SimilarityResult) -> Figure:
    shown = [
        ("Spearman correlation", result.spearman, "RdBu_r", -1),
        ("Jaccard index", result.overlap.jaccard, "Blues", 0),
    ]
    with drawing(1, 2, height=3.4) as page:
        for axes, (title, matrix, colormap, low) in zip(page.axes[0], shown, strict=True):
            edges = (0.5, len(matrix) + 0.5)
            image = axes.imshow(matrix, cmap=colormap, vmin=low, vmax=1, extent=edges + edges[::-1])
            page.figure.colorbar(image, ax=axes, label=title)
            axes.set(title=title, xlabel="map", ylabel="map")
            axes.locator_params(integer=True)
            if len(matrix) <= _MOST_MAPS_SHOWN:
                for (row, column), value in np.ndenumerate(matrix):
                    color = "white" if abs(value) > 0.6 else "black"
                    axes.text(column + 1, row + 1, decimal(value), ha="center", color=color)
        return page.finish("pairs", "Similarity of each pair of maps.")
