"""The findings that an output folder holds."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from nipype_power.errors import InputError
from nipype_power.io.first_study.claims import Claim, ClaimedEffect
from nipype_power.io.first_study.folder import FirstFolder
from nipype_power.io.maps import list_maps
from nipype_power.io.names import entity_labels
from nipype_power.io.spaces import RegionSpace, Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.estimate import Estimate
from nipype_power.methods.findings import finding_numbers, group_findings
from nipype_power.methods.replication.comparison import FirstTest, Shrinkage
from nipype_power.methods.replication.noncentral import EffectScale, Noncentral
from nipype_power.methods.resampling import group_rows

_BY_REGION = "regions.tsv"


def read_stored(
    folder: FirstFolder, names: Collection[str], second: Space, seed: int
) -> tuple[Space, list[ClaimedEffect]]:
    """Return a first analysis' space, and the findings of the named measures or contrasts.

    Regions are taken by name if the ``second`` sample has regions too, and else as painted.
    """
    tables = folder.find(f"*_stat-*_{_BY_REGION}")
    by_name = bool(tables) and isinstance(second, RegionSpace)
    (scan,) = list_maps(tables[:1] if by_name else folder.require("*desc-analysis_mask.*"))
    space = scan.source.space()
    inside = scan.source.read_first(space)
    space = replace(space, mask=np.isfinite(inside) & (by_name | (inside != 0)))
    read = partial(folder.read_map, space=space, ending=_BY_REGION if by_name else "statmap.*")
    if folder.kind == "latent_variables":
        return space, list(_latent_variables(folder, read))
    effects = []
    headlines = folder.results[folder.kind]
    for name, label in zip(headlines, entity_labels(list(headlines)), strict=True):
        if name in names and _n_found(headlines[name]):
            effect = _effect(folder, name, partial(read, f"contrast-{label}"), space, seed)
            if tables and not by_name:
                means = [replace(c, weights=np.ones(len(c.members))) for c in effect.claims]
                effect = replace(effect, claims=means)
            effects.append(effect)
    return space, effects


def with_findings(folder: FirstFolder, tested: dict[str, str]) -> dict[str, str]:
    """Keep the measures or contrasts that are needed, or raise `InputError` if nothing passed."""
    found = folder.results[folder.kind]
    if folder.kind == "latent_variables":
        has_any, what = any(_is_significant(row, folder) for row in found), "latent variable"
    else:
        tested = {name: own for name, own in tested.items() if _n_found(found[name])}
        has_any, what = bool(tested), "finding"
    if not has_any:
        raise InputError(
            f"The analysis in {folder.path} has no significant {what}, so there is nothing to "
            "replicate. To test places of your own choice, give a map or a table of coordinates."
        )
    return tested


def _n_found(headline: Mapping[str, Any]) -> int:
    return headline.get("n_findings", headline["n_significant"]["fwe"]) or 0


def _is_significant(row: Mapping[str, Any], folder: FirstFolder) -> bool:
    return row["p"] is not None and row["p"] <= folder.results["settings"]["alpha"]


def _effect(
    folder: FirstFolder, name: str, read: Callable[[str], Array], space: Space, seed: int
) -> ClaimedEffect:
    """Return the findings of one measure or contrast; ``read`` gives its map of a statistic."""
    headlines = folder.results[folder.kind]
    headline = headlines[name]
    df, numerator_df, peak = headline["df"], headline["numerator_df"], headline["peak"]
    distribution = Noncentral(df, numerator_df, numerator_df > 1)
    d_per_t = peak["cohens_d"] / peak["t"] if peak.get("cohens_d") else None
    heights = distribution.height(read("F" if distribution.is_f else "t"))
    sizes = read("r" if d_per_t is None else "d")

    rows: dict[int, dict[str, str]] = {}
    shrinkage = None
    if "n_findings" in headline:
        numbers = read("finding").round().astype(int)
        # The table lists the effects one after another.
        earlier = takewhile(lambda other: other is not headline, headlines.values())
        before = sum(map(_n_found, earlier))
        own = folder.rows("findings.tsv")[before : before + headline["n_findings"]]
        rows = {int(row["finding"]): row for row in own}
    else:  # version 0.1 had maps only, and its answer was that of the voxelwise test
        alpha, p_fwe = folder.results["settings"]["alpha"], read("pfwe")
        # A p of exactly alpha was rounded up when it was stored in single precision.
        found = group_findings(p_fwe, alpha * (1 + 1e-6), heights, sizes, space.graph())
        numbers = finding_numbers(found, space.n_features)
        shrinkage = Shrinkage.of_map(heights, distribution, read("p"), p_fwe, seed)

    claims, inside = [], np.flatnonzero(numbers)
    for members in (inside[group] for group in group_rows(numbers[inside])):
        number, top = int(numbers[members[0]]), members[np.abs(heights[members]).argmax()]
        row = rows.get(number, {})
        claims.append(
            Claim(
                number=number,
                place=row.get("peak") or space.locate(top)["label"],
                members=members,
                sign=int(np.sign(heights[top])),
                effect_size=float(sizes[members].mean()),
                heights=heights[members],
                expected=_estimate(row, "expected_effect_size"),
                probability=float(row.get("replication_probability", math.nan)),
            )
        )
    test = FirstTest(
        n=headline.get("n_participants", folder.results["n_participants"]),
        threshold=float(np.abs(heights[inside]).min()),
        distribution=distribution,
        scale=EffectScale(df + numerator_df, d_per_t),
        shrinkage=shrinkage,
    )
    return ClaimedEffect(name=name, claims=claims, test=test)


def _estimate(row: Mapping[str, Any], name: str) -> Estimate[float] | None:
    estimate = Estimate.from_row(row, name)
    return None if np.isnan(estimate).any() else estimate


def _latent_variables(folder: FirstFolder, read: Callable[..., Array]) -> Iterator[ClaimedEffect]:
    """Give each significant LV; that of a multiblock analysis once for each block."""
    table, results = folder.rows("effects.tsv"), folder.results
    for lv in (row for row in results["latent_variables"] if _is_significant(row, folder)):
        weights = read(f"lv-{lv['lv']}", "salience")
        blocks: dict[bool, dict[tuple[str, str, str], float]] = {}
        for row in (row for row in table if int(row["lv"]) == lv["lv"]):
            is_mean = "mean_score" in row
            cell = row.get("group", ""), row.get("condition", ""), row.get("measure", "")
            key = (*cell[:2], "" if is_mean else cell[2])
            blocks.setdefault(is_mean, {})[key] = float(row["salience"])
        for is_mean, saliences in blocks.items():
            claim = Claim(
                number=lv["lv"],
                place="the whole pattern",
                members=np.arange(len(weights)),
                sign=1,
                weights=weights,
                effect_size=math.nan if is_mean else lv.get("in_sample_r") or math.nan,
                expected=None if is_mean else _estimate(lv, "held_out_r"),
            )
            block = ", task" if is_mean else ", behavior"
            test = FirstTest(n=results["n_participants"], level=results["settings"]["alpha"])
            name = f"LV {lv['lv']}{block if len(blocks) > 1 else ''}"
            yield ClaimedEffect(name=name, claims=[claim], test=test, saliences=saliences)
