"""Model folders: `checkpoint.h5`, from which training resumes, and `model.h5`, which is sampled."""

import dataclasses
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import msgspec
import numpy as np

from lqcd_gan.errors import InputError
from lqcd_gan.io.provenance import GeneratorCheck, TrainingSet
from lqcd_gan.io.storage import fixed_text, read_hdf5, write_hdf5

FORMAT = "lqcd-gan-model"
VERSION = 2
CHECKPOINT_NAME = "checkpoint.h5"
MODEL_NAME = "model.h5"
TRAINING_CHARGES, TRAINING_ROWS, SNAPSHOTS = "training/charge", "training/rows", "snapshots/"


@dataclasses.dataclass(frozen=True)
class ModelInfo:
    """All that a model's file says about it, beside its arrays.

    Attributes:
        flags: The settings of `train` that a resumed run must share, by flag name: target, recipe and seed.
        steps: Training steps taken.
        recipe: Every size and rate that the recipe stood for, so that the model outlives our defaults.
        transform: The map from charges into the networks' range.
        training: The training set.
        versions: Of the packages that wrote the file.
        generator: The generator's measured distribution; None in a checkpoint.
    """

    flags: Mapping[str, Any]
    steps: int
    recipe: Mapping[str, Any]
    transform: Mapping[str, Any]
    training: TrainingSet
    versions: Mapping[str, str]
    generator: GeneratorCheck | None = None


class Model(NamedTuple):
    """The content of a model's file.

    Attributes:
        info: Its description.
        losses: Float32 `[steps, 2]`, the generator's and the discriminator's loss at every step.
        arrays: Weights and other state, by paths such as `generator/params/dense_0/kernel`.
    """

    info: ModelInfo
    losses: np.ndarray
    arrays: Mapping[str, np.ndarray]


def is_model(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is the folder of a model, finished or not."""
    return any((Path(path) / name).is_file() for name in (MODEL_NAME, CHECKPOINT_NAME))


def snapshots(model: Model) -> dict[int, np.ndarray]:
    """The fields that one noise became during training, by increasing step."""
    names = [name for name in model.arrays if name.startswith(SNAPSHOTS)]
    return dict(sorted((int(name.removeprefix(SNAPSHOTS)), model.arrays[name]) for name in names))


def write_model(path: Path, model: Model) -> None:
    """Replaces the file `path` atomically."""
    with write_hdf5(path, FORMAT, VERSION) as file:
        file.attrs["info"] = fixed_text(json.dumps(dataclasses.asdict(model.info)))
        file.create_dataset("losses", data=model.losses, fletcher32=model.losses.size > 0)
        for name, array in model.arrays.items():
            checked = {"fletcher32": True, "chunks": array.shape} if array.ndim else {}
            file.create_dataset(f"arrays/{name}", data=array, **checked)


def read_model(path: str | os.PathLike[str]) -> Model:
    """Reads and verifies the finished model of a folder, or either of the folder's files by its own name."""
    path = Path(path)
    if path.is_dir():
        if not is_model(path):
            raise InputError(f"{path} holds no model; give the --out folder of `lqcd-gan train`")
        if not (path / MODEL_NAME).exists():
            raise InputError(
                f"the training of {path} has not finished; run its `lqcd-gan train` command again"
            )
        path /= MODEL_NAME
    elif path.is_file() and not h5py.is_hdf5(path):
        raise InputError(f"{path} is not a model, or is damaged; give the --out folder of `lqcd-gan train`")
    with read_hdf5(path, FORMAT, VERSION) as file:
        info = msgspec.convert(json.loads(file.attrs["info"]), ModelInfo)
        group = file["arrays"]
        names: list[str] = []
        group.visit(names.append)
        arrays = {name: group[name][()] for name in names if isinstance(group[name], h5py.Dataset)}
        return Model(info, file["losses"][()], arrays)


def read_finished_model(path: str | os.PathLike[str]) -> Model:
    """As `read_model`, but a checkpoint is refused."""
    model = read_model(path)
    if model.info.generator is None:
        raise InputError(f"{path} is a checkpoint, which cannot be sampled; give the model's folder")
    return model
