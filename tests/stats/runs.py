"""Run folders and files of samples made from synthetic data, and a way to run commands on them."""

import json

import numpy as np

from lqcd_gan import cli, io
from lqcd_gan.io.runs import run_writer
from lqcd_gan.io.samples import write_samples
from lqcd_gan.settings import Settings
from tests.stats import synthetic

LATTICE = (24, 12, 12, 12)


def write_run(
    folder, n=100, chains=2, flow_time=6.0, loops=False, frozen=False, drift=0.0, problem="", **settings
):
    """Writes `n` measurements for each chain; returns the final charges."""
    rng, times = np.random.default_rng(0), np.linspace(0, flow_time, 21 if flow_time else 1)
    if loops:
        settings |= {
            "saved": ("loops",),
            "loop_separations": synthetic.SEPARATIONS,
            "smearing_levels": (1, 2, 3),
        }
    settings = Settings(
        **{"command": "generate", "lattice": LATTICE, "beta": 6.0} | settings, flow_times=times
    )
    run_writer.write_settings(folder, settings)
    final = []
    for chain in range(chains):
        stream = folder / f"chain-{chain:04d}"
        hot, cold = (
            0.594 + gap * 0.5 ** np.arange(60) + 4e-4 * rng.normal(size=60) for gap in (-0.594, 0.406)
        )
        run_writer.write_thermalization(stream, io.Thermalization(chain, hot, cold, problem))
        charge = synthetic.charges(rng, n, spacing=0.93) * (not frozen)
        history = charge[:, None] * (1 - np.exp(-times - 0.5)) / (1 - np.exp(-flow_time - 0.5))
        energy = synthetic.energies(rng, times, n) if flow_time else 2 + 0.01 * rng.normal(size=(n, 1))
        plaquette = 0.594 + 4e-4 * rng.normal(size=n) + drift * np.linspace(0, 1, n)
        fields = [{"loops": each} for each in synthetic.loops(rng, n, 0.001)] if loops else [{}] * n
        writer = run_writer.StreamWriter(stream, settings)
        for row in range(n):
            writer.append(
                run_writer.Measurement(
                    chain, 20 * row, plaquette[row], energy[row], history[row], fields[row]
                )
            )
        writer.flush()
        final.append(charge)
    return np.concatenate(final)


def write_generated(path, charge, generator_q2=2.5, failures=(), **training):
    """Writes charges as if drawn from a generator trained on 300 with ⟨Q²⟩ = 2.5(2)."""
    training = {"lattice": LATTICE, "beta": 6.0, "flow_time": 6.0} | training
    provenance = io.Provenance(
        io.TrainingSet(300, "", 2.5, 0.2, 0.5, **training),
        io.GeneratorCheck(generator_q2, 0.0, 100, 0.4, 0.2, failures=failures),
        *("paper", 1, 0, 0, len(charge), "0"),
    )
    write_samples(path, [charge.astype(np.float32)], provenance)


def text_of(capsys, *words):
    capsys.readouterr()
    assert cli.main(list(map(str, words))) == 0
    return capsys.readouterr().out


def json_of(capsys, *words):
    return json.loads(text_of(capsys, *words, "--json"))


def refusal_of(capsys, *words):
    capsys.readouterr()
    assert cli.main(list(map(str, words))) != 0
    printed = capsys.readouterr()
    assert not printed.out and printed.err.count("\n") == 1
    return printed.err


def codes(data):
    return [warning["code"] for warning in data["warnings"]]
