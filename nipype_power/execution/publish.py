"""Assemble the output folder beside its destination, and swap it in whole."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nipype_power import __version__
from nipype_power.errors import InputError
from nipype_power.io.digests import file_digest
from nipype_power.io.outputs import read_json, write_json
from nipype_power.reports.page import render_page

_CHECKSUMS = "SHA256SUMS"


def check_destination(output: Path, work: Path) -> None:
    """Refuse, before the long work, an output folder that cannot be published."""
    if work.is_relative_to(output) or output.is_relative_to(work):
        raise InputError(f"The work folder {work} and {output} overlap. Choose another --work-dir.")
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file. Choose another output folder.")


def publish(
    output: Path, out_files: Sequence[str], results_files: Sequence[str], reports: Sequence[str]
) -> Path:
    """Replace an earlier analysis in ``output``, keeping the user's files; return the report."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{output.name}-", dir=output.parent) as scratch:
        staged = Path(scratch, "new")
        (staged / "figures").mkdir(parents=True)
        for path in map(Path, out_files):
            shutil.copyfile(path, staged / ("figures" if path.suffix == ".png" else "") / path.name)
        results: dict[str, Any] = {}
        for results_file in results_files:
            part = read_json(results_file)
            results |= part | {
                "answer": results.get("answer", []) + part["answer"],
                "settings": results.get("settings", {}) | part["settings"],
            }
        write_json(staged / "results.json", results)
        write_json(staged / "dataset_description.json", _description())
        page = render_page([read_json(report) for report in reports])
        (staged / "report.html").write_text(page, encoding="utf-8")
        (staged / _CHECKSUMS).write_text("".join(f"{line}\n" for line in _checksums(staged)))
        if output.exists():
            _keep_users_files(output, staged)
            output.rename(Path(scratch, "old"))
        staged.rename(output)
    return output / "report.html"


def _description() -> dict[str, Any]:
    return {
        "Name": "nipype-power results",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "nipype-power", "Version": __version__}],
    }


def _checksums(folder: Path) -> list[str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [f"{file_digest(path)}  {path.relative_to(folder)}" for path in files]


def _keep_users_files(output: Path, staged: Path) -> None:
    """Link into the new folder all that we did not write, or that the user has changed since."""
    listed = output / _CHECKSUMS
    ours = set(listed.read_text().splitlines()) if listed.exists() else set()
    for path in sorted(output.rglob("*")):
        name = path.relative_to(output)
        if path.is_dir() and not path.is_symlink():
            (staged / name).mkdir(exist_ok=True)
        elif path != listed and (path.is_symlink() or f"{file_digest(path)}  {name}" not in ours):
            if (staged / name).exists():
                raise InputError(
                    f"{path} is not as nipype-power wrote it, and would be overwritten. "
                    "Move it, or choose another output folder."
                )
            os.link(path, staged / name, follow_symlinks=False)
