"""The stages of a study. Each has a subfolder, knows how far it has come, and resumes from there."""

import dataclasses
from pathlib import Path

from lqcd_gan import gan, io
from lqcd_gan.errors import InputError
from lqcd_gan.io.models import CHECKPOINT_NAME
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.loading import load_charges
from lqcd_gan.workflows.generators import sampling, training
from lqcd_gan.workflows.generators.training_config import TrainConfig
from lqcd_gan.workflows.generators.training_set import describe_training_set, sample_shape
from lqcd_gan.workflows.runtime import cluster
from lqcd_gan.workflows.simulation import ensemble
from lqcd_gan.workflows.study import forecast


@dataclasses.dataclass(frozen=True)
class EnsembleStage:
    """Generates a run."""

    folder: Path
    job: ensemble.Job

    def done(self) -> int:
        """The measurements so far."""
        return len(io.read_run(self.folder)) if io.is_run(self.folder) else 0

    def seconds_left(self) -> float:
        """A forecast. It refuses wrong settings, and writes nothing."""
        return forecast.ensemble_seconds(
            ensemble.plan(self.job, self.folder), self.job.split, self.done(), self.job.settings.configs
        )

    def run(self) -> Charges:
        ensemble.generate(self.job, self.folder)
        return load_charges(self.folder)


@dataclasses.dataclass(frozen=True)
class TrainingStage:
    """Trains a model on the first `size` measurements on this lattice."""

    folder: Path
    config: TrainConfig
    size: int
    lattice: tuple[int, ...]

    def done(self) -> int:
        """The steps so far."""
        checkpoint = self.folder / CHECKPOINT_NAME
        return io.read_model(checkpoint).info.steps if checkpoint.exists() else 0

    def seconds_left(self) -> float:
        """A forecast."""
        if self.size < gan.MIN_CHARGES:
            return 0.0
        target, recipe = self.config.target, self.config.recipe
        shape = sample_shape(self.config, self.size, self.lattice)
        usual = gan.RECIPES[recipe](shape).steps  # refuses a lattice that the networks cannot have
        steps = self.config.steps or usual
        return forecast.training_seconds(target, recipe, self.lattice, steps - self.done())

    def run(self, charges: Charges) -> str | None:
        """Returns why there is no model, if there is none. The Monte Carlo result stands all the same."""
        training_set = charges.earliest(self.size)
        try:
            describe_training_set(training_set)
        except InputError as error:  # too few charges, or frozen ones
            return str(error)
        try:
            training.train(training_set, self.folder, self.config)
        except (training.TrainingFailed, cluster.FailedElsewhere) as error:  # only the leader checks a model
            return str(error)
        return None

    def draw(self, count: int) -> Charges:
        """Samples the finished model into its folder."""
        samples = self.folder / f"study-samples-{count}.txt"
        sampling.sample(self.folder, samples, count, self.config.seed, overwrite=True)
        return load_charges(samples)
