"""A table is analysed as what it means, or refused with the cause and the cure."""

import numpy as np
import pytest

from lqcd_gan import cli
from lqcd_gan.workflows.analysis.loading import load_charges
from tests.stats import synthetic
from tests.stats.runs import codes, json_of, refusal_of

RNG = np.random.default_rng(0)
CHAINS = np.array([synthetic.charges(RNG, 500, tau_int=5) for _ in range(4)]).round(5)
CHAIN, STEP = np.indices(CHAINS.shape)

FINAL, TIMES = synthetic.charges(RNG, 60).round(5), np.linspace(0, 4, 11).round(5)
CONFIG, TIME = (array.ravel() for array in np.meshgrid(10 * np.arange(60), TIMES, indexing="ij"))
HISTORY = (FINAL[:, None] + RNG.normal(size=(60, 1)) * (1 - TIMES / 4) ** 3).ravel()
ENERGY = (RNG.uniform(0.9, 1.1, (60, 1)) / (1 + 3 * TIMES) ** 2).ravel()
STAGE = np.tile(np.arange(11), 60)


def text(header, *columns, separator=" "):
    cells = np.broadcast_arrays(*map(np.ravel, columns))
    rows = (separator.join(map(str, row)) for row in zip(*(column.tolist() for column in cells), strict=True))
    return "\n".join([header, *rows, ""])


@pytest.fixture
def table(tmp_path):
    def write(content):
        (tmp_path / "table").write_text(content)
        return tmp_path / "table"

    return write


def with_header_in_each(header, rows):
    lines = rows.strip().splitlines(keepends=True)
    return "".join(f"{header}\n" * (index % len(TIMES) == 0) + line for index, line in enumerate(lines))


MILC = text("", "WFLOW", TIME, ENERGY, 0.98 * ENERGY, HISTORY)
BY_TIME = np.argsort(TIME, kind="stable")
FLOW_HISTORIES = {
    "MILC": with_header_in_each("#LABEL time Et Es charge", MILC),
    "MILC's rows alone": MILC.replace("WFLOW", "WFLOW:"),
    "HiRep": text("", CONFIG, TIME, *[ENERGY, TIME**2 * ENERGY] * 2, HISTORY),
    "tmLQCD": with_header_in_each("traj t Esym Qsym", text("", CONFIG, TIME, ENERGY, HISTORY)),
    "named": text("flow_time,Q", TIME, HISTORY, separator=","),
    "t and Q alone": text("t Q", TIME, HISTORY),
    "a time of another name": text("cfg s Q", CONFIG, TIME, HISTORY),
    "one time after another": text("cfg t Q", CONFIG[BY_TIME], TIME[BY_TIME], HISTORY[BY_TIME]),
    "times with rounding errors": text("cfg t Q", CONFIG, TIME * (1 + 1e-12 * CONFIG), HISTORY),
}


@pytest.mark.parametrize("name", FLOW_HISTORIES)
def test_a_flow_history_is_read_at_its_last_time(table, capsys, name):
    data = json_of(capsys, "analyze", table(FLOW_HISTORIES[name]))
    assert (data["n"], data["flow_time"]) == (60, 4)
    assert data["q2"]["value"] == pytest.approx(np.mean(FINAL**2))


@pytest.mark.parametrize("name", ["ncool", "cooling_steps", "step", "t"])
def test_whole_steps_of_smoothing_are_a_flow_too(table, name):
    charges = load_charges(table(text(f"cfg {name} Q", CONFIG, STAGE, HISTORY)))
    np.testing.assert_array_equal(charges.charge, FINAL)
    assert charges.flow_time == (10 if name == "t" else None)


def test_a_column_chosen_by_hand_does_not_pool_the_flow_times(table):
    charges = load_charges(table(text("", CONFIG, TIME, HISTORY, ENERGY)), "3")
    np.testing.assert_array_equal(charges.charge, FINAL)
    np.testing.assert_array_equal(charges.evidence["4"], ENERGY[TIME == 4])


@pytest.mark.parametrize("header", ["cfg t Q", "", "cfg step Q", "cfg run Q", "cfg Nt Q"])
def test_one_bad_cell_does_not_hide_what_a_column_means(table, capsys, header):
    path = table(text(header, CONFIG, np.where(np.arange(len(TIME)) == 11, np.nan, TIME), HISTORY))
    assert "'nan' is not a finite number" in refusal_of(capsys, "analyze", path, "--column=3")


def test_another_flow_time_can_be_chosen(table, capsys):
    data = json_of(capsys, "analyze", table(FLOW_HISTORIES["tmLQCD"]), "--where=t=2")
    assert data["flow_time"] == 2
    assert data["q2"]["value"] == pytest.approx(np.mean(HISTORY[TIME == 2] ** 2))


def test_a_flow_that_was_cut_off_is_left_out_and_named(table, capsys):
    data = json_of(capsys, "analyze", table(text("t Q", TIME[:-4], HISTORY[:-4])))
    assert data["n"] == 59 and "incomplete_flow" in codes(data)


def test_flows_that_end_at_different_times_are_refused(table, capsys):
    kept = np.where(CONFIG < 400, 4, 2) >= TIME
    path = table(text("cfg t Q", CONFIG[kept], TIME[kept], HISTORY[kept]))
    assert "--where=t=VALUE" in refusal_of(capsys, "analyze", path)
    assert json_of(capsys, "analyze", path, "--where=t=2")["n"] == 60


def test_the_flow_of_one_field_is_no_ensemble(table, capsys):
    path = table(text("# t energy charge", TIMES, ENERGY[:11], HISTORY[:11]))
    assert "each only once" in refusal_of(capsys, "analyze", path)


def test_whole_numbers_that_may_be_a_flow_need_names(table, capsys):
    path = table(text("", CONFIG, STAGE, HISTORY))
    assert "--header=" in refusal_of(capsys, "analyze", path, "--column=3")
    assert json_of(capsys, "analyze", path, "--header=config,ncool,Q")["n"] == 60


def test_charges_of_time_slices_are_not_taken_for_configurations(table, capsys):
    slices = np.repeat(CHAINS[0], 8) / 8 + 0.05 * np.random.default_rng(1).normal(size=4000)
    path = table(text("cfg t Q", np.arange(4000) // 8, np.arange(4000) % 8, slices))
    assert "--header" in refusal_of(capsys, "analyze", path)


@pytest.mark.parametrize("stages", [1, 3])
def test_bonatis_table_gives_the_last_cooling_stage_and_the_lattice(table, stages):
    cooling = [column for stage in range(stages, 0, -1) for column in (FINAL / stage, 0.999)]
    rows = text("4 8 12 12 12 ", np.arange(60), 0.59, 0.59, 0.001, -0.002, HISTORY[::11], *cooling)
    charges = load_charges(table(rows.replace("\n30 ", "\n4 8 12 12 12\n30 ")))  # two files, joined
    np.testing.assert_array_equal(charges.charge, FINAL)
    assert charges.lattice == (8, 12, 12, 12)


SHUFFLED = RNG.permutation(500)
AT_RANDOM = np.argsort(np.cumsum(RNG.random(CHAINS.shape), axis=1), axis=None)
FOUR_CHAINS = {
    **{f"{name}, in turn": text(f"{name} Q", CHAIN.T, CHAINS.T) for name in ("run", "seed", "gpu")},
    "words, in turn": text("node Q", np.array(list("abcd"))[CHAIN.T], CHAINS.T),
    "at random": text("gpu Q", CHAIN.ravel()[AT_RANDOM], CHAINS.ravel()[AT_RANDOM]),
    "two labels": text("run chain Q", CHAIN.T // 2, CHAIN.T % 2, CHAINS.T),
    "steps that start again": text("step Q", STEP, CHAINS),
    "t is Monte Carlo time": text("chain t Q", CHAIN.T, STEP.T / 2, CHAINS.T),
}
ONE_CHAIN = {
    **{name: text(f"{name} Q", SHUFFLED, CHAINS[0, SHUFFLED]) for name in ("step", "MD_time", "k")},
    "fractions of time": text("time Q", SHUFFLED / 4, CHAINS[0, SHUFFLED]),
    "file names": text("file Q", [f"b6.0/cfg.{n}.lime" for n in SHUFFLED], CHAINS[0, SHUFFLED]),
    "time taken by each": text("time Q", RNG.random(500), CHAINS[0]),
    "random identifiers": text("id Q", RNG.permutation(500), CHAINS[0]),
    "rounded charge": text("sector Q", np.rint(CHAINS[0]), CHAINS[0]),
    "rank of the charge": text("place Q", np.argsort(np.argsort(CHAINS[0])), CHAINS[0]),
    "jobs that continue one chain": text("job cfg Q", STEP[0] // 5, STEP[0], CHAINS[0]),
    "one run for each row": text("run Q", STEP[0], CHAINS[0]),
    "accepted or not": text("ok Q", RNG.random(500) < 0.8, CHAINS[0]),
}


@pytest.mark.parametrize("name", FOUR_CHAINS)
def test_chains_are_untangled(table, name):
    charges = load_charges(table(FOUR_CHAINS[name]))
    assert charges.timeline.lengths.tolist() == [500] * 4
    assert sorted(charges.charge.reshape(4, -1).tolist()) == sorted(CHAINS.tolist())


@pytest.mark.parametrize("name", ONE_CHAIN)
def test_rows_are_put_in_order_and_never_out_of_it(table, name):
    charges = load_charges(table(ONE_CHAIN[name]))
    np.testing.assert_array_equal(charges.charge, CHAINS[0])
    assert charges.timeline.lengths.tolist() == [500]


def test_a_table_without_a_header_is_untangled_too(table):
    charges = load_charges(table(text("", STEP.T, CHAIN.T, CHAINS.T)), "3")
    np.testing.assert_array_equal(charges.charge, CHAINS.ravel())
    assert [notice.code for notice in charges.notices] == ["assumed_order"]


@pytest.mark.parametrize(
    ("name", "values", "choice"),
    [
        ("beta", [6.0, 6.1], "beta=6"),
        ("Nt", [8, 12], "Nt=8"),
        ("b", [5.9, 6.1], "b=5.9"),
        ("ens", "AB", "ens=A"),
    ],
)
@pytest.mark.parametrize("in_turn", [False, True])
def test_two_ensembles_are_refused_until_one_is_chosen(table, capsys, name, values, choice, in_turn):
    setting, charge = np.array(list(values))[CHAIN[:2]], CHAINS[:2]
    path = table(text(f"{name} Q", *(array.T if in_turn else array for array in (setting, charge))))
    for flags in ([], ["--column=Q"], ["--beta=6"]):
        assert f"--where={choice}," in refusal_of(capsys, "analyze", path, *flags).replace("'", "")
    assert json_of(capsys, "analyze", path, f"--where={choice}")["q2"]["value"] == pytest.approx(
        np.mean(CHAINS[0] ** 2)
    )
    assert json_of(capsys, "info", path, "--header=-,Q")["n"] == 1000


def test_joined_files_whose_comments_give_two_betas_are_refused(table, capsys):
    path = table(text("# beta = 6.0", CHAINS[0]) + text("# beta = 6.2", CHAINS[1]))
    assert "beta as both 6 and 6.2" in refusal_of(capsys, "analyze", path)


def test_a_tables_own_beta_and_plaquette_bind_the_flag(table, capsys):
    path = table(text("beta Q", 6.1, CHAINS[0]))
    assert "state beta = 6.1" in refusal_of(capsys, "analyze", path, "--beta=6")
    path = table(text("plaq Q", 0.5937 + 4e-4 * np.random.default_rng(1).normal(size=500), CHAINS[0]))
    right, wrong = (
        json_of(capsys, "analyze", path, "--lattice=24x12x12x12", f"--beta={b}") for b in (6, 6.2)
    )
    assert right["chi_quarter_mev"] and "wrong_beta" not in codes(right)
    assert not wrong.get("chi_quarter_mev") and "wrong_beta" in codes(wrong)


def test_a_repeated_stream_counts_once(table, capsys):
    once = json_of(capsys, "analyze", table(text("Q", CHAINS[:2])))
    twice = json_of(capsys, "analyze", table(text("Q", CHAINS[[0, 1, 0, 1]])))
    assert (twice["n"], twice["q2"]) == (1000, once["q2"]) and "repeated_stream" in codes(twice)
    assert json_of(capsys, "analyze", table(text("chain Q", CHAIN, CHAINS[[0, 1, 0, 2]])))["chains"] == 3


@pytest.mark.parametrize("command", ["analyze", "info"])
def test_placeholders_are_refused_by_line(table, capsys, command):
    charge = CHAINS[0].copy()
    charge[[7, 307]] = -99
    assert cli.main([command, str(table(text("Q", charge)))]) != 0
    assert "such as -99 do not belong with the other charges, in line(s) 9, 309;" in capsys.readouterr().err


def test_measured_columns_are_evidence_in_the_order_of_the_charges(table):
    columns = SHUFFLED, 7 * SHUFFLED, RNG.random(500), 0.1, CHAINS[1, SHUFFLED], CHAINS[0, SHUFFLED]
    charges = load_charges(table(text("cfg clock seconds dx loop Q", *columns)), "Q")
    assert list(charges.evidence) == ["loop"]
    np.testing.assert_array_equal(charges.evidence["loop"], CHAINS[1])


@pytest.mark.parametrize(
    "name", ["milc_flow_lines.txt", "hirep_wf_table.txt", "tmlqcd_gradflow.txt", "bonati_data.dat"]
)
def test_other_codes_flow_histories(reference, name):
    charge = load_charges(reference / "inputs" / name).charge
    assert (len(charge), charge.mean(), np.mean(charge**2)) == pytest.approx(
        (120, -0.109458, 1.872038), abs=1e-6
    )
