"""Objects in memory, written to files so that they take the same way in as any file."""

import os
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd

from nipype_power.errors import InputError
from nipype_power.io.maps import list_maps
from nipype_power.io.names import participant_in
from nipype_power.io.tables.reading import find_id_column
from nipype_power.io.tables.writing import write_matrix
from nipype_power.notebook.result import Result

_SCANS = ("images", "timeseries", "matrices")
_DIGITS = 9  # all that single precision, in which brain data are held, can tell apart
_CIFTI_KINDS = {"ScalarAxis": "scalar", "SeriesAxis": "tseries", "LabelAxis": "label"}


class Stage:
    """A folder for the files that stand for objects."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count(1)

    def with_paths(self, settings: Mapping[str, Any], keywords: Iterable[str]) -> dict[str, Any]:
        """Return the settings with paths for the objects in some keywords, and the scans' IDs."""
        staged, table = dict(settings), settings.get("participants")
        if isinstance(table, pd.Series):
            table = table.to_frame()
        source = next((name for name in _SCANS if name in settings), None)
        if source:
            staged |= self._as_scans(source, settings[source])
        if isinstance(table, pd.DataFrame):
            staged["participants"] = self._participants(table, settings)
        for name in keywords:
            if isinstance(staged[name], Mapping):
                raise InputError(f"`{name}` takes no mapping. Give a list.")
            staged[name] = [path for item in _scans(staged[name]) for path in self._paths(item)]

        if not source or "participant_ids" in staged:
            return staged
        are_objects = not any(map(_is_path, _scans(settings[source])))
        if are_objects and not _have_ids(source, staged[source]):
            if isinstance(table, pd.DataFrame) and _was_reordered(table):
                raise InputError(
                    f"The {source} carry no IDs, and the participants' rows have been reordered. "
                    f"Give the {source} as a mapping from participant ID, or call reset_index() if "
                    "they are in the rows' new order."
                )
            staged["match_by_order"] = True
        return staged

    def _as_scans(self, source: str, data: Any) -> dict[str, Any]:
        """Return the settings that stand for a mapping or a stack of scans; none for a list."""
        if isinstance(data, Mapping | pd.Series):
            ids = [str(name) for name, own in data.items() for _ in _scans(own)]
            return {source: [own for _, own in data.items()], "participant_ids": ids}
        if isinstance(data, np.ndarray | pd.DataFrame) and source == "images":
            return {source: self._features(data)}
        if isinstance(data, np.ndarray) and data.ndim == 3:
            return {source: list(data)}
        return {}

    def _new_file(self, name: str) -> Path:
        path = self._folder / str(next(self._numbers)) / name
        path.parent.mkdir(parents=True)
        return path

    def _paths(self, item: Any) -> list[str]:
        """Return an item's one file, or those of the hemispheres of nilearn's surface image."""
        if not hasattr(getattr(item, "data", None), "parts"):
            return [self._path(item)]
        stem, paths = self._new_file("image"), []
        for side, values in item.data.parts.items():
            paths.append(f"{stem}_hemi-{side[0].upper()}.gii")
            _as_gifti(values, side).to_filename(paths[-1])
        return paths

    def _path(self, item: Any) -> str:
        if _is_path(item):
            return str(item)
        if isinstance(item, Result):
            return str(item.folder)
        if isinstance(item, pd.DataFrame):
            return self._write_numbers(item, "table")
        if isinstance(item, np.ndarray):
            if item.ndim > 2:
                raise InputError(
                    f"An array of shape {item.shape} does not say where its voxels lie. Give an "
                    "image, such as nibabel.Nifti1Image(array, affine)."
                )
            np.save(path := self._new_file("array.npy"), item)
        elif isinstance(item, nib.filebasedimages.FileBasedImage):
            image, extension = _unrounded(item)
            # The name may say whose image it is, and of which condition.
            origin = Path(item.get_filename() or "image")
            owner = participant_in(origin) or ""
            path = self._new_file(str(Path(owner, origin.name.partition(".")[0] + extension)))
            image.to_filename(path)
        else:
            raise InputError(
                f"A {type(item).__name__} cannot be read. Give a path, a nibabel or nilearn image, "
                "a DataFrame or an array."
            )
        return str(path)

    def _write(self, table: pd.DataFrame, name: str) -> str:
        path = self._new_file(f"{name}.tsv")
        table.to_csv(path, sep="\t", index=False, na_rep="n/a")
        return str(path)

    def _participants(self, table: pd.DataFrame, settings: Mapping[str, Any]) -> str:
        """Write a table with IDs in a column or in its index. Its cells may hold images."""
        if (column := settings.get("image_column")) in table:
            paths = table[column].map(self._path, na_action="ignore")
            table = table.assign(**{str(column): paths.map(os.path.abspath, na_action="ignore")})
        named = [level for level in table.index.names if level and level not in table]
        columns = table.reset_index(named) if named else table
        if not (settings.get("id_column") or find_id_column(list(map(str, columns)))):
            columns = columns.assign(participant_id=table.index.get_level_values(0))
        return self._write(columns, "participants")

    def _features(self, values: np.ndarray | pd.DataFrame) -> str:
        if values.ndim != 2:
            raise InputError("An array of images must be participants × features. Or give images.")
        if isinstance(values, np.ndarray):
            return self._path(values)
        table = values.rename(
            columns=lambda name: name if isinstance(name, str) else f"feature{name}"
        )
        if table.index.equals(pd.RangeIndex(len(table))) or find_id_column(list(table)):
            return self._write_numbers(table, "features")
        return self._write_numbers(table, "features", table.index.get_level_values(0))

    def _write_numbers(self, table: pd.DataFrame, name: str, ids: pd.Index | None = None) -> str:
        """Write a table that may be large: floats alone go ten times as fast as with pandas."""
        if not all(dtype.kind == "f" for dtype in table.dtypes):
            if ids is not None:
                table = table.set_index(ids.rename("participant_id")).reset_index()
            return self._write(table, name)
        path, header = self._new_file(f"{name}.tsv"), list(map(str, table.columns))
        values = table.to_numpy(float, na_value=np.nan)
        if ids is None:
            write_matrix(path, header, values, digits=_DIGITS)
        else:
            write_matrix(path, ["participant_id", *header], values, list(ids), digits=_DIGITS)
        return str(path)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _scans(value: Any) -> list[Any]:
    """Flatten lists, but not the tables and arrays in them."""
    if _is_path(value) or isinstance(value, pd.DataFrame | np.ndarray):
        return [value]
    return [x for item in value for x in _scans(item)] if isinstance(value, Iterable) else [value]


def _as_gifti(values: np.ndarray, side: str) -> nib.GiftiImage:
    """Return the image of one hemisphere's (vertices,) or (vertices, maps) values."""
    return nib.GiftiImage(
        darrays=[nib.gifti.GiftiDataArray(row) for row in np.atleast_2d(values.T).astype("f4")],
        meta=nib.gifti.GiftiMetaData(AnatomicalStructurePrimary=f"Cortex{side.title()}"),
    )


def _have_ids(source: str, paths: list[str]) -> bool:
    if any(map(participant_in, paths)):
        return True
    # A table of features, or a file with several maps, may name them inside.
    return source == "images" and any(scan.participant for scan in list_maps(paths))


def _was_reordered(table: pd.DataFrame) -> bool:
    index = table.index
    return index.name is None and index.dtype.kind in "iu" and not index.is_monotonic_increasing


def _unrounded(image: Any) -> tuple[Any, str]:
    """Return a copy of an image that is saved with the values that it has, and its extension."""
    if isinstance(image, nib.GiftiImage):
        return nib.GiftiImage(
            darrays=image.darrays, meta=image.meta, labeltable=image.labeltable
        ), ".gii"
    values = np.asanyarray(image.dataobj)
    if values.dtype.kind not in "iuf":
        values = values.astype(np.float32)
    if isinstance(image, nib.Cifti2Image):
        rows, columns = (type(image.header.get_axis(axis)).__name__ for axis in (0, 1))
        kind = ("p" if columns == "ParcelsAxis" else "d") + _CIFTI_KINDS.get(rows, "conn")
        return nib.Cifti2Image(values, image.header, dtype=values.dtype), f".{kind}.nii"
    if isinstance(image, nib.MGHImage):
        return nib.MGHImage(values.astype(np.float32), image.affine), ".mgh"
    header = image.header if isinstance(image, nib.Nifti1Pair) else None
    kind_of_image = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    return kind_of_image(values, image.affine, header, dtype=values.dtype), ".nii"
