"""Excel workbooks as people keep them."""

from datetime import date, datetime, timedelta

import openpyxl
import pytest

from crm._tool.batches import Reading
from crm._tool.sources import batches


@pytest.fixture
def saved(tmp_path):
    def save(**sheets):
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
            # A formatted cell far away makes the sheet's recorded size vast.
            sheet["XFD5000"].number_format = "0%"
        workbook.save(tmp_path / "log.xlsx")
        return tmp_path / "log.xlsx"

    return save


def read(path, wanted, **settings):
    (batch,) = batches(path, wanted, Reading(**settings))
    return {name: array.to_pylist() for name, array in batch.columns.items()}


def test_the_first_sheet_with_the_columns_is_read_below_its_title(saved):
    path = saved(
        notes=[["x"], ["is a label"]],
        log=[["Export"], [], [None, "X", "y", "user_id"], [None, "a", 1, 7]],
        older=[["x", "y"], ["b", 2]],
    )
    assert read(path, ["x", "y"]) == {"x": ["a"], "y": ["1"]}
    found = read(path, ["y"], also_wanted=lambda name: name.endswith("_id"))
    assert found == {"y": ["1"], "user_id": ["7"]}
    with pytest.raises(ValueError, match="no column 'z'.*sheet 'log'"):
        read(path, ["y", "z"])


def test_typed_cells_keep_their_values(saved):
    spellings = {
        "007": "007",
        7.0: "7",
        0.125: "0.125",
        True: "true",
        "#DIV/0!": "#DIV/0!",
        date(2026, 3, 1): "2026-03-01",
        datetime(2026, 3, 1, 14, 30): "2026-03-01 14:30:00",
        timedelta(minutes=2): "120",
    }
    path = saved(log=[["x"], *([cell] for cell in spellings)])
    assert read(path, ["x"]) == {"x": list(spellings.values())}


def test_an_empty_row_between_filled_ones_is_kept_on_request(saved):
    path = saved(log=[["x", "y"], ["a", 1], [], [None, 2], ["b"], [], [" "]])
    assert read(path, ["x"]) == {"x": ["a", "", "b"]}
    assert read(path, ["x"], keeps_empty_rows=True) == {"x": ["a", "", "", "b"]}


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([["x", "y"], [1, 2], ["x", "y"], [3, 4]], "row 3 repeats the header"),
        ([[1, 2], ["x", "y"], [3, 4]], "above the header"),
        ([], "is empty"),
    ],
)
def test_the_message_names_the_cause(saved, rows, words):
    with pytest.raises(ValueError, match=words):
        read(saved(log=rows), ["x"])
