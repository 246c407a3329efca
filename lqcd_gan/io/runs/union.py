"""Several runs of one ensemble as one, whose chains they are."""

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from lqcd_gan.definitions import GRADIENT_FLOWS
from lqcd_gan.errors import InputError
from lqcd_gan.io.gauge_files.header import betas_differ
from lqcd_gan.io.runs.run_folder import Run
from lqcd_gan.observables import OBSERVABLES
from lqcd_gan.settings import flag_text

_SAME_TIME = 6  # decimals


def united(runs: Sequence[Run], flow_time: float | None) -> tuple[Run, list[str]]:
    """The runs' chains, numbered anew, with the flow times and observables that all of them have.

    Args:
        runs: At least one. The first lends its path and its other settings.
        flow_time: The time that all must have recorded; None if they must end at the same one.

    Returns:
        The run, and a sentence for each chain that was left out because it repeats another.
    """
    if len(runs) == 1:
        return runs[0], []
    for one, other in itertools.combinations(runs, 2):
        _require_same_physics(one, other, flow_time)
    chains, repeats = _independent_chains(runs)
    times = functools.reduce(np.intersect1d, (run.flow_times.round(_SAME_TIME) for run in runs))
    first_streams = np.cumsum([0, *(len(run.streams) for run in runs)])
    columns, source, records = collections.defaultdict(list), list[str](), []
    for number, index, chain in chains:
        run = runs[index]
        rows, common = np.flatnonzero(run.chain == chain), np.isin(run.flow_times.round(_SAME_TIME), times)
        columns["chain"].append(np.full(len(rows), number))
        columns["places"].append(run.places[rows] + [first_streams[index], 0])
        for name in ("number", "plaquette"):
            columns[name].append(getattr(run, name)[rows])
        for name in ("energy", "charge"):
            columns[name].append(getattr(run, name)[rows][:, common])
        source += [run.name_of(row) for row in rows.tolist()]
        for record in (record for record in run.thermalization_records() if record.chain == chain):
            problem = record.problem and f"{record.problem} It is chain {chain} of {run.path}."
            records.append(record._replace(chain=number, problem=problem))
    joined: dict[str, Any] = {name: np.concatenate(parts) for name, parts in columns.items()}
    order = np.lexsort((joined["number"], joined["chain"]))
    joined = {name: column[order] for name, column in joined.items()}
    # A run that does not know its coupling must not borrow another's; --beta can vouch for all.
    joined["beta"] = runs[0].beta if all(run.beta for run in runs) else None
    stated = (run.stated_beta or run.beta for run in runs if not joined["beta"])
    joined["stated_beta"] = next(filter(None, stated), None)
    joined["spacing_fm"] = next(filter(None, (run.spacing_fm for run in runs)), None)
    return dataclasses.replace(
        runs[0],
        **joined,
        command="generate" if all(run.command == "generate" for run in runs) else "measure",
        flow_times=runs[0].flow_times[np.isin(runs[0].flow_times.round(_SAME_TIME), times)],
        saved=tuple(name for name in runs[0].saved if _is_shared(name, runs)),
        source=tuple(source[row] for row in order),
        thermalization=tuple(records),
        streams=tuple(stream for run in runs for stream in run.streams),
    ), repeats


def _physics(run: Run, flow_time: float | None) -> dict[str, Any]:
    """By flag. A gradient flow's steps, like the precision and the updates, change no result."""
    names = (
        "lattice",
        "flow",
        "charge",
        "energy",
        "spacing_fm",
        *["step_size"] * (run.flow not in GRADIENT_FLOWS),
    )
    return {name: run.flags[name] for name in names} | {
        "colors": run.colors,
        "beta": run.beta or run.stated_beta,
        "flow_time": round(float(run.flow_times[run.time_index(flow_time)]), _SAME_TIME),
    }


def _require_same_physics(one: Run, other: Run, flow_time: float | None) -> None:
    ours, theirs = _physics(one, flow_time), _physics(other, flow_time)
    for name, value in ours.items():
        is_rounded = name in ("beta", "spacing_fm")  # or unknown, which contradicts nothing
        if betas_differ(value, theirs[name]) if is_rounded else value != theirs[name]:
            cure = (
                "analyze can join them at a --flow_time that both have"
                if name == "flow_time"
                else "take each by itself"
            )
            raise InputError(
                f"{one.path} has {flag_text(name, value)} and {other.path} {flag_text(name, theirs[name])}, "
                f"so they are not one ensemble; {cure}"
            )


def _independent_chains(runs: Sequence[Run]) -> tuple[list[tuple[int, int, int]], list[str]]:
    """(new number, run, chain) for each chain to keep, and a sentence for each that repeats another.

    Of the chains that drew on the same random numbers, the longest is kept. Chains from one series
    of files are parts of one chain.
    """
    sharing = collections.defaultdict(list)
    for index, run in enumerate(runs):
        for chain in np.unique(run.chain).tolist():
            rows = np.flatnonzero(run.chain == chain)
            origin = (
                (run.seed, run.start, chain) if run.seed is not None else _series(run, rows) or (index, chain)
            )
            sharing[origin].append((-len(rows), index, chain))
    kept, repeats = [], []
    for number, ((_, index, chain), *others) in enumerate(map(sorted, sharing.values())):
        kept.append((number, index, chain))
        for _, other, its_chain in others:
            if runs[other].seed is None:
                kept.append((number, other, its_chain))
            else:
                repeats.append(
                    f"Chain {chain} of {runs[other].path} has the same seed in {runs[index].path}."
                )
    return kept, repeats


def _series(run: Run, rows: np.ndarray) -> str | None:
    """What the measured files' paths are apart from their configuration numbers, if that is one thing."""
    stems = {
        re.sub(rf"(.*)(?<!\d)0*{run.number[row]}(?!\d)", r"\1#", run.source[row])
        for row in rows
        if run.source
    }
    return stems.pop() if len(stems) == 1 else None


def _is_shared(name: str, runs: Sequence[Run]) -> bool:
    return all(name in run.saved for run in runs) and len(set(map(OBSERVABLES[name].meaning_fn, runs))) == 1
