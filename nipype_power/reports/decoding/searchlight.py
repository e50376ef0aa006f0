"""The report of a searchlight."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nipype_power.io.decoding.accuracy_maps import TestedMaps
from nipype_power.io.decoding.samples import Samples
from nipype_power.io.decoding.variants import Prepared, Variant
from nipype_power.io.spaces import Space, VolumeSpace
from nipype_power.methods.arrays import Array
from nipype_power.methods.decoding import SearchlightResult
from nipype_power.methods.decoding.diagnostics import N_COMPONENTS_SHOWN, describe_components
from nipype_power.methods.decoding.local.neighborhoods import Lattice
from nipype_power.options.decoding import SearchlightOptions
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure, Report, Table
from nipype_power.reports.decoding.components import local_components
from nipype_power.reports.decoding.inference import (
    describe_imbalance,
    describe_null,
    describe_p,
    noise_caution,
    what_was_used,
    why_untestable,
)
from nipype_power.reports.decoding.information import information_part
from nipype_power.reports.decoding.parts import (
    Part,
    accuracy_figure,
    as_percent,
    assemble,
    describe_classifier,
    describe_folds,
    name_classes,
    within_tolerance,
)
from nipype_power.reports.plotting import COLORS, GRAY, drawing, scatter
from nipype_power.reports.wording import count, decimal, sentences

_MOST_DIFFERENCES = 6
_MOST_POINTS = 5000


def searchlight_report(
    samples: Samples,
    prepared: Prepared,
    result: SearchlightResult,
    maps: Mapping[Variant, Array],
    smoothness: Array | None,
    headline: Mapping[str, Any],
    tested_maps: TestedMaps | None,
) -> Report:
    """Tell where the classes can be told apart.

    ``maps`` has each variant's, the main one first. ``tested_maps`` holds another inference than
    that of each center.
    """
    layout, options, main = samples.layout, prepared.options, prepared.variants[0]
    chance, peak, tested = headline["chance"], headline["peak"], bool(options.n_permutations)
    unit, test = samples.space.unit, information_part(tested_maps) if tested_maps else None
    caption = sentences(
        f"Balanced accuracy in a {main.size}, which holds a median of "
        f"{count(headline['median_voxels'], unit)}. The scale starts at chance.",
        f"Centers with FWE-corrected p ≤ {options.alpha:g} are marked." if tested else "",
    )
    marked = result.p_fwe <= options.alpha if tested else None
    blocks: list[str | Figure | Table] = [
        accuracy_figure(
            "accuracy", caption, samples.space, result.balanced_accuracy, chance, marked
        )
    ]
    if without := samples.space.n_features - headline["n_centers"]:
        blocks.append(
            f"The maps hold NaN in {count(without, unit)} outside the centers or with too few "
            "neighbors for a correlation."
        )
    if imbalance := describe_imbalance(layout, peak["accuracy"]):
        blocks.append(f"At the peak: {imbalance[0].lower()}{imbalance[1:]}")
    parts = [
        Part(
            "Brain maps",
            blocks,
            sentences(
                f"Balanced accuracy{within_tolerance(options.tolerance)} peaks at "
                f"{as_percent(peak['balanced_accuracy'])} at {peak['label']} and averages "
                f"{as_percent(headline['balanced_accuracy'])}, where guessing gives "
                f"{as_percent(chance)}.",
                test.answer if test else searchlight_verdict(result, headline, options, len(maps)),
                f"Cross-validation left out {describe_folds(layout)}.",
                what_was_used(layout, prepared.reading, result.fold_lags),
            ),
            sentences(
                f"Around each {unit} (Kriegeskorte et al., 2006), a {main.size}, cut by the mask, "
                f"was classified by {describe_classifier(options, options.n_components)}"
                f"{', or all that it allowed' if options.classifier.startswith('pca') else ''}.",
                f"Cross-validation left out {describe_folds(layout)}.",
                "The score was the balanced accuracy, the mean of the classes' accuracies.",
                "Family-wise error over the centers was controlled by the best score (Nichols & "
                f"Holmes, 2002) of {describe_null(layout, result, options)}."
                if tested
                else "",
            ),
            noise_caution(result),
        ),
        *([replace(test, answer="")] if test else []),
        *([_sweep_part(samples.space, maps, chance)] if len(maps) > 1 else []),
        Part("Distribution", [_distribution(maps, smoothness, headline)]),
        *([] if main.on_surface else [_components_part(samples, prepared, maps)]),
    ]
    key_numbers = [
        (as_percent(peak["balanced_accuracy"]), "peak balanced accuracy"),
        (as_percent(chance), "chance"),
        (f"{headline['n_centers']:,}", "centers"),
        *([(f"{headline['n_significant']:,}", "centers pass FWE")] if tested else []),
    ]
    title = f"Where does the brain tell {name_classes(layout)} apart?"
    return assemble(title, samples, prepared.reading, parts, key_numbers)


def searchlight_verdict(
    result: SearchlightResult, headline: Mapping[str, Any], options: SearchlightOptions, n_maps: int
) -> str:
    """Say how many centers are significant, and in which family of tests."""
    if not options.n_permutations:
        return (
            "The map was not tested, and the best of many centers beats chance through selection "
            "alone: add --n-permutations for corrected p values."
        )
    number = headline["n_significant"]
    found = {0: "No center is", 1: "One center is"}.get(number, f"{number:,} centers are")
    return why_untestable(result, options) or (
        f"{found} significant at a family-wise error of {options.alpha:g} over the "
        f"{count(headline['n_centers'], 'center')} of "
        f"{'the main map alone' if n_maps > 1 else 'the map'} (at the peak, "
        f"{describe_p(headline['peak']['p_fwe'], result, options)})."
    )


def _components_part(first: Samples, prepared: Prepared, maps: Mapping[Variant, Array]) -> Part:
    """Show the components at the peak or, of two acquisitions, where each does best."""
    main = prepared.variants[0]
    second = replace(main, acquisition="second")
    samples, space, places = {"Loadings": first}, first.space, {"the peak": maps[main]}
    assert isinstance(space, VolumeSpace)
    if second in maps:
        samples = {"first acquisition": first, "second acquisition": prepared.samples(second)}
        lead = maps[main] - maps[second]
        places = {"the first acquisition's largest lead": lead, "the second's largest lead": -lead}
    lattice, figures = Lattice(space.mask, main.offsets(space.grid)), []
    for number, (where, values) in enumerate(places.items(), 1):
        center = int(np.nanargmax(values))
        voxels = (around := lattice.around(np.array([center])))[around >= 0]
        positions = space.positions[voxels] - space.positions[voxels].min(axis=0)
        box = np.zeros(positions.max(axis=0) + 1, dtype=bool)
        box[*positions.T] = True
        found = {
            name: describe_components(
                own.values[:, voxels], own.layout.labels, N_COMPONENTS_SHOWN, mask=box
            )
            for name, own in samples.items()
        }
        caption = (
            f"The leading principal components within the searchlight at {where}, "
            f"{space.locate(center)['label']}, in up to three slices. The bars are each one's "
            "proportion of the variance, its F over the largest, and its proportion of power at "
            "low spatial frequencies."
        )
        classes = first.layout.scheme.classes
        figures.append(local_components(f"components{number}", caption, box, classes, found))
    return Part("Inside a searchlight", figures)


def _name(variant: Variant, among: Sequence[Variant]) -> str:
    """Name a variant by the settings in which they differ."""

    def words(each: Variant) -> tuple[str, ...]:
        return f"{each.acquisition} acquisition", f"{each.fwhm_mm:g} mm smoothing", each.size

    differ = [len(set(column)) > 1 for column in zip(*map(words, among), strict=True)]
    return ", ".join(word for word, kept in zip(words(variant), differ, strict=True) if kept)


def _sweep_part(space: Space, maps: Mapping[Variant, Array], chance: float) -> Part:
    variants = list(maps)
    found = {v: v.describe(maps[v]) for v in variants if np.isfinite(maps[v]).any()}
    best = max(found, key=lambda variant: found[variant]["accuracy"])
    rows = [
        [
            _name(variant, variants),
            *(as_percent(own[key]) for key in ("accuracy", "percentile_95", "peak")),
        ]
        for variant, own in found.items()
    ]
    # A second acquisition is what the user most wants to see compared.
    others = sorted(variants[1:], key=lambda variant: variant.acquisition == "first")
    panels = [
        Panel(
            f"{_name(variant, variants)} − {_name(variant.baseline(variants[0]), variants)}",
            100 * (maps[variant] - maps[variant.baseline(variants[0])]),
        )
        for variant in others[:_MOST_DIFFERENCES]
    ]
    caption = "Differences in accuracy. The output folder has one for each map."
    mean = np.mean([maps[variant] for variant in found], axis=0)
    return Part(
        "Smoothing, size and acquisition",
        [
            Table("Balanced accuracy.", ["Map", "Mean", "95th percentile", "Peak"], rows),
            accuracy_figure("mean", f"The mean of the {len(found)} maps.", space, mean, chance),
            map_figure("difference", caption, space, panels, label="percentage points"),
        ],
        f"Of {len(maps)} maps, mean balanced accuracy is highest with {_name(best, variants)}: "
        f"{as_percent(found[best]['accuracy'])}.",
        f"We compared {len(maps)} combinations of acquisition, smoothing and searchlight size.",
    )


def _distribution(
    maps: Mapping[Variant, Array], smoothness: Array | None, headline: Mapping[str, Any]
) -> Figure:
    variants, percents = list(maps), 100 * np.array(list(maps.values()))
    with drawing(1, 1 if smoothness is None else 2, height=3.2) as page:
        histogram, against = page.axes[0, [0, -1]]
        bins = np.histogram_bin_edges(percents[np.isfinite(percents)], 25)
        for series, (variant, values) in enumerate(zip(variants, percents, strict=True)):
            histogram.hist(
                values[np.isfinite(values)],
                bins,
                histtype="step",
                color=COLORS[series % len(COLORS)],
                linestyle=("-", "--", ":")[series // len(COLORS) % 3],
                label=_name(variant, variants) or "centers",
            )
        histogram.axvline(100 * headline["chance"], color=GRAY, linestyle="--", label="chance")
        histogram.set(title="Accuracy over the centers", xlabel="accuracy (%)", ylabel="centers")
        histogram.legend(fontsize=8)
        if smoothness is None:
            return page.finish("distribution", "Balanced accuracy at all centers.")
        shown = slice(None, None, 1 + len(smoothness) // _MOST_POINTS)
        scatter(
            against,
            smoothness[shown],
            percents[0, shown],
            title=f"Against local smoothness: r = {decimal(headline['r_with_smoothness'])}",
            xlabel="correlation of adjacent voxels in the searchlight (r)",
            ylabel="accuracy (%)",
        )
        caption = "Neighboring searchlights overlap, so the correlation has no p value."
        return page.finish("distribution", caption)
