"""What the stability report says about each finding of the whole sample."""

from nipype_power.io.spaces import EdgeSpace, Space
from nipype_power.methods.stability import StabilityResult
from nipype_power.options import StabilityOptions
from nipype_power.reports.content import Figure, Table
from nipype_power.reports.plotting import COLORS, MARKERS, drawing, shorten
from nipype_power.reports.wording import count, decimal, p_value

_MAX_ROWS = 20
_MAX_CURVES = 6


def significance_rule(space: Space, options: StabilityOptions) -> str:
    """Name the chosen inference with its level."""
    by_mass = "the network-based statistic" if isinstance(space, EdgeSpace) else "cluster mass"
    test = {"cluster": f" by {by_mass}", "tfce": " by TFCE"}.get(options.inference, "")
    return f"{'FDR' if options.inference == 'fdr' else 'FWE'} p ≤ {options.alpha:g}{test}"


def findings_sentence(space: Space, result: StabilityResult, options: StabilityOptions) -> str:
    """Say how often the largest subsamples, and new samples of that size, find the findings."""
    found, rule = result.recurrences, significance_rule(space, options)
    if not found:
        return f"The whole sample has no finding at {rule}."
    which = "it" if len(found) == 1 else "the strongest"
    likely = sum(own.in_new_samples[-1] >= 0.5 for own in found)
    others = ""
    if len(found) > 1:
        some = {0: "None", len(found): "Each"}.get(likely, f"{likely:,}")
        others = f" {some} of the {len(found):,} would be found by at least half of such samples."
    return (
        f"The whole sample has {count(len(found), 'finding')} at {rule}. Under the same test, "
        f"{found[0].found_again.value[-1]:.0%} of its subsamples of {result.sizes[-1]} find "
        f"{which} again. They helped to select it; allowing for that, about "
        f"{found[0].in_new_samples[-1]:.0%} of new samples of {result.sizes[-1]} would.{others}"
    )


def findings_blocks(
    label: str, space: Space, result: StabilityResult, options: StabilityOptions
) -> list[str | Figure | Table]:
    """Return the figure and the table of the findings, or say that there are none."""
    if not result.recurrences:
        return [findings_sentence(space, result, options)]
    rows = [
        [
            number,
            space.locate(finding.peak)["label"],
            count(len(finding.members), space.unit),
            p_value(finding.p),
            decimal(finding.effect_size),
            *(f"{a:.0%} ({b:.0%})" for a, b in zip(new, again.value, strict=True)),
        ]
        for number, (finding, again, new) in enumerate(result.recurrences[:_MAX_ROWS], 1)
    ]
    header = ["Finding", "Peak at", "Extent", "Corrected p", result.size_name]
    table = Table(
        f"How often new samples of each size would find each finding at "
        f"{significance_rule(space, options)}; in brackets, how often the subsamples did. Up to "
        f"{_MAX_ROWS} are shown, and found_again.tsv lists all.",
        [*header, *(f"n = {size}" for size in result.sizes)],
        rows,
    )
    return [_figure(label, space, result), table]


def _figure(label: str, space: Space, result: StabilityResult) -> Figure:
    titles = ("In new samples, estimated", "In subsamples of these participants")
    with drawing(1, 2, height=3.6, sharey=True) as page:
        for index, (finding, again, new) in enumerate(result.recurrences[:_MAX_CURVES]):
            name = f"{index + 1}: {shorten(space.locate(finding.peak)['label'])}"
            style = {"color": COLORS[index], "marker": MARKERS[index], "markersize": 4}
            for axes, rates in zip(page.axes[0], (new, again.value), strict=True):
                axes.plot(result.sizes, 100 * rates, label=name, **style)
        for axes, title in zip(page.axes[0], titles, strict=True):
            axes.set(title=title, xlabel="participants in each sample", ylim=(-3, 103))
            axes.locator_params(axis="x", integer=True)
        page.axes[0, 0].set_ylabel("% of samples that find it")
        page.figure.legend(
            *page.axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3
        )
        return page.finish(
            f"{label}FoundAgain",
            f"A sample finds a finding if any of its {space.unit}s is significant there, with the "
            "same sign, in a test of the whole map. The subsamples (right) are part of the data "
            "that selected the findings, so their rates are too high. The left panel corrects for "
            "that selection bias.",
        )
