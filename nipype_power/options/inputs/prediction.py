"""The inputs of prediction from connectivity."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.declaration import (
    ColumnName,
    File,
    Form,
    Many,
    One,
)
from nipype_power.options.inputs.study import HOLDS_LABELS, CohortInputs, ModelInputs


@dataclass(frozen=True, kw_only=True)
class SeriesInputs(CohortInputs):
    """Time series or ready connectivity, one or more scans a participant."""

    in_files: Annotated[
        Many,
        "frames × parcels of each scan, or its connectivity: tables, CIFTI or arrays",
        File("--timeseries", is_source=True),
    ] = ()
    are_matrices: Annotated[
        bool,
        "require the files to be connectivity matrices, instead of guessing from their shape",
        Form(""),
    ] = False
    motion_files: Annotated[
        Many,
        "motion file of each scan; by default XCP-D's, beside the time series",
        File(has_gaps=True),
    ] = ()
    outliers_files: Annotated[
        Many,
        "censoring file of each scan, with 1 for each censored frame; by default XCP-D's",
        File(has_gaps=True),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class ScoredSeriesInputs(ModelInputs, SeriesInputs):
    """Scans, and a table with scores or labels for each participant."""

    behavior: Annotated[
        Many,
        "columns to predict; text, --categorical codes and columns of two values are classes",
        ColumnName(role="behavior"),
    ] = ()

    @property
    def holds_labels(self) -> dict[str, bool | None]:  # noqa: D102
        return HOLDS_LABELS | {"behavior": None}


@dataclass(frozen=True, kw_only=True)
class PredictionInputs(ScoredSeriesInputs):
    """Inputs of `ConnectomePrediction`."""

    networks_file: Annotated[
        One,
        "table of each parcel's network, to predict from each pair of networks and without each "
        "network",
        File("--networks"),
    ] = None
    stratify: Annotated[
        One, "column to balance across folds; numbers are binned", ColumnName(role="stratify")
    ] = None
    transfer_by: Annotated[
        One,
        "column that divides the participants into samples, such as sites: train on the largest, "
        "and predict the others",
        ColumnName(role="group"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ApplicationInputs(ScoredSeriesInputs):
    """Inputs of `ApplyConnectomeModel`. The columns are by default those of the model."""

    model_file: Annotated[
        One, "the model.json of a prediction; the command takes its folder too", File("MODEL")
    ] = None
