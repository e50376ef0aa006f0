"""The tables and headline numbers of the stability analysis."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nipype_power.io.study import Study, layout_of, row_participants
from nipype_power.methods.stability import METHODS, StabilityResult, Subsamples
from nipype_power.methods.stability.forecast import MAX_EXTRAPOLATION
from nipype_power.options import StabilityOptions

_FOUND_AGAIN_COLUMNS = (
    *("effect", "finding", "peak", "n_features", "p", "effect_size", "n"),
    *("found_again", "found_again_low", "found_again_high", "in_new_samples"),
)


def found_again_table(study: Study, results: Mapping[str, StabilityResult]) -> dict[str, list[Any]]:
    """Return a row for each effect, finding of the whole sample and n."""
    rows = []
    for name, result in results.items():
        for number, (finding, again, new) in enumerate(result.recurrences, 1):
            peak = study.space.locate(finding.peak)["label"]
            fixed = (name, number, peak, len(finding.members), finding.p, finding.effect_size)
            rows += [(*fixed, *own) for own in zip(result.sizes, *again, new, strict=True)]
    return {key: [row[index] for row in rows] for index, key in enumerate(_FOUND_AGAIN_COLUMNS)}


def curve_rows(results: Mapping[str, StabilityResult]) -> Iterator[dict[str, Any]]:
    """Yield the curves, a row for each effect, method and n."""
    for name, result in results.items():
        for method in METHODS:
            curves = result.curves[method]
            if method == "pls":
                curves = curves | {"share_significant": result.significant}
            for index, size in enumerate(result.sizes):
                row = {"effect": name, "method": method, "n": size}
                row["n_subsamples"] = result.n_subsamples[index]
                for measure, estimate in curves.items():
                    row |= estimate.at(index).named(measure)
                yield row


def forecast_rows(results: Mapping[str, StabilityResult]) -> Iterator[dict[str, Any]]:
    """Yield the forecast similarity at multiples of the sample size."""
    for name, result in results.items():
        for method, forecast in result.forecasts.items():
            multiples = np.array([0.5, 1, 1.5, 2, 3, 4, 6, 10, 20, MAX_EXTRAPOLATION])
            sizes = (forecast.n_participants * multiples).astype(int)
            estimate = forecast.supported_at(sizes)
            for index, size in enumerate(sizes):
                row = {"effect": name, "method": method, "n": size}
                yield row | estimate.at(index).named("spearman")


def agreement_rows(results: Mapping[str, StabilityResult]) -> Iterator[dict[str, Any]]:
    """Yield how the two methods agree at each n."""
    for name, result in results.items():
        for index, size in enumerate(result.sizes):
            yield {"effect": name, "n": size} | {k: v[index] for k, v in result.agreement.items()}


def membership(study: Study, subsamples: Subsamples) -> dict[str, Any]:
    """Return each participant's subsample in each partition and size."""
    people = np.array(row_participants(study))[layout_of(study).rows[0]]
    return {"participant_id": people.tolist()} | {
        f"partition{partition + 1}_n{size}": [label + 1 if label >= 0 else None for label in labels]
        for partition, by_size in enumerate(subsamples.membership.tolist())
        for size, labels in zip(subsamples.sizes, by_size, strict=True)
    }


def headline(result: StabilityResult, options: StabilityOptions) -> dict[str, Any]:
    """Return one effect's part of ``results.json``."""
    verdict = result.verdict
    numbers: dict[str, Any] = {}
    for method, forecast in result.forecasts.items():
        numbers[method] = {
            "n": result.sizes[-1],
            **result.curves[method]["spearman"].at(-1).named("spearman"),
            **result.curves[method]["jaccard"].at(-1).named("jaccard"),
            "forecast": {
                "signal_detected": forecast.detected,
                "widespread": forecast.widespread,
                "target_similarity": options.target_similarity,
                **forecast.size_for(options.target_similarity).named("n"),
            },
        }
    numbers["regression"]["verdict"] = {
        "replicates": verdict.replicates,
        "selection": verdict.selection,
        "effect_in_sample": verdict.effect_in_sample,
        **verdict.effect_held_out.named("effect_held_out"),
    }
    numbers["regression"]["n_findings"] = len(result.recurrences)
    return numbers
