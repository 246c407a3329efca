"""What an analysis hands to the command line, the exports and the report."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from lqcd_gan.stats.estimate import Estimate, Notice


@dataclasses.dataclass(frozen=True)
class Results:
    """Estimates by name, with what a reader must know about them.

    Attributes:
        estimates: None stands for a quantity that the data does not determine; a notice says why.
        notices: Warnings and refusals.
        facts: Exact numbers and words: the sample size, the definitions used.
        by_flow_time: Estimates at each flow time, for data that has a flow history.
    """

    estimates: Mapping[str, Estimate | None] = dataclasses.field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    facts: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    by_flow_time: Mapping[float, Mapping[str, Estimate | None]] = dataclasses.field(default_factory=dict)

    def __or__(self, other: "Results") -> "Results":
        """Joins two sets of results. Of notices with the same code, the first is kept."""
        codes = {notice.code for notice in self.notices}
        return Results(
            {**self.estimates, **other.estimates},
            self.notices + tuple(notice for notice in other.notices if notice.code not in codes),
            {**self.facts, **other.facts},
            {**self.by_flow_time, **other.by_flow_time},
        )

    def __getitem__(self, name: str) -> Estimate:
        """The estimate of that name, which must have been determined."""
        estimate = self.estimates[name]
        if estimate is None:
            raise KeyError(f"{name} was not determined")
        return estimate

    def doubted(self, doubt: str | None) -> "Results":
        """Returns these results with each of `estimates` marked with `doubt`, unless that is None."""
        estimates = {name: value and value.doubted(doubt) for name, value in self.estimates.items()}
        return dataclasses.replace(self, estimates=estimates)

    def as_json(self) -> dict[str, Any]:
        """One flat object of facts and estimates, with lists of `warnings` and, if any, `by_flow_time`."""
        data = {**self.facts, **_plain(self.estimates)}
        data["warnings"] = [notice.as_json() for notice in self.notices]
        if self.by_flow_time:
            data["by_flow_time"] = [{"flow_time": t, **_plain(row)} for t, row in self.by_flow_time.items()]
        return data


def _plain(estimates: Mapping[str, Estimate | None]) -> dict[str, Any]:
    return {name: estimate and estimate.as_json() for name, estimate in estimates.items()}
