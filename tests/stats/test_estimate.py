import json
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lqcd_gan.stats import Estimate, value_with_error
from lqcd_gan.stats.estimate import from_parts


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((190.93, 1.71), "190.9(1.7)"),
        ((5.3691, 0.0123), "5.369(12)"),
        ((1.0, 0.0996), "1.00(10)"),
        ((5.0, 0.996), "5.0(1.0)"),
        ((36.8, 11.8), "37(12)"),
        ((12345.6, 234.0), "12346(234)"),
        ((-0.0001, 0.12), "0.00(12)"),
        ((6.512e-5, 2.4e-6), "6.51(24)e-05"),
        ((190.93, 1.71, 0.31), "190.9(1.7)(0.3)"),
        ((0.093, 0.0), "0.093"),
        ((4.0123, math.nan), "about 4.01, error unknown"),
    ],
)
def test_notation(numbers, text):
    assert value_with_error(*numbers) == text


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(-1e9, 1e9), st.floats(1e-9, 1e9))
def test_notation_reads_back(value, error):
    digits, bracket, exponent = re.fullmatch(r"(.*)\((.*)\)(e.*)?", value_with_error(value, error)).groups("")
    unit = 1 if "." in bracket else 10.0 ** -len(digits.partition(".")[2])
    assert float(bracket + exponent) * unit == pytest.approx(error, rel=0.051)
    assert float(digits + exponent) == pytest.approx(value, abs=0.051 * error, rel=1e-15)


def test_parts_and_doubt_survive_arithmetic():
    root = from_parts(16.0, "chains disagree", training=3.0, bias=4.0) ** 0.5 * -2
    assert root.as_json() == {
        "value": -8.0,
        "error": 1.25,
        "training_error": 0.75,
        "bias_error": 1.0,
        "unreliable": "chains disagree",
    }
    assert "unreliable: chains disagree" in str(root)


def test_unknown_error_is_null_in_json():
    assert json.dumps(Estimate(4.0, math.nan).as_json()) == '{"value": 4.0, "error": null}'
