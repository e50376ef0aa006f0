"""Gathering participants who were decoded one by one."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import traits
from scipy import special

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.declared import from_results, read_headlines
from nipype_power.interfaces.decoding.information import assess_maps
from nipype_power.interfaces.decoding.memory import group_test_gb
from nipype_power.interfaces.specs import AnalysisOutputSpec, InputFile, NodeInputSpec
from nipype_power.io.decoding.accuracy_maps import (
    AccuracyMaps,
    TestedMaps,
    on_shared_centers,
    write_named_maps,
)
from nipype_power.io.names import entity_labels, owner_label
from nipype_power.io.outputs import OutputFolder, read_json
from nipype_power.methods.decoding.accuracy import pooled_accuracy
from nipype_power.methods.decoding.information import fewest_informative
from nipype_power.methods.estimate import Estimate
from nipype_power.options.decoding import DecodingOptions
from nipype_power.options.regression import InferenceOptions

Results = Mapping[str, Mapping[str, Any]]

_WORDS_OF_A_REPORT = ("title", "cautions", "methods")


def _each(text: str, trait: Any = None) -> Any:
    return traits.List(trait or InputFile(), mandatory=True, desc=f"each participant's {text}")


class _GroupInputSpec(NodeInputSpec):
    participants = _each("ID", traits.Str())
    in_files = _each("out_files", traits.List(InputFile()))
    results_files = _each("results_file")
    report_files = _each("report_file")
    report_data_files = _each("report_data_file")
    maps_files = traits.List(traits.Any(), desc="each participant's maps_file, if it has one")


class _GroupDecodingOutputSpec(AnalysisOutputSpec):
    balanced_accuracy = from_results(float, "decoding.balanced_accuracy", "the participants' mean")


class _GroupSearchlightOutputSpec(AnalysisOutputSpec):
    p_value = from_results(
        float,
        "searchlight.smallest_p|searchlight.test.smallest_p|searchlight.peak.p_fwe",
        "the smallest corrected p of the group, or of the only participant",
    )


class _Group(Analysis):
    """Hands on a single participant's results as they are, and summarizes several."""

    input_spec = _GroupInputSpec
    task = "Group summary"

    def _work(self, folder: OutputFolder) -> None:
        inputs = self.inputs
        if len(inputs.participants) > 1:
            super()._work(folder)
            return
        self._results.update(
            read_headlines(self.output_spec(), read_json(inputs.results_files[0])),
            out_files=[shutil.copy(path, folder.path) for path in inputs.in_files[0]],
            results_file=shutil.copy(inputs.results_files[0], folder.path),
            report_file=shutil.copy(inputs.report_files[0], folder.path),
            report_data_file=shutil.copy(inputs.report_data_files[0], folder.path),
            methods_text=read_json(inputs.report_data_files[0])["methods"],
        )

    def _gather(self, folder: OutputFolder) -> tuple[Results, Results]:
        """Copy all files under their participant's name; return the results and the reports."""
        inputs = self.inputs
        labels = entity_labels(list(map(owner_label, inputs.participants)))
        for label, files, page in zip(labels, inputs.in_files, inputs.report_files, strict=True):
            for path in map(Path, [*files, page]):
                if path.suffix not in (".png", ".svg"):
                    shutil.copyfile(path, folder.add(f"sub-{label}_{path.name}"))
        results = dict(zip(inputs.participants, map(read_json, inputs.results_files), strict=True))
        pages = zip(inputs.participants, map(read_json, inputs.report_data_files), strict=True)
        # Without their figures, which would fill the memory in a large group
        reports = {name: {key: page[key] for key in _WORDS_OF_A_REPORT} for name, page in pages}
        self._settings = next(iter(results.values()))["settings"]
        self._n_volumes = sum(own["n_volumes"] for own in results.values())
        return results, reports

    def _findings(self, found: dict[str, Any], results: Results, report: Any) -> Findings:
        """Add each participant's results, and who was left out."""
        from nipype_power.reports.inference import who_was_analyzed

        left_out = {who: why for own in results.values() for who, why in own["left_out"].items()}
        said = [who_was_analyzed(results, left_out)] if left_out else []
        return Findings(
            found
            | {
                "n_participants": len(results),
                "participants": results,
                "left_out": left_out,
                "settings": self._settings,
            },
            replace(report, answer=[*report.answer, *said]),
        )

    def working_gb(self) -> float:
        return group_test_gb(self._maps_files, self.num_threads)

    @property
    def _maps_files(self) -> list[str]:
        return [path for path in self.inputs.given("maps_files", []) if isinstance(path, str)]

    def _assess(
        self, folder: OutputFolder, everyone: Sequence[AccuracyMaps]
    ) -> tuple[dict[str, Any], TestedMaps]:
        """Test the mean of everyone's maps, with the participants' own settings."""
        names = self._settings.keys() & InferenceOptions().as_dict().keys()
        options = InferenceOptions(**{name: self._settings[name] for name in names})
        return assess_maps(self, folder, everyone, options, self._settings["alpha"])

    def _mean(self, accuracies: Sequence[float]) -> Estimate[float]:
        """Average one accuracy of each participant."""
        people = np.arange(len(accuracies))
        return pooled_accuracy(
            np.array([accuracies], dtype=float),
            people,
            np.zeros_like(people),
            n_bootstraps=self._settings.get("n_bootstraps", DecodingOptions.n_bootstraps),
            alpha=self._settings["alpha"],
            seed=self.inputs.seed,
            independent=True,
            n_trials=self._n_volumes,
        ).at(0)

    def _mean_rows(
        self, tables: Iterable[Iterable[Mapping[str, Any]]], keys: tuple[str, ...]
    ) -> list[dict[str, Any]]:
        """Average the accuracy of those rows that all participants' tables have."""
        alike = defaultdict(list)
        for rows in tables:
            for row in rows:
                alike[tuple(row[key] for key in keys)].append(row["accuracy"])
        return [
            dict(zip(keys, cell, strict=True)) | self._mean(values).named("accuracy")
            for cell, values in alike.items()
            if len(values) == len(self.inputs.participants)
        ]


class GroupDecoding(_Group):
    """Summarize the results of `LDAClassification` over participants."""

    output_spec = _GroupDecodingOutputSpec

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.decoding.group import group_decoding_report
        from nipype_power.reports.decoding.information import (
            cross_part,
            information_part,
            prevalence,
        )

        results, reports = self._gather(folder)
        paths = (Path(path) for own in self.inputs.in_files for path in own)
        tables = [path for path in paths if path.name == "predictions.tsv"]
        _concatenate(tables, folder.add("predictions.tsv"))
        rows = [_participant_row(name, own) for name, own in results.items()]
        folder.write_rows("participants", rows)
        sweeps = (own.get("sweep", {}).get("cells", []) for own in results.values())
        means = {
            "learning_curve": self._mean_rows(map(_curve_rows, results.values()), ("n",)),
            "sweep": self._mean_rows(sweeps, ("acquisition", "fwhm_mm", "n_voxels", "classifier")),
        }
        for name, mean in means.items():
            if mean:
                folder.write_rows(name, mean)
        balanced = self._mean([row["balanced_accuracy"] for row in rows])
        headline: dict[str, Any] = {
            "balanced_accuracy": balanced.value,
            "interval": [balanced.low, balanced.high],
            **self._mean([row["accuracy"] for row in rows]).named("accuracy"),
            "chance": np.mean([row["chance"] for row in rows]),
        }
        alpha, parts = self._settings["alpha"], []
        headline["n_informative"], said = prevalence(
            [r["p_value"] for r in rows], alpha, "in the mask"
        )
        found: dict[str, Any] = {"decoding": headline, **means}
        if directions := self._mean_directions(results):
            folder.write_rows("cross_decoding", directions)
            found["cross_decoding"] = {"directions": directions}
            parts.append(cross_part(directions, headline["chance"]))
        if self._maps_files and (everyone := on_shared_centers(self._maps_files)):
            found["regions"], tested = self._assess(folder, everyone)
            parts.append(information_part(tested))
        report = group_decoding_report(rows, headline, means, reports, self._settings, said, parts)
        return self._findings(found, results, report)

    def _mean_directions(self, results: Results) -> list[dict[str, Any]]:
        """Average each direction of cross-decoding, and combine its p values as Fisher did."""
        tables = [own.get("cross_decoding", {}).get("directions", []) for own in results.values()]
        keys, rows = ("trained_on", "tested_on"), [row for table in tables for row in table]
        means = self._mean_rows(tables, keys)
        for mean in means:
            p = np.array([r["p_value"] for r in rows if all(r[k] == mean[k] for k in keys)], float)
            mean["p_value"] = special.gammaincc(len(p), -np.log(p).sum())
            mean["n_informative"] = int(fewest_informative(p, self._settings["alpha"]))
        return means


def _concatenate(tables: Sequence[Path], path: Path) -> None:
    """Join tables with the same header. As rows in memory, a large group's would take gigabytes."""
    with path.open("wb") as joined:
        for index, table in enumerate(tables):
            text = table.read_bytes()
            joined.write(text.partition(b"\n")[2] if index else text)


def _participant_row(name: str, results: Mapping[str, Any]) -> dict[str, Any]:
    found = results["decoding"]
    return {
        "participant_id": name,
        **Estimate.from_row(found, "accuracy").named("accuracy"),
        **Estimate(found["balanced_accuracy"], *found["interval"]).named("balanced_accuracy"),
        "chance": found["chance"],
        "p_value": found["p_value"],
        "n_volumes": results["n_volumes"],
        "cross_validation": results["cross_validation"],
        "gaze_consistency": results.get("runs", {}).get("gaze", {}).get("consistency"),
    }


def _curve_rows(results: Mapping[str, Any]) -> list[dict[str, Any]]:
    curve = results.get("learning_curve", {"n": [], "accuracy": []})
    return [{"n": n, "accuracy": a} for n, a in zip(curve["n"], curve["accuracy"], strict=True)]


class GroupSearchlight(_Group):
    """Average and test the maps of `Searchlight` over participants, if these share a grid."""

    output_spec = _GroupSearchlightOutputSpec

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.decoding.group import group_searchlight_report
        from nipype_power.reports.decoding.information import information_part, prevalence

        if len(self._maps_files) != len(self.inputs.participants):
            raise InputError("Connect each participant's maps_file to maps_files.")
        results, reports = self._gather(folder)
        found = {name: own["searchlight"] for name, own in results.items()}
        keys = ("acquisition", "fwhm_mm", "radius_mm", "cube_voxels")
        numbers: dict[str, Any] = {
            "maps": self._mean_rows((own["maps"] for own in found.values()), keys)
        }
        if numbers["maps"]:
            folder.write_rows("searchlights", numbers["maps"])
        peaks = [own["peak"]["p_fwe"] for own in found.values()]
        numbers["n_informative"], said = prevalence(peaks, self._settings["alpha"], "somewhere")
        part = None
        if everyone := on_shared_centers(self._maps_files):
            summary, tested = self._assess(folder, everyone)
            numbers, part = numbers | summary, information_part(tested)
            folder.write_mask(space := everyone[0].space)
            means = {
                name: np.mean([own.others[name] for own in everyone], axis=0)
                for name in everyone[0].others
                if all(name in own.others for own in everyone)
            }
            write_named_maps(folder, space, means, summary["chance"])
        report = group_searchlight_report(found, part, said, reports)
        return self._findings({"searchlight": numbers}, results, report)
