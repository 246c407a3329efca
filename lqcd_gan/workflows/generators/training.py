"""Trains a generator into a model folder, resuming from what the folder holds."""

import dataclasses
import math
import time
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from lqcd_gan import gan, io
from lqcd_gan.errors import InputError
from lqcd_gan.io.models import (
    CHECKPOINT_NAME,
    MODEL_NAME,
    SNAPSHOTS,
    TRAINING_CHARGES,
    TRAINING_ROWS,
    write_model,
)
from lqcd_gan.io.storage import package_versions, writer_lock
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.ensemble_checks import judged
from lqcd_gan.workflows.generators.model_checks import check_generator, is_stuck
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator
from lqcd_gan.workflows.generators.training_config import TrainConfig
from lqcd_gan.workflows.generators.training_set import Examples, describe_training_set, gather_examples
from lqcd_gan.workflows.runtime import cluster
from lqcd_gan.workflows.runtime.checkpoints import checkpoints
from lqcd_gan.workflows.runtime.progress import progress_bar
from lqcd_gan.workflows.runtime.resuming import require_same_flags
from lqcd_gan.workflows.runtime.teams import Team

CALL_SECONDS = 1.0  # of steps in one compiled call, after which a signal is heeded
_SNAPSHOTS = 6  # at the recipe's steps, at half of them, at a quarter, ...


class TrainingFailed(InputError):
    """Training diverged, and left no new model."""

    def __init__(self, step: int, symptom: str):
        super().__init__(
            f"training failed: it diverged by step {step} ({symptom}); try another --seed and --out"
        )


class _Keys(NamedTuple):
    """A key for each use. A step's own key depends on its number alone, so runs resume exactly."""

    rows: jax.Array
    weights: jax.Array
    steps: jax.Array
    check: jax.Array


@jax.enable_x64(False)  # the caller's mode would change the random numbers
def train(charges: Charges, out: Path, config: TrainConfig) -> io.ModelInfo:
    """Trains until the model in the folder `out` has taken `config.steps` steps, then measures it.

    All devices share each batch. In a job of several processes, all of them call it.

    Args:
        charges: Monte Carlo charges, from `load_charges`.
        out: A new folder, or one that an earlier call with the same charges and settings began.
        config: The settings.

    Returns:
        The description of the finished model; in a process other than the leader, without its checks.

    Raises:
        InputError: If the charges cannot be trained on, or `out` was begun differently or is being written.
        TrainingFailed: If training diverges.
        Interrupted: After saving, on a signal to stop.
    """
    charges = judged(charges)
    training_set = describe_training_set(charges)
    keys = _Keys(*jax.random.split(jax.random.key(config.seed), len(_Keys._fields)))
    examples = gather_examples(keys.rows, charges, config)
    recipe = gan.RECIPES[config.recipe](examples.samples.shape[1:])
    info = io.ModelInfo(
        flags={"target": config.target, "recipe": config.recipe, "seed": config.seed},
        steps=config.steps or recipe.steps,
        recipe=dataclasses.asdict(recipe),
        transform=dataclasses.asdict(gan.fit_transform(examples.samples)),
        training=training_set,
        versions=package_versions(),
    )
    cluster.require_same_job((config, training_set.digest))
    with cluster.led(writer_lock(out, CHECKPOINT_NAME), lambda: None):
        with cluster.together():
            checkpoint = io.read_model(out / CHECKPOINT_NAME) if (out / CHECKPOINT_NAME).exists() else None
            if checkpoint is not None:
                steps = config.steps or max(checkpoint.info.steps, checkpoint.info.recipe["steps"])
                _require_same_run(out, checkpoint.info, dataclasses.replace(info, steps=steps))
                info = dataclasses.replace(checkpoint.info, steps=steps, versions=info.versions)
            finished = (out / MODEL_NAME).exists() and io.read_model(out).info.steps == info.steps
        cluster.require_same_job((checkpoint and checkpoint.info.steps, finished))
        if not finished:
            checkpoint = _advance(out, info, checkpoint, examples, keys)
            with cluster.together():
                if cluster.is_leader():
                    write_model(out / MODEL_NAME, _finish(checkpoint, examples, keys))
    return io.read_model(out).info if cluster.is_leader() else info


def _require_same_run(out: Path, stored: io.ModelInfo, requested: io.ModelInfo) -> None:
    def settings(info: io.ModelInfo) -> dict[str, Any]:
        physics = {
            flag: getattr(info.training, flag)
            for flag in ("lattice", "beta", "spacing_fm", "spacing_error_fm")
        }
        return {**info.flags, **physics}

    if stored.training.digest != requested.training.digest:
        raise InputError(
            f"{out} was trained on other charges ({stored.training.size} then, "
            f"{requested.training.size} now); give the same data, --column and --training_configs, "
            "or another --out"
        )
    require_same_flags(out, settings(stored), settings(requested))
    if stored.steps > requested.steps:
        raise InputError(
            f"{out} has taken {stored.steps} steps, more than --steps={requested.steps}; "
            "ask for at least as many, or choose another --out"
        )


def _advance(
    out: Path, info: io.ModelInfo, checkpoint: io.Model | None, examples: Examples, keys: _Keys
) -> io.Model:
    """Takes the missing steps, and returns the last checkpoint."""
    recipe, transform = gan.Recipe.from_json(info.recipe), gan.Transform(**info.transform)
    devices = jax.devices() if jax.process_count() > 1 else jax.devices()[: recipe.batch]
    team = Team(np.reshape(devices, (-1, 1)))
    data = gan.prepare(examples.samples, transform, recipe, team.mesh if len(devices) > 1 else None)
    state, losses, snapshots = gan.init_state(keys.weights, recipe), [], {}
    if checkpoint is not None:
        state, losses = gan.from_named_arrays(checkpoint.arrays, state), checkpoint.losses.tolist()
        snapshots = {name: array for name, array in checkpoint.arrays.items() if name.startswith(SNAPSHOTS)}
    milestones = [recipe.steps >> k for k in range(_SNAPSHOTS)] if info.flags["target"] == "density" else []

    def progress() -> io.Model:
        arrays = gan.to_named_arrays(state)
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise TrainingFailed(len(losses), "the weights are not finite")
        return io.Model(
            dataclasses.replace(info, steps=len(losses)), np.array(losses, np.float32), arrays | snapshots
        )

    def save() -> None:
        model = progress()
        if team.writes:
            write_model(out / CHECKPOINT_NAME, model)

    with (
        checkpoints(save, team.agree) as safe_point,
        progress_bar("training", info.steps, len(losses)) as bar,
    ):
        begun, count = len(losses), 1
        while (done := len(losses)) < info.steps:
            count = min(count, *(end - done for end in (info.steps, *milestones) if end > done))
            start = time.perf_counter()
            state, new_losses = gan.train_steps(keys.steps, state, data, done, count, recipe)
            losses += np.asarray(new_losses)[:count].tolist()
            if not math.isfinite(sum(losses[-1])):
                raise TrainingFailed(len(losses), "a loss is not finite")
            if done == begun:
                bar.unpause()  # keeps compilation out of the estimate of the time left
            bar.update(count)
            count = min(1 + int(CALL_SECONDS * count / (time.perf_counter() - start)), gan.MAX_STEPS_PER_CALL)
            (count,) = team.agree([count])
            if len(losses) in milestones:
                variables = {"params": jax.device_get(state.generator.params)}
                field = np.asarray(gan.generate(keys.check, variables, recipe, 1)[0])
                snapshots[f"{SNAPSHOTS}{len(losses)}"] = transform.inverse(field)
            safe_point()
    return progress()


def _finish(checkpoint: io.Model, examples: Examples, keys: _Keys) -> io.Model:
    """Swaps the optimisers for the training charges, and checks what the generator draws."""
    info = checkpoint.info
    arrays = {name: array for name, array in checkpoint.arrays.items() if "/optimizer/" not in name}
    model = checkpoint._replace(
        arrays=arrays | {TRAINING_CHARGES: examples.charges.charge, TRAINING_ROWS: examples.rows}
    )
    trained = TrainedGenerator(model)
    if is_stuck(keys.check, trained):
        raise TrainingFailed(info.steps, "the generator is stuck at the ends of its range")
    return model._replace(
        info=dataclasses.replace(info, generator=check_generator(keys.check, trained, examples))
    )
