"""τ_int of Q and Q² for mixes of heatbath and overrelaxation, in updates and in core-seconds.

An update is one heatbath sweep and `--overrelax` overrelaxation sweeps. Run it on one core.
"""

import time

import jax
import numpy as np
from absl import app, flags

from lqcd_gan import gauge, stats

BETA = flags.DEFINE_float("beta", 5.9, "The inverse coupling.")
EXTENT = flags.DEFINE_integer("extent", 10, "The side of the lattice.")
OVERRELAX = flags.DEFINE_list("overrelax", "0,2,4,8,16", "The mixes to compare.")
SWEEPS = flags.DEFINE_integer("sweeps", 60, "Sweeps of either kind between measurements, about.")
COUNT = flags.DEFINE_integer("count", 500, "Measurements for each mix.")


def charge_history(key, links, overrelax, updates):
    """Q after every `updates` updates, and the core-seconds that one update takes."""
    flow_time = stats.default_flow_time(BETA.value) / 3  # Q has settled by then
    charges, seconds = [], []
    for update_key in jax.random.split(key, COUNT.value):
        start = time.process_time()
        links = gauge.heatbath(update_key, links, BETA.value, updates, overrelax).block_until_ready()
        seconds.append((time.process_time() - start) / updates)
        charges.append(float(gauge.measure_flow(links, [flow_time], tolerance=0.03).charge[0]))
    return np.array(charges), np.median(seconds)


def main(_):
    start_key, thermal_key, chain_key = jax.random.split(jax.random.key(0), 3)
    links = gauge.heatbath(thermal_key, gauge.hot_start(start_key, (EXTENT.value,) * 4), BETA.value, 300, 4)
    for overrelax in map(int, OVERRELAX.value):
        updates = max(1, round(SWEEPS.value / (1 + overrelax)))
        charges, seconds = charge_history(jax.random.fold_in(chain_key, overrelax), links, overrelax, updates)
        print(f"1 + {overrelax}, measured every {updates} updates of {seconds:.4f} s")
        for name, series in (("Q", charges), ("Q^2", charges**2)):
            tau = stats.gamma_method([series]).tau_int
            in_updates, in_seconds = (tau * unit for unit in (updates, updates * seconds))
            print(f"  tau_int({name}) = {in_updates} updates = {in_seconds} core-seconds", flush=True)


if __name__ == "__main__":
    app.run(main)
