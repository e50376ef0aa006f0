"""CIFTI files, with the long list of grayordinates parsed once for a whole study."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import nibabel as nib
import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.cifti2.parse_cifti2 import Cifti2Parser
from nibabel.openers import ImageOpener

from nipype_power.errors import InputError
from nipype_power.io.images.files import check_claim, reading
from nipype_power.methods.arrays import Array

_CIFTI_EXTENSION = 32
_NAME = "@name@"


@dataclass(frozen=True)
class Cifti:
    """An opened file: nibabel's axes along its ``rows`` (maps or frames) and its ``columns``."""

    path: str
    rows: Any
    columns: Any
    stored: ArrayProxy

    def read(self) -> Array:
        """Return the (rows, columns) values in single precision."""
        with reading(self.path):
            return np.asarray(self.stored, dtype=np.float32)


def open_cifti(path: str | Path) -> Cifti | None:
    """Read a CIFTI file's header, or return None for a file of another format."""
    with reading(path):
        if not nib.Cifti2Image.path_maybe_image(path)[0]:
            return None
        with ImageOpener(str(path)) as stream:
            header = nib.Nifti2Header.from_fileobj(stream, check=False)
        shape = header.get_data_shape()[4:]
        check_claim(Path(path), shape, header.get_data_dtype())
        xml = b"".join(e.content for e in header.extensions if e.get_code() == _CIFTI_EXTENSION)
        axes = {
            int(dimension): _parse_axis(ElementTree.tostring(mapping))
            for mapping in ElementTree.fromstring(xml).iter("MatrixIndicesMap")
            for dimension in mapping.get("AppliesToMatrixDimension", "").split(",")
        }
        if len(shape) != 2 or shape != tuple(len(axes.get(index, ())) for index in (0, 1)):
            raise InputError(f"The axes of {path} do not describe its matrix. Create it again.")
        return Cifti(str(path), axes[0], axes[1], ArrayProxy(str(path), header).reshape(shape))


@lru_cache(maxsize=8)
def _parse_axis(mapping: bytes) -> Any:
    parser = Cifti2Parser()
    parser.parse(string=b'<CIFTI Version="2"><Matrix>' + mapping + b"</Matrix></CIFTI>")
    return nib.cifti2.cifti2_axes.from_index_mapping(parser.header.matrix[0])


def scalar_header(columns: Any) -> bytes:
    """Describe a map along an axis. That is slow, so it is done once for all maps."""
    return nib.Cifti2Header.from_axes((nib.cifti2.ScalarAxis([_NAME]), columns)).to_xml()


def write_scalars(values: Array, name: str, header: bytes, path: Path) -> None:
    """Write one named map, with the ``header`` that `scalar_header` gave."""
    image = nib.Nifti2Image(values.reshape(1, 1, 1, 1, 1, -1), None)
    intent = "ConnParcelScalr" if b'"CIFTI_INDEX_TYPE_PARCELS"' in header else "ConnDenseScalar"
    image.header.set_intent(intent, name=intent)
    xml = header.replace(_NAME.encode(), escape(name).encode(), 1)
    image.header.extensions.append(nib.nifti1.Nifti1Extension(_CIFTI_EXTENSION, xml))
    path.write_bytes(image.to_bytes())
