"""What every report on a study says about its participants, columns and mask."""

from collections.abc import Collection
from typing import Protocol

import numpy as np

from nipype_power.io.cohort.design import Design
from nipype_power.io.maps import MaskSummary
from nipype_power.io.spaces import RegionSpace, Space, VolumeSpace
from nipype_power.io.study import Study
from nipype_power.reports.brain import Panel, map_figure
from nipype_power.reports.content import Figure, Section, Table
from nipype_power.reports.wording import count, listing, sentences


class Sample(Protocol):
    """The participants of a `Study`, or of any other data that were matched to a table."""

    @property
    def participants(self) -> list[str]:
        """Those who were analyzed."""

    @property
    def design(self) -> Design:
        """Their columns."""

    @property
    def left_out(self) -> dict[str, str]:
        """The reason for each of the others."""


def describe_sample(study: Study) -> str:
    """Return the first sentence of a methods paragraph."""
    left_out = f" ({len(study.left_out)} more were left out)" if study.left_out else ""
    return sentences(
        f"We analyzed {count(study.space.n_features, study.space.unit)} in "
        f"{count(len(study.participants), 'participant')}{left_out}.",
        study.space.describe(),
    )


def controlling_for(study: Sample, *, but: Collection[str] = ()) -> str:
    """Return ", controlling for ..." or nothing; ``but`` are covariates that are tested."""
    names = study.design.names("confounds") + study.design.names("site")
    names = [name for name in names if name not in but]
    return f", controlling for {listing(names)}" if names else ""


def mask_blocks(space: Space, summary: MaskSummary) -> list[str | Figure | Table]:
    """Say, and for a volume show, which features were analyzed."""
    if isinstance(space, RegionSpace):
        return [space.describe(), *mask_blocks(space.source, summary)]
    origin = {
        "given": "They are those of the given mask",
        "resampled": "They are those of the given mask, resampled to the images' grid",
        "derived": "No mask was given, so they are all that have data",
    }[summary.origin]
    dropped = {"missing in some maps": summary.n_missing, "constant": summary.n_constant}
    without = listing([f"{number:,} {why}" for why, number in dropped.items() if number])
    text = sentences(
        f"The analysis covers {count(space.n_features, space.unit)}.",
        f"{origin}{', without ' if without else ''}{without}.",
        space.describe(),
    )
    if not isinstance(space, VolumeSpace):
        return [text]
    panel = Panel("Analysis mask", np.ones(space.n_features))
    caption = "The voxels that were analyzed. Check that they cover the brain and little else."
    return [
        text,
        map_figure("mask", caption, space, [panel], label=None, colormap="Blues", limits=(0, 2.5)),
    ]


def study_section(study: Study) -> Section:
    """Return the section on who and what was analyzed."""
    return Section("Data", participant_blocks(study) + mask_blocks(study.space, study.mask_summary))


def participant_blocks(study: Sample) -> list[str | Figure | Table]:
    """Say who was analyzed, and how each column was read."""
    left_out = f"{len(study.left_out):,} left out" if study.left_out else "nobody was left out"
    blocks: list[str | Figure | Table] = [
        f"{count(len(study.participants), 'participant')} entered the analysis; {left_out}."
    ]
    if study.left_out:
        rows = list(study.left_out.items())
        blocks.append(Table("Who was left out", ["Participant", "Reason"], rows, len(rows) > 12))
    columns = [
        (column.name, role, column.describe())
        for role, columns in study.design.roles.items()
        for column in columns
    ]
    if columns:
        blocks.append(Table("How each column was read.", ["Column", "Role", "Read as"], columns))
    return blocks
