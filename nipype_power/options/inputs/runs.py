"""The inputs of the nodes that work on each participant's scans, before a group analysis."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.declaration import (
    File,
    Inputs,
    Many,
    ModelTerm,
    One,
)


@dataclass(frozen=True, kw_only=True)
class RunInputs(Inputs):
    """BOLD runs, their events, and the contrasts to estimate."""

    in_files: Annotated[
        Many,
        "preprocessed BOLD runs: 4-D volumes, CIFTI, or GIFTI of one or both hemispheres",
        File(),
    ] = ()
    events_files: Annotated[Many, "BIDS events of each run, or one table for all", File()] = ()
    confounds_files: Annotated[Many, "confounds or motion file of each run", File()] = ()
    mask_files: Annotated[
        Many,
        "brain mask of each run, or one for all; by default computed from the image intensity",
        File(),
    ] = ()
    surfaces: Annotated[
        Many, "meshes to smooth along; by default the participant's or a template's", File()
    ] = ()
    sessions: Annotated[Many, "session of each run; sessions weigh equally"] = ()
    contrasts: Annotated[
        Many, "contrasts to estimate, such as 'face - house' or 'load=(a + b) / 2 - c'", ModelTerm()
    ] = ()
    split_by: Annotated[
        One,
        "write separate maps for each label of this entity, such as ses; half splits each run in "
        "two",
    ] = None


@dataclass(frozen=True, kw_only=True)
class FirstLevelInputs(RunInputs):
    """Inputs of `FirstLevelContrast`: the runs of one participant."""

    participant_id: Annotated[
        One, "ID for the maps' file names; by default the sub-<ID> of the first run"
    ] = None


@dataclass(frozen=True, kw_only=True)
class GroupRunInputs(RunInputs):
    """Inputs of `GroupRuns`: the runs of a study."""

    participant_ids: Annotated[Many, "ID of each run, if the paths hold no sub-<ID>"] = ()


@dataclass(frozen=True, kw_only=True)
class ParcelInputs(Inputs):
    """Inputs of `ParcelTimeSeries`."""

    in_file: Annotated[One, "preprocessed 4-D BOLD run", File()] = None
    atlas_file: Annotated[One, "label image in the run's space, on any grid", File()] = None
    labels_file: Annotated[One, "table with the index and name of each parcel", File()] = None
    confounds_file: Annotated[One, "the run's confounds or motion file", File()] = None
    mask_file: Annotated[One, "the run's brain mask", File()] = None


@dataclass(frozen=True, kw_only=True)
class AverageInputs(Inputs):
    """Inputs of `AverageMaps`."""

    in_files: Annotated[Many, "maps of runs or sessions", File()] = ()
    participant_ids: Annotated[
        Many, "participant ID of each map, if the paths hold no sub-<ID>"
    ] = ()
    sessions: Annotated[Many, "session of each map; sessions weigh equally"] = ()
    split_by: Annotated[One, "write separate maps for each label of this entity, such as ses"] = (
        None
    )
    keep_zeros: Annotated[bool, "treat zeros in a volume as data, not as background"] = False
