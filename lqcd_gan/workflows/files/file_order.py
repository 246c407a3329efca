"""Finds the Markov chain and the configuration number of gauge files from their names."""

import collections
import itertools
import re
from collections.abc import Hashable, Sequence
from pathlib import PurePath

from lqcd_gan.errors import InputError

_FORMAT_TAGS = re.compile(
    r"[._](nersc|milc|ildg|lime|scidac|openqcd|f32|f64|3x2|3x3)(?=[._]|$)", flags=re.IGNORECASE
)
_DIGITS = re.compile("([0-9]{1,18})")
# The words that stand before a configuration number, and before a chain's.
_NUMBER_WORD = re.compile(r"(?<![a-z])(n|c|cfg|conf|config|traj|trajectory|sweep|lat)[._-]*$", re.IGNORECASE)
_CHAIN_WORD = re.compile(r"(r|rep|replica|stream|chain|seed|run|job)[._-]*$", re.IGNORECASE)


def label_files(
    paths: Sequence[PurePath], stated: Sequence[int | None], number_field: int | None = None
) -> list[tuple[int, int]]:
    """Returns (chain, number) for each file.

    Paths that differ only in one number form a series. Series share a chain unless their numbers overlap:
    to take correlated files for independent chains would shrink the error bars.

    Args:
        paths: The files, in any order.
        stated: The numbers in their headers, for names that have none or several.
        number_field: Which run of digits in a path is the configuration number, counted from 1 at the end.

    Raises:
        InputError: If several runs of digits could be the configuration number.
    """
    series, named = _series_and_numbers(paths, stated, number_field)
    if len(set(series)) == len(paths) and len(set(named)) < len(paths):
        named = [None] * len(paths)  # digits that repeat among unrelated names, as in b6.0_a and b6.0_b
    numbers = {index: number for index, number in enumerate(named) if number is not None}

    unnumbered = sorted(set(range(len(paths))) - set(numbers), key=lambda index: paths[index])
    from_headers = {index: number for index in unnumbered if (number := stated[index]) is not None}
    if len(set(from_headers.values())) == len(unnumbered):
        numbers |= from_headers
    else:
        numbers |= {index: position for position, index in enumerate(unnumbered)}

    members = collections.defaultdict(list)
    for index in sorted(numbers, key=lambda index: (numbers[index], paths[index])):
        members[None if named[index] is None else series[index]].append(index)
    chains: dict[int, int] = {}
    chain_ends: dict[int, int] = {}
    for indices in members.values():
        if len({numbers[index] for index in indices}) < len(indices):
            # One configuration in two formats: kept side by side, the pair shows as autocorrelation.
            numbers |= {index: position for position, index in enumerate(indices, numbers[indices[0]])}
        free = (chain for chain, end in chain_ends.items() if end < numbers[indices[0]])
        chain = next(free, len(chain_ends))
        chain_ends[chain] = numbers[indices[-1]]
        chains |= dict.fromkeys(indices, chain)
    return [(chains[index], numbers[index]) for index in range(len(paths))]


def _series_and_numbers(
    paths: Sequence[PurePath], stated: Sequence[int | None], number_field: int | None
) -> tuple[list[Hashable], list[int | None]]:
    """Splits each path into its configuration number and all the rest."""
    names = [_FORMAT_TAGS.sub("", path.name) for path in paths]
    pieces = [_DIGITS.split(f"{path.parent}/{name}") for path, name in zip(paths, names, strict=True)]
    patterns = collections.defaultdict(list)
    for index, piece in enumerate(pieces):
        patterns[tuple(piece[0::2])].append(index)
    series: list[Hashable] = list(range(len(paths)))
    numbers: list[int | None] = [None] * len(paths)
    for pattern, indices in patterns.items():
        fields = [[int(digits) for digits in pieces[index][1::2]] for index in indices]
        columns, example = list(zip(*fields, strict=True)), paths[indices[0]]
        if number_field:
            chosen = len(columns) - number_field
            if chosen < 0:
                raise InputError(f"{example} holds fewer than {number_field} numbers; correct --number_field")
        elif all(len(set(column)) == 1 for column in columns) and not _DIGITS.search(names[indices[0]]):
            continue
        else:
            chosen = _number_column(columns, pattern, tuple(stated[index] for index in indices), example)
        for index, values in zip(indices, fields, strict=True):
            numbers[index] = values.pop(chosen)
            series[index] = (pattern, tuple(values))
    return series, numbers


def _number_column(
    columns: list[tuple[int, ...]], words: Sequence[str], stated: tuple[int | None, ...], example: PurePath
) -> int:
    """Which run of digits counts the configurations. A chain's label taken for it would shrink the errors."""
    candidates = [k for k, column in enumerate(columns) if len(set(column)) > 1] or [len(columns) - 1]
    for likely in (
        {k for k in candidates if columns[k] == stated},
        {k for k in candidates if _NUMBER_WORD.search(words[k])},
        {k for k in candidates if not _CHAIN_WORD.search(words[k])},
    ):
        candidates = [k for k in candidates if k in likely] or candidates
    *others, last = candidates
    for other in others:
        pairs = sorted(zip(columns[last], columns[other], strict=True))
        rise_together = all(one[1] < two[1] for one, two in itertools.pairwise(pairs))
        if len(set(columns[other])) >= len(set(columns[last])) and not rise_together:
            raise InputError(
                f"in names like {example}, several numbers could count the configurations; say which with "
                f"--number_field={len(columns) - last} or {len(columns) - other}, counted from the end"
            )
    return last
