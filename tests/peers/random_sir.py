#!/usr/bin/env python3
"""An SIR on daily random contacts, in Starsim. Prints the stepping time and the number ever infected as JSON.

random_sir.py PEOPLE DAYS
"""

import json
import sys
import time

import starsim as ss


def run(people: int, days: int) -> dict[str, float]:
    disease = ss.SIR(beta=ss.perday(0.03), dur_inf=ss.constant(ss.days(7)), init_prev=0.001, p_death=0)
    network = ss.RandomNet(n_contacts=10)
    sim = ss.Sim(
        n_agents=people, diseases=disease, networks=network, start=0, dur=ss.days(days), dt=ss.days(1), verbose=0
    )
    sim.init()
    started = time.perf_counter()
    sim.run()
    seconds = time.perf_counter() - started
    return {"step_seconds": seconds, "ever_infected": people - int(sim.results.sir.n_susceptible[-1])}


if __name__ == "__main__":
    # The first run compiles Starsim's numba functions.
    run(1000, 5)
    print(json.dumps(run(*map(int, sys.argv[1:]))))
