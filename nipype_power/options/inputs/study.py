"""The parts that analyses share: participants, columns, maps, regions and connectivity."""

from dataclasses import dataclass
from typing import Annotated

from nipype_power.options.base import POSITIVE
from nipype_power.options.connectome import FramesIn, MaxDisplacement
from nipype_power.options.declaration import (
    ColumnName,
    File,
    Form,
    Inputs,
    Many,
    ModelTerm,
    One,
    Participant,
)
from nipype_power.options.first_level import MaxMeanFD

HOLDS_LABELS: dict[str, bool | None] = {
    "behavior": False,
    "confounds": None,
    "site": True,
    "family": True,
    "stratify": None,
    "group": True,
    "condition": True,
}
"""The roles that a column can have. With None, its cells decide between labels and numbers."""


@dataclass(frozen=True, kw_only=True)
class CohortInputs(Inputs):
    """Whose scans they are, and who is analyzed."""

    participants_file: Annotated[
        One,
        "TSV, CSV or xlsx with a row for each participant, or for each image",
        File("--participants"),
    ] = None
    id_column: Annotated[One, "column of IDs, if not participant_id or the like", ColumnName()] = (
        None
    )
    participant_ids: Annotated[
        Many, "the ID of each file or map, if the paths hold no sub-<ID>", Participant()
    ] = ()
    participant_label: Annotated[
        Many, "analyze only these participants; the prefix sub- is optional", Participant()
    ] = ()
    exclude: Annotated[Many, "participants to leave out; the report lists them", Participant()] = ()
    max_mean_fd: MaxMeanFD = None

    @property
    def allows_gaps(self) -> bool:
        """Whether someone who lacks a measure or a condition stays in for the others."""
        return False

    @property
    def holds_labels(self) -> dict[str, bool | None]:
        """`HOLDS_LABELS` for this analysis."""
        return HOLDS_LABELS


@dataclass(frozen=True, kw_only=True)
class ModelInputs(CohortInputs):
    """The columns of a model."""

    behavior: Annotated[
        Many,
        "columns of the behavioral measures to relate to the brain",
        ColumnName(role="behavior"),
    ] = ()
    confounds: Annotated[
        Many, "columns to control for; text is categorical", ColumnName(role="confounds")
    ] = ()
    categorical: Annotated[
        Many, "numeric columns to treat as categorical", ColumnName(role="categorical")
    ] = ()
    site: Annotated[
        One, "column of sites; each site's mean is removed", ColumnName(role="site")
    ] = None
    family: Annotated[
        One, "column of family IDs; relatives are resampled together", ColumnName(role="family")
    ] = None


@dataclass(frozen=True, kw_only=True)
class MapInputs(CohortInputs):
    """Participants' maps."""

    in_files: Annotated[
        Many,
        "one map per participant and condition: 3-D or 4-D images, CIFTI, GIFTI or a table of "
        "features",
        File("--images", is_source=True),
    ] = ()
    image_column: Annotated[
        One, "the table's column that names each row's image", ColumnName(is_source=True)
    ] = None
    mask_file: Annotated[
        One,
        "analysis mask, on surfaces one file per hemisphere; by default, the features that have "
        "data in every map",
        File("--mask", by_hemisphere=True),
    ] = None


@dataclass(frozen=True, kw_only=True)
class RegionInputs(Inputs):
    """Named sets of features."""

    regions_file: Annotated[
        One,
        "regions to analyze: a label image on any grid, a 4-D atlas, masks, each hemisphere's "
        "label.gii or .annot, a dlabel file, or a table of spheres (name, x, y, z, radius)",
        File("--regions", by_hemisphere=True),
    ] = None
    region_names_file: Annotated[
        One,
        "names of the regions: a table of index and name, a FreeSurfer lookup table or FSL's XML; "
        "by default from the dseg.tsv beside the atlas, or from the atlas itself",
        File("--region-names", needs="regions_file"),
    ] = None
    region_radius_mm: Annotated[
        float | None,
        "radius of the spheres in mm, if their table gives none",
        POSITIVE,
        Form(needs="regions_file"),
    ] = None
    allow_empty_regions: Annotated[
        bool, "leave out, and list, regions without data", Form(needs="regions_file")
    ] = False

    @property
    def region_files(self) -> list[str]:
        """The one or more files of regions."""
        files: str | Many = self.regions_file or []
        return [files] if isinstance(files, str) else list(files)


@dataclass(frozen=True, kw_only=True)
class AnatomyInputs(Inputs):
    """What figures are drawn on, and what names the peaks. No statistic depends on these."""

    anatomy_file: Annotated[
        One,
        "a 3-D image to draw the maps on; by default, in MNI space, the ICBM 152 template",
        File("--anatomy"),
    ] = None
    peak_atlas_file: Annotated[
        One,
        "an atlas that names the peaks, in any form that regions can have; by default, for "
        "volumes in MNI space, AAL",
        File("--peak-atlas", by_hemisphere=True),
    ] = None
    peak_atlas_names_file: Annotated[
        One,
        "names of the peak atlas' labels; by default from the dseg.tsv beside it, or from the "
        "atlas itself",
        File("--peak-atlas-names", needs="peak_atlas_file"),
    ] = None
    mni: Annotated[
        bool, "treat the volumes as being in MNI space, although their files do not show it"
    ] = False
    not_mni: Annotated[
        bool, "treat the volumes as not being in MNI space, and use no MNI template or atlas"
    ] = False


@dataclass(frozen=True, kw_only=True)
class ConnectomeInputs(Inputs):
    """Connectivity in place of maps."""

    timeseries_files: Annotated[
        Many,
        "to analyze edges: frames × parcels of each scan, or its connectivity matrix; a "
        "participant's scans of one condition are averaged",
        File("--timeseries", is_source=True),
    ] = ()
    motion_files: Annotated[
        Many,
        "motion file of each scan; by default XCP-D's, beside the time series",
        File(has_gaps=True, needs="timeseries_files"),
    ] = ()
    outliers_files: Annotated[
        Many,
        "censoring file of each scan, with 1 for each censored frame; by default XCP-D's",
        File(has_gaps=True, needs="timeseries_files"),
    ] = ()
    max_displacement_mm: Annotated[MaxDisplacement, Form(needs="timeseries_files")] = None
    frames_in: Annotated[FramesIn, Form(needs="timeseries_files")] = None
    networks_file: Annotated[
        One,
        "table of each parcel's network, which orders the figures; regress also tests each pair "
        "of networks",
        File("--networks"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class StudyInputs(AnatomyInputs, ConnectomeInputs, RegionInputs, ModelInputs, MapInputs):
    """One map and one table row for each participant."""

    surfaces: Annotated[
        Many,
        "meshes for GIFTI, FreeSurfer or CIFTI data: each side's midthickness, or its white and "
        "pial; by default the derivatives folder's, TemplateFlow's on disk, or fsaverage5",
        File(),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class DesignInputs(StudyInputs):
    """One map for each participant and condition."""

    group: Annotated[
        One,
        "what defines the groups: a column of the table, or an entity of the file names",
        ColumnName(role="group"),
    ] = None
    condition: Annotated[
        Many,
        "what defines the conditions: a column of a table with one row per image, an entity of "
        "the file names (such as contrast or ses), or suffix for a name's last word; several are "
        "crossed as factors",
        ColumnName(role="condition"),
    ] = ()
    conditions: Annotated[
        Many, "the conditions, or levels of factors, to analyze; by default all", ModelTerm()
    ] = ()
    contrasts: Annotated[
        Many,
        "group-level contrasts, such as 'heat - warmth', 'young - old', 'mean' or 'pain=(a + b) / "
        "2 - c'; an F test is 'a - b; b - c', an interaction 'modality:level', and a difference "
        "in slopes 'autism:age - control:age'",
        ModelTerm("--group-contrast"),
    ] = ()
