"""The whole job: an ensemble, generators trained on it, and a report on them."""

import contextlib
import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

import humanize

from lqcd_gan.io import storage
from lqcd_gan.io.runs import run_folder, stage_times
from lqcd_gan.workflows.analysis import reporting
from lqcd_gan.workflows.generators.training_config import TrainConfig
from lqcd_gan.workflows.runtime import cluster
from lqcd_gan.workflows.simulation import ensemble
from lqcd_gan.workflows.study import paper_report, paper_stages
from lqcd_gan.workflows.study.stages import EnsembleStage, TrainingStage

logger = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class StudyConfig:
    """A study.

    Attributes:
        ensemble: The Monte Carlo stage.
        training: The training of the generator; its seed serves for sampling too.
        training_configs: How many of the charges to train on; None for all.
        count: Charges to draw from the generator.
        whole_paper: Whether to go on to the scale and both generators in both recipes, and report all that
            beside the results of Gao, Ying and Zhang.
    """

    ensemble: ensemble.Job
    training: TrainConfig
    training_configs: int | None
    count: int
    whole_paper: bool


@dataclasses.dataclass(frozen=True)
class Study:
    """A study's report and, if that has no generator in it, the reason."""

    report: reporting.Report
    model: Path | None
    no_generator: str | None


def study(config: StudyConfig, out: Path) -> Study | None:
    """Runs or resumes every stage in the folder `out`. Stages that are finished are not repeated.

    In a job of several processes, all of them call it. The job ends before the report, which the leader
    writes alone; the others return None.
    """
    cluster.require_same_job(config)
    monte_carlo = EnsembleStage(out / run_folder.STUDY_SUBFOLDER, config.ensemble)
    with cluster.together():
        configs = max(config.ensemble.settings.configs, monte_carlo.done())
    # An extended ensemble is another training set, and so gets another model.
    size = min(config.training_configs or configs, configs)
    generator = TrainingStage(out / f"model-{size}", config.training, size, config.ensemble.settings.lattice)
    further = paper_stages.further_stages(monte_carlo, generator, configs) if config.whole_paper else None
    ensembles = [monte_carlo, further.scale] if further else [monte_carlo]
    trainings = further.trainings() if further else [generator]
    with cluster.together():
        _announce([*ensembles, *trainings])

    with cluster.held_by_leader(storage.writer_lock(out, monte_carlo.folder.name)):
        runs, failures = [], {}
        for stage in ensembles:
            with _timed(out, stage):
                runs.append(stage.run())
        for training in trainings:
            logger.info("Stage %s", training.folder.name)
            with _timed(out, training):
                if failure := training.run(runs[0]):
                    failures[training] = failure
        cluster.part()
        if not cluster.is_leader():
            return None
        failure = failures.get(generator)
        if further:
            report = paper_report.write_report(runs[0], runs[1], further, failures, config.count, out)
        else:
            report = reporting.write_report(runs[0], out, None if failure else generator.draw(config.count))
        return Study(report, None if failure else generator.folder, failure)


def _timed(out: Path, stage: EnsembleStage | TrainingStage) -> contextlib.AbstractContextManager[None]:
    if not cluster.is_leader():
        return contextlib.nullcontext()
    return stage_times.timing(out, stage.folder.name, stage.done)


def _announce(stages: Sequence[EnsembleStage | TrainingStage]) -> None:
    seconds = {stage.folder.name: stage.seconds_left() for stage in stages}
    if total := sum(seconds.values()):
        longest = sorted(filter(seconds.get, seconds), key=lambda name: -seconds[name])[:4]
        parts = ", ".join(f"{name} {_duration(seconds[name])}" for name in longest)
        logger.info(
            "This will take about %s, and then the report. The longest stages: %s.", _duration(total), parts
        )


def _duration(seconds: float) -> str:
    return humanize.precisedelta(
        float(f"{seconds:.2g}"), "seconds" if seconds < 60 else "minutes", format="%.0f"
    )
