"""The cost of calling Siren from Python, and two models beside the same rules in Mesa."""

import statistics
import time
from collections.abc import Callable

import mesa
import numpy as np
import siren_gallery as gallery
from mesa.space import MultiGrid, SingleGrid


class Resident(mesa.Agent):
    def __init__(self, model: "Schelling", group: bool) -> None:
        super().__init__(model)
        self.group, self.happy = group, False

    def step(self) -> None:
        near = self.model.grid.iter_neighbors(self.pos, moore=True, radius=2)
        self.happy = sum(other.group == self.group for other in near) >= 8
        if not self.happy:
            self.model.grid.move_to_empty(self)


class Schelling(mesa.Model):
    STEPS = 20

    def __init__(self, seed: int) -> None:
        super().__init__(seed=seed)
        self.grid = SingleGrid(100, 100, torus=False)
        for n, cell in enumerate(self.random.sample(range(100 * 100), 8000)):
            self.grid.place_agent(Resident(self, n % 2 == 0), divmod(cell, 100))

    def step(self) -> None:
        self.agents.shuffle_do("step")

    def outcome(self) -> int:
        return sum(resident.happy for resident in self.agents)


class Animal(mesa.Agent):
    BIRTH: float
    MEAL: int

    def __init__(self, model: "WolfSheep", cell: tuple[int, int], energy: float) -> None:
        super().__init__(model)
        self.energy = energy
        self.grid = model.grids[type(self)]
        self.grid.place_agent(self, cell)

    def eats(self) -> bool:
        raise NotImplementedError

    def die(self) -> None:
        self.grid.remove_agent(self)
        self.remove()

    def step(self) -> None:
        self.grid.move_agent(self, self.random.choice(self.grid.get_neighborhood(self.pos, moore=True)))
        self.energy += self.MEAL * self.eats() - 1
        if self.energy < 0:
            self.die()
        elif self.random.random() < self.BIRTH:
            self.energy /= 2
            type(self)(self.model, self.pos, self.energy)


class Sheep(Animal):
    BIRTH, MEAL = 0.4, 5

    def eats(self) -> bool:
        has_grass = bool(self.model.bare_for[self.pos] == 0)
        if has_grass:
            self.model.bare_for[self.pos] = 11
        return has_grass


class Wolf(Animal):
    BIRTH, MEAL = 0.2, 13

    def eats(self) -> bool:
        prey = self.model.grids[Sheep][self.pos]
        has_prey = bool(prey)
        if has_prey:
            self.random.choice(prey).die()
        return has_prey


class WolfSheep(mesa.Model):
    STEPS = 100

    def __init__(self, seed: int) -> None:
        super().__init__(seed=seed)
        self.grids = {kind: MultiGrid(100, 100, torus=False) for kind in (Sheep, Wolf)}
        for kind, count in [(Sheep, 1000), (Wolf, 500)]:
            for _ in range(count):
                kind(self, divmod(self.random.randrange(100 * 100), 100), self.random.randrange(2 * kind.MEAL))
        self.bare_for = self.rng.integers(1, 11, (100, 100)) * self.rng.integers(0, 2, (100, 100))

    def step(self) -> None:
        for kind in (Sheep, Wolf):
            self.agents_by_type[kind].shuffle_do("step")
        self.bare_for -= self.bare_for > 0

    def outcome(self) -> int:
        return len(self.agents_by_type[Sheep])


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median(rounds: int, work: Callable[[], object]) -> float:
    return statistics.median(seconds(work) for _ in range(rounds))


def calls() -> None:
    model = gallery.model("flu")
    sim = model.start(seed=1, steps=10**6, saveat="never")
    print("| From Python | Time |\n|---|---|")
    print(f"| a whole `run` of one step of `flu` | {1e6 * median(2001, lambda: model.run(seed=1, steps=1)):.0f} µs |")
    print(f"| one `step` of it | {1e6 * median(2001, sim.step):.0f} µs |")
    idle = gallery.Builder().add("idle", gallery.Component()).build()
    print(f"| a step of a component in Python | {1e3 * median(11, lambda: idle.run(steps=1000)):.0f} µs |")
    town = gallery.model("town", count=1_000_000).start(seed=1)
    [name, *_] = gallery.model("town").variables.query("role == 'lane' and type == 'f32'").index
    lane = town[name]
    assert (lane.shape, lane.dtype) == ((1_000_000,), np.float32)
    pairs = [(seconds(lambda: town[name]), seconds(lane.copy)) for _ in range(201)]
    read, ratio = statistics.median(a for a, _ in pairs), statistics.median(a / b for a, b in pairs)
    print(f"| reading a lane of a million `f32` | {1e6 * read:.0f} µs, or {ratio:.1f}× a copy |\n")


def beside_mesa(name: str, peer: type[Schelling | WolfSheep], variable: str) -> None:
    rows = []
    for seed in range(5):
        started = time.perf_counter()
        own = gallery.model(name).run(seed=seed, threads=1)[variable][-1]
        middle, model = time.perf_counter(), peer(seed)
        for _ in range(peer.STEPS):
            model.step()
        rows.append((middle - started, time.perf_counter() - middle, own, model.outcome()))
    times, outcomes = np.median(rows, axis=0)[:2], np.array(rows)[:, 2:].T
    agreement = " and ".join(f"{it.mean():.0f} ± {it.std(ddof=1):.0f}" for it in outcomes)
    print(f"| `{name}` | {1e3 * times[0]:.0f} ms | {times[1]:.2f} s | {times[1] / times[0]:.0f}× | {agreement} |")


if __name__ == "__main__":
    calls()
    print("| A whole run | Siren | Mesa | Ratio | The happy, or the sheep, in each |\n|---|---|---|---|---|")
    beside_mesa("schelling", Schelling, "happy")
    beside_mesa("wolf-sheep", WolfSheep, "sheep_alive")
