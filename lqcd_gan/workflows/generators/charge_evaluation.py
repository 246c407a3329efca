"""Sets a model's charges beside held-out ones, and beside plain resampling of its training set."""

import jax
import numpy as np

from lqcd_gan import gan, stats
from lqcd_gan.report import charge_figures, page
from lqcd_gan.report.comparison import Comparison
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.analysis.model_summary import training_q2_of
from lqcd_gan.workflows.generators.model_checks import CHARGES_DRAWN, measure_charges
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator, take


class ChargeEvaluation:
    """Draws from the generator and from the baseline. `training` is float[n], and `rows` the same in rows."""

    def __init__(
        self,
        key: jax.Array,
        trained: TrainedGenerator,
        held_out: Charges,
        training: np.ndarray,
        rows: np.ndarray,
    ):
        self._trained, self._held_out, self._training, self._rows = trained, held_out, training, rows
        self._generated = take(trained.blocks(key), CHARGES_DRAWN).astype(float)
        self._resampled = gan.host_rng(key).choice(training, CHARGES_DRAWN)

    def comparison(self) -> Comparison:
        """The table."""
        known, held_out = self._trained.info.training, self._held_out
        distance = known.sector_spacing
        # The model keeps its training charges without their chains, so only ⟨Q²⟩ has a true error.
        training = stats.Results({"q2": training_q2_of(known)}, facts={"n": known.size})
        yardstick = stats.distribution(self._training, distance) | training
        held_out_size = stats.average(held_out.charge**2, held_out.timeline).effective_size.value
        sizes = known.size / (2 * known.tau_int_q2), held_out_size

        def judged(charge: np.ndarray, row_length: int) -> stats.Results:
            results = measure_charges(charge, row_length, self._rows, distance)
            results |= stats.Results(
                facts={"sector_p": stats.sector_probability(charge, held_out.charge, distance, *sizes)}
            )
            return results | stats.Results(notices=stats.charge_faults(results, yardstick))

        return Comparison(
            {
                "held_out": stats.distribution(held_out.charge, distance, held_out.timeline),
                "training": training,
            },
            {
                "generator": judged(self._generated, self._trained.row_length),
                "resampling": judged(self._resampled, 1),
            },
        )

    def sections(self) -> list[page.Section]:
        """The figures."""
        real = charge_figures.Sample.along(self._held_out.charge, self._held_out.timeline)
        drawn = charge_figures.Sample.in_rows(self._generated[: stats.SET_SIZE], self._trained.row_length)
        return [page.Section("Distribution", plots=[charge_figures.histogram(real, drawn)])]
