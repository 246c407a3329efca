"""The default generator of charges at its real size, and `evaluate`."""

import json

import numpy as np
import pytest

from lqcd_gan import cli, io, stats
from lqcd_gan.workflows.generators.held_out import seen_in_training
from tests.gan.tiny import synthetic_charges
from tests.stats.runs import codes, json_of

CHARGES = synthetic_charges(1300, seed=4)
ONE_CHAIN = stats.Timeline.regular([1300])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    np.savetxt(folder / "all.txt", CHARGES)
    words = ["train", str(folder / "all.txt"), "--training_configs=300", "--beta=6", f"--out={folder}/model"]
    assert cli.main(words) == 0
    return folder


def test_it_is_a_true_sampler_and_its_error_is_the_training_sets(folder, capsys):
    json_of(capsys, "sample", folder / "model", "--count=1e5", f"--out={folder}/q.txt")
    charge, squares = io.read_samples(folder / "q.txt").charge, CHARGES[:300] ** 2
    error = squares.std() / np.sqrt(300)
    assert abs(np.mean(charge**2) - squares.mean()) < error / 2
    assert np.mean(abs(charge / 0.92 - np.rint(charge / 0.92)) < 0.2) > 0.95
    assert abs(charge.mean()) < 4 * charge.std() / np.sqrt(1e5)
    data = json_of(capsys, "analyze", folder / "q.txt")
    assert "unreliable" not in data["q2"] and data["q2"]["error"] >= error
    assert data["q2_without_training_error"]["error"] < error / 10


def test_evaluate_leaves_out_the_training_set_and_tells_the_generator_from_resampling(folder, capsys):
    data = json_of(capsys, "evaluate", folder / "model", folder / "all.txt", f"--out={folder}/report")
    assert data["passed"] and (data["held_out"]["n"], data["training"]["n"]) == (1000, 300)
    assert data["left_out"] == 300
    assert data["held_out"]["q2"]["value"] == pytest.approx(np.mean(CHARGES[300:] ** 2))
    assert (codes(data["resampling"]), data["resampling"]["copies"]) == (["copies"], 1)
    assert "Checks failed" in (folder / "report" / "report.html").read_text()


def test_evaluate_notices_another_distribution(folder, capsys):
    np.savetxt(folder / "wider.txt", synthetic_charges(1000, 1) + synthetic_charges(1000, 2))
    data = json_of(capsys, "evaluate", folder / "model", folder / "wider.txt")
    assert not data["passed"] and codes(data["generator"]) == ["sectors"]


def test_evaluate_refuses_data_that_cannot_judge(folder, refusal, tmp_path):
    np.savetxt(tmp_path / "seen.csv", CHARGES[100:310], "%.3f")
    assert "holds 10 measurements that" in refusal("evaluate", folder / "model", tmp_path / "seen.csv")
    assert "beta" in refusal("evaluate", folder / "model", folder / "all.txt", "--beta=6.2")
    assert cli.main(["sample", str(folder / "model"), f"--out={tmp_path}/q.h5"]) == 0
    assert "is generated" in refusal("evaluate", folder / "model", tmp_path / "q.h5")
    assert "--charge" in refusal("sample", folder / "model", "--charge=1", f"--out={tmp_path}/one.h5")


def test_a_model_that_fails_its_checks_says_so_everywhere(folder, capsys, tmp_path):
    words = ["train", str(folder / "all.txt"), "--training_configs=300", "--steps=1", f"--out={tmp_path}/m"]
    assert cli.main([*words, "--json"]) == 1
    printed = capsys.readouterr()
    assert not json.loads(printed.out)["passed"] and "failed its checks" in printed.err
    assert json_of(capsys, "sample", tmp_path / "m", f"--out={tmp_path}/q.txt")["warnings"]
    data = json_of(capsys, "analyze", tmp_path / "q.txt")
    assert "generator_failed" in codes(data) and data["q2"]["unreliable"]
    assert json_of(capsys, "evaluate", tmp_path / "m", folder / "all.txt")["warnings"]


@pytest.mark.parametrize("copy_fn", [np.array, np.float32, lambda q: q.round(2)])
@pytest.mark.parametrize("charges", [CHARGES, np.rint(CHARGES)], ids=["raw", "integers"])
def test_training_charges_are_recognised_wherever_they_stand(charges, copy_fn):
    seen = seen_in_training(copy_fn(charges).astype(float), ONE_CHAIN, charges[500:800])
    np.testing.assert_array_equal(np.flatnonzero(seen), np.arange(500, 800))


@pytest.mark.parametrize("chains", [1, 20])
def test_slow_chains_of_integers_lose_their_training_part_and_no_more(chains):
    slow, timeline = (
        np.repeat(np.rint(CHARGES[:260] / 3), 5),
        stats.Timeline.regular([1300 // chains] * chains),
    )
    first = timeline.slot < 300 // chains
    np.testing.assert_array_equal(seen_in_training(slow, timeline, slow[first]), first)
    assert not seen_in_training(slow, timeline, np.repeat(np.rint(CHARGES[-60:] / 3), 5)).any()


def test_shuffled_training_charges_are_recognised():
    chosen = np.random.default_rng(0).choice(1300, 300, replace=False)
    np.testing.assert_array_equal(
        np.flatnonzero(seen_in_training(CHARGES, ONE_CHAIN, CHARGES[chosen])), np.sort(chosen)
    )


def test_a_perfect_sampler_of_its_training_set_passes_the_sector_test_as_often_as_it_should():
    def probability(seed):
        charges = synthetic_charges(1300, seed)
        return stats.sector_probability(charges[:300], charges[300:], 0.92, 300, 1000)

    probabilities = np.array([probability(seed) for seed in range(1000)])
    for level in (0.01, 0.1, 0.5):
        assert np.mean(probabilities < level) == pytest.approx(
            level, abs=3 * np.sqrt(level * (1 - level) / 1000)
        )


def test_independence_measures_planted_correlations():
    rng = np.random.default_rng(0)
    rows, values = rng.normal(size=(3, 100)), rng.normal(size=(3200, 100))
    free = stats.independence(values.ravel(), rows)
    assert free["scatter"].value == pytest.approx(1, abs=3 * free["scatter"].error)
    assert max(free.facts[name] for name in ("within_rows", "between_rows")) < 0.02
    fourfold = stats.independence(np.repeat(values[:, :25], 4), rows)
    assert fourfold["scatter"].value == pytest.approx(2, abs=3 * fourfold["scatter"].error)
    assert fourfold.facts["within_rows"] == pytest.approx(np.sqrt(3 / 99), rel=0.02)
    copied = stats.independence((rows[rng.integers(3, size=3200)] + 0.75 * values).ravel(), rows)
    assert copied.facts["copy_correlation"] == pytest.approx(0.8, abs=0.05)


def test_exact_integers_from_a_small_box_are_learned_too(tmp_path, capsys):
    np.savetxt(tmp_path / "q.txt", np.rint(synthetic_charges(300) / 3), "%d")
    assert json_of(capsys, "train", tmp_path / "q.txt", f"--out={tmp_path}/model")["passed"]
