import gzip
import tracemalloc

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from nipype_power.errors import InputError
from nipype_power.io import sizes
from nipype_power.io.names import id_key
from nipype_power.io.tables import read_table, text
from nipype_power.io.tables.columns import read_column, read_conditions, read_matrix
from nipype_power.io.tables.writing import write_tsv
from nipype_power.options import ReadingOptions

SCORES = [1499.25, -0.5, np.nan, 12.0, 987.75, 3.5]
SITES = ["Zürich", "São Paulo", "Zürich", "New York", "New York", "São Paulo"]
CLEAN = "participant_id\tsite\treaction_time\n" + "".join(
    f"sub-0{number}\t{site}\t{score}\n".replace("nan", "n/a")
    for number, (site, score) in enumerate(zip(SITES, SCORES, strict=True), 1)
)
CSV, EUROPEAN = CLEAN.replace("\t", ","), CLEAN.replace("\t", ";").replace(".", ",")
SAVED = {
    "commas": CSV.encode(),
    "semicolons and decimal commas": EUROPEAN.encode("cp1252"),
    "tabs and decimal commas": CLEAN.replace(".", ",").encode(),
    "byte-order mark and CRLF": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": CLEAN.encode("utf-16"),
    "old Mac line ends": CSV.replace("\n", "\r").encode(),
    "empty rows": CSV.replace("\n", "\n,,\n\n").encode(),
    "title": f"Scores, wave 2\n# Exported on 2 May\n\n{CSV}".encode(),
    "padded title": f"Scores;;\n;;\n{EUROPEAN}".encode(),
    "separator line": f"sep=,\n{CSV}".encode(),
    "spaces": CSV.replace(",", " , ").encode(),
    "headers": CSV.replace("reaction_time", "Reaction Time")
    .replace("participant_id", "ID")
    .encode(),
    "trailing separators": CSV.replace("\n", ",,\n").encode(),
    "bare IDs": CSV.replace("sub-0", "").encode(),
    "thousands commas": CSV.replace("1499.25", '"1,499.25"').encode(),
    "thousands points": EUROPEAN.replace("1499", "1.499").encode(),
    "thousands spaces": EUROPEAN.replace("1499", "1\xa0499").encode(),
    "typeset minus": CLEAN.replace("-0.5", "−0.5").encode(),
}


def table_of(tmp_path, content, name="table.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, **options)


def assert_is_clean(table):
    ids = table.participant_ids()
    assert list(map(id_key(ids), ids)) == list("123456")
    assert_array_equal(read_column(table, "reaction_time").values, SCORES)
    assert_array_equal(read_column(table, "site", categorical=None).values, SITES)


@pytest.mark.parametrize("form", SAVED)
def test_as_people_save_it(tmp_path, form):
    assert_is_clean(table_of(tmp_path, SAVED[form]))


def test_gzip_and_xlsx(tmp_path):
    assert_is_clean(table_of(tmp_path, gzip.compress(CLEAN.encode()), "table.tsv.gz"))
    book = openpyxl.Workbook()
    for row in (["Scores"], [], ["participant_id", "site", "reaction_time"]):
        book.active.append(row)
    for number, (site, score) in enumerate(zip(SITES, SCORES, strict=True), 1):
        book.active.append([number, site, None if np.isnan(score) else score])
    book.save(tmp_path / "table.xlsx")
    assert_is_clean(read_table(tmp_path / "table.xlsx"))


def test_aligned_numbers_without_header(tmp_path):
    table = table_of(tmp_path, "  1.0e-3 -2.0   3 \n -1.0e-3  2.0  -3 \n", header=False)
    assert_array_equal(read_matrix(table), [[0.001, -2, 3], [-0.001, 2, -3]])


@pytest.mark.parametrize(
    ("cells", "separator", "message"),
    [
        (["71", "89+", "65"], "\t", r"'89\+' \(line 3\)"),
        (["35-40", "20-25", "35-40"], "\t", "'35-40'"),
        (["1_2", "3", "4"], "\t", "'1_2'"),
        (["103", "-9999", "95"], "\t", "--missing-values -9999"),
        (["24", "999", "31"], "\t", "--missing-values 999"),
        (["1,234", "987", "2,100"], "\t", "decimals or thousands"),
        (["1.234", "987", "2.100"], ";", "decimals or thousands"),
        (["1,5", "2.5", "3"], "\t", "one decimal mark"),
    ],
)
def test_doubtful_cells_are_named(tmp_path, cells, separator, message):
    rows = [("id", "x"), *zip("abc", cells, strict=True)]
    table = table_of(tmp_path, "\n".join(map(separator.join, rows)))
    with pytest.raises(InputError, match=message):
        read_column(table, "x", categorical=None)


def test_matrix_refuses_thousands_that_look_like_decimals(tmp_path):
    with pytest.raises(InputError, match="decimals or thousands"):
        read_matrix(table_of(tmp_path, "a\tb\n1,234\t987\n950\t1,100\n"))


def test_user_says_what_a_code_is(tmp_path):
    table = table_of(tmp_path, "id,x\na,24\nb,999\nc,31")
    as_missing = read_column(table, "x", options=ReadingOptions(missing_values=("999",)))
    assert_array_equal(as_missing.values, [24, np.nan, 31])
    as_real = read_column(table, "x", options=ReadingOptions(keep_extreme_values=True))
    assert_array_equal(as_real.values, [24, 999, 31])
    assert read_column(table, "x", categorical=True).describe().startswith("3 categories")


def test_table_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_TABLE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        table_of(tmp_path, gzip.compress(b"1\t2\n" * 2**20), "table.tsv.gz")


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=2, max_size=8), st.sampled_from("\t;, |"))
def test_numbers_survive_any_separator(tmp_path_factory, numbers, separator):
    lines = ["a", *map(repr, numbers)]
    content = "\n".join(f"{line}{separator}{line}" for line in lines)
    matrix = read_matrix(table_of(tmp_path_factory.mktemp("table"), content))
    assert_array_equal(matrix, np.transpose([numbers, numbers]))


def test_written_text_is_no_formula(tmp_path):
    write_tsv(tmp_path / "out.tsv", {"=name": ["=1+1", "@x", 'a\t"b"', "名前"], "x": [-1.0] * 4})
    table = read_table(tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text().startswith("'=name")
    assert table.cells("=name") == ["'=1+1", "'@x", 'a\t"b"', "名前"]
    assert table.cells("x") == ["-1"] * 4


def test_public_tables(real_data):
    folder = real_data / "bids_tables/participants"
    for path in folder.iterdir():
        assert all(name.startswith("sub-") for name in read_table(path).participant_ids())
    with pytest.raises(InputError, match="35-40"):
        read_column(read_table(folder / "mrs_fmrs_participants.tsv"), "age", categorical=None)
    abide = read_table(real_data / "abide_ho/phenotypic_raw_columns.csv")
    assert abide.participant_ids()[0] == "50002"
    with pytest.raises(InputError, match="-9999"):
        read_column(abide, "fiq")


def test_a_label_keeps_one_level_however_it_is_typed(tmp_path):
    sites = ["Malmö", "MALMÖ", "Malmo\u0308", "Malmö.", "Ｍalmö", "Lund"]
    rows = "".join(f"{number}\t{site}\n" for number, site in enumerate(sites))
    (path := tmp_path / "p.tsv").write_text(f"id\tsite\n{rows}", encoding="utf-8")
    labels = read_column(read_table(path), "site", categorical=True).values
    assert len(set(labels[:5])) == 1
    assert labels[5] == "Lund"


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("closed", [False, True])
def test_stray_quotes_in_a_tsv_swallow_no_row(tmp_path, column, closed):
    rows = [[f"a{n}", f"b{n}", f"c{n}"] for n in range(8)]
    rows[2][column] = '"Hello'
    rows[6][column] = 'there,"' if closed else "there"
    table = table_of(tmp_path, "\n".join(map("\t".join, rows)), "table.tsv")
    assert list(table.rows) == rows[1:]
    rows[6][column] = rows[6][column].replace(",", "")
    with pytest.raises(InputError, match=r"Line 3 .* opens a quote"):
        table_of(tmp_path, "\n".join(map(",".join, rows)))


@pytest.mark.parametrize("separator", "\t,")
def test_a_quoted_note_may_span_lines(tmp_path, separator):
    content = 'id|note|x\na|"moved,\nrescanned"|1\nb|fine|2\nc|fine|3\nd|fine|4\n'
    table = table_of(tmp_path, content.replace("|", separator))
    assert (table.cells("x"), table.lines) == (["1", "2", "3", "4"], [2, 4, 5, 6])


@pytest.mark.parametrize(
    "content",
    [
        ",category\n0,face\n1,house\n5,face\n",
        ",Unnamed: 0,category\n0,0,face\n1,1,house\n2,2,face\n",
        '"category"\n"1" "face"\n"2" "house"\n"3" "face"\n',
        "Time (s),volume,category\n0,1,face\n2,2,house\n4,3,face\n",
    ],
)
def test_row_numbers_and_times_are_no_data(tmp_path, content):
    table = table_of(tmp_path, content)
    assert table.data_columns() == ["category"]
    assert table.cells("category") == ["face", "house", "face"]


def test_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "people.xlsx"
    for number, title in enumerate(["old", "final", "pilot"]):
        book.create_sheet(title).append(["id", "x"])
        book[title].append(["a", number])
    book["old"].sheet_state = "hidden"
    book["final"]["XFD100000"].number_format = "0.0"
    book.save(path)
    assert read_table(path).cells("x") == ["1"]
    assert read_table(path, sheet="Pilot").cells("x") == ["2"]
    with pytest.raises(InputError, match=r"sheet final.*pilot\), pass --sheet"):
        read_table(path).find("y")
    with pytest.raises(InputError, match="no sheet 'new'"):
        read_table(path, sheet="new")


def test_workbook_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for number in range(50):
        book.active.append([f"{number}" + "A" * 30_000])
    book.save(tmp_path / "small.xlsx")
    monkeypatch.setattr(text, "MAX_TABLE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_table(tmp_path / "small.xlsx")


def column_of(tmp_path, cells, **options):
    rows = "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
    return read_column(table_of(tmp_path, f"id\tx\n{rows}"), "x", **options)


def test_dates_are_days(tmp_path):
    cells = ["2020-03-01", "2020-02-28 12:00:00", "n/a", "2020-02-27"]
    column = column_of(tmp_path, cells, categorical=None)
    assert_array_equal(column.values, [3, 1.5, np.nan, 0])
    assert column[[0, 3]].describe() == "days since 2020-02-27, from 0 to 3"


@pytest.mark.parametrize(
    "cell", ["01/02/2024", "1.2.24", "3-Jan-2024", "Jan 3, 2024", "1/2/24 9:30 AM", "14:30"]
)
def test_other_dates_are_no_categories(tmp_path, cell):
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        column_of(tmp_path, [cell, cell], categorical=None)


def test_true_and_false_are_a_score(tmp_path):
    assert_array_equal(column_of(tmp_path, ["TRUE", "false", "NA"]).values, [1, 0, np.nan])


@pytest.mark.parametrize(("code", "step"), [(-818, 1), (-818, 900), (-121, 1), (-3, 1), (555, 1)])
def test_codes_of_the_large_studies(tmp_path, code, step):
    with pytest.raises(InputError, match=f"--missing-values {code}"):
        column_of(tmp_path, [code, *(40 + step * n for n in range(8))])


@pytest.mark.parametrize("values", [[-1, 1, 1], [-3, 1, 1, 1], [-1, 0, 1, 2, 3, 4, 5]])
def test_small_negative_numbers_are_values(tmp_path, values):
    assert_array_equal(column_of(tmp_path, values).values, values)


def test_what_is_missing_among_labels(tmp_path):
    table = table_of(tmp_path, "id,x\na,#NULL!\nb,null\nc,NA\nd,n/a\ne,go\n")
    assert read_column(table, "x", categorical=None).values.tolist() == ["", "", "", "", "go"]
    assert read_conditions(table, "x").values.tolist() == ["", "null", "NA", "", "go"]
    with pytest.raises(InputError, match="failed formula"):
        column_of(tmp_path, ["F", "#REF!", "M"], categorical=None)


@pytest.mark.parametrize("note", ['he said "no" to it', "John's and Ann's 'own' scan", "a; b; c"])
def test_words_in_a_cell_do_not_pass_for_a_separator(tmp_path, note):
    table = table_of(tmp_path, "id\tnote\n" + f"a\t{note}\n" * 6, "table.tsv")
    assert table.cells("note") == [note] * 6


@pytest.mark.parametrize("n_distinct", [5, 10**9])
def test_the_estimate_of_a_large_table_follows_its_repeats(tmp_path, monkeypatch, rng, n_distinct):
    for module in (text, sizes):
        monkeypatch.setattr(module, "LARGE_TEXT_BYTES", 0)
    cells = 100 + rng.integers(n_distinct, size=(1000, 100))
    np.savetxt(path := tmp_path / "export.tsv", cells, "%d", "\t")
    read_table(path)  # so that imports do not count
    tracemalloc.start()
    read_table(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.5 < sizes.table_gb(path) * 2**30 / peak < 2.5


@pytest.mark.parametrize("separator", ",;")
def test_rows_without_their_last_separators_are_named_as_the_cause(tmp_path, separator):
    rows = [["id", "age", "note"], *([f"sub-{n}", "30", *["late"] * (n % 2)] for n in range(20))]
    (path := tmp_path / "people.csv").write_text("\n".join(map(separator.join, rows)))
    with pytest.raises(InputError, match="differ in their number of separators"):
        read_table(path).participant_ids()
