"""The shared samples of tables that are easily misread."""

import pytest
import wordvec_rs as wv

TIMED = {"time": "time", "time_format": "%d/%m/%Y %H:%M:%S.%f"}


@pytest.mark.filterwarnings("ignore:left out 1 of 5")
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("plays.tsv", {"item": "track"}, [["Intro", '"Untitled', "Outro"], ["Reprise", "Coda"]]),
        ("float-ids", {}, [["10", "11"], ["10", "11"]]),
        ("no-header.dat", {"by": 0, "item": 1, "time": 3}, [["60", "50"], ["50"]]),
        ("databricks-output", {}, [["tea", "mug"]]),
        ("fractions.csv", TIMED, [["a", "b"]]),
    ],
)
def test_event_logs(shared_data, name, options, expected):
    path = shared_data / "inputs" / "tables" / name
    assert list(wv.sessions(path, **{"by": "user", "item": "item"} | options)) == expected


@pytest.mark.parametrize(
    ("name", "edges"),
    [
        ("r-write-table.txt", [("10", "20", 5), ("20", "30", 1)]),
        ("space-then-tab.txt", [("1", "2", 5), ("2", "3", 1), ("3", "1", 2)]),
        ("edges.jsonl", [("a", "b"), ("b", "c")]),
        ("decimal-comma.csv", [("a", "b", 0.5), ("b", "c", 1.5)]),
    ],
)
def test_edge_lists(shared_data, name, edges):
    assert list(wv.walks(shared_data / "inputs" / "tables" / name)) == list(wv.walks(edges))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("user-item.csv", "two kinds of node"),
        ("unusual-header.csv", "header="),
        ("r-missing-ends.csv", "line 3 lacks"),
        ("nodes-and-edges", r"nodes\.csv"),
    ],
)
def test_edge_lists_that_raise_a_question(shared_data, name, message):
    with pytest.raises(ValueError, match=message):
        wv.walks(shared_data / "inputs" / "tables" / name)
