"""Picks the command, runs it, and turns its result or failure into output and an exit status."""

import importlib
import logging
import os
import signal
import sys
from collections.abc import Sequence

from absl import flags as absl_flags

from lqcd_gan import BACKEND_VARIABLE, THREADS_VARIABLE, __version__
from lqcd_gan.cli import options, parsing, spelling
from lqcd_gan.errors import InputError
from lqcd_gan.report.text import printable
from lqcd_gan.workflows.runtime import environment
from lqcd_gan.workflows.runtime.checkpoints import Interrupted

COMMANDS = {
    "study": "the whole job, from a hot start to a report (the default)",
    "generate": "make gauge fields and measure them along the flow",
    "measure": "measure gauge files, or a run's saved fields, along the flow",
    "analyze": "the topological susceptibility of a run or a table of charges",
    "scale": "the lattice spacing of a run, from r0, t0 and w0",
    "train": "train a GAN on charges or on charge densities",
    "sample": "draw from a trained GAN",
    "evaluate": "judge a trained GAN against held-out data",
    "plot": "write the figures and report of a run",
    "convert": "a gauge file to another format, a run to a table, a density for ParaView",
    "info": "what a file, run or model holds, and whether it is intact",
}
DEFAULT_COMMAND = "study"
_HELP = {"--help", "-h", "-help"}
_KERNEL_VARIABLES = {"threads": THREADS_VARIABLE, "backend": BACKEND_VARIABLE}  # by flag


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command line (by default the process's own) and returns its exit status."""
    spelling.spell_on_standard_streams()
    logger = logging.getLogger("lqcd_gan")
    handler = _AboveProgressBars()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        return _fail(str(error), 2)
    except BrokenPipeError:
        # The reader has left, as `head` does; Python's last flush must not complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except MemoryError:
        return _fail("out of memory; free some, or use a smaller input", 1)
    except Interrupted as stop:
        return _fail(str(stop), 128 + stop.signal_number)
    except KeyboardInterrupt:
        return _fail("interrupted", 128 + signal.SIGINT)
    finally:
        logger.removeHandler(handler)


def _dispatch(words: list[str]) -> int:
    if words == ["--version"]:
        print(f"lqcd-gan {__version__}")
        return 0
    if words and words[0] in {*_HELP, "help"}:
        if len(words) == 1:
            print(_overview())
            return 0
        words = [words[1], "--help"]
    name = words.pop(0) if words and not words[0].startswith("-") else DEFAULT_COMMAND
    if name not in COMMANDS:
        raise InputError(f"there is no command {name!r}; choose from {', '.join(COMMANDS)}")
    command = importlib.import_module(f"lqcd_gan.cli.commands.{name}")
    flags = absl_flags.FlagValues()
    command.define_flags(flags)
    options.boolean(flags, "json", "Print the result as one JSON object.")
    if _HELP.intersection(words):
        print(parsing.help_text(name, command, flags))
        return 0
    arguments = parsing.parse(name, command, flags, words)
    given = [flag for flag in _KERNEL_VARIABLES if flag in flags and flags[flag].value]
    with environment.overridden({_KERNEL_VARIABLES[flag]: str(flags[flag].value) for flag in given}):
        output = command.run(flags, *arguments)
    if "rank" in flags and flags.rank:
        return 0
    if flags.json:
        from lqcd_gan.io.json_text import to_json

        print(to_json(output.data), flush=True)
    else:
        print("\n".join(map(printable, output.text.split("\n"))), flush=True)
    for failure in output.failures:
        _fail(failure, 1)
    return 1 if output.failures else 0


def _overview() -> str:
    listing = "\n".join(f"  {name:<9} {summary}" for name, summary in COMMANDS.items())
    return (
        "Usage: lqcd-gan [COMMAND] [flags]\n\n"
        f"Topology of lattice gauge fields: heatbath, flows, susceptibility and GANs.\n\n{listing}\n\n"
        "`lqcd-gan COMMAND --help` lists a command's flags."
    )


def _fail(message: str, status: int) -> int:
    print(f"lqcd-gan: {printable(message)}", file=sys.stderr)
    return status


class _AboveProgressBars(logging.Handler):
    """Logs to standard error without tearing a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)
