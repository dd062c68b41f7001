"""A number is read as its writer meant it, or is refused."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import crm
from crm._tool import cells
from crm._tool.batches import Batch, Faults
from crm._tool.names import label


def batch_of(values, start=0, semicolons=False):
    return Batch(source="log", start=start, columns={"x": pa.array(values)}, semicolons=semicolons)


def read(values, semicolons=False):
    faults = Faults()
    numbers = cells.numbers(batch_of(values, semicolons=semicolons), {"x": ""}, faults)
    faults.raise_if_any()
    return numbers["x"].tolist()


@pytest.mark.parametrize("semicolons", [False, True])
@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,234.50", "1,234", "7"], [1234.5, 1234, 7]),
        (["1,234,567", "-1,234"], [1234567, -1234]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["1 234", "1\u202f234,5", "1'234"], [1234, 1234.5, 1234]),
        (["$20", "-$1,000.5", "$-3", "$ .5", "4"], [20, -1000.5, -3, 0.5, 4]),
        (["20 €", "−1,5\xa0€", "€3"], [20, -1.5, 3]),
        (["20%", "0.7 %", "-5%", "0"], [0.2, 0.007, -0.05, 0]),
        (["12,5%"], [0.125]),
        (["yes", "No", "TRUE"], [1, 0, 1]),
    ],
)
def test_what_has_one_meaning_is_read(written, meant, semicolons):
    assert read(written, semicolons=semicolons) == meant


@pytest.mark.parametrize(
    "cell",
    ["1,234", "$1,234", "1,234%", "12 34", "1,23,456.5", "$5%", "$5$", "--$5", "5%3", "$", "5 kg"],
)
def test_what_is_ambiguous_or_malformed_is_refused(cell):
    with pytest.raises(ValueError, match="must hold finite numbers, but row 2"):
        read(["0", cell])


@pytest.mark.parametrize(
    ("usual", "other"), [("$5", "5 €"), ("$5", "R$5"), ("5%", "5"), ("5%", 0.5), ("5%", "$5")]
)
def test_mixed_units_are_refused_wherever_they_lie(usual, other):
    words = f"one unit throughout, but row 3 of log has '.*{str(other)[-1]}' .1 bad row"
    batches = [batch_of([usual, usual]), batch_of([other], start=2)]
    together = Faults()
    parts = [Faults(), Faults()]
    for batch, part in zip(batches, parts, strict=True):
        cells.numbers(batch, {"x": ""}, together)
        cells.numbers(batch, {"x": ""}, part)
    for faults in (together, parts[0] + parts[1]):
        with pytest.raises(ValueError, match=words):
            faults.raise_if_any()
    with pytest.raises(ValueError, match=words):
        read([usual, usual, str(other)])


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize("kind", [pa.float32(), pa.decimal128(10, 2), pa.decimal128(38, 18)])
def test_a_typed_number_is_the_one_that_is_shown(kind, repeats):
    shown = pa.array([Decimal("19.99"), Decimal("0.10"), Decimal(0)] * repeats).cast(pa.string())
    rewards = shown.cast(kind)
    assert read(rewards) == [19.99, 0.1, 0] * repeats
    log = pa.table({"action": ["a"] * len(rewards), "reward": rewards})
    report = crm.evaluate_table(log, always="a", propensity=1, value_range=(0, 19.99))
    assert report.logged_mean == pytest.approx(20.09 / 3, abs=1e-12)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_float_label_is_spelt_as_its_declaration_is(kind):
    values = np.array([1e10, 7, -1e11, 0.1, 1e22], dtype=kind)
    spelt = ["10000000000", "7", "-100000000000", "0.1", "1" + "0" * 22]
    assert cells.labels(batch_of(values), "x").names == spelt
    assert [label(value) for value in values] == spelt
