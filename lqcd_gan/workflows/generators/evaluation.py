"""Judges a model against Monte Carlo data that it has not seen."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

import jax

from lqcd_gan import gan, io, stats
from lqcd_gan.errors import InputError
from lqcd_gan.io.models import TRAINING_CHARGES, TRAINING_ROWS, read_finished_model
from lqcd_gan.report import model_figures, page
from lqcd_gan.report.canvas import Plot
from lqcd_gan.report.comparison import Comparison
from lqcd_gan.workflows.analysis.charges import Charges, require_same_ensemble
from lqcd_gan.workflows.analysis.ensemble_checks import judged, short_flow_notice
from lqcd_gan.workflows.analysis.model_summary import model_warnings, training_q2_of
from lqcd_gan.workflows.analysis.page_files import write_page
from lqcd_gan.workflows.generators.charge_evaluation import ChargeEvaluation
from lqcd_gan.workflows.generators.field_evaluation import FieldEvaluation
from lqcd_gan.workflows.generators.held_out import seen_in_training
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator

_FROM_TRAINING = ("training", "generator", "resampling")  # the other columns come from the held-out data


def evaluate(
    model: Path, charges: Charges, seed: int, out: Path | None = None, training_run: Charges | None = None
) -> Comparison:
    """Sets the model's samples beside held-out data and beside controls.

    Args:
        model: A model folder.
        charges: Monte Carlo data of the model's ensemble. Whatever the model was trained on is left out.
        seed: Of the generated samples and the controls.
        out: A folder for the report and its figures; None for no report.
        training_run: The run that a model of densities was trained on, if it is not that of `charges`.
    """
    evaluation = Evaluation(model, charges, seed, training_run)
    if out is not None:
        table = page.Section.comparing("Against held-out data", evaluation.comparison)
        losses = page.Section("Training", plots=[evaluation.loss_plot()])
        write_page("Evaluation of a generator", [], [table, *evaluation.measured.sections(), losses], out)
    return evaluation.comparison


class Evaluation:
    """What `evaluate` finds, from the same arguments.

    Attributes:
        measured: The samples and the controls, which can draw themselves.
        comparison: The table and the verdict.
    """

    def __init__(self, model: Path, charges: Charges, seed: int, training_run: Charges | None = None):
        self._saved = saved = read_finished_model(model)
        self._trained, key, held_out = (
            TrainedGenerator(saved),
            jax.random.key(seed),
            _held_out(model, saved, charges),
        )
        self.measured: ChargeEvaluation | FieldEvaluation
        if self._trained.makes_fields:
            self.measured = FieldEvaluation(
                key, self._trained, held_out, _trained_on(saved, judged(training_run or charges))
            )
        elif training_run is not None:
            raise InputError(f"{model} holds its training charges itself; leave out --training")
        else:
            self.measured = ChargeEvaluation(
                key, self._trained, held_out, saved.arrays[TRAINING_CHARGES], saved.arrays[TRAINING_ROWS]
            )
        self.comparison = dataclasses.replace(
            _with_doubts(self.measured.comparison(), saved.info, held_out),
            left_out=len(charges.charge) - len(held_out.charge),
        )

    def loss_plot(self) -> Plot:
        return model_figures.losses(self._saved.losses, self._trained.steps_per_epoch)


def _with_doubts(comparison: Comparison, info: io.ModelInfo, held_out: Charges) -> Comparison:
    """Marks each column with the doubt about the data that it was made from, and gives the reasons."""
    notices = stats.charge_results(held_out.charge, held_out.timeline).notices
    notices += tuple(filter(None, [short_flow_notice(held_out)]))
    learned, unseen = training_q2_of(info.training).doubt, stats.first_doubt(notices)

    def marked(columns: Mapping[str, stats.Results]) -> dict[str, stats.Results]:
        return {
            name: each.doubted(learned if name in _FROM_TRAINING else unseen)
            for name, each in columns.items()
        }

    warnings = [
        *model_warnings(info.training, info.generator),
        *(stats.Notice(notice.code, f"In the held-out data: {notice}") for notice in notices),
    ]
    return Comparison(marked(comparison.references), marked(comparison.candidates), warnings=warnings)


def _trained_on(saved: io.Model, source: Charges) -> Charges:
    found = source.select(seen_in_training(source.charge, source.timeline, saved.arrays[TRAINING_CHARGES]))
    if len(found.charge) < saved.info.training.size:
        raise InputError(
            f"{source.path} holds {len(found.charge)} of the {saved.info.training.size} training fields, "
            "which the search for copies needs; give their run folder as --training"
        )
    return found


def _held_out(model: Path, saved: io.Model, charges: Charges) -> Charges:
    if charges.provenance:
        raise InputError(f"{charges.path} is generated; give Monte Carlo data that {model} has not seen")
    require_same_ensemble(model, saved.info.training, charges)
    held_out = judged(charges).select(
        ~seen_in_training(charges.charge, charges.timeline, saved.arrays[TRAINING_CHARGES])
    )
    if len(held_out.charge) < gan.MIN_CHARGES:
        raise InputError(
            f"{charges.path} holds {len(held_out.charge)} measurements that {model} was not trained on, and "
            f"{gan.MIN_CHARGES} are needed; generate more, or train with a smaller --training_configs"
        )
    if frozen := stats.frozen_notice(held_out.charge, held_out.timeline):
        raise InputError(f"{charges.path} cannot judge a model. {frozen.message}")
    return judged(held_out)
