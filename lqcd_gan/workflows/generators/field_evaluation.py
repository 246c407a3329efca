"""Sets a model's charge densities beside held-out ones and three controls, in numbers and in pictures."""

from collections.abc import Sequence

import jax
import numpy as np

from lqcd_gan import gan, stats
from lqcd_gan.report import isosurfaces, model_figures, page
from lqcd_gan.report.canvas import Plot
from lqcd_gan.report.comparison import Comparison
from lqcd_gan.workflows.analysis.charges import Charges
from lqcd_gan.workflows.generators.trained_generator import TrainedGenerator, take, total_charge
from lqcd_gan.workflows.runtime.progress import progress_bar

_FIELDS = 300  # in each column, and as many random tensors
_EPOCHS_SHOWN = 4
_SECTORS_SHOWN = (-2, -1, 0, 1, 2)


class FieldEvaluation:
    """Measures all the sets of fields. Their names are those of `report.comparison.COLUMNS`."""

    def __init__(self, key: jax.Array, trained: TrainedGenerator, unseen: Charges, training: Charges):
        self._key, self._trained, self._distance = key, trained, trained.info.training.sector_spacing
        rng = gan.host_rng(key)
        held_out, others = (unseen.select(np.arange(len(unseen.charge)) // _FIELDS == k) for k in (0, 1))
        self._control = "other_real" if len(others.charge) >= gan.MIN_CHARGES else "training"
        real = {"held_out": held_out, self._control: others if self._control == "other_real" else training}
        self._fields = {name: each.densities() for name, each in real.items()}
        self._fields["generator"] = take(trained.blocks(key), _FIELDS)
        self._fields["shuffled"] = stats.shuffled_fields(rng, self._fields["held_out"])
        self._fields["gaussian"] = stats.gaussian_fields(rng, self._fields["held_out"])
        self._level = isosurfaces.level_for(self._fields["held_out"])

        training_fields = training.densities()
        noise = rng.uniform(-1, 1, self._fields["generator"].shape).astype("f4")
        scored = {"training": training_fields, **self._fields, "random": trained.transform.inverse(noise)}
        surprises = {name: trained.surprise(fields) for name, fields in scored.items()}
        self._scores = {name: gan.score(each, surprises["random"]) for name, each in surprises.items()}

        self._measured = {}
        with progress_bar("evaluating", len(self._fields), unit="set") as bar:
            for name, fields in self._fields.items():
                timeline = real[name].timeline if name in real else stats.Timeline.regular([len(fields)])
                quality, scores = stats.field_quality(fields, self._distance, timeline), self._scores[name]
                more = {
                    "diversity": stats.nearest_distance(fields),
                    "score": stats.average(scores, timeline).mean if np.isfinite(scores).all() else None,
                }
                if name != "training":
                    more["nearest_training"] = stats.nearest_distance(fields, training_fields)
                self._measured[name] = quality._replace(results=quality.results | stats.Results(more))
                bar.update()

    def comparison(self) -> Comparison:
        """The table."""
        real, control = self._measured["held_out"], self._measured[self._control]

        def judged(quality: stats.FieldQuality) -> stats.Results:
            faults, gap = stats.field_faults(quality, real, control), stats.correlator_gap(quality, real)
            return quality.results | stats.Results(notices=faults, facts={"correlator_gap": gap})

        columns = {name: judged(quality) for name, quality in self._measured.items() if name != "held_out"}
        columns["generator"] |= self._network_alone()
        return Comparison({"held_out": real.results}, columns)

    def _network_alone(self) -> stats.Results:
        """The generated fields before the random symmetry and the imposed charge, which can hide faults."""
        if not self._trained.recipe.symmetric:
            return stats.Results()
        fields = take(self._trained.raw_blocks(self._key, symmetric=False), _FIELDS)
        before = stats.field_quality(fields, self._distance).results
        results = stats.Results({"seam_before_symmetry": before["seam"]})
        if not self._trained.imposes_charge:
            return results
        corrections = gan.impose_sectors(fields, self._distance)[1]
        facts = {
            "median_correction": float(np.median(corrections)),
            "largest_correction": float(corrections.max()),
            "capped_corrections": float(np.isclose(corrections, gan.MAX_CORRECTION).mean()),
        }
        return results | stats.Results(
            {f"{name}_before_correction": before[name] for name in ("q2", "near_integer")}, facts=facts
        )

    def sections(self) -> list[page.Section]:
        """All the figures."""
        pair = {"Monte Carlo": self._fields["held_out"][0], "generated": self._fields["generator"][0]}
        pictures = [
            isosurfaces.by_time("fields", "A real field above a generated one.", pair, self._level),
            *self.epoch_plots(),
            self.example_plot(self.examples([sector * self._distance for sector in _SECTORS_SHOWN])),
        ]
        return [
            page.Section("Physics, and the paper's score", plots=[*self.physics_plots(), self.score_plot()]),
            page.Section(
                "Isosurfaces", plots=pictures, animation=isosurfaces.through_time(pair, self._level)
            ),
        ]

    def physics_plots(self) -> list[Plot]:
        charges = {name: total_charge(fields) for name, fields in self._fields.items()}
        return [
            model_figures.correlators({name: quality.correlator for name, quality in self._measured.items()}),
            model_figures.density_histograms(self._fields, charges),
        ]

    def score_plot(self) -> Plot:
        return model_figures.scores(self._scores)

    def epoch_plots(self) -> list[Plot]:
        """Empty if training ended before its first snapshot."""
        stages = list(self._trained.snapshots.items())[-_EPOCHS_SHOWN:]
        rows = {f"epoch {step / self._trained.steps_per_epoch:.3g}": field for step, field in stages}
        caption = "What the same noise becomes as training goes on."
        return [isosurfaces.by_time("epochs", caption, rows, self._level)] if rows else []

    def examples(self, wanted: Sequence[float]) -> list[tuple[float, float, np.ndarray]]:
        """(Q, score, field) of the generated field nearest in charge to each of `wanted`, none twice."""
        charges = total_charge(self._fields["generator"])
        chosen: list[int] = []
        for charge in wanted:
            chosen.append(next(k for k in np.argsort(abs(charges - charge)).tolist() if k not in chosen))
        return [(charges[k], self._scores["generator"][k], self._fields["generator"][k]) for k in chosen]

    def example_plot(self, examples: Sequence[tuple[float, float, np.ndarray]]) -> Plot:
        rows = {
            f"{k}: Q = {q:z.2f}, score {score:.0f}": field for k, (q, score, field) in enumerate(examples, 1)
        }
        return isosurfaces.by_time("charges", "Generated fields of different charges.", rows, self._level)
