"""Units as people type them."""

import re

import pint
import pytest

from bifmech import InputError, Parameters, convert, is_in, parameter

SPELLINGS = {
    ("day", 56): ["8 wk", "8 wks", "8wks.", "8 w", "8 Weeks", "8 week(s)", "56 d", "56 D", "56 DAYS", "4 fortnights"],
    ("day", 0.5): ["12 h", "12 hr", "12 Hrs", "720 min", "720 MINS", "43200 sec"],
    ("year", 2): ["2 y", "2 yr", "2 YRS", "2 a", "24 mo", "24 mths", "8 quarters"],
    ("mg", 10): [
        "10 MG",
        "10 mgs",
        "10000 mcg",
        "10000 ug",
        "10000 \u00b5g",
        "10000 \u03bcg",
        "0.01 gm",
        "10 Milligrams",
    ],
    ("kg", 70): ["70 Kg", "70 KG", "70 kgs", "70 kilos"],
    ("g/mol", 400): ["0.4 kDa", "0.4 KDA", "400 Da", "400 daltons", "400 g per mol"],
    ("", 0.05): ["5 %", "5%", "5 pct", "5 percent", "5 Per Cent", "50000 ppm"],
    ("%", 5): ["5 %", "5 pct"],
    ("%/year", 5): ["5 % p.a.", "0.05 / year"],
    ("1/year", 0.05): ["5 % p.a.", "5% pa", "0.05 p.a.", "5 pct per annum", "5 % a year", "0.05 /yr", "0.05 yr-1"],
    ("1/day", 24): ["1 h\u207b\u00b9", "1 1/h", "1 per hour", "1 h^-1"],
    ("L", 0.5): ["500 ml", "500 mL", "500 cc", "500 cm3", "5 dl", "0.5 l", "0.5 litres", "500 millilitres"],
    ("mg/L", 1): ["1000 ng/ML", "1000 NG/ML", "1 mcg/ml", "0.1 mg/dL"],
    ("L/kg", 0.5): ["500 ML/kg"],
    ("mmol/L", 0.002): ["2 uM", "2000 nM", "0.002 mM", "2 umol/l"],
    ("mg/m^2", 3): ["3 mg/m2", "3 MG/M2", "3 mg/m\u00b2", "3 mg per sq m", "3 mg per square metre"],
    ("km", 2): ["2000 m", "2 KM"],
    ("kWh", 2000): ["2 MWh", "2000 kwh", "7.2 GJ"],
    ("tonne", 2000): ["2 kt", "0.002 Mt", "2000000 kg"],
    ("ha", 100): ["1 km2", "100 hectares"],
    ("ML", 2): ["2 ML", "2000 m3", "2 megalitres"],
    ("ms", 2000): ["2000 ms", "2 s"],
    ("degree", 180): ["0.5 turn"],
    ("EUR/year", 24): ["2 EUR/month", "2 eur a month"],
    ("$/tCO2", 5): ["5 $ per tCO2"],
    ("household/km2", 100): ["1 households/ha"],
}


@pytest.mark.parametrize(("text", "unit", "value"), [(t, *key) for key, texts in SPELLINGS.items() for t in texts])
def test_a_spelling_is_read_as_meant(text, unit, value):
    assert convert(text, unit) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("value", "unit", "advice"),
    [
        ("17 Mg", "mg", "write mg or tonne"),
        ("17 gr", "mg", "write g or grain"),
        ("17 ML", "L", "write mL or megalitre"),
        ("17 ys", "year", "write year"),
        ("17 ms", "year", "write month or millisecond"),
        ("17 m", "day", "unit of time, such as min, .* month"),
        ("17 M", "day", "unit of time"),
        ("17 ds", "day", "unit of time"),
        ("17 cycle/day", "1/day", "unit of rate"),
        ("17 Mton", "kg", "unit of mass"),
        ("17 tons", "kg", "unit of mass"),
        ("17 mt", "kg", "unit of mass"),
        ("17 NM", "mmol/L", "not a unit"),
        ("17 hour", "mg", "unit of mass, such as mg"),
        ("17 h 30 min", "day", "not a unit"),
        ("17 Gt9 Gt9 Gt9", "mg", "not a unit"),
        ("17 mg/kg", "", "no unit"),
        ("17 mg/kg/day", "1/day", "wrong unit"),
        ("17 %", "mg/kg", "wrong unit"),
        ("17 USD/year", "EUR/year", "such as EUR/year"),
        ("17 / year", "EUR/year", "such as EUR/year"),
        ("17 MIU", "mIU", "such as mIU"),
        ("17 degF", "degC", "another zero"),
        ("17 degC/day", "1/day", "wrong unit"),
        (17, "day", "needs a unit of time"),
        (17, "%", "needs a unit such as %"),
    ],
)
def test_a_slip_is_refused_and_its_number_is_given_no_other_unit(value, unit, advice):
    with pytest.raises(InputError, match=advice) as refusal:
        convert(value, unit)
    assert "17" not in str(refusal.value).replace(f"'{value}'", "")


def test_a_ratio_of_masses_is_told_from_a_bare_number():
    assert is_in("2 mcg/g", "mg/kg")
    assert not is_in("2", "mg/kg")


def test_pint_quantities_are_converted():
    quantity = pint.UnitRegistry().Quantity
    assert convert(quantity(3, "mg/m^2/day"), "g/m2/week") == 0.021
    assert convert(quantity(3, "uM"), "mmol/L") == 0.003
    assert convert(quantity(3, "t"), "kg") == 3000
    assert convert(quantity(0.3)) == 0.3


class Shares(Parameters):
    rate: float = parameter("5 %", "Held as a percentage", unit="%", at_most=100)
    share: float = parameter(0.5, "Held as a fraction", at_most=1)


def test_a_field_in_percent_holds_the_percentage():
    assert Shares.read({}).rate == 5
    with pytest.raises(InputError, match='at most "100 %"'):
        Shares.read({"rate": "120 pct"})


def test_only_a_bare_number_is_taken_for_a_percentage():
    with pytest.raises(InputError, match='write "80 %"'):
        Shares.read({"share": 80})
    with pytest.raises(InputError, match=re.escape("got 150 %") + "$"):
        Shares.read({"share": "150 %"})


def test_a_subclass_keeps_the_declarations():
    class More(Shares):
        wait: float = parameter("2 wk", "Another field", unit="day")

    assert More.read({"rate": "7 pct"}).model_dump() == {"rate": 7, "share": 0.5, "wait": 14}
