import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from lqcd_gan import io
from lqcd_gan.errors import InputError
from lqcd_gan.io.runs import run_writer
from lqcd_gan.settings import Settings

SAMPLES = Path(__file__).parent / "run_samples"
SETTINGS = Settings(
    command="generate", lattice=(2, 2, 2, 2), beta=6.0, flow_times=np.array([0.0, 1.0]), saved=("densities",)
)


def row(chain, number, lattice=SETTINGS.lattice):
    value = 1000.0 * chain + number
    density = np.full(lattice, value, np.float32)
    return run_writer.Measurement(
        chain, number, value, np.full(2, value), np.full(2, -value), {"densities": density}
    )


def write(folder, chain, numbers, flush_after=()):
    writer = run_writer.StreamWriter(folder / f"chain-{chain:04d}", SETTINGS)
    for number in numbers:
        writer.append(row(chain, number))
        if number in flush_after:
            writer.flush()
    writer.flush()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(run_writer, "BLOCK_ROWS", 4)
    run_writer.write_settings(tmp_path, SETTINGS)
    return tmp_path


@pytest.mark.parametrize("seed", range(4))
def test_rows_come_back_in_order_however_they_were_saved(folder, seed):
    random = np.random.default_rng(seed)
    for chain in (1, 0):
        numbers = random.permutation(13).tolist()
        for session in np.split(numbers, np.sort(random.integers(0, 13, 2))):
            write(folder, chain, session, flush_after=random.integers(0, 13, 3))
    run = io.read_run(folder)
    expected = np.concatenate([np.arange(13), 1000 + np.arange(13)])
    np.testing.assert_array_equal(1000 * run.chain + run.number, expected)
    np.testing.assert_array_equal(run.charge[:, 1], -expected)
    np.testing.assert_array_equal(run.densities()[:, 0, 0, 0, 0], expected)
    chosen = random.integers(0, 26, 9)
    np.testing.assert_array_equal(run.densities(chosen)[:, 1, 1, 1, 1], expected[chosen])
    assert len(list(folder.glob("chain-0000/measurements-*"))) == 4


def test_a_run_without_measurements_reads_as_empty(folder):
    assert io.read_run(folder).energy.shape == (0, 2)


def test_missing_data_names_the_flag(folder):
    write(folder, 0, range(2))
    with pytest.raises(InputError, match="--save=densities,loops"):
        io.read_run(folder).loops()


@pytest.mark.parametrize("name", ["measurements-0000000004", "fields-0000000000", "fields-0000000004"])
def test_a_missing_file_is_noticed(folder, name):
    write(folder, 0, range(10))
    (folder / "chain-0000" / f"{name}.h5").unlink()
    with pytest.raises((InputError, FileNotFoundError), match=r"missing|No such file"):
        io.read_run(folder).densities()


@pytest.mark.parametrize(
    "name", ["run.h5", "chain-0000/measurements-0000000000.h5", "chain-0000/fields-0000000000.h5"]
)
def test_a_flipped_bit_is_noticed_or_harmless(folder, name):
    write(folder, 0, range(3))
    path, random = folder / name, np.random.default_rng(0)
    intact, noticed = path.read_bytes(), 0
    for position in random.choice(np.flatnonzero(np.frombuffer(intact, np.uint8)), 60):
        damaged = bytearray(intact)
        damaged[position] ^= 1 << random.integers(8)
        path.write_bytes(damaged)
        try:
            run = io.read_run(folder)
            values = run.densities()[:, 0, 0, 0, 0], run.number, run.energy[:, 0], -run.charge[:, 1]
        except InputError as error:
            assert path.name in str(error)
            noticed += 1
        else:
            np.testing.assert_array_equal(values, [range(3)] * 4)
            assert run.beta == 6.0
    assert noticed > 30


@pytest.mark.parametrize("problem", ["", "⟨Q²⟩ drifts."])
def test_no_text_lies_in_hdf5s_heap_which_has_no_checksum(folder, problem):
    write(folder, 0, range(3))
    run_writer.write_thermalization(
        folder / "chain-0000", io.Thermalization(0, np.ones(3), np.ones(3), problem)
    )
    assert io.read_run(folder).thermalization[0].problem == problem
    assert not any(b"GCOL" in path.read_bytes() for path in folder.rglob("*.h5"))


def test_memory_does_not_grow_with_the_number_of_fields(tmp_path, monkeypatch):
    monkeypatch.setattr(run_writer, "_BUFFER_BYTES", 2**20)
    writer = run_writer.StreamWriter(tmp_path, SETTINGS)
    tracemalloc.start()
    for number in range(80):
        writer.append(row(0, number, lattice=(16,) * 4))  # 20 MB in all
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 2**20


def test_version_1_still_opens():
    generated = io.read_run(SAMPLES / "v1-generated")
    assert (generated.lattice, generated.beta, generated.seed) == ((2, 2, 2, 2), 5.8, 7)
    assert generated.flags["sweeps"] == 2
    assert generated.versions["lqcd-gan"] == "0.1.0"
    assert generated.chain.tolist() == [0, 0, 1]
    assert len(generated.thermalization[0].hot) == generated.number[0] + 1
    assert generated.thermalization[0].hot[-1] == generated.plaquette[0]
    np.testing.assert_allclose(generated.densities().sum((1, 2, 3, 4)), generated.charge[:, -1], atol=1e-6)
    assert generated.loops().shape == (3, 3, 3, len(generated.loop_separations), generated.loop_max_time)
    assert io.read_gauge(generated.links_file(2)).shape == (4, 2, 2, 2, 2, 3, 3)

    measured = io.read_run(SAMPLES / "v1-measured")
    assert [Path(source).name for source in measured.source] == ["cfg.0.ildg", "cfg.1.ildg"]
    np.testing.assert_allclose(measured.energy, generated.energy[:2], rtol=1e-4)
