"""An event log in any form gives the sessions that sorting it by hand would."""

import datetime
import gzip
import io
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import wordvec_rs as wv

COLUMNS = {"by": "user", "item": "item", "time": "time"}
START = datetime.datetime(2024, 1, 31, 9)


def log(rows=400, seed=0):
    """Unsorted, with many ties."""
    random = np.random.default_rng(seed)
    minutes = random.integers(-20, 20, rows) * 10
    return {
        "user": random.integers(15, size=rows).tolist(),
        "item": [f"item {number}" for number in random.integers(40, size=rows)],
        "time": [START + datetime.timedelta(minutes=int(each)) for each in minutes],
    }


def by_hand(events, gap=None):
    found, before = [], None
    rows = zip(events["user"], events["time"], events["item"], strict=True)
    for user, time, item in sorted(rows, key=lambda row: row[:2]):
        if not before or user != before[0] or (gap is not None and time - before[1] > gap):
            found.append([])
        found[-1].append(item)
        before = user, time
    return found


def test_every_form_of_a_log_gives_the_same_sessions(tmp_path):
    events = log()
    frame, table = pd.DataFrame(events), pa.table(events)
    frame.to_parquet(tmp_path / "log.parquet")
    frame.to_csv(tmp_path / "log.csv")
    frame.to_json(tmp_path / "log.jsonl", orient="records", lines=True, date_format="iso")
    excel = "\ufeffExport\r\n" + frame.rename(columns=str.title).to_csv(sep=";", index=False)
    (tmp_path / "excel.gz").write_bytes(gzip.compress(excel.replace("\n", "\r\n").encode()))
    (tmp_path / "parts").mkdir()
    frame[:150].to_parquet(tmp_path / "parts" / "0.parquet")
    frame[150:].to_parquet(tmp_path / "parts" / "1.parquet")
    forms = [
        *[events, frame, table, table.to_reader(100), frame.to_dict("records")],
        frame.astype({"user": "category", "item": "category"}).set_index(frame.index[::-1]),
        frame.assign(time=frame["time"].dt.tz_localize("Asia/Tokyo")),
        pa.concat_tables([table[:99], table[99:]]),
        pl.DataFrame(events),
        pl.LazyFrame(events).cast({"item": pl.Categorical}),
        io.StringIO(frame.to_csv()),
        *tmp_path.iterdir(),
    ]
    expected = by_hand(events, datetime.timedelta(minutes=30))
    assert len(expected) > 30
    for form in forms:
        corpus = wv.sessions(form, gap="30min", **COLUMNS)
        assert list(corpus) == expected
    assert corpus.fingerprint == wv.Corpus(expected).fingerprint
    assert list(wv.sessions(events, **COLUMNS)) == by_hand(events)


@pytest.mark.parametrize(
    "gap", ["0.5h", "1800 s", datetime.timedelta(minutes=30), np.timedelta64(30, "m")], ids=str
)
def test_a_pause_of_exactly_the_gap_does_not_end_a_session(gap):
    times = np.datetime64("2024-01-31T09:00:00") + np.array([0, 1800, 3601], "m8[s]")
    events = {"user": [1, 1, 1], "item": [7, 8, 9], "time": times}
    assert list(wv.sessions(events, gap=gap, **COLUMNS)) == [[7, 8], [9]]


@pytest.mark.parametrize("kind", [int, float, str, lambda time: time / 8 - 1e3])
def test_times_that_are_numbers(kind):
    events = log()
    times = [int((time - START).total_seconds()) for time in events["time"]]
    gap = float(kind(1800)) - float(kind(0))
    corpus = wv.sessions(events | {"time": list(map(kind, times))}, gap=gap, **COLUMNS)
    assert list(corpus) == by_hand(events | {"time": times}, 1800)


def in_order(times, **options):
    events = {"user": [1, 1], "item": ["a", "b"], "time": times}
    return list(wv.sessions(events, **COLUMNS, **options))


@pytest.mark.parametrize(
    ("later", "earlier", "seconds", "format"),
    [
        ("2024-01-31T09:00:00Z", "2024-01-31T10:00:00+02:00", 3600, None),
        ("2024-01-05 10:00:00.25 UTC", "2024-01-05 10:00:00 UTC", 0.25, None),
        ("2024/01/10", "2024/1/9", 86_400, None),
        ("13.01.2024 0:00", "12.01.2024 23:59", 60, None),
        ("1/13/2024 12:30 PM", "1/13/2024 12:30 AM", 43_200, None),
        ("Fri, 01 Mar 2024 00:00:00 GMT", "Thu, 29 Feb 2024 23:00:00 GMT", 3600, None),
        ("April 1, 2024", "March 31, 2024", 86_400, None),
        ("05/Jan/2024:10:00:00 -0330", "05/Jan/2024:10:00:00 +0000", 12_600, None),
        ("2024-11-03 01:05 EST", "2024-11-03 01:50 EDT", 900, None),
        ("2024-11-03 01:50 IST", "2024-11-03 01:05 IST", 2700, None),
        ("10:00:01", "9:59:00", 61, None),
        ("01/02/2024", "02/01/2024", 30 * 86_400, "%d/%m/%Y"),
        ("01/01/00", "31/12/99", 86_400, "%d/%m/%y"),
        ("05/01/2024 10:00:00.9", "05/01/2024 10:00:00.100", 0.8, "%d/%m/%Y %H:%M:%S.%f"),
        ("20240105100000900", "20240105100000100", 0.8, "%Y%m%d%H%M%S%f"),
        ("01:05 EST 2024-11-03", "01:50 EDT 2024-11-03", 900, "%H:%M %Z %Y-%m-%d"),
        ("2024 10:00:00,5+0100", "2024 10:00:00,5+0200", 3600, "%Y %H:%M:%S,%f%z"),
    ],
)
def test_times_that_are_text(later, earlier, seconds, format):
    for gap, expected in {seconds: [["b", "a"]], seconds - 0.01: [["b"], ["a"]]}.items():
        assert in_order([later, earlier], time_format=format, gap=f"{gap}s") == expected


@pytest.mark.parametrize(
    ("times", "format", "message"),
    [
        (["01/02/2024", "02/01/2024"], None, "'01/02/2024' may start with the day.*time_format="),
        (["13/02/24", "14/02/24"], None, "'13/02/24' is not a date with a year of four"),
        (["2024-01-31", "soon"], None, "'soon' is not a date like '2024-01-31'"),
        (["5", "soon"], None, "'soon' is not a date"),
        (["2024-01-31 10:00", "2024-01-31 10:61"], None, "not a time of day"),
        (["2024-01-31 10:00Z", "2024-01-31 10:00"], None, "some times have no zone"),
        (["2024-01-31 10:00 CST", "2024-01-31 10:00 UTC"], None, "'CST' does not name one"),
        (["10:00 IST", "10:00 UTC"], "%H:%M %Z", "'IST' does not name one offset"),
        (["01/02/2024", "31/01/2024"], "%m/%d/%Y", "'31/01/2024' in 'time' does not fit"),
        (["01/02/2024", "01/02/24"], "%m/%d/%Y", "'01/02/24' .* two digits is %y"),
        (["10:00:00.5", "10:00:01"], "%H:%M:%S.%f", "'10:00:01' in 'time' does not fit"),
    ],
)
def test_a_time_in_doubt_is_named(times, format, message):
    with pytest.raises(ValueError, match=message):
        in_order(times, time_format=format)


def test_rows_with_nulls_are_counted_and_ids_stay_integers(tmp_path):
    frame = pd.DataFrame(
        {
            "user": ["a", None, "a", "a", "", "a"],
            "item": [7, 1, np.nan, 2, 3, 8],
            "time": pd.to_datetime([2, 1, 1, None, None, 1]),
        }
    )
    frame.to_csv(tmp_path / "log.csv")
    for source, keys in ((frame, None), (tmp_path / "log.csv", int)):
        with pytest.warns(
            UserWarning, match="4 of 6 events.*2 in 'user', 1 in 'item', 2 in 'time'"
        ):
            corpus = wv.sessions(source, keys=keys, **COLUMNS)
        assert (list(corpus), corpus.nulls) == ([[8, 7]], 4)
        assert type(corpus.words[0]) is int


def written(folder, files):
    """The one file, or the folder of several."""
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return folder if len(files) > 1 else folder / next(iter(files))


def test_a_csv_file_keeps_its_ids_as_written(tmp_path):
    path = written(tmp_path, {"log.csv": "user,item\n1,007\n01,5\n1, 7 \n"})
    assert list(wv.sessions(path, by="user", item="item")) == [["007", "7"], ["5"]]


@pytest.mark.parametrize("null", ["NA", "\\N", "NULL"])
def test_users_without_an_id_are_not_one_user(tmp_path, null):
    text = f"user,item,time\nann,a,1\n{null},b,2\n{null},c,3\nann,d,{null}\n"
    path = written(tmp_path, {"log.csv": text})
    with pytest.warns(UserWarning, match="3 of 4 events.*2 in 'user', 1 in 'time'"):
        assert list(wv.sessions(path, **COLUMNS)) == [["a"]]
    assert list(wv.sessions(path, by="user", item="item", null_values=[])) == [
        ["b", "c"],
        ["a", "d"],
    ]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.tsv": 'user\titem\n1\t"Intro\n1\tb\n2\tc\n'}, [['"Intro', "b"], ["c"]]),
        ({"a.csv": "user,item\n1,a\nuser,item\n1,b\n"}, [["a", "b"]]),
        ({"a.csv": 'user, item\n1, "a, b"\n', "b.csv": "user, item\n1, c\n"}, [["a, b", "c"]]),
        ({"a.csv": "user,item\n1.0,10.0\n", "b.csv": "user,item\n1,10\n"}, [["10", "10"]]),
        ({"a.txt": '"user"\t"item"\n"1"\t7\t"a"\n"2"\t7\t"b"\n'}, [["a", "b"]]),
        ({"a.jsonl": '{"user": 1, "item": "a", "x": NaN}\n'}, [["a"]]),
        ({"_committed_4": '{"added":[]}', "part-0.csv": "user,item\n1,a\n"}, [["a"]]),
        ({"_temporary/0.csv": "user,item\n1,a\n", "0.csv": "user,item\n1,a\n"}, [["a"]]),
        ({"user=1/0.csv": "item,n\na,1\n", "user=2/0.csv": "item,n\nb,1\n"}, [["a"], ["b"]]),
    ],
)
def test_logs_as_tools_write_them(tmp_path, files, expected):
    assert list(wv.sessions(written(tmp_path, files), by="user", item="item")) == expected


@pytest.mark.parametrize("separator", ["::", "\t", ",", ";"])
def test_columns_by_position(tmp_path, separator):
    text = "1 50 4 1000000300\n1 60 5 1000000100\n2 50 3 1000000200\n".replace(" ", separator)
    positions, expected = {"by": 0, "item": 1, "time": 3}, [["60", "50"], ["50"]]
    assert list(wv.sessions(written(tmp_path, {"u.data": text}), **positions)) == expected
    path = written(tmp_path, {"u.data": separator.join("uirt") + "\n" + text})
    assert list(wv.sessions(path, header=True, **positions)) == expected


def test_times_with_decimal_commas(tmp_path):
    path = written(tmp_path, {"log.csv": "user;item;time\n1;a;10,5\n1;b;9,75\n1;c;12\n"})
    assert list(wv.sessions(path, gap=1, **COLUMNS)) == [["b", "a"], ["c"]]


def test_any_kind_of_id_tells_users_apart():
    days = [START.date() + datetime.timedelta(days) for days in (1, 0, 1)]
    for users in (days, [b"b", b"a", b"b"], [uuid.UUID(int=n) for n in (2, 1, 2)], [1.0, 0.0, 1.0]):
        events = pa.table({"user": users, "item": [1, 2, 3]})
        assert list(wv.sessions(events, by="user", item="item")) == [[2], [1, 3]]


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
@pytest.mark.parametrize("step", [1, 10**9])
def test_integer_ids_close_together_or_far_apart(dtype, step):
    users, items = np.random.default_rng(0).integers(-128, 128, (2, 600), dtype) * np.array(step)
    users, items = (users.astype(dtype), items.astype(dtype)) if step == 1 else (users, items)
    table = pa.table({"user": users, "item": items, "time": np.arange(600)})
    assert list(wv.sessions(table.to_reader(70), **COLUMNS)) == by_hand(table.to_pydict())


def test_several_columns_tell_sessions_apart():
    events = {"shop": ["x", "y", "x", "x"], "order": [2, 1, 1, 2], "item": [1, 2, 3, 4]}
    assert list(wv.sessions(events, by=["shop", "order"], item="item")) == [[3], [1, 4], [2]]


@pytest.mark.parametrize(
    ("changes", "options", "error", "message"),
    [
        ({}, {"by": "customer"}, ValueError, "no field 'customer'; its fields are 'user'"),
        ({}, {"gap": 30}, ValueError, "needs a unit"),
        ({}, {"gap": "1M"}, ValueError, "gap must be a duration"),
        ({}, {"gap": -1}, ValueError, "gap must be at least 0"),
        ({}, {"gap": "1h", "time": None}, ValueError, "gap applies only with time="),
        ({"time": [1, 2]}, {"gap": "30min"}, ValueError, "gap=1800 if they are seconds"),
        ({"item": [1, "1"]}, {}, ValueError, "would both have the key '1'"),
        ({"time": [1, "a"]}, {}, TypeError, "must be of one type"),
        ({"item": [[1], [2]]}, {}, TypeError, "each row must hold one item"),
        ({"item": [1.5, 2]}, {}, ValueError, "1.5 is a float"),
        ({"user": [2.0**53, 2.0**53 + 2]}, {}, ValueError, "float"),
        ({"item": np.array([2**24, 1], np.float32)}, {}, ValueError, "float"),
        ({"item": [None, None]}, {}, ValueError, "each of the 2 events has a null"),
        ({"item": [1]}, {}, ValueError, "different numbers of rows"),
        ({"user": [], "item": [], "time": []}, {}, ValueError, "no events"),
        ({}, {"keys": int}, ValueError, "is not an integer"),
    ],
)
def test_bad_input_is_named(changes, options, error, message):
    with pytest.raises(error, match=message):
        wv.sessions(log(2) | changes, **COLUMNS | options)


def test_a_malformed_file_is_named_with_its_line(tmp_path):
    (tmp_path / "log.csv").write_text("user,item,time\n1,a,1\n1,b\n")
    with pytest.raises(ValueError, match=r"log\.csv, line 3"):
        wv.sessions(tmp_path / "log.csv", **COLUMNS)
    with pytest.raises(FileNotFoundError):
        wv.sessions(tmp_path / "absent.csv", **COLUMNS)
