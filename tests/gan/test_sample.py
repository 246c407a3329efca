"""Sampling and the stored formats. The files in stored/v1 must open in every release; never rewrite them."""

import json
import re
import resource
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest

from lqcd_gan import cli, io
from lqcd_gan.errors import InputError
from lqcd_gan.workflows.generators.sampling import sample

STORED = Path(__file__).parent / "stored" / "v1"
MODEL = STORED / "model"


def drawn(path, count, seed=0):
    assert cli.main(["sample", str(MODEL), f"--count={count}", f"--seed={seed}", f"--out={path}"]) == 0
    return io.read_samples(path)


@pytest.mark.parametrize("name", ["samples.txt", "samples.h5"])
def test_stored_samples_open_and_the_stored_model_still_draws_them(tmp_path, name):
    stored, fresh = io.read_samples(STORED / name), drawn(tmp_path / name, 50, seed=2)
    np.testing.assert_allclose(fresh.charge, stored.charge, atol=1e-4)
    training = stored.provenance.training
    assert training == fresh.provenance.training and stored.provenance.generator == fresh.provenance.generator
    assert (training.size, training.lattice, training.beta) == (77, (24, 12, 12, 12), 6.0)
    assert training.q2 == pytest.approx(np.mean(np.loadtxt(STORED / "charges.txt") ** 2))


@pytest.mark.parametrize(
    ("name", "read_fn"),
    [("default", lambda path: io.read_samples(path).charge), ("density", io.read_densities)],
)
def test_the_stored_models_of_the_default_recipes_still_draw_their_samples(tmp_path, name, read_fn):
    stored = read_fn(STORED / f"{name}.h5")
    sample(STORED / name, tmp_path / "fresh.h5", len(stored), seed=2)
    np.testing.assert_allclose(read_fn(tmp_path / "fresh.h5"), stored, atol=1e-4 * abs(stored).max())


def test_the_stored_checkpoint_resumes(tmp_path):
    out = shutil.copytree(MODEL, tmp_path / "model")
    flags = ["--beta=6", "--lattice=24x12x12x12", "--seed=1", "--recipe=paper", "--steps=202", f"--out={out}"]
    assert cli.main(["train", str(STORED / "charges.txt"), *flags]) == 0
    before, after = io.read_model(MODEL).losses, io.read_model(out).losses
    assert np.array_equal(after[:200], before) and len(after) == 202


def test_formats_agree_and_a_larger_count_only_appends(tmp_path):
    long, short = drawn(tmp_path / "long.h5", 25_001).charge, drawn(tmp_path / "short.TXT", 10_250).charge
    assert (len(long), len(short)) == (25_001, 10_250)
    assert np.array_equal(long[:10_250], short.astype(np.float32))
    assert np.array_equal(np.loadtxt(tmp_path / "short.TXT"), short)
    assert len(np.unique(long[:25_000].reshape(-1, 40), axis=0)) == 625  # no block repeats another
    assert not np.array_equal(drawn(tmp_path / "other.h5", 50, seed=1).charge, long[:50])


@pytest.mark.parametrize("name", ["q.txt", "q.h5"])
def test_memory_does_not_grow_with_the_count(tmp_path, name):
    def peak(count):
        tracemalloc.start()
        try:
            sample(MODEL, tmp_path / name, count, seed=0, overwrite=True)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # compiles
    assert peak(60_000) + 300_000 > peak(210_000)  # holding them would take 600 kB more


def test_nothing_is_overwritten(tmp_path, refusal):
    (tmp_path / "q.txt").write_text("mine")
    assert "exists already" in refusal("sample", MODEL, f"--out={tmp_path / 'q.txt'}")
    assert (tmp_path / "q.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["q.txt", "q.h5"])
@pytest.mark.usefixtures("capsys")  # the limit would hit pytest's own file of output too
@pytest.mark.parametrize("room", [100, 100_000, 600_000])
def test_a_failed_write_leaves_no_file(tmp_path, name, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match=f"too large.*{name}"):
            sample(MODEL, tmp_path / name, 200_000, seed=0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "name", "cause"),
    [
        (MODEL, "q.csv", ".txt or .h5"),
        (MODEL / "checkpoint.h5", "q.txt", "is a checkpoint"),
        (STORED, "q.txt", "holds no model"),
        (STORED / "charges.txt", "q.txt", "not a model"),
        (STORED / "samples.h5", "q.txt", "lqcd-gan-model"),
        (STORED / "absent", "q.txt", "No such file"),
    ],
)
def test_wrong_arguments_are_named(tmp_path, refusal, model, name, cause):
    assert cause in refusal("sample", model, f"--out={tmp_path / name}")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model/model.h5", "samples.h5"])
def test_a_flipped_bit_is_refused_or_harmless(tmp_path, name):
    read_fn = io.read_samples if name == "samples.h5" else io.read_model
    intact, expected = (STORED / name).read_bytes(), read_fn(STORED / name)
    refused = 0
    for position in np.random.default_rng(0).integers(len(intact), size=60):
        damaged = bytearray(intact)
        damaged[position] ^= 1 << position % 8
        (tmp_path / "damaged.h5").write_bytes(damaged)
        try:
            np.testing.assert_equal(tuple(read_fn(tmp_path / "damaged.h5")), tuple(expected))
        except InputError:
            refused += 1
    assert refused > 10


def test_files_of_a_newer_release_are_refused(tmp_path):
    with h5py.File(shutil.copy(MODEL / "model.h5", tmp_path), "r+") as file:
        file.attrs["format_version"] = 3
    text = (STORED / "samples.txt").read_text()
    (tmp_path / "q.txt").write_text(text.replace('"format_version":1', '"format_version":3'))
    for read_fn, name in ((io.read_model, "model.h5"), (io.read_samples, "q.txt")):
        with pytest.raises(InputError, match="newer"):
            read_fn(tmp_path / name)


@pytest.mark.parametrize(
    "resave_fn",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ('"' + text.replace('"', '""').replace("\n", '"\n', 1)).encode(),  # by a spreadsheet
        lambda text: f"# my notes\n\n{text}".encode(),
        lambda text: "\n".join(sorted(text.splitlines(), reverse=True)).encode(),
        lambda text: text.replace('"seed":', '"added_later":3,"seed":').encode(),
    ],
)
def test_a_resaved_text_file_keeps_its_provenance(tmp_path, resave_fn):
    (tmp_path / "q.txt").write_bytes(resave_fn((STORED / "samples.txt").read_text()))
    found, expected = io.read_samples(tmp_path / "q.txt"), io.read_samples(STORED / "samples.txt")
    assert found.provenance == expected.provenance and sorted(found.charge) == sorted(expected.charge)


@pytest.mark.parametrize(
    "damage_fn",
    [
        lambda line: line[:200],
        lambda line: line.replace(",", ";"),
        lambda line: re.sub(r'"q2_error":[^,]*', '"q2_error":null', line),
        lambda line: re.sub(r'"q2_error":[^,]*', '"q2_error":NaN', line),
    ],
)
def test_a_damaged_mark_never_passes_for_measurements(tmp_path, refusal, damage_fn):
    mark, _, values = (STORED / "samples.txt").read_text().partition("\n")
    (tmp_path / "q.txt").write_text(f"{damage_fn(mark)}\n{values}")
    assert "damaged" in refusal("train", tmp_path / "q.txt", f"--out={tmp_path / 'model'}")


def test_joined_text_files_must_share_a_model_and_no_seed(tmp_path):
    first, joined = (STORED / "samples.txt").read_text(), tmp_path / "joined.txt"
    drawn(tmp_path / "more.txt", 30, seed=3)
    more = (tmp_path / "more.txt").read_text()
    joined.write_text(first + more)
    assert io.read_samples(joined).provenance.count == len(io.read_samples(joined).charge) == 80
    for second, cause in ((first, "repeat"), (more.replace('"size":77', '"size":78'), "different models")):
        joined.write_text(first + second)
        with pytest.raises(InputError, match=cause):
            io.read_samples(joined)


def test_a_plain_table_has_no_provenance():
    assert io.read_provenance(STORED / "charges.txt", ("charges from lqcd-gan",)) is None
    with pytest.raises(InputError, match="which model"):
        io.read_samples(STORED / "charges.txt")


@pytest.mark.parametrize("name", ["q.txt", "q.h5"])
def test_more_samples_never_shrink_the_error_below_the_training_sets_and_the_bias(tmp_path, capsys, name):
    provenance = drawn(tmp_path / name, 50_000).provenance
    capsys.readouterr()
    assert cli.main(["analyze", str(tmp_path / name), "--json"]) == 0
    error = json.loads(capsys.readouterr().out)["q2"]["error"]
    assert error >= np.hypot(provenance.training.q2_error, provenance.bias)
