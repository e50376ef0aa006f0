"""The output folder of a first analysis: its checked files, and the model that it fixed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nipype_power.errors import InputError, name_some
from nipype_power.io.digests import file_digest
from nipype_power.io.maps import list_maps
from nipype_power.io.outputs import read_json
from nipype_power.io.spaces import Space
from nipype_power.io.tables import read_table
from nipype_power.methods.arrays import Array
from nipype_power.methods.contrasts import contrast_titles
from nipype_power.options.declaration import describe_inputs
from nipype_power.options.replication import ReplicationInputs

RESULTS = "results.json"
_KINDS = ("regression", "contrasts", "latent_variables")
CONTROLS = ("confounds", "site", "family")
_FILES_READ = (
    *(RESULTS, "provenance.json", "SHA256SUMS", "findings.tsv", "effects.tsv"),
    *("sample.tsv", "scores.tsv", "*desc-analysis_mask.*"),
    *(f"*_stat-{stat}_*" for stat in ("finding", "t", "F", "d", "r", "p", "pfwe", "salience")),
)


def is_folder(first_result: str | Path) -> bool:
    """Tell one of our analyses, given by its folder or its results file, from a paper's file."""
    return Path(first_result).is_dir() or Path(first_result).suffix == ".json"


def files_read(first_result: str | Path) -> list[str]:
    """Return the files of a first analysis that a replication may read."""
    if not is_folder(first_result):
        return []
    folder = _folder_of(first_result)
    return sorted({str(path) for pattern in _FILES_READ for path in folder.glob(pattern)})


def _folder_of(first_result: str | Path) -> Path:
    return path if (path := Path(first_result)).is_dir() else path.parent


@dataclass(frozen=True)
class FirstFolder:
    """What ``regress`` or ``pls`` wrote. Each file that is opened must match its checksum."""

    path: Path

    @classmethod
    def open(cls, first_result: str | Path) -> "FirstFolder":
        """Open a folder, and refuse one of another kind."""
        folder = cls(_folder_of(first_result))
        if not folder.kind:
            raise InputError(
                f"{folder.path} holds another kind of analysis, without findings to test. Give the "
                "output folder of regress or pls; for that of predict, use apply."
            )
        return folder

    @cached_property
    def _checksums(self) -> str | None:
        path = self.path / "SHA256SUMS"  # a node's own folder has none
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None

    def find(self, pattern: str) -> list[Path]:
        """Return the files that match, none of which may have changed."""
        paths = sorted(self.path.glob(pattern))
        if self._checksums is None:
            return paths
        for path in paths:
            if f"{file_digest(path)}  {path.name}\n" not in self._checksums:
                raise InputError(
                    f"{path} has changed since the first analysis wrote it, so its findings are no "
                    "longer the ones that were fixed. Restore the file, or run that analysis again."
                )
        if not paths and f"  {pattern}\n" in self._checksums:
            raise self._lacks(pattern)
        return paths

    def require(self, pattern: str) -> list[Path]:
        """Return what `find` does, and refuse a folder that has no such file."""
        if not (paths := self.find(pattern)):
            raise self._lacks(pattern)
        return paths

    def _lacks(self, pattern: str) -> InputError:
        return InputError(
            f"{self.path} has no {pattern.strip('*')}. Give the whole output folder of a finished "
            "regress or pls."
        )

    @cached_property
    def results(self) -> Mapping[str, Any]:
        """The content of ``results.json``."""
        (path,) = self.require(RESULTS)
        try:
            return dict(read_json(path))
        except (ValueError, TypeError):
            raise InputError(f"{path} is not our results file. Check the path.") from None

    @property
    def kind(self) -> str:
        """The key of the results: "regression", "contrasts" or "latent_variables"; else empty."""
        is_analysis = "columns" in self.results and "first_study" not in self.results
        return next((kind for kind in _KINDS if is_analysis and kind in self.results), "")

    @cached_property
    def provenance(self) -> Mapping[str, Any]:
        """The content of ``provenance.json``; empty if there is none."""
        return next(map(read_json, self.find("provenance.json")), {})

    def parameter(self, name: str) -> list[str]:
        """Return a list that the analysis' node was given; empty if that is not on record."""
        for activity in self.provenance.get("activity", {}).values():
            if {"parameter:n_permutations", f"parameter:{name}"} <= activity.keys():
                text = activity[f"parameter:{name}"]
                return json.loads(text) if text.startswith("[") else [text]
        return []

    def rows(self, name: str) -> list[dict[str, str]]:
        """Return the rows of a table, without their empty cells."""
        table = read_table(self.require(name)[0])
        return [
            {key: cell for key, cell in zip(table.header, row, strict=True) if cell != "n/a"}
            for row in table.rows
        ]

    def read_map(self, effect: str, statistic: str, space: Space, ending: str) -> Array:
        """Return the features of a map, such as ``contrast-age``'s ``t``, from both hemispheres."""
        (scan,) = list_maps(self.require(f"*{effect}_stat-{statistic}_{ending}"))
        return scan.source.read_first(space)[space.mask].astype(np.float64)

    @property
    def measures(self) -> list[str]:
        """The columns of behavior."""
        return self.results["columns"]["behavior"]

    @property
    def contrasts(self) -> list[str]:
        """The contrasts of a group analysis, as they were written."""
        return self.results["settings"]["contrasts"] if self.kind == "contrasts" else []

    def complete(self, inputs: ReplicationInputs) -> ReplicationInputs:
        """Return the inputs, with the first model's columns for the roles that they leave open."""
        columns = self.results["columns"]
        controls = [name for role in CONTROLS for name in columns[role]]
        if unknown := [name for name in inputs.without if name not in controls]:
            raise InputError(
                f"--without names '{unknown[0]}', for which the first analysis did not control. "
                f"It controlled for {name_some(controls) or 'nothing'}."
            )
        first: dict[str, Any] = {"conditions": self.parameter("conditions")}
        for each in describe_inputs(ReplicationInputs):
            if names := [n for n in columns.get(each.name, ()) if n not in inputs.without]:
                first[each.name] = names if each.many else names[0]
        chosen = first | inputs.given()
        codes = [n for n in self.parameter("categorical") if n in chosen.get("confounds", ())]
        chosen["categorical"] = list(dict.fromkeys([*codes, *inputs.categorical]))
        return replace(inputs, **chosen)

    def counterparts(self, inputs: ReplicationInputs) -> dict[str, str]:
        """Return what the second sample calls each measure or contrast that is to be tested.

        The inputs may choose some of the first analysis' own, or give another name for each.
        """
        own, given, flag = self.measures, list(inputs.behavior), "--behavior"
        other = inputs.contrasts
        if self.kind == "contrasts":
            own, given, flag, other = self.contrasts, list(inputs.contrasts), "--contrast", given
        if other:
            raise InputError(
                "A replication tests the first analysis' model, which has no such "
                f"{'measure' if self.contrasts else 'contrast'} as '{other[0]}'. Leave it out."
            )
        titles = contrast_titles(own) if self.contrasts else own
        named = dict(zip(titles, own, strict=True))
        chosen = {title: text for title, text in named.items() if {title, text} & set(given)}
        if not given or (len(chosen) == len(given) and self.kind != "latent_variables"):
            return chosen or named
        if len(given) != len(own):
            raise InputError(
                f"The first analysis tested {name_some(titles) or 'no measure'}. Leave out {flag}, "
                "or give the second sample's name for each, in that order."
            )
        return named if set(given) == set(own) else dict(zip(titles, given, strict=True))
