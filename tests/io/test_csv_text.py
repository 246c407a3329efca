import csv
import io
import math

import numpy as np
import pytest

from lqcd_gan.io.csv_text import write_csv


def to_csv(columns, rows):
    write_csv(file := io.BytesIO(), columns, rows)
    return file.getvalue().decode()


def test_numbers_keep_every_digit_and_their_sign():
    row = {"a": np.float64(-1 / 3), "b": np.int64(-2), "c": math.nan, "d": None, "e": 'x, "y"\nz'}
    assert to_csv("abcdef", [row]) == f'a,b,c,d,e,f\r\n{-1 / 3!r},-2,,,"x, ""y""\nz",\r\n'


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", " =1", "a;=1", 'a;"=1"'])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_spreadsheet_finds_a_formula(text, delimiter):
    rows = csv.reader(to_csv(["a", "b"], [{"a": "x", "b": text}]).splitlines(), delimiter=delimiter)
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]
