from pathlib import PurePath

import numpy as np
import pytest

from lqcd_gan.errors import InputError
from lqcd_gan.workflows.files.file_order import label_files


@pytest.mark.parametrize(
    "expected",
    [
        {"cfg.10": (0, 10), "cfg.9": (0, 9), "cfg.100": (0, 100)},
        {"run2/l2464b6.0_cfg_0010.f32.lime": (0, 10)},
        {"cfg_10_b6.0": (0, 10), "cfg_9_b6.0": (0, 9)},
        {"20/l2464.lime": (0, 20), "100/l2464.lime": (0, 100)},
        {"cfg.9.nersc": (0, 9), "cfg.10.milc": (0, 10), "cfg.11.3x3.nersc": (0, 11)},
        {"job1/n1": (0, 1), "job1/n2": (0, 2), "job2/n3": (0, 3), "job2/n4": (0, 4), "job2/n5": (0, 5)},
        {"r1n5": (0, 5), "r1n6": (0, 6), "r2n5": (1, 5), "r2n6": (1, 6)},
        {"a.10": (0, 10), "a.20": (0, 20), "b.15": (1, 15), "b.25": (1, 25)},
        {"v2/second": (0, 1), "v2/first": (0, 0)},
        {f"ensr{r}n{n}": (r - 1, n) for r in range(1, 5) for n in (7, 8)},
        {f"cfg{n}_{r}": (r - 1, n) for r in range(1, 5) for n in (7, 8)},
        {f"u_{r}_{n}": (r - 1, n) for r in (1, 2) for n in (7, 8, 9)},
        {"u_10_seed77": (0, 10), "u_20_seed12": (0, 20)},
        {"u_1_50": (0, 50), "u_2_60": (0, 60)},
        {"b6.0_a": (0, 0), "b6.0_b": (0, 1)},
        {"cfg.5.ildg": (0, 5), "cfg.5.milc": (0, 6), "cfg.6.ildg": (0, 7)},
    ],
)
def test_names_give_chain_and_number(expected):
    paths = [PurePath("/data7") / name for name in expected]
    assert label_files(paths, [1] * len(paths) if len(paths) > 1 else [None]) == list(expected.values())


def test_two_possible_numbers_need_the_headers_or_a_flag():
    labels = [(r, n) for r in range(4) for n in (7, 8)]
    paths = [PurePath(f"u_{r}_{n}") for r, n in labels]
    with pytest.raises(InputError, match="--number_field=1 or 2"):
        label_files(paths, [None] * 8)
    assert label_files(paths, [None] * 8, number_field=1) == labels
    assert label_files(paths, [n for _, n in labels]) == labels


def test_headers_count_where_names_have_no_number():
    assert label_files([PurePath("a"), PurePath("b")], [40, 20]) == [(0, 40), (0, 20)]


@pytest.mark.parametrize("seed", range(20))
def test_labels_are_distinct_and_ignore_the_order_given(seed):
    random = np.random.default_rng(seed)
    parts = (
        ["a/", "b1/", "b2/"],
        ["cfg", "n", "r1n", "r2n"],
        ["", "1", "2", "10", "02"],
        ["", ".lime", ".milc"],
    )
    paths = sorted({PurePath("".join(random.choice(part) for part in parts)) for _ in range(12)})
    labels = label_files(paths, [None] * len(paths))
    assert len(set(labels)) == len(paths)
    assert label_files(paths[::-1], [None] * len(paths)) == labels[::-1]
