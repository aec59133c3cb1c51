"""Components and connectors that are written in Python."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
import siren_gallery as gallery
from scipy.integrate import solve_ivp
from siren_gallery import Builder, Component, Input, Output, Param, State


class Predator(Component):
    timestep = 0.01
    c = Param(1.0)
    d = Param(3.0)
    x = Input(float)
    y = State(0.5)

    def step(self, ctx):
        solved = solve_ivp(lambda _, y: (self.c * self.x - self.d) * y, (0, ctx.dt), [self.y], rtol=1e-10, atol=1e-12)
        self.y = solved.y[0, -1]


class Walker(Component):
    spread = Param(1.0)
    place = State(0.0, unit="m")
    farthest = Output(float)

    def init(self, ctx):
        self.visited = [self.place]

    def step(self, ctx):
        self.place += self.spread * ctx.rng.normal()
        self.visited.append(self.place)
        self.farthest = max(self.visited, key=abs)


class Mirror(Component):
    seen = Input(0.0, unit="km")
    other = Input(0.0)
    label = Input("")


def lone(component):
    return Builder().add("it", component).build()


def test_an_ode_in_scipy_reproduces_the_split_lotka_volterra():
    split = gallery.model("lotka-volterra-split")
    builder = Builder().add("prey", split.component("prey")).add("predator", Predator())
    hybrid = builder.connect("prey.x", "predator.x").connect("predator.y", "prey.y").build()
    own, expected = hybrid.run(until=10), split.run()
    assert np.array_equal(own.times, expected.times)
    for name in ["prey.x", "predator.y"]:
        np.testing.assert_allclose(own[name], expected[name], rtol=1e-6)


def test_a_policy_joins_a_whole_model_and_gets_whole_columns():
    calls = []

    class Wind(Component):
        velocities = Input(list[gallery.Vec2])
        mean = Output(gallery.Vec2)

        def step(self, ctx):
            calls.append((self.velocities.shape, self.velocities.dtype, threading.current_thread()))
            self.mean = self.velocities.mean(axis=0)

    birds = gallery.model("birds", count=40)
    watched = Builder(birds).add("wind", Wind()).connect("flock.birds.vel", "wind.velocities")
    own, expected = (it.run(seed=1, steps=5, save=["birds.vel", "position"]) for it in (watched.build(), birds))
    assert all(np.array_equal(own[name], expected[name]) for name in ["birds.vel", "position"])
    assert calls == [((40, 2), np.float32, threading.main_thread())] * 5

    steered = watched.connect(["flock.birds.vel", "wind.mean"], "flock.birds.vel", via=lambda vel, _: 0 * vel + [2, 0])
    sim = steered.build().start(seed=1)
    sim.step()
    assert sim["birds.vel"][:, 0].mean() > 1.5


def test_a_field_comes_and_goes_as_an_array():
    class Mixer(Component):
        given = Input(gallery.Field2D)
        mixed = Output(gallery.Field2D, np.full((6, 6), 0.25))

    builder = Builder(gallery.model("gray-scott", size=6)).add("mixer", Mixer())
    sim = builder.connect("gray_scott.v", "mixer.given").connect("mixer.mixed", "gray_scott.u").build().start()
    before = sim["v"]
    sim.step()
    assert np.array_equal(sim["given"], before) and abs(sim["u"] - 0.25).max() < 0.2


def test_every_mistake_in_the_wiring_is_reported():
    builder = Builder().add("walker", Walker()).add("mirror", Mirror()).add("predator", Predator())
    builder.connect("walker.place", "mirror.seen").connect("walker.plaice", "mirror.other")
    with pytest.raises(gallery.UsageError) as raised:
        builder.connect("walker.farthest", "mirror.label").build()
    for words in ['"km"', "did you mean `place`", "`f64` cannot feed a variable of type `String`", "predator.x"]:
        assert words in str(raised.value)


def test_a_loop_is_refused_unless_it_is_solved():
    def wired(**how):
        builder = Builder().add("a", Mirror()).add("b", Mirror()).connect("a.other", "b.other", via=np.cos)
        return builder.connect("b.other", "a.other", **how).build()

    with pytest.raises(gallery.UsageError, match="loop"):
        wired()
    fixed = wired(iterate=(1e-10, 200)).run(steps=1)["a.other"][-1]
    assert fixed == pytest.approx(np.cos(fixed), abs=1e-8)


def test_random_numbers_follow_from_the_seed_and_have_the_right_spread():
    model = lone(Walker(spread=2))
    result = model.run(seed=1, steps=4, reps=400, threads=2)
    assert np.array_equal(result["place"][7], model.run(seed=1, steps=4, rep=7)["place"])
    # The variance of four steps is 16, and its estimate from 400 has an sd of 16 * sqrt(2 / 400).
    assert abs((result["place"][:, -1] ** 2).mean() - 16) < 4 * 1.14


def test_a_checkpoint_has_the_private_state_and_shares_none_of_it():
    model = pickle.loads(pickle.dumps(lone(Walker())))
    sim = model.start(seed=4, steps=30)
    sim.step(20)
    resumed, whole = model.resume(sim.checkpoint()), sim.finish()
    for _ in range(2):
        rest = resumed.run()
        assert rest.digest == whole.digest and np.array_equal(rest["farthest"], whole["farthest"][20:])


def test_state_that_cannot_be_pickled_refuses_a_checkpoint():
    class Locked(Component):
        def init(self, ctx):
            self.lock = threading.Lock()

    with pytest.raises(gallery.UsageError, match="cannot be pickled"):
        lone(Locked()).start().checkpoint()


def test_the_filter_of_a_random_walk_has_the_likelihood_of_the_kalman_filter():
    seen, mean, variance, exact = [0.8, 2.1, 1.4], 0.0, 0.0, 0.0
    for value in seen:
        variance += 1
        exact -= 0.5 * (np.log(2 * np.pi * (variance + 1)) + (value - mean) ** 2 / (variance + 1))
        mean, variance = mean + variance / (variance + 1) * (value - mean), variance / (variance + 1)
    data = pd.DataFrame({"t": [1, 2, 3], "place": seen})
    filtered = lone(Walker()).filter(data, observe={"place": "normal(sd=1)"}, particles=100, seed=1)
    assert abs(filtered.log_likelihood - exact) < 4 * filtered.standard_error < 0.3


def test_an_exception_fails_the_run_and_is_its_cause():
    class Fragile(Component):
        count = State(int, 0)

        def step(self, ctx):
            self.count += 1 // (3 - ctx.step)

    with pytest.raises(gallery.RunError, match="`it`.*t = 2.*ZeroDivisionError") as raised:
        lone(Fragile()).run()
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert raised.value.result["count"].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda it: setattr(it, "count", 0.5), "`step` set `count`: `0.5` is not a valid `i64`"),
        (lambda it: setattr(it, "rate", 2.0), "`step` set `rate`, which it may only read"),
        (lambda it: it.weights.fill(0), "read-only"),
    ],
)
def test_a_wrong_write_is_not_lost_in_silence(change, words):
    class Careless(Component):
        count = State(int)
        rate = Param(1.0)
        weights = Param([1.0, 2.0])

        def step(self, ctx):
            change(self)

    with pytest.raises(gallery.RunError, match=words):
        lone(Careless()).run()


def test_a_component_can_stop_its_run_and_run_another_model():
    class Planner(Component):
        final_size = Output(float)

        def step(self, ctx):
            self.final_size = gallery.model("flu", beta=0).run(until=1e3, saveat=1e3, threads=1)["r"][-1]
            ctx.stop()

    assert lone(Planner()).run(threads=1)["final_size"].tolist() == [0, 1]


def test_a_wrong_declaration_is_refused():
    with pytest.raises(gallery.UsageError, match="cannot have the type"):
        State(dict)
    with pytest.raises(gallery.UsageError, match="is not a unit"):
        lone(type("Odd", (Component,), {"x": State(1.0, unit="m/s kg")})())
    with pytest.raises(gallery.UsageError, match="has no variable `sprad`"):
        Walker(sprad=1)
