"""The inputs that choose scans from a derivatives folder."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.declaration import ColumnName, Entity, File, Folder, Inputs, Many, One


@dataclass(frozen=True, kw_only=True)
class BidsInputs(Inputs):
    """A derivatives folder, and the entities of the scans to take from it."""

    bids_derivatives: Annotated[
        One, "the output folder of fMRIPrep, XCP-D, FitLins or nilearn", Folder(is_source=True)
    ] = None
    bids_dir: Annotated[
        One,
        "the raw BIDS dataset, for its events and participants tables; by default the dataset "
        "that contains the derivatives folder, or lies within it",
        Folder(),
    ] = None
    session_label: Annotated[Many, "analyze only these sessions"] = ()
    task: Annotated[Many, "the task to analyze, as in task-<label>"] = ()
    space: Annotated[Many, "the space of the scans to analyze, such as MNI152NLin2009cAsym"] = ()
    bids_filter: Annotated[
        Many,
        "select scans by any other BIDS entity, such as res=2 or run=1 run=2; the label none "
        "selects files without that entity",
        Entity(),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class BidsMapInputs(BidsInputs):
    """Ready maps, or BOLD runs to make them from."""

    contrast: Annotated[
        Many,
        "the first-level contrast to estimate from BOLD runs, such as 'face - house', or the "
        "contrast label of existing maps; with --images, the same as --group-contrast",
    ] = ()
    atlas: Annotated[Many, "to analyze edges: the atlas of XCP-D's time series"] = ()
    average_sessions: Annotated[bool, "average maps and scores over sessions"] = False


@dataclass(frozen=True, kw_only=True)
class BidsSeriesInputs(BidsInputs):
    """XCP-D's time series, or BOLD runs to take them from."""

    atlas: Annotated[Many, "the atlas of the time series"] = ()
    atlas_file: Annotated[
        One,
        "label image for extracting parcel time series from fMRIPrep's BOLD runs, in their space",
        File(),
    ] = None
    labels_file: Annotated[
        One,
        "table with the index and name of each parcel of the atlas file",
        File("--atlas-labels", needs="atlas_file"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class BidsRunInputs(BidsInputs):
    """BOLD runs to decode."""

    time_points: Annotated[bool, "classify the time points of a movie, not events"] = False


@dataclass(frozen=True, kw_only=True)
class JoinInputs(Inputs):
    """Inputs of `JoinParticipants`."""

    scan_participants: Annotated[Many, "ID of each scan"] = ()
    scan_sessions: Annotated[Many, "session of each scan"] = ()
    motion_files: Annotated[
        Many, "confounds or motion file of each scan, or None", File(has_gaps=True)
    ] = ()
    table_files: Annotated[Many, "participants, sessions and phenotype tables", File()] = ()
    columns: Annotated[Many, "the columns to take from these tables"] = ()
    label_columns: Annotated[Many, "further columns that must not be averaged"] = ()
    listed: Annotated[Many, "further IDs that get a row"] = ()
    id_column: Annotated[
        One, "the first table's column of IDs, if not named participant_id", ColumnName()
    ] = None
    add_unscanned: Annotated[bool, "also list participants of the table who have no scan"] = True
    by_session: Annotated[bool, "give each session a row, named in the column ses"] = False
    exclude: Annotated[Many, "IDs to leave out, whatever their motion"] = ()
