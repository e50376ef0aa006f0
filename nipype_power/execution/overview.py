"""A lineage boiled down to a few boxes, however many participants and jobs it has."""

import re
from collections import defaultdict
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import networkx as nx

from nipype_power.execution.lineage import Activity, Lineage
from nipype_power.reports.diagram import Box, Diagram
from nipype_power.reports.wording import count

_PLUMBING = "nipype.interfaces.utility.base."  # Merge, Select and the like


def overview(lineage: Lineage) -> Diagram:
    """Group files by the input that took them, and the repeats of a step into one box."""
    graph = _without_plumbing(lineage)
    roles: dict[str, str] = {}
    for activity in reversed(lineage.activities):
        if activity in graph:
            roles |= activity.used
    keys: dict[Activity | str, Hashable] = {}
    for depth, generation in enumerate(nx.topological_generations(graph)):
        for item in generation:
            if isinstance(item, Activity):
                keys[item] = depth, item.interface, re.sub(r"\d+", "", item.node_name)
            else:
                keys[item] = roles.get(item, "files")
    members: dict[Hashable, list[Any]] = defaultdict(list)
    for item, key in keys.items():
        members[key].append(item)
    numbers = {key: number for number, key in enumerate(members)}
    grouped = nx.DiGraph()
    grouped.add_nodes_from(numbers.values())
    grouped.add_edges_from((numbers[keys[a]], numbers[keys[b]]) for a, b in graph.edges)
    boxes = [
        _files_box(key, items) if isinstance(key, str) else _step_box(items)
        for key, items in members.items()
    ]
    return Diagram(boxes, sorted(nx.transitive_reduction(grouped).edges))


def _without_plumbing(lineage: Lineage) -> nx.DiGraph:
    """Link the source files and those activities that do some work."""
    graph, makers = nx.DiGraph(), lineage.makers
    origins: dict[Activity, list[Activity | str]] = {}
    for activity in lineage.activities:
        informants = [origin for other in activity.informants for origin in origins[other]]
        if activity.interface.startswith(_PLUMBING) and not activity.generated:
            origins[activity] = informants
            continue
        origins[activity] = [activity]
        graph.add_node(activity)
        before = [*informants, *(makers.get(path, path) for path in activity.used)]
        graph.add_edges_from((item, activity) for item in before)
    return graph


def _files_box(role: str, paths: list[str]) -> Box:
    return Box(role, Path(paths[0]).name if len(paths) == 1 else count(len(paths), "file"), True)


def _step_box(activities: list[Activity]) -> Box:
    first = activities[0]
    name = first.node_name if len(activities) == 1 else f"{first.node_name} × {len(activities):,}"
    return Box(name, first.interface.rpartition(".")[2], False)
