"""A table as people save it gives the clean file's values, or a message that names the cause."""

import re

import h5py
import numpy as np
import pytest

from lqcd_gan import io
from lqcd_gan.errors import InputError
from tests.io import fields

pytestmark = pytest.mark.filterwarnings("error")

Q = [-1.25, 0.5, 2.0, -0.0625, 1.75, 0.0, -3.5, 1.0, 0.25, -2.0, 1.5, 0.75]
NUMBERS = [800 + 100 * index for index in range(len(Q))]


def rows(template, comma=False):
    text = "".join(
        template.format(q=q, n=n, i=i, r=i + 1) + "\n"
        for i, (q, n) in enumerate(zip(Q, NUMBERS, strict=True))
    )
    return text.replace(".", ",") if comma else text


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


@pytest.fixture
def read(path):
    def read_text(text, column=None, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return io.read_table(path, column)

    return read_text


WITHOUT_NUMBERS = {
    "bare": rows("{q}"),
    "any name": "value\n" + rows("{q}"),
    "title": "Charges at beta = 6.0, 24x12^3\n\n" + rows("{q}"),
    "date above header": "2024-01-05\nTopological charge\n" + rows("{q}"),
    "comments": "# t 6.0\n% topc\n" + rows("{q}  # fine\n// more"),
    "decimal commas": rows("{q}", comma=True),
    "named decimal commas": "Q\n" + rows("{q:.4f}", comma=True),
    "quoted decimal commas": rows('"{q}"', comma=True),
    "trailing separator": "Q;\n" + rows("{q};", comma=True),
    "trailing comma": rows("{q},"),
    "Fortran": rows("  {q:+.6E}").replace("E", "D"),
    "typeset minus": rows("{q}").replace("-", "\u2212"),
    "old Mac": rows("{q}").replace("\n", "\r"),
    "file names": rows("b6.0/cfg.{n} {q}"),
    "file names and decimal commas": rows("cfg{n} {q}", comma=True),
    "setting above file names": "beta 6.0\n" + rows("cfg{n} {q}"),
    "pandas": ",Q\n" + rows("{i},{q}"),
    "R": '"plaq" "Q"\n' + rows('"{r}" 0.59 {q}'),
    "beside its square": "|Q|,Q^2,Q (t=6)\n" + rows("1,1,{q}"),
    "one row": ", ".join(map(str, Q)),
}
WITH_NUMBERS = {
    "commas": "config,Q\n" + rows("{n},{q}"),
    "commas and blanks": "Config No., top. charge\n" + rows("{n}, {q}"),
    "commas and tabs": "cfg,\tQ\n" + rows("{n},\t{q}"),
    "semicolons": "sep=;\nsweep;plaq;charge\n" + rows("{n};0.59;{q}", comma=True),
    "tabs": "traj\tmy note\tQ_top\n" + rows("{n}\t\t{q}", comma=True),
    "aligning tabs": "cfg\tQ\n" + rows("{n}\t\t{q}"),
    "blanks": "# beta 6.0\n# cfg plaq Q\n# ---\n" + rows("  {n:6} 0.59 \t{q:8}"),
    "blanks and decimal commas": "cfg Q\n" + rows("{n} {q}", comma=True),
    "names with blanks": "config no   topological charge\n" + rows("{n}   {q}"),
    "no header": rows("{n} {q}"),
    "no header, from savetxt": rows("{n:.18e},{q:.18e}"),
    "title without header": "beta 6.0\n" + rows("{n} {q}"),
    "spreadsheet": "Run 7,,\n,,\nconfig,Q,\n" + rows("{n},{q},\n,,"),
    "units": "config,Q\n[sweeps],[a^4 q]\n" + rows("{n},{q}"),
    "all quoted": '"config","Q"\n' + rows('"{n}","{q}"'),
    "grouped counts": "config;Q\n" + rows("{n:,};{q}").replace(",", " "),
    "quoted notes": "config,note,Q\n" + rows('{n},"a; b, ""c""",{q}').replace("a; b", "a\nb", 1),
    "Markdown": "| config | Q |\n|---|---|\n" + rows("| {n} | {q} |"),
    "joined files": "config,Q\n" + rows("{n},{q}").replace("1200,", "\ufeffconfig,Q\n1200,"),
    "constant setting": "sweeps,config,Q\n" + rows("200,{n},{q}"),
}


@pytest.mark.parametrize("name", [*WITHOUT_NUMBERS, *WITH_NUMBERS])
def test_spellings_of_one_table(read, name):
    table = read((WITHOUT_NUMBERS | WITH_NUMBERS)[name])
    assert table.charge.tolist() == Q
    assert table.chain is None
    assert (table.number.tolist() == NUMBERS) if name in WITH_NUMBERS else table.number is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    text = "Ladung für Lauf 7\nQ;config\n" + rows("{q};{n}", comma=True)
    assert read(text.replace("\n", "\r\n"), encoding=encoding).charge.tolist() == Q


@pytest.mark.parametrize("seed", range(150))
def test_random_dialects(read, seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([3, 40, 600])
    charge = rng.normal(0, 2, size) if rng.random() < 0.7 else rng.integers(-3, 4, size)
    columns = {
        "Q": charge,
        "config": 10 * np.arange(size),
        "plaq": rng.random(size),
        "chain": np.arange(size) % 2,
    }
    names = rng.permutation(["Q", *rng.permutation(list(columns)[1:])[: rng.integers(4)]]).tolist()
    delimiter = rng.choice([",", ", ", ";", "\t", " ", "   "])
    mark = "." if "," in delimiter else rng.choice([".", ","])
    lines = [
        delimiter.join(str(columns[name][row]).replace(".", mark) for name in names) for row in range(size)
    ]
    for _ in range(rng.integers(3)):
        lines.insert(rng.integers(size), rng.choice(["", "  ", "# 1, 2; 3"]))
    title = rng.choice(["", "Run 3 of 4, beta=6.0", "# 24 12 12 12"])
    table = read(
        rng.choice(["\n", "\r\n"]).join([title, rng.choice(["", "# "]) + delimiter.join(names), *lines])
    )
    np.testing.assert_array_equal(table.charge, charge)
    np.testing.assert_array_equal(table.number, columns["config"] if "config" in names else None)
    np.testing.assert_array_equal(table.chain, columns["chain"] if "chain" in names else None)


def test_mutated_tables_never_crash(path):
    rng = np.random.default_rng(0)
    texts = [*WITH_NUMBERS.values(), *WITHOUT_NUMBERS.values()]
    refused = 0
    for trial in range(1200):
        data = bytearray(texts[trial % len(texts)].encode()[: rng.choice([9, 30, 999])])
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            data[at] = rng.choice(list(b',;\t "#\n.-e0Q|\xff'))
        path.write_bytes(data)
        try:
            assert np.isfinite(io.read_table(path).charge).all()
        except InputError as error:
            assert str(error).startswith(str(path))
            assert "\n" not in str(error)
            refused += 1
    assert 0 < refused < 1200


@pytest.mark.parametrize("column", ["q_5li", "Q_5li", "3", 3])
def test_column_settles_an_ambiguity(read, column):
    text = "config,Q_clover,Q_5li\n" + rows("{n},0.1,{q}")
    with pytest.raises(InputError, match=r"--column, by name \('config', 'Q_clover', 'Q_5li'\)"):
        read(text)
    assert read(text, column).charge.tolist() == Q


def test_one_number_or_two_columns(read):
    text = "10,1\n20,0\n30,2\n"
    for column in (None, "1"):
        with pytest.raises(InputError, match="'10,1' may be one number or two columns"):
            read(text, column)
    assert read(text, "2").charge.tolist() == read("config,Q\n" + text).charge.tolist() == [1, 0, 2]
    assert read("Q\n" + text).charge.tolist() == [10.1, 20.0, 30.2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("config,Q\n", "no rows of numbers"),
        ("PK\3\4\0\0", "save it as CSV"),
        (rows("{n} 0.59 {q}"), r"--column, by position \(1 to 3\)"),
        ("config,plaquette\n" + rows("{n},0.59"), "no column is named Q"),
        ("12\n" + rows("{q}"), "first number, 12, may be a heading"),
        ("0\n" + rows("{q}"), "first number, 0, may be a heading"),
        ("# Q and plaquette\n" + rows("0.59 {n} {q}"), "no column is named Q"),
        ("Q^2\n" + rows("{q}"), "not the charge itself"),
        ("run\n" + rows("1"), "not the charge itself"),
        ("# charge history\n" + rows("{n} {q}"), "column 1 counts up"),
        ("flow_time,Q\n" + rows("0.{i},{q}"), "several flow times"),
        ("config,Q\n" + rows("{n},{q}", comma=True), "decimal commas need semicolons"),
        ("nan\n" + rows("{q}"), "line 1: 'nan' is not a finite"),
        ("1.2.3\n" + rows("{q}"), "line 1: '1.2.3' is not a number"),
        ("Q\nabout 0.5\n" + rows("{q}"), "line 2"),
        ("Q\n#DIV/0!\n" + rows("{q}"), "line 2, column 'Q': '#DIV/0!'"),
        ("config,Q\n700,\n" + rows("{n},{q}"), "line 2, column 'Q': a value is missing"),
        (rows("{q}") + "\n1e999\n", "line 14: '1e999' is not a finite"),
        (rows("{q}") + "1_0\n", "line 13"),
        ("Q\n" + rows("{q}") + "1,5\n", "line 14.*mixes decimal points"),
        ("cfg Q plaq\n" + rows("{n} {q} 0.59") + "2000 0.", r"line 14 has 2 cell\(s\)"),
        ("config,Q\n" + rows("{n},{q}") + "2000.5,1\n", "'2000.5' is not a whole number"),
        ("file,Q\n" + rows("c{n},{q}") + "Mean,0.1\n", "line 14: 'Mean' is no measurement"),
        ("Q,note\n" + rows("{q},ok").replace("ok", '"open', 1), "line 2.*quotation marks"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("column", ["0", "3", "E"])
def test_column_that_is_not_there(read, column):
    with pytest.raises(InputError, match="fits no columns"):
        read("config,Q\n" + rows("{n},{q}"), column)


def test_chains_may_have_names(read):
    assert read("stream,Q\na,1\nb ,2\na,3\n").chain.tolist() == ["a", "b", "a"]


def test_comments_are_kept_wherever_they_are(read):
    table = read('A title\n"# mark {""a"":1,""b"":2}",,\n1.5\n2.5\n  # later\n3.5\n')
    assert table.comments == ("A title", '# mark {"a":1,"b":2}', "# later")


def test_real_table(reference):
    path = reference / "public/topc_beta6_2_t10.dat"
    np.testing.assert_array_equal(io.read_table(path).charge, np.loadtxt(path))


def save_npy(path, array):
    with path.open("wb") as file:
        np.save(file, array)


RECORDS = np.rec.fromarrays([NUMBERS, Q], names="config,Q")


@pytest.mark.parametrize("array", [np.float32(Q), np.array([Q]), np.c_[Q], np.c_[NUMBERS, Q], RECORDS])
def test_npy(path, array):
    save_npy(path, array)
    np.testing.assert_array_equal(io.read_table(path).charge, np.array(Q), strict=True)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}]), "holds objects"),
        (np.zeros((2, 2, 2)), "one or two axes"),
        (np.zeros(0), "no rows"),
        (np.array([1j, 2]), "real numbers"),
        (np.array([1, np.nan]), "row 2: 'nan'"),
    ],
)
def test_faulty_npy(path, array, message):
    save_npy(path, array)
    with pytest.raises(InputError, match=message):
        io.read_table(path)


@pytest.mark.parametrize(
    ("datasets", "column"),
    [
        ({"data": Q}, None),
        ({"table": RECORDS}, None),
        ({"obs/charge": Q, "obs/config": NUMBERS, "other/chain": NUMBERS, "beta": 6.0}, None),
        ({"t1/Q": NUMBERS, "t6/Q": Q}, "t6/Q"),
    ],
)
def test_hdf5(path, datasets, column):
    with h5py.File(path, "w") as file:
        file.update(datasets)
    table = io.read_table(path, column)
    assert table.charge.tolist() == Q
    assert table.chain is None
    assert table.number is None if datasets.keys() & {"data", "t6/Q"} else table.number.tolist() == NUMBERS


def test_truncated_or_absurd_arrays(path):
    save_npy(path, Q)
    path.write_bytes(re.sub(rb"\(12,\), } {9}", b"(12000000000,), }", path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        io.read_table(path)
    with h5py.File(path, "w") as file:
        file.create_dataset("Q", (10**12,), float, chunks=(100,))
    with pytest.raises(InputError, match="exceed 500 MB"):
        io.read_table(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        io.read_table(path)


def test_gauge_file_is_no_table(path):
    io.write_gauge(path, fields.random_links(0))
    with pytest.raises(InputError, match="lqcd-gan measure"):
        io.read_table(path)


@pytest.mark.parametrize("name", [*WITHOUT_NUMBERS, *WITH_NUMBERS])
def test_the_size_of_the_blocks_changes_nothing(read, name, monkeypatch):
    text = (WITHOUT_NUMBERS | WITH_NUMBERS)[name].replace("\n", "\r\n")
    monkeypatch.setattr("lqcd_gan.io.tables.text._SAMPLE_ROWS", 9)
    whole = read(text, encoding="utf-16")
    monkeypatch.setattr("lqcd_gan.io.tables.text._BLOCK_BYTES", 13)
    np.testing.assert_equal(vars(read(text, encoding="utf-16")), vars(whole))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("30000;1;2", r"line 30002 has 3 cell\(s\)"),
        ("30000\n30001;1;2", r"line 30002 has 1 cell\(s\)"),
        ("30000;0,5", "line 30002.*mixes decimal points"),
        ("30000;nan", "line 30002.*not a finite"),
        ("Mean;0.5", "line 30002: 'Mean'"),
    ],
)
def test_faults_far_into_a_long_table_are_named(read, last, message):
    with pytest.raises(InputError, match=message):
        read("config;Q\n" + "".join(f"{n};{Q[n % 12]}\n" for n in range(30000)) + last)


def test_counts_may_begin_to_be_grouped_far_into_a_table(read, monkeypatch):
    monkeypatch.setattr("lqcd_gan.io.tables.text._BLOCK_BYTES", 512)
    text = "config;Q\n" + "".join(f"{n:_};{n % 3 - 1}\n".replace("_", ".") for n in range(1500))
    assert read(text).number.tolist() == list(range(1500))
