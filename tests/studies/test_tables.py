import gzip

import numpy as np
import pytest

import fastrolf as fr

CLEAN = """\
arm,dose,heat,mean
007,0.5,20,0.1
NA,1.5,35,0.7
=1+1,2.5,10,0.30000000000000004
é,-1e-3,15,0.2
e,4,25,0.9
"""
LINES = CLEAN.splitlines()


def with_column(name, cells, first=False):
    pairs = zip(LINES, [name, *cells], strict=True)
    return "\n".join(f"{cell},{line}" if first else f"{line},{cell}" for line, cell in pairs)


@pytest.fixture
def read(tmp_path):
    def read(content, name="arms.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return fr.read_problem(tmp_path / name, 0.1, **options)

    return read


SEMICOLONS = CLEAN.replace(",", ";")
SAME = {
    "clean": (CLEAN, {}),
    "semicolons": (SEMICOLONS, {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "a given separator": (SEMICOLONS.replace("\ne;", "\n\ne;"), {"separator": ";"}),
    "byte-order mark": ("\ufeff" + CLEAN, {}),
    "CRLF": (CLEAN.replace("\n", "\r\n"), {}),
    "gzip": (gzip.compress(CLEAN.encode()), {"name": "arms.csv.gz"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "headers": (CLEAN.replace(LINES[0], " Arm ,Dose,Heat Level, MEAN"), {}),
    "spaces": (CLEAN.replace(",", ", "), {}),
    "quotes": ("\n".join('"' + line.replace(",", '","') + '"' for line in LINES), {}),
    "empty rows": (CLEAN.replace("\nNA", "\n\n,,,\n \nNA") + "\n\n", {}),
    "empty rows on top": ("\n\n" + CLEAN, {}),
    "empty cells on top": (",,,\n" + CLEAN, {}),
    "empty column": (with_column("", [""] * 5), {}),
    "saved index": (with_column("", [3, 0, 8, 1, 2], first=True), {}),
    "index saved twice": (with_column("Unnamed: 0", range(5), first=True), {}),
    "decimal commas": (SEMICOLONS.replace(".", ","), {"decimal": ","}),
    "other names": (
        CLEAN.replace("arm", "Well").replace("mean", "Mean yield"),
        {"label": "well", "mean": "mean_yield"},
    ),
    "ignored": (with_column("note", "abcde"), {"ignore": "note"}),
}


@pytest.mark.parametrize("case", SAME)
def test_a_table_as_people_save_it_is_the_clean_one(read, case):
    problem = read(SAME[case][0], **SAME[case][1])
    assert problem.labels == ("007", "NA", "=1+1", "é", "e")
    assert problem.means.tolist() == [0.1, 0.7, 0.30000000000000004, 0.2, 0.9]
    assert problem.features.T.tolist() == [[0.5, 1.5, 2.5, -0.001, 4], [20, 35, 10, 15, 25]]


REFUSED = {
    "title": ("Screen of May\n" + CLEAN, "(?i)row 1.*title"),
    "padded title": ("Screen of May,,,\n" + CLEAN, "row 1.*no column 'mean'.*title"),
    "no header": ("\n".join(LINES[1:]), "row 1.*no column 'mean'"),
    "decimal commas": (SEMICOLONS.replace(".", ","), "row 2, column 'mean'.*--decimal"),
    "bare decimal commas": (CLEAN.replace("1.5", "1,5"), "line 3"),
    "missing cell": (CLEAN.replace("35", ""), "row 3, column 'heat'.*empty"),
    "missing label": (CLEAN.replace("NA", ""), "row 3, column 'arm'.*empty"),
    "short row": (CLEAN.replace(",35,0.7", ",35"), "row 3, column 'mean'.*empty"),
    "after a gap": (CLEAN.replace("\nNA,1.5", "\n\nNA,?"), "row 4, column 'dose'"),
    "not finite": (CLEAN.replace("35", "NaN"), "row 3, column 'heat'.*finite"),
    "text column": (with_column("base", "abcab"), "row 2, column 'base'.*--categorical"),
    "row numbers": (with_column("n", range(1, 6), first=True), "column 'n'.*--ignore"),
    "identifiers": (with_column("ID", [9, 4, 70, 1, 5]), "column 'ID'.*--ignore"),
    "unnamed values": (with_column("", [0.5] * 5), "column 5.*no name"),
    "two means": (with_column("Mean", range(5)), "2 columns are named 'mean'"),
    "totals": (CLEAN + "Total,8.5,105,2.2", "row 7, column 'arm'.*totals"),
    "repeated header": (CLEAN + CLEAN, "row 7, column 'mean'"),
    "only a header": (LINES[0], "a row for each arm"),
    "empty": ("", "header"),
    "Windows text": (CLEAN.encode("cp1252"), "--encoding"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_table_is_refused_with_its_row_or_column(read, case):
    content, message = REFUSED[case]
    with pytest.raises(ValueError, match=message) as error:
        read(content)
    assert "arms.csv" in str(error.value)


def test_options_name_categories_and_vouch_for_counts(read):
    problem = read(with_column("base", "baccb"), categorical=["Base"])
    assert problem.features[:, 2:].tolist() == np.eye(3)[[1, 0, 2, 2, 1]].tolist()
    assert read(with_column("n", range(5)), numeric="n").features[:, 2].tolist() == [0, 1, 2, 3, 4]
    flags = read(with_column("hot", ["TRUE", "False"] * 2 + ["true"])).features[:, 2]
    assert flags.tolist() == [1, 0, 1, 0, 1]


def test_labels_and_features_are_optional(read):
    assert read("x,mean\n0,1\n1,2").labels == range(2)
    assert read("arm,mean\na,1\nb,2").features.shape == (2, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "well"}, "no column 'well'.*--label"),
        ({"categorical": "mean"}, "two options"),
        ({"decimal": ","}, "has a point"),
        ({"separator": ";;"}, "separator"),
        ({"encoding": "klingon"}, "klingon"),
    ],
)
def test_bad_options_are_named(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN, **options)


def test_a_cut_off_archive_is_refused(read):
    with pytest.raises(ValueError, match="damaged"):
        read(gzip.compress(CLEAN.encode())[:-20], name="arms.csv.gz")


def test_too_many_categories_are_refused_before_they_are_built(read):
    with pytest.raises(ValueError, match="number of features"):
        read("id,mean\n" + "".join(f"k{i},0\n" for i in range(9000)), categorical="id")
