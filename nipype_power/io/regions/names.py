"""The names of an atlas' labels."""

import re
from pathlib import Path
from xml.etree import ElementTree

from nipype_power.errors import InputError
from nipype_power.io.names import entities, refuse_repeats
from nipype_power.io.tables import TextTable, read_table
from nipype_power.io.tables.columns import read_matrix
from nipype_power.io.tables.text import read_lines

_NUMBER_HEADERS = ("index", "id", "number", "value", "ROI label", "label")
_NAME_HEADERS = ("name", "ROI name", "label name", "region", "label")
_LOOKUP_LINE = re.compile(r"\s*(\d+)\s+([^\s,;]+(?: [^\s\d]\S*)*)(?:\s+[\d.]+)*\s*")


def names_beside(atlas_file: str | Path) -> Path | None:
    """Return the table that is named like an atlas, or the ``dseg.tsv`` that BIDS gives it."""
    path = Path(atlas_file)
    stem = path.name.partition(".nii")[0].partition(".label")[0].partition(".dlabel")[0]
    if (twin := path.with_name(f"{stem}.tsv")).is_file():
        return twin
    suffix, own = stem.rpartition("_")[2], entities(path.name).items()
    tables = path.parent.glob(f"*{suffix}.tsv") if suffix in ("dseg", "probseg") else ()
    fitting = [table for table in sorted(tables) if entities(table.name).items() <= own]
    return max(fitting, key=lambda table: len(entities(table.name)), default=None)


def read_names(path: str | Path) -> dict[int, str]:
    """Read each label's name: from a BIDS table, FreeSurfer's lookup table or FSL's XML file."""
    path = Path(path)
    if path.suffix.lower() == ".xml":
        return _read_fsl(path)
    lines = [line.partition("#")[0] for line in read_lines(path)]
    matches = [_LOOKUP_LINE.fullmatch(line) for line in lines if line.strip()]
    if all(matches):
        pairs = [(int(match[1]), match[2]) for match in matches if match]
    else:
        pairs = _read_columns(read_table(path))
    numbers = [str(number) for number, _ in pairs]
    refuse_repeats(numbers, lambda at, _: f"{path.name} names label {numbers[at]} twice. Keep one.")
    return dict(pairs)


def name_column(table: TextTable) -> str | None:
    """Return the header of a table's names of regions."""
    return table.first_of(_NAME_HEADERS)


def _read_columns(table: TextTable) -> list[tuple[int, str]]:
    names = name_column(table) or "name"
    column = next((h for h in _NUMBER_HEADERS if table.matching(h) and h != names), "index")
    numbers = read_matrix(table, [table.find(column)])[:, 0].tolist()
    if not all(number.is_integer() for number in numbers):
        raise InputError(f"Column '{column}' of {table.name} needs a whole number in each row.")
    return list(zip(map(int, numbers), table.cells(names), strict=True))


def _read_fsl(path: Path) -> dict[int, str]:
    try:
        atlas = ElementTree.parse(path).getroot()
        # A probabilistic atlas counts its volumes from 0, and its label images from 1.
        first = atlas.findtext("header/type", "").lower().startswith("probab")
        return {
            int(label.attrib["index"]) + first: (label.text or "").strip()
            for label in atlas.iterfind("data/label")
        }
    except (ElementTree.ParseError, KeyError, ValueError):
        raise InputError(
            f"{path} is not the XML file of an FSL atlas. Give a table with the columns index "
            "and name."
        ) from None
