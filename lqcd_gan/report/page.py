"""The report as one HTML page that needs no other file."""

import base64
import dataclasses
import importlib.resources
from collections.abc import Sequence

import jinja2

from lqcd_gan import __version__
from lqcd_gan.report import tables
from lqcd_gan.report.canvas import CREATOR, Animation, Plot
from lqcd_gan.report.comparison import Comparison
from lqcd_gan.stats import Results


@dataclasses.dataclass(frozen=True)
class Section:
    """A heading, a paragraph, a table of results with its warnings, a table with its remarks, and figures."""

    title: str
    text: str = ""
    results: Results = dataclasses.field(default_factory=Results)
    plots: Sequence[Plot] = ()
    table: Sequence[Sequence[str]] = ()
    remarks: Sequence[str] = ()
    animation: Animation | None = None

    @classmethod
    def comparing(cls, title: str, comparison: Comparison, plots: Sequence[Plot] = ()) -> "Section":
        """The table and the verdict of an evaluation."""
        return cls(title, plots=plots, table=comparison.table(), remarks=comparison.remarks())


def render(title: str, headlines: Sequence[tuple[str, Results]], sections: Sequence[Section]) -> str:
    """The page: for each (name, results) of `headlines` its susceptibility, then the sections."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "headline": tables.headline,
        "spacing_remark": tables.spacing_remark,
        "rows": tables.rows,
    }
    template = importlib.resources.files("lqcd_gan.report").joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        title=title, headlines=headlines, sections=sections, creator=CREATOR, version=__version__
    )
