"""Progress bars with the time left."""

import logging
import sys

from tqdm import tqdm


def progress_bar(description: str, total: int, done: int = 0, unit: str = "step") -> tqdm:
    """A bar on standard error, for use in a `with` block. In a log file it is redrawn rarely.

    It is left out where the package's logger has been told to keep to warnings.
    """
    return tqdm(
        desc=description,
        total=total,
        initial=done,
        unit=unit,
        bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{elapsed}, {remaining} left, {rate_fmt}{postfix}]",
        mininterval=0.2 if sys.stderr.isatty() else 10,
        miniters=1,
        smoothing=0.1,
        disable=done >= total or logging.getLogger("lqcd_gan").level > logging.INFO,
    )
