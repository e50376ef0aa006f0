"""The last step of the stability analysis, which gives the result."""

from pathlib import Path

from nipype.interfaces.base import File, traits

from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.declared import from_results
from nipype_power.interfaces.specs import (
    AnalysisOutputSpec,
    InputFile,
    with_options,
)
from nipype_power.interfaces.stability.steps import DrawnInputSpec
from nipype_power.interfaces.stability.tables import (
    agreement_rows,
    curve_rows,
    forecast_rows,
    found_again_table,
    headline,
    membership,
)
from nipype_power.interfaces.study_size import GB
from nipype_power.io.names import entity_labels
from nipype_power.io.outputs import OutputFolder
from nipype_power.io.work_files import load_work
from nipype_power.methods.arrays import Array
from nipype_power.methods.findings import finding_numbers
from nipype_power.methods.stability import (
    METHODS,
    Comparisons,
    StabilityResult,
    summarize,
)
from nipype_power.options import StabilityOptions

_BYTES_PER_SUMMED_FEATURE = 800
_BYTES_PER_LISTED_MEMBER = 20  # of subsamples.tsv


@with_options(StabilityOptions)
class _StabilitySummaryInputSpec(DrawnInputSpec):
    comparisons_files = traits.List(InputFile(), mandatory=True, desc="from CompareSubsamples")


class _StabilitySummaryOutputSpec(AnalysisOutputSpec):
    stability_table = File(desc="the curves: a row for each effect, method and n")
    forecast_table = File(desc="forecast similarity at larger n, where the data support one")
    agreement_table = File(desc="how the two methods' maps agree at each n")
    found_again_table = File(desc="how often each finding of the whole sample is found at each n")
    finding_maps = traits.List(File(), desc="each feature's finding number, one map an effect")
    subsamples_table = File(desc="who was in which subsample")
    penetration_maps = traits.List(File(), desc="mean number of subsamples that agree on a feature")
    t_maps = traits.List(File(), desc="t map of the whole sample, one an effect")
    analysis_mask = File(desc="the features that were analyzed")
    sample_sizes = from_results(
        int,
        "stability.*.regression.forecast.n",
        "for each effect, the forecast n for the target similarity, or None",
    )
    spearman = from_results(
        float, "stability.*.regression.spearman", "its maps' correlation at the largest size"
    )
    replicates = from_results(
        str, "stability.*.regression.verdict.replicates", "the verdict on each effect"
    )


class StabilitySummary(Analysis):
    """Turn compared subsamples into curves, penetration maps and a sample-size forecast."""

    input_spec = _StabilitySummaryInputSpec
    output_spec = _StabilitySummaryOutputSpec

    def working_gb(self) -> float:  # noqa: D102
        inputs = self.inputs
        maps = inputs.size().peak_gb(inputs.n_copies() + 0.2, _BYTES_PER_SUMMED_FEATURE)
        # Each job's file has the penetration maps of all effects. Their mean takes twice one file.
        files = [Path(path).stat().st_size for path in inputs.comparisons_files]
        members = _BYTES_PER_LISTED_MEMBER * inputs.membership().size
        return maps + (sum(files) + 2 * max(files, default=0) + members) / GB

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.stability import stability_report

        options = self.inputs.options(StabilityOptions)
        study, subsamples, effects = self.inputs.read(options.curved_confounds)
        blocks = list(map(load_work, self.inputs.comparisons_files))
        results = {
            name: summarize(
                effect, subsamples, Comparisons.join([block[index] for block in blocks])
            )
            for index, (name, effect) in enumerate(effects.items())
        }
        labelled = list(zip(entity_labels(list(results)), results.values(), strict=True))
        self._results.update(
            stability_table=folder.write_rows("stability", curve_rows(results)),
            forecast_table=folder.write_rows("forecast", forecast_rows(results)),
            agreement_table=folder.write_rows("agreement", agreement_rows(results)),
            subsamples_table=folder.write_table("subsamples", membership(study, subsamples)),
            found_again_table=folder.write_table("found_again", found_again_table(study, results)),
            finding_maps=[
                folder.write_map(study.space, _numbers(result), "finding", contrast=name)
                for name, result in labelled
            ],
            analysis_mask=folder.write_mask(study.space),
            t_maps=[folder.write_map(study.space, r.t, "t", contrast=name) for name, r in labelled],
            penetration_maps=[
                folder.write_map(
                    study.space, counts, "penetration", contrast=name, method=method, n=n
                )
                for name, result in labelled
                for method in METHODS
                for n, counts in zip(result.sizes, result.penetration[method], strict=True)
            ],
        )
        headlines = {name: headline(result, options) for name, result in results.items()}
        settings = options.as_dict() | {"sizes": subsamples.sizes}
        return Findings(
            {"stability": headlines, **study.summary(), "settings": settings},
            lambda: stability_report(study, results, options),
        )


def _numbers(result: StabilityResult) -> Array:
    return finding_numbers([own.finding for own in result.recurrences], len(result.t))
