"""Numbers and dates in any spelling, and a model's memory of how its columns were spelled."""

import datetime
import json
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from graph_checks import refusal, saved
from hypothesis import given
from hypothesis import strategies as st

from src import fit, load_model
from src.errors import MindGCNError
from src.formats import load, tables
from src.formats.date_spellings import seconds_since_1970
from src.runs.description import read_description

MOMENTS = pd.Timestamp("2021-01-02 17:30") + pd.to_timedelta(np.arange(40) * 23, "D")
AMOUNTS = np.arange(40) * 41_237 + 11_703
GERMAN = [f"{amount:,}".replace(",", ".") for amount in AMOUNTS]


def column(cells, name="x"):
    return {"edges": [(0, 1)], "nodes": pd.DataFrame({"id": range(len(cells)), name: list(cells)})}


def values(cells, **options):
    return load(**column(cells), **options).attributes["x"][: len(cells)].tolist()


def iso(moments):
    return moments.strftime("%Y-%m-%dT%H:%M:%S").tolist()


def reading_of(cells, **options):
    return load(**column(cells), **options).reading


@pytest.mark.parametrize(
    "form",
    [
        *("%-m/%-d/%Y %-I:%M:%S %p", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S UTC", "%d.%m.%y %H:%M", "%Y%m%dT%H%M%SZ"),
        *("%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S +0000 %Y", "%Y-%m-%d %H:%M:%S.%f+00:00", "%Y%m%d%H%M"),
        *("%-m/%-d/%y", "%d-%b-%y", "%B %-d, %Y", "%Y年%-m月%-d日", "%Y/%-m/%-d", "%d%b%Y", "%Y%m%d", "%d%m%Y"),
    ],
)
def test_dates(form):
    expected = MOMENTS if "%M" in form else MOMENTS.normalize()
    assert values([*MOMENTS.strftime(form), "NA"]) == [*iso(expected), ""]


def test_typed_dates_and_time_zones():
    assert values(["2024-01-01 05:30:00+08:00", "2024-01-01 12:10 AM"]) == [
        "2023-12-31T21:30:00",
        "2024-01-01T00:10:00",
    ]
    for typed in (MOMENTS.as_unit("s"), MOMENTS.tz_localize("UTC").tz_convert("Asia/Shanghai")):
        nodes = pd.DataFrame({"id": range(40), "x": typed})
        assert load(edges=[(0, 1)], nodes=nodes).attributes["x"].tolist() == iso(MOMENTS)


def test_unix_times_are_dates_on_evidence_or_on_request():
    stamps = MOMENTS.as_unit("s").astype("int64")
    assert values([*stamps, 0]) == [*iso(MOMENTS), ""] and values(stamps * 1000) == iso(MOMENTS)
    assert "--spelling x=unix_s or --spelling x=number" in refusal(**column(stamps + 1))
    assert values(stamps + 1, spelling="x=unix_s") == iso(MOMENTS + pd.Timedelta(seconds=1))
    assert values(stamps + 1, spelling={"x": "number"}) == values(stamps + 1, numbers="x") == list(stamps + 1)


def test_serial_days_are_asked_about():
    serials = (MOMENTS - pd.Timestamp("1899-12-30")).days
    for options in ({}, {"like": reading_of(iso(MOMENTS))}):
        assert "--spelling x=excel or --spelling x=number" in refusal(**column(serials), **options)
    assert values(serials, spelling="x=excel") == iso(MOMENTS.normalize())


def test_a_wide_table_hands_its_dates_on():
    nodes = pd.DataFrame(np.random.default_rng(0).random((80, 40))).add_prefix("f")
    graph = load(edges=[(0, 1)], nodes=nodes.assign(id=range(80), x=[*MOMENTS.strftime("%Y%m%d").astype(int)] * 2))
    assert graph.features.shape == (80, 40) and graph.attributes["x"][0] == "2021-01-02T00:00:00"


@pytest.mark.parametrize(
    "cells",
    [
        np.arange(40) + 1_500_000_000,
        np.linspace(1.1901, 1.2099, 40).round(4),
        np.arange(40) + 1990,
        AMOUNTS,
        [f"1.{minor}.{10 + minor}" for minor in range(1, 13)],
        ["4K", "8K", "2K"] * 9,
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABK"],
    ],
)
def test_what_only_resembles_a_date_or_an_amount_stays(cells):
    assert values(cells) == list(cells)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0,808", "0,095", "1,250"], [0.808, 0.095, 1.25]),
        (["$250K", "$1.2M", "$900", "-$1.1bn"], [250e3, 1.2e6, 900, -1.1e9]),
        (["1,5 Mio. €", "250 EUR", "1.200,5 €"], [1.5e6, 250, 1200.5]),
        (["CHF 1'200.50", "CHF 7.25", "CHF 3"], [1200.5, 7.25, 3]),
        ([f"{count}.5k" for count in range(25)], [count * 1000 + 500 for count in range(25)]),
        ([f"{count},5 kg" for count in range(25)], [count + 0.5 for count in range(25)]),
    ],
)
def test_numbers_as_features_and_as_labels(tmp_path, cells, numbers):
    nodes = saved(column(cells)["nodes"], tmp_path / "nodes.csv", sep=";")
    assert load(edges=[(0, 1)], nodes=nodes).attributes["x"].tolist() == numbers
    assert load(edges=[(0, 1)], nodes=nodes, label="x").labels.tolist() == numbers


@pytest.mark.parametrize(
    ("cells", "word", "settled"),
    [
        (["$5.50", "€7.25", "$1.10"], "any_unit", [5.5, 7.25, 1.1]),
        (["44%", "0.44", "0.5"], "fraction", [0.44, 0.44, 0.5]),
        (["44%", "45.5", "2%"], "percent", [44, 45.5, 2]),
        (["600.326 €", "12.001 €", "1.500 €"], "thousands_point", [600_326, 12_001, 1500]),
        (["1,234", "2,500", "950"], "decimal_comma", [1.234, 2.5, 950]),
        (["01/02/2024", "03/04/2024"], "month_first", ["2024-01-02T00:00:00", "2024-03-04T00:00:00"]),
    ],
)
def test_a_doubt_names_the_flag_that_settles_it_for_good(cells, word, settled):
    assert f"--spelling x={word}" in refusal(**column(cells))
    assert values(cells, spelling=f"x={word}") == values(cells, spelling=word) == settled
    assert values(cells, like=reading_of(cells, spelling=word)) == settled
    if "first" not in word and "comma" not in word:
        assert f"--spelling x={word}" in refusal(**column(cells), label="x")
        assert load(**column(cells), label="x", spelling=word).labels.tolist() == settled


@pytest.mark.parametrize(
    ("spelling", "message"), [("x=roman", "no word 'roman'"), ("excel", "COLUMN=excel"), ("z=excel", "names 'z'")]
)
def test_a_wrong_spelling(spelling, message):
    assert message in refusal(**column([1, 2]), spelling=spelling)


COLUMNS = [
    GERMAN,
    [f"{cell} €" for cell in GERMAN],
    [f"{amount:,}" for amount in AMOUNTS],
    [f"{amount / 1000:.3f}".replace(".", ",") for amount in AMOUNTS],
    [f"{amount / 1000:.1f}K" if amount < 1e6 else f"{amount // 10**6}M" for amount in AMOUNTS],
    *(list(MOMENTS.strftime(form)) for form in ("%d/%m/%Y", "%m/%d/%y", "%y/%m/%d", "%d%m%Y", "%m%d%Y", "%m.%Y", "%s")),
    ["2024-01-05", "20240105", "5K", "1,234", *"abcdef"] * 4,
]


@given(cells=st.sampled_from(COLUMNS), rows=st.lists(st.integers(0, 39), min_size=1, max_size=5))
def test_a_few_rows_mean_what_they_did_among_all(cells, rows):
    whole = load(**column(cells), spelling="year_first" if cells[0] == "21/01/02" else ())
    assert values([cells[row] for row in rows], like=whole.reading) == whole.attributes["x"][rows].tolist()


def test_labels_and_weights_are_remembered_too():
    def tables(rows):
        return column(GERMAN[:rows]) | {"edges": pd.DataFrame({"source": 0, "target": range(rows), "w": GERMAN[:rows]})}

    few = load(**tables(3), like=load(**tables(40), label="x", weight="w", task="numbers").reading)
    assert few.labels.tolist() == few.adjacency.data.tolist() == AMOUNTS[:3].tolist()


def test_another_plain_spelling_is_read_as_such():
    assert values(["1,234.5", "600.326"], like=reading_of(GERMAN)) == [1234.5, 600.326]
    assert values([600.326], like=reading_of(GERMAN)) == [600.326]
    assert values(["$1.2M"], like=reading_of(AMOUNTS)) == [1.2e6]
    for cell in ("2024-01-17", "1/17/2024", 20240117, 1705449600):
        assert values([cell], like=reading_of(MOMENTS.strftime("%d/%m/%Y"))) == ["2024-01-17T00:00:00"]


def test_another_unit_than_in_training_is_asked_about():
    percent, fraction = reading_of(["44%", "3%"]), reading_of([0.44, 0.03])
    assert "x=any_unit" in refusal(**column(["€5"]), like=reading_of(["$5", "$6"]))
    assert "x=fraction" in refusal(**column([0.25]), like=percent) and "x=fraction" in refusal(
        **column(["25%"]), like=fraction
    )
    assert values([0.25], like=percent, spelling="fraction") == values([25], like=percent) == [25]
    assert values(["25%"], like=fraction, spelling="fraction") == [0.25]


def test_the_chunks_of_a_wide_table_are_spelled_alike(tmp_path, monkeypatch):
    monkeypatch.setattr(tables.delimited, "CHUNK_CHARACTERS", 2000)
    nodes = pd.DataFrame(np.ones((80, 40)) / 2).add_prefix("f").assign(id=range(80))
    graph = load(edges=[(0, 1)], nodes=saved(nodes.assign(x=np.repeat(GERMAN[::-1], 2)), tmp_path / "down.csv"))
    assert graph.features[:, -1].tolist() == AMOUNTS[::-1].repeat(2).tolist()
    rising = saved(nodes.assign(x=np.repeat(GERMAN, 2)), tmp_path / "up.csv")
    assert "--spelling x=decimal_comma" in refusal(edges=[(0, 1)], nodes=rising)
    for options in ({"spelling": "x=decimal_comma"}, {"like": graph.reading}):
        assert load(edges=[(0, 1)], nodes=rising, **options).features[:, -1].tolist() == AMOUNTS.repeat(2).tolist()


def test_a_graph_that_was_read_without_the_model():
    def again(cells, trained, **options):
        return load(load(**column(cells)), like=reading_of(trained, **options)).attributes["x"].tolist()

    days = MOMENTS.strftime("%Y%m%d").astype(int)
    assert again(days[[0, 0]], days) == ["2021-01-02T00:00:00"] * 2
    assert again(days, days, numbers="x") == list(days)
    prices = ["$250K", "$1.2M"]
    assert "like=model.reading" in refusal(load(**column(prices)), like=reading_of(prices, categories="x"))
    assert again(["1.5", "600.326"], GERMAN) == [1.5, 600.326]
    for cells, trained in [
        (GERMAN[:2], GERMAN),
        (["01.02.2024"] * 2, MOMENTS.strftime("%m.%d.%Y")),
        (["€5"] * 2, ["$5"]),
    ]:
        assert "like=model.reading" in refusal(load(**column(cells)), like=reading_of(trained))


def test_a_model_reads_five_rows_as_it_did_in_training(tmp_path):
    nodes = column([f"{cell} €" for cell in GERMAN], "income")["nodes"]
    nodes = nodes.assign(day=MOMENTS[0].strftime("%d/%m/%Y"), segment=np.where(AMOUNTS > 5e5, "high", "low"))
    nodes.loc[::7, "day"] = "25/01/2021"
    no_edges = pd.DataFrame({"source": [], "target": []})
    graph = load(edges=no_edges, nodes=nodes, label="segment", allow_leak="income")
    fit(graph, preset="paper", hops=0, epochs=1).model.save(tmp_path)
    model = load_model(tmp_path)
    few = load(edges=no_edges, nodes=saved(nodes[15:20], tmp_path / "five.csv"), like=model.reading)
    np.testing.assert_array_equal(few.attributes["income"], AMOUNTS[15:20])
    assert set(few.attributes["day"]) == {"2021-01-02T00:00:00"}
    assert model.predict_proba(few).shape == (5, 2)


def test_a_model_from_before_spellings_keeps_its_types_and_numbers(tmp_path):
    encoders = [{"type": "terms", "column": name} for name in ("day", "price")]
    encoders += [{"type": "number", "column": name, "dates": name == "born"} for name in ("stamp", "rate", "born")]
    description = {
        "format_version": 2,
        "reading": {"label": "y", "task": "classes"},
        "preparation": {"encoders": encoders},
    }
    (tmp_path / "model.json").write_text(json.dumps(description))
    cells = {"day": "1/17/23", "price": "$250K", "stamp": "20230117", "rate": "0,808", "born": "17/01/1990"}
    nodes = pd.DataFrame(cells | {"id": [0, 1], "unused": "01/02/23", "cost": ["$1", "€2"], "y": ["$250K", "$1.2M"]})
    graph = load(edges=[(0, 1)], nodes=nodes, like=read_description(tmp_path)["reading"])
    assert [graph.attributes[name][0] for name in cells] == ["1/17/23", "$250K", 20230117, 808, "1990-01-17T00:00:00"]
    assert set(graph.class_names) == {"$250K", "$1.2M"}


def test_a_workbook_gives_its_numbers_as_stored(tmp_path):
    tiny = [1.5e-12, 1.234567891234e-8, 0, 600.326]
    with xlsxwriter.Workbook(tmp_path / "nodes.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for row, cells in enumerate([("id", "x", "code"), *zip(range(4), tiny, ["007"] * 4, strict=True)]):
            sheet.write_row(row, 0, cells)
    graph = load(edges=[(0, 1)], nodes=tmp_path / "nodes.xlsx")
    assert graph.attributes["x"].tolist() == tiny and graph.attributes["code"][0] == "007"


def test_the_rarer_types_of_parquet(tmp_path):
    ids = [uuid.UUID(int=2**127 + number) for number in range(3)]
    nodes = {
        "id": [each.bytes for each in ids],
        "wait": [datetime.timedelta(minutes=minutes) for minutes in (1, 2, 3)],
        "grid": [[[1.5, 2], [3, row]] for row in range(3)],
        "tags": [[["a"], ["b", "c"]], [["a"]], None],
        "parts": [[{"key": b"\xff", "count": 1}]] * 3,
    }
    pl.DataFrame(nodes, strict=False).write_parquet(tmp_path / "nodes.parquet")
    pl.DataFrame({"source": nodes["id"][:2], "target": nodes["id"][1:]}).write_parquet(tmp_path / "edges.parquet")
    graph = load(edges=tmp_path / "edges.parquet", nodes=tmp_path / "nodes.parquet")
    assert graph.ids.tolist() == [*map(str, ids)] and graph.num_edges == 2
    assert graph.attributes["wait"].tolist() == [60, 120, 180] and graph.features[2].tolist() == [1.5, 2, 3, 2]
    assert graph.attributes["tags"].tolist() == ["a;b;c", "a", ""]
    assert values(pd.to_timedelta([1, 2], "min").as_unit("s")) == [60, 120]


def test_one_date_from_the_user():
    for date in ("2024-01-17", "17 Jan 2024", "1/17/24", 20240117, 1705449600, datetime.date(2024, 1, 17)):
        assert seconds_since_1970(date) == 1705449600
    for date, message in {"01/02/2024": "day or the month", "soon": "is no date"}.items():
        with pytest.raises(MindGCNError, match=message):
            seconds_since_1970(date)
