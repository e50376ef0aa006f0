"""The inputs of decoding."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.declaration import (
    ColumnName,
    File,
    Form,
    Many,
    One,
)
from nipype_power.options.inputs.study import MapInputs, RegionInputs


@dataclass(frozen=True, kw_only=True)
class SampleInputs(MapInputs):
    """BOLD runs or images, and their classes. Without events or labels, time points are classes.

    A run's other files are paired by the entities in their names, or else by their order.
    """

    bold_files: Annotated[
        Many,
        "realigned 4-D runs on one grid, or tables with a row for each volume",
        File("--bold", is_source=True),
    ] = ()
    events_files: Annotated[
        Many, "BIDS events: one file per run, or one for all", File("--events", needs="bold_files")
    ] = ()
    labels_files: Annotated[
        Many,
        "tables with the class of each volume: one per run, or one for all",
        File("--labels", needs="bold_files"),
    ] = ()
    confounds_files: Annotated[
        Many, "each run's fMRIPrep confounds or motion parameters", File(needs="bold_files")
    ] = ()
    run_mask_files: Annotated[
        Many,
        "each run's brain mask; a participant's are intersected",
        File("--run-masks", needs="bold_files"),
    ] = ()
    second_bold_files: Annotated[
        Many,
        "runs of another acquisition to compare, on any grid",
        File("--second-bold", needs="bold_files"),
    ] = ()
    sessions: Annotated[
        Many, "each run's session, if the paths hold no ses-<ID>", Form(needs="bold_files")
    ] = ()
    site: Annotated[
        One,
        "column of sites, for leave-one-site-out cross-validation",
        ColumnName(role="site"),
    ] = None
    family: Annotated[
        One,
        "column of family IDs; relatives stay together in folds and permutations",
        ColumnName(role="family"),
    ] = None
    confounds: Annotated[
        Many,
        "columns to regress out of the images within each fold; text is categorical",
        ColumnName(role="confounds"),
    ] = ()
    categorical: Annotated[
        Many, "numeric columns to treat as categorical", ColumnName(role="categorical")
    ] = ()
    surfaces: Annotated[
        Many, "meshes for GIFTI or CIFTI data; by default found as for regress", File()
    ] = ()


@dataclass(frozen=True, kw_only=True)
class DecodingInputs(RegionInputs, SampleInputs):
    """Inputs of `LDAClassification`."""

    cross: Annotated[
        One,
        "cross-decode: train on each value of this variable and test on each other one. It is a "
        "column of the events or labels, or an entity of the file names, such as task or ses",
        ColumnName(),
    ] = None
    control_bold_files: Annotated[
        Many,
        "runs of another movie, which should be classified at chance",
        File("--control-bold", needs="bold_files"),
    ] = ()
    gaze_files: Annotated[
        Many,
        "each run's eye tracking: a table with columns x and y, from the movie's start",
        File(needs="bold_files"),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class SearchlightInputs(SampleInputs):
    """Inputs of `Searchlight`."""

    centers_file: Annotated[
        One,
        "mask of the searchlight centers; by default the whole analysis mask",
        File("--centers"),
    ] = None
