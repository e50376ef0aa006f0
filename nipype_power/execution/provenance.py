"""W3C PROV for any executed Nipype graph.

Nipype's own export loses the files in lists, and names the user, the host and absolute paths.
"""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import networkx as nx
from prov.model import PROV, ProvDocument
from prov.serializers.provjson import ProvJSONSerializer

from nipype_power.errors import InputError
from nipype_power.execution.anonymous import group_by_root, public_values
from nipype_power.execution.lineage import Activity, Lineage, trace
from nipype_power.execution.manifest import MANIFEST, read_manifest, write_manifest
from nipype_power.execution.overview import overview
from nipype_power.execution.record import PROVENANCE
from nipype_power.interfaces.versions import code_digest, software_versions
from nipype_power.reports.diagram import render_dot, render_svg

_OTHER_FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    "provn": ("provenance.provn", {"format": "provn"}),
    "turtle": ("provenance.ttl", {"format": "rdf", "rdf_format": "turtle"}),
}
_PREFIXES = ("input", "work", "out", "value", "node", "software", "parameter", "power")
_HASH_FUNCTIONS = "http://id.loc.gov/vocabulary/preservation/cryptographicHashFunctions/"


def write_provenance(
    graph: nx.DiGraph, folder: str | Path, *, formats: Iterable[str] = ()
) -> list[Path]:
    """Record which node made which file from which, with checksums, parameters and times.

    Parameters
    ----------
    graph : networkx.DiGraph
        What ``Workflow.run`` returned. Its work folder must still exist.
    folder : path
        Where to write. The workflow's own results in it are recorded under their paths there, and
        `verify_results` checks them.
    formats : iterable of {"provn", "turtle"}
        Formats to write besides PROV-JSON.

    Returns
    -------
    list of Path
        ``provenance.json``, the other formats, and an overview as DOT and as SVG. Their checksums
        go into ``SHA256SUMS``, unless you have a file of that name.
    """
    place, lineage = Path(folder).resolve(), trace(graph)
    place.mkdir(parents=True, exist_ok=True)
    listed = read_manifest(place)
    if listed and listed.keys() - set(provenance_names(_OTHER_FORMATS)):
        raise InputError(f"{folder} holds an analysis with its own provenance. Choose another.")
    published = {
        path: str(Path(path).resolve().relative_to(place))
        for path, maker in lineage.makers.items()
        if Path(path).resolve().is_relative_to(place)
        and not (maker.folder and Path(path).is_relative_to(maker.folder))
    }
    written = write_lineage(lineage, Path(folder), formats, published)
    # The list names only what this wrote, since an analysis would replace all that is on it.
    if listed or not (place / MANIFEST).exists():
        write_manifest(place, [path.name for path in written])
    return written


def provenance_names(formats: Iterable[str]) -> list[str]:
    """Return the names of the files that `write_provenance` writes."""
    chosen = dict.fromkeys(name for name in formats if name != "json")
    if unknown := [name for name in chosen if name not in _OTHER_FORMATS]:
        raise InputError(f"'{unknown[0]}' is no provenance format. Choose provn or turtle.")
    others = [_OTHER_FORMATS[name][0] for name in chosen]
    return [PROVENANCE, *others, "provenance.dot", "provenance.svg"]


def write_lineage(
    lineage: Lineage, folder: Path, formats: Iterable[str], published: Mapping[str, str]
) -> list[Path]:
    """Write the provenance; ``published`` gives the name in the output folder of some files."""
    names = provenance_names(formats)
    document, diagram = _document(lineage, published), overview(lineage)
    # `document.serialize` would first import the libraries of all formats.
    with (folder / PROVENANCE).open("w", encoding="utf-8") as stream:
        ProvJSONSerializer(document).serialize(stream)
    texts = {"provenance.dot": render_dot(diagram), "provenance.svg": render_svg(diagram)}
    for name, how in _OTHER_FORMATS.values():
        if name in names:
            texts[name] = str(document.serialize(**how))
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in names]


def _document(lineage: Lineage, published: Mapping[str, str]) -> ProvDocument:
    document = ProvDocument()
    document.add_namespace("crypto", _HASH_FUNCTIONS)
    for prefix in _PREFIXES:
        document.add_namespace(prefix, f"urn:nipype-power:{prefix}:")
    versions = {**software_versions(), "code": code_digest()}
    software = document.agent(
        "software:environment",
        {"prov:type": PROV["SoftwareAgent"], **{f"software:{k}": v for k, v in versions.items()}},
    )
    files: dict[str, str] = {}
    for path, (identifier, location) in _name_files(lineage, published).items():
        files[path] = identifier
        document.entity(
            identifier, {"prov:location": location, "crypto:sha256": lineage.digests[path]}
        )
    values: set[str] = set()
    for activity in lineage.activities:
        node = _add_activity(document, activity, files)
        document.wasAssociatedWith(node, software)
        for informant, outputs in activity.informants.items():
            source = _identifier("node", informant.name)
            document.wasInformedBy(node, source)
            for output in sorted(outputs):
                value = _identifier("value", f"{informant.name}/{output}")
                if value not in values:
                    values.add(value)
                    shown = public_values({output: informant.outputs[output]}, files)
                    document.entity(value, {"prov:value": _literal(shown.get(output))})
                    document.wasGeneratedBy(value, source)
                document.used(node, value)
    return document


def _add_activity(document: ProvDocument, activity: Activity, files: Mapping[str, str]) -> str:
    node = _identifier("node", activity.name)
    attributes = {
        "prov:label": activity.node_name,
        "power:interface": activity.interface,
        "power:version": activity.version and str(activity.version),
        **{
            _identifier("parameter", name): _literal(value)
            for name, value in public_values(activity.inputs, files).items()
        },
    }
    document.activity(node, activity.started, activity.ended, attributes)
    for path, role in activity.used.items():
        document.used(node, files[path], other_attributes={"prov:role": role})
    for path, role in activity.generated.items():
        document.wasGeneratedBy(files[path], node, other_attributes={"prov:role": role})
    return node


def _name_files(lineage: Lineage, published: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Return each file's identifier and its relative path."""
    places = {
        path: ("input", str(Path(path).relative_to(root)))
        for root, paths in group_by_root(lineage.sources).items()
        for path in paths
    }
    for path, maker in lineage.makers.items():
        in_work = ("work", f"{maker.name}/{Path(path).name}")
        places[path] = ("out", published[path]) if path in published else in_work
    seen: Counter[tuple[str, str]] = Counter()
    names = {}
    for path, (prefix, location) in places.items():
        seen[prefix, location] += 1
        repeat = f"/{seen[prefix, location]}" if seen[prefix, location] > 1 else ""
        names[path] = _identifier(prefix, location + repeat), location
    return names


def _identifier(prefix: str, name: str) -> str:
    return f"{prefix}:{quote(name)}"


def _literal(value: Any) -> Any:
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else json.dumps(value, ensure_ascii=False)
