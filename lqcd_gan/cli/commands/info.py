"""Says what each gauge file, run, model or table holds, and whether it is intact.

Everything is read, and every checksum and stated plaquette is verified. If anything is damaged, the rest
is still described and the exit status is 1.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from absl.flags import FlagValues

from lqcd_gan.cli import charge_options, options
from lqcd_gan.cli.command import Output
from lqcd_gan.errors import InputError
from lqcd_gan.report.text import printable

ARGUMENTS = "PATH..."


def define_flags(flags: FlagValues) -> None:
    """Defines the flags of `info`."""
    options.lattice(flags, text="For a gauge file that does not record them.")
    charge_options.define_for_tables(flags)


def run(flags: FlagValues, *paths: str) -> Output:
    """Inspects each path."""
    from lqcd_gan.workflows.files.inspection import inspect

    items, texts, failures = [], [], []
    for path in paths:
        try:
            facts = inspect(Path(path), flags.lattice, **charge_options.for_tables(flags))
        except (InputError, OSError) as error:
            failures.append(str(error))
            items.append({"path": path, "intact": False, "problem": str(error)})
        else:
            texts.append(_as_text(path, facts))
            items.append({"path": path, "intact": True, **facts})
    data = items[0] if len(items) == 1 else {"intact": not failures, "items": items}
    return Output("\n\n".join(texts), data, failures)


def _as_text(path: str, facts: Mapping[str, Any]) -> str:
    shown = {name: value for name, value in facts.items() if name != "kind" and value not in (None, [], {})}
    width = max(map(len, shown))
    lines = [f"  {name.replace('_', ' '):<{width}}  {_format(name, value)}" for name, value in shown.items()]
    return "\n".join(map(printable, [f"{path}: {facts['kind']}, intact", *lines]))


def _format(name: str, value: Any) -> str:
    from lqcd_gan.stats import Estimate

    if isinstance(value, Mapping) and value.keys() == {"value", "error"}:
        return str(Estimate(**value))
    if isinstance(value, Mapping):
        return " ".join(f"{key}={_format(key, item)}" for key, item in value.items() if item is not None)
    if isinstance(value, list | tuple):
        return {"lattice": "x", "warnings": " "}.get(name, ", ").join(map(str, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)
