"""A timeline that carries what is known of its ensemble into every average along it."""

import dataclasses

from lqcd_gan.stats.estimate import Notice, first_doubt
from lqcd_gan.stats.slow_modes import SlowMode
from lqcd_gan.stats.timeline import Timeline


@dataclasses.dataclass(frozen=True)
class JudgedTimeline(Timeline):
    """Every error along it allows for the tail of `slowest`, and every estimate is marked with `doubt`.

    Attributes:
        slowest: The slowest mode seen in any observable of the ensemble.
        notices: The reasons to distrust the ensemble as a whole, gravest first.
        suspect: So many measurements at each chain's start may be out of equilibrium, though no test is
            sure of it. Every error includes the shift that leaving them out would make.
    """

    slowest: SlowMode = dataclasses.field(default_factory=SlowMode)
    notices: tuple[Notice, ...] = ()
    suspect: int = 0

    @classmethod
    def of(cls, timeline: Timeline) -> "JudgedTimeline":
        """`timeline` itself if it has been judged; otherwise one that knows of no slow mode and no doubt."""
        return (
            timeline
            if isinstance(timeline, cls)
            else cls(timeline.chain, timeline.slot, ensemble=timeline.ensemble)
        )

    @property
    def doubt(self) -> str | None:
        """The gravest reason to distrust the ensemble, in a few words."""
        return first_doubt(self.notices)
