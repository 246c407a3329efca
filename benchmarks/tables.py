"""The processor time and peak memory of `analyze` on long tables. It prints a Markdown table.

python benchmarks/tables.py [--rows=N] [CHECKOUT...]

Give the folder of another version's source to time it in turn with this one.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy
from tabulate import tabulate

LAYOUTS = {
    "Q": "{q:.6f}\n",
    "chain,config,Q": "{c},{n},{q:.6f}\n",
    "chain,config,plaquette,Q": "{c},{n},{p:.6f},{q:.6f}\n",
}
CHAINS, BLOCK = 4, 10**5
ANALYZE = "import sys; from lqcd_gan import cli; sys.exit(cli.main(sys.argv[1:]))"


def write_table(path: Path, header: str, rows: int) -> None:
    """Near-integer charges with τ_int = 2. In blocks, as a child inherits its parent's peak memory."""
    rng, state = np.random.default_rng(0), [0.0]
    with path.open("w") as file:
        file.write(f"{header}\n")
        for start in range(0, rows, BLOCK):
            smooth, state = scipy.signal.lfilter(
                [1.3], [1, -0.6], rng.normal(size=min(BLOCK, rows - start)), zi=state
            )
            noise = rng.normal(size=(2, len(smooth)))
            values = zip(
                (np.rint(smooth) + 0.05 * noise[0]).tolist(), (0.5937 + 4e-4 * noise[1]).tolist(), strict=True
            )
            file.writelines(
                LAYOUTS[header].format(c=row * CHAINS // rows, n=row, p=plaquette, q=charge)
                for row, (charge, plaquette) in enumerate(values, start)
            )


def analyze(checkout: Path, table: Path) -> tuple[float, float]:
    """The processor seconds and the peak resident gigabytes, on Linux."""
    command = [sys.executable, "-c", ANALYZE, "analyze", table, "--beta=6", "--lattice=24x12x12x12"]
    process = subprocess.Popen(command, cwd=checkout, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"analyze failed in {checkout}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("checkouts", nargs="*", type=Path)
    arguments, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "charges.csv"
        for header in LAYOUTS:
            write_table(table, header, arguments.rows)
            for checkout in [Path(__file__).parents[1], *arguments.checkouts]:
                results.append([header, checkout.name, *analyze(checkout, table)])
    print(tabulate(results, ["Columns", "Version", "Seconds", "GB"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
