"""A study: a cohort whose maps have been read."""

from dataclasses import asdict, dataclass
from typing import Any

from nipype_power.io.cohort import Cohort
from nipype_power.io.cohort.design import Design
from nipype_power.io.maps import Maps, MaskSummary
from nipype_power.io.spaces import Space
from nipype_power.methods.arrays import Array
from nipype_power.methods.layout import Layout


@dataclass(frozen=True)
class Study:
    """Participants in the order of their IDs, so that no result depends on the order of the input.

    Attributes
    ----------
    participants : list of str
    brain : (rows, features) array
        A row for each participant and condition, as in the design.
    space : Space
    design : Design
    left_out : dict
        The reason for each participant who was not analyzed.
    mask_summary : MaskSummary
    cautions : tuple of str
        What looks wrong with the images.
    """

    participants: list[str]
    brain: Array
    space: Space
    design: Design
    left_out: dict[str, str]
    mask_summary: MaskSummary
    cautions: tuple[str, ...] = ()

    @classmethod
    def of(cls, cohort: Cohort, maps: Maps) -> "Study":
        """Join a cohort and the maps of its rows."""
        return cls(
            cohort.participants,
            maps.values,
            maps.space,
            cohort.design,
            cohort.left_out,
            maps.mask_summary,
            cohort.cautions + maps.cautions,
        )

    def summary(self) -> dict[str, Any]:
        """Return who and what was analyzed, for ``results.json``."""
        return {
            "n_participants": len(self.participants),
            "n_features": self.space.n_features,
            "columns": {role: self.design.names(role) for role in self.design.roles},
            "left_out": self.left_out,
            "cautions": self.cautions,
            "mask": asdict(self.mask_summary),
        }


def row_participants(study: Study | Cohort) -> list[str]:
    """Return whose each row is."""
    return list(study.design.participants)


def design_arguments(study: Study | Cohort) -> dict[str, Any]:
    """Return the labels and confounds that the methods for groups and conditions take."""
    conditions = study.design.factors("condition")
    return study.design.model_arguments() | {
        "participants": row_participants(study) if conditions else None,
        "conditions": conditions,
        "groups": study.design.factors("group"),
    }


def layout_of(study: Study | Cohort) -> Layout:
    """Return who is in which cell. It has gaps only if the analysis' inputs allow them."""
    return Layout.of(study.design.n_rows, **design_arguments(study), gaps=True)
