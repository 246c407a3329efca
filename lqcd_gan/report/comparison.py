"""A generator beside real data and controls, as one table."""

import dataclasses
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from lqcd_gan.report.tables import LABELS, UNDETERMINED
from lqcd_gan.stats import Notice, Results

COLUMNS = {
    "held_out": "held out",
    "training": "training",
    "other_real": "other real",
    "generator": "generator",
    "resampling": "resampling",
    "shuffled": "shuffled",
    "gaussian": "Gaussian",
    "random": "random",
}
_ROWS = {
    **{name: LABELS[name] for name in ("n", "q", "q2", "b2")},
    "asymmetry": "Excess of positive sectors",
    "near_integer": "Share near an integer",
    "sector_p": "p of the sectors against held out",
    "scatter": "Scatter of ⟨Q²⟩ over independent",
    "within_rows": "Correlation within rows",
    "between_rows": "Correlation between rows",
    "copy_correlation": LABELS["copy_correlation"],
    "copies": "Share that repeats a training charge",
    "q2_before_correction": "⟨Q²⟩ before imposing Q",
    "near_integer_before_correction": "Share near an integer before that",
    "median_correction": "Median correction, in norm",
    "largest_correction": "Largest correction",
    "capped_corrections": "Share that the cap left off its peak",
    "correlator_gap": "Largest gap in C(r)/C(0)",
    "density_q2": "⟨q²⟩",
    "quantile_50": "Median of |q|",
    "quantile_90": "90% quantile of |q|",
    "quantile_99": "99% quantile of |q|",
    "quantile_99_9": "99.9% quantile of |q|",
    "kurtosis": "Median kurtosis of a field",
    "time_continuity": "Correlation with the next time slice",
    "seam": "Step at the seam over mean step",
    "seam_before_symmetry": "The same before the random symmetry",
    "diversity": "Distance to the nearest of its kind",
    "nearest_training": "Distance to the nearest training field",
    "score": "The paper's score",
}


@dataclasses.dataclass(frozen=True)
class Comparison:
    """Columns of results, by the names of `COLUMNS`.

    Attributes:
        references: Real data.
        candidates: The "generator" and the controls. Their notices are the checks that they fail.
        left_out: How many of the measurements given were recognised as training data.
        warnings: What the model itself records, and the reasons to distrust the held-out data.
    """

    references: Mapping[str, Results]
    candidates: Mapping[str, Results]
    left_out: int = 0
    warnings: Sequence[Notice] = ()

    @property
    def failures(self) -> list[str]:
        """The checks that the generator fails, a sentence each."""
        return [notice.message for notice in self.candidates["generator"].notices]

    def table(self) -> list[list[str]]:
        """The heads of the columns, then a row for each quantity that any of them has, then the verdicts."""
        columns = {**self.references, **self.candidates}
        rows = [[label, *(_cell(name, each) for each in columns.values())] for name, label in _ROWS.items()]
        verdicts = [
            "\n".join(notice.code for notice in each.notices) or "none" for each in self.candidates.values()
        ]
        return [
            ["", *(COLUMNS[name] for name in columns)],
            *(row for row in rows if any(row[1:])),
            ["Checks failed", *[""] * len(self.references), *verdicts],
        ]

    def remarks(self) -> list[str]:
        """What was left out, the verdict on the generator, and the model's own warnings."""
        verdict = (
            " ".join(["The generator FAILED.", *self.failures]) if self.failures else "The generator passed."
        )
        left_out = f"{self.left_out} measurements were recognised as training data and left out."
        columns = (*self.references.values(), *self.candidates.values())
        doubts = {
            each.doubt for column in columns for each in column.estimates.values() if each and each.doubt
        }
        key = [f"* Unreliable: {'; '.join(sorted(doubts))}."] if doubts else []
        return [left_out, verdict, *key, *(f"Warning: {warning}" for warning in self.warnings)]

    def as_text(self) -> str:
        """The table and the remarks."""
        remarks = "\n".join(textwrap.fill(remark, 110) for remark in self.remarks())
        return f"{tabulate(self.table(), 'firstrow', disable_numparse=True)}\n\n{remarks}"

    def as_json(self) -> dict[str, Any]:
        """The verdict, and an object for each column."""
        columns = {name: each.as_json() for name, each in {**self.references, **self.candidates}.items()}
        return {"passed": not self.failures, "left_out": self.left_out, "warnings": self.warnings, **columns}


def _cell(name: str, results: Results) -> str:
    if name in results.estimates:
        estimate = results.estimates[name]
        return estimate.starred if estimate else UNDETERMINED
    fact = results.facts.get(name, "")
    return UNDETERMINED if fact is None else f"{fact:.3f}" if isinstance(fact, float) else str(fact)
