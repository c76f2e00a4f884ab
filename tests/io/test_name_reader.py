"""Names are read from tables, text lists and Azgaar name bases."""

import gzip
import io

import pytest
from openpyxl import Workbook

from toponymy.errors import InputError
from toponymy.io.input_file import InputFile
from toponymy.io.name_reader import read_names


def create_single_column_workbook(cells):
    workbook = Workbook()
    for cell in cells:
        workbook.active.append([cell])
    stream = io.BytesIO()
    workbook.save(stream)
    return InputFile("a.xlsx", stream.getvalue())


def test_gzipped_list_is_read(tmp_path):
    path = tmp_path / "names.txt.gz"
    path.write_bytes(gzip.compress(b"Milano\n\n None \nAu\n"))
    assert read_names(path) == ["Milano", "None", "Au"]


def test_headerless_list_in_workbook_is_read():
    file = create_single_column_workbook(["Juneau", "Nome", "Sitka"])
    assert read_names(file) == ["Juneau", "Nome", "Sitka"]


def test_json_is_never_read_as_text_list():
    assert read_names(InputFile("a.json", b'[{"name": "B\\u00f6zen"}, {"id": 2}]')) == ["Bözen", ""]
    for content, expected_message in [
        (b'["Au"]', "JSON object"),
        (b'{"town": "Au"}', "no column of names"),
    ]:
        with pytest.raises(InputError, match=expected_message):
            read_names(InputFile("a.json", content))


@pytest.mark.parametrize(
    ("content", "column", "expected_names"),
    [
        (b"Juneau\nNome\nSitka", None, ["Juneau", "Nome", "Sitka"]),
        (b"nome\nMilano", None, ["Milano"]),
        (b"Nome\nMilano", "Nome", ["Milano"]),
        (b"Comuni\nNome;Provincia\nMilano;MI", None, ["Milano"]),
        (b"Place Name, note\n Au , x", None, ["Au"]),
        (b"Title\nname,Flur\nAnna,Au", "flur", ["Au"]),
    ],
)
def test_header_is_distinguished_from_name(content, column, expected_names):
    assert read_names(InputFile("a.txt", content), column=column) == expected_names


@pytest.mark.parametrize(
    ("content", "column", "expected_message"),
    [
        (b"town,state\nNome,AK\nSitka,AK", None, "none is called “name”"),
        (b"Town, State\nNome, AK\nSitka, AK", None, "none is called “name”"),
        (b"Au, 47.4, 9.6\nEgg, 47.3, 8.7", None, "none is called “name”"),
        (b"Au,47.4,9.6", None, "none is called “name”"),
        (b"Au;SG\nEgg;ZH", None, "none is called “name”"),
        (b"Coast|4|11|nr|0|Au,Egg\nHill|4|Ried", None, "Line 2 of a.csv is not a name base"),
        (b"Village\n", None, "no rows"),
        (b"name,state\nSitka,AK", "town", "no column “town”, only “name”, “state”"),
        (b"name,state\nSitka,AK,US", None, "Line 2 has more cells"),
        (b'Au\n"Egg\nRied', None, "Line 2 has an unclosed quote"),
    ],
)
def test_invalid_list_error_states_cause(content, column, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_names(InputFile("a.csv", content), column=column)


@pytest.mark.parametrize(
    ("text", "expected_names", "expected_notice"),
    [
        ("Au\nEgg\n\nNames\nChur", ["Au", "Egg", "Chur"], "“Names”"),
        ("name\nAu\nname\nChur", ["Au", "Chur"], "“name”"),
        ("Swiss villages\nname\nAu", ["Au"], "“Swiss villages”"),
        ("Survey\nMade in 2027\nname\nAu", ["Au"], "“Survey”, “Made in 2027”"),
        ("Egg\nname,canton\nAu,SG", ["Au"], "“Egg”"),
        ("Nome\nJuneau", ["Nome", "Juneau"], "was read as a name"),
        ("Village\nAu\nVillage", ["Au", "Village"], "“Village”"),
        ("TOWN_NAME\nAu", ["Au"], "“TOWN_NAME”"),
        ("Gemeinde,,\nAu,,\n,,\nEgg,,", ["Au", "Egg"], "“Gemeinde”"),
        ("```\n# Of 2027\nAu\nEgg\n```", ["Au", "Egg"], "“# Of 2027”"),
        ("Nome, Alaska\nParis, Texas, USA", ["Nome, Alaska", "Paris, Texas, USA"], "its commas"),
        ('"Au,SG"\n"Egg,ZH"', ["Au,SG", "Egg,ZH"], None),
        ("name\nAu, SG\nEgg,ZH", ["Au, SG", "Egg,ZH"], None),
        ("Au,Egg, Bad Ragaz,\n", ["Au", "Egg", "Bad Ragaz"], "3 names"),
        ('"Washington, D.C.", "Au"', ["Washington, D.C.", "Au"], "2 names"),
        ("Portland, Oregon; Au", ["Portland, Oregon", "Au"], "2 names"),
        ("Names:\nAu, Egg, Ried, Chur", ["Au", "Egg", "Ried", "Chur"], "4 names"),
        ("My marshes\nAu,Egg,Ried,Chur", ["Au", "Egg", "Ried", "Chur"], "“My marshes”"),
        ("\nCoast|4|11|nr|0|Au, Bad Egg,Au", ["Au", "Bad Egg", "Au"], None),
        (
            "Names|5|12|lt|0|Au,Egg\r\nHill|4|10||0.1|Ried",
            ["Au", "Egg", "Ried"],
            "all 2 name bases",
        ),
        ("# Mine\n7|Coast|4|11|nr|0|Au,Egg", ["Au", "Egg"], "“# Mine”"),
        ("id|name|a|b|c|d\n1|Au|5|6|x|y", ["Au"], None),
    ],
)
def test_list_keeps_every_name_and_reports_assumptions(text, expected_names, expected_notice):
    file = InputFile("a.txt", text.encode())
    assert read_names(file) == expected_names
    if expected_notice:
        assert expected_notice in " ".join(file.notices)
    else:
        assert not file.notices


@pytest.mark.parametrize(("first_row", "expected"), [("Village", []), ("Nome", ["Nome"])])
def test_first_row_of_sheet_is_classified_as_in_text_file(first_row, expected):
    file = create_single_column_workbook([first_row, "Juneau"])
    assert read_names(file) == [*expected, "Juneau"]


@pytest.mark.parametrize("prefix", [b"", b"Coast|4|11|nr|0|"])
def test_upload_with_too_many_names_on_one_line_is_rejected(prefix):
    with pytest.raises(InputError, match="limit of 500,000 values"):
        read_names(InputFile.from_upload("a.txt", prefix + b"A," * 500_001))
