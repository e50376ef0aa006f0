"""What the output folder holds: the nodes' files, one page, one results file and the provenance."""

import shutil
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nipype_power import __version__
from nipype_power.execution.bids_files import OPTIONAL, write_bids_files
from nipype_power.execution.lineage import Activity, Lineage
from nipype_power.execution.manifest import MANIFEST
from nipype_power.execution.overview import overview
from nipype_power.execution.provenance import provenance_names, write_lineage
from nipype_power.io.names import refuse_repeats
from nipype_power.io.outputs import read_json, write_json
from nipype_power.io.sidecars import DESCRIPTION
from nipype_power.reports.content import Report
from nipype_power.reports.page import render_page

_ASSEMBLED = ("results.json", "report.html")
_NO_REPORT = Report(
    title="Results", answer=["No report was asked for. See results.json."], sections=[], methods=""
)


def own_names(formats: Sequence[str]) -> list[str]:
    """Return the names of the files that every run publishes."""
    return [*_ASSEMBLED, DESCRIPTION, *provenance_names(formats), MANIFEST]


def assemble(
    folder: Path,
    files: Mapping[str, Sequence[str]],
    lineage: Lineage,
    formats: Sequence[str],
    kept: Collection[str],
) -> None:
    """Fill an empty folder from ``out_files``, ``results_file`` and ``report_data_file``.

    ``kept`` are the optional files that the user has, and that are not written.
    """
    started = datetime.now(UTC)
    published = _choose_names(files["out_files"], lineage, [*own_names(formats), *OPTIONAL])
    for path, name in published.items():
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(path, folder / name)
    write_json(folder / "results.json", _merge([read_json(p) for p in files["results_file"]]))
    describing = write_bids_files(folder, own_names(formats), kept)

    used = {path: role for role in ("results_file", "report_data_file") for path in files[role]}
    publishing = Activity(
        name="publish",
        node_name="publish",
        interface="nipype_power.execution.run_workflow",
        version=__version__,
        started=started,
        ended=started,
        used=used,
    )
    lineage.activities.append(publishing)
    reports = [read_json(path) for path in files["report_data_file"]] or [_NO_REPORT.as_json()]
    page = render_page(reports, overview(lineage))
    (folder / "report.html").write_text(page, encoding="utf-8")
    for name in [*_ASSEMBLED, *describing]:
        published[str(folder / name)] = name
        publishing.generated[str(folder / name)] = "out_files"
    for path in [*publishing.used, *publishing.generated]:
        lineage.digest(path)
    publishing.ended = datetime.now(UTC)
    write_lineage(lineage, folder, formats, published)


def _choose_names(
    paths: Sequence[str], lineage: Lineage, reserved: Sequence[str]
) -> dict[str, str]:
    """Name the files. Different files of one name each go into a folder named after their node."""
    contents: dict[str, set[str]] = {name.casefold(): {""} for name in reserved}
    for path in paths:
        contents.setdefault(Path(path).name.casefold(), set()).add(lineage.digest(path))
    makers, names = lineage.makers, {}
    for path in paths:
        name = Path(path).name
        if len(contents[name.casefold()]) > 1:
            # The outermost workflow is only ours.
            node = makers[path].name.partition(".")[2] if path in makers else "inputs"
            names[path] = f"{node}/{name}"
        elif name.startswith("sub-"):
            names[path] = f"{name.partition('_')[0]}/{name}"
        else:
            names[path] = f"figures/{name}" if name.endswith((".png", "_figure.svg")) else name
    distinct = list({(name, lineage.digest(path)): name for path, name in names.items()}.values())
    refuse_repeats(
        distinct, lambda first, _: f"One node gives two files for {distinct[first]}. Rename one."
    )
    return names


def _merge(parts: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Merge results. If that overwrites any of their values, keep the ``parts`` as well."""
    merged = {key: value for part in parts for key, value in part.items()}
    merged["answer"] = [paragraph for part in parts for paragraph in part["answer"]]
    merged["settings"] = {key: value for part in parts for key, value in part["settings"].items()}

    def is_overwritten(part: dict[str, Any]) -> bool:
        if not part["settings"].items() <= merged["settings"].items():
            return True
        return any(part[key] != merged[key] for key in part.keys() - {"answer", "settings"})

    return merged | {"parts": parts} if any(map(is_overwritten, parts)) else merged
