"""Stepping a run by hand, and reading and writing its state."""

import pickle

import numpy as np
import pandas as pd
import pytest
import siren_gallery as gallery
import siren_samples as samples


def test_a_lane_is_in_id_order_however_it_is_stored():
    sim = gallery.model("boids", count=700).start(seed=1)
    sim.step(3)
    velocity = sim["boids.boids.vel"]
    assert (velocity.shape, velocity.dtype) == ((700, 2), np.float32)
    assert all(np.array_equal(velocity[k], sim[f"boids.boids.vel[{k}]"]) for k in (0, 1, 350, 699))
    assert np.array_equal(sim.agents("boids")[["vel.x", "vel.y"]], velocity)
    assert np.linalg.norm(velocity, axis=1).mean() == pytest.approx(sim["mean_speed"], rel=1e-6)


@pytest.mark.parametrize("name", ["ants", "colony", "schelling", "spheroid", "town", "virus", "wolf-sheep"])
def test_a_lane_reads_the_same_whole_as_selected_and_can_be_written_back(name):
    model = gallery.model(name)
    sim = (model.set(count=200) if name not in ("colony", "wolf-sheep") else model).start(seed=1)
    sim.step()
    digest, lanes = sim.digest, model.variables.query("role == 'lane'").index
    assert len(lanes) > 0
    for lane in lanes:
        whole, selected = sim[lane], sim[f"{lane}[0..]"]
        assert (whole.dtype, whole.tolist()) == (selected.dtype, selected.tolist()), lane
        sim[lane] = whole
        assert sim[lane].tolist() == whole.tolist(), lane
    assert sim.digest == digest or name in ("schelling", "wolf-sheep"), "only a grid has an order within its cells"


def test_an_array_never_changes_with_the_run_or_the_run_with_it():
    sim = gallery.model("boids", count=100).start(seed=1)
    held, digest = sim["boids.boids.pos"], sim.digest
    before = held.copy()
    sim["boids.boids.pos"][:] = 0
    assert sim.digest == digest
    sim.step(5)
    del sim
    assert np.array_equal(held, before)


def test_lanes_of_every_kind():
    sim = samples.model("nest").start()
    assert sim["mites.partner"].tolist() == [None, 0, None]
    assert sim["mites.scores"].tolist() == [[0, 7], [1, 7], [2, 7]]
    assert [trail.tolist() for trail in sim["mites.trail"]] == [[], [0.5], [0.5, 0.5]]
    sim["mites.name"] = np.array(["a", "b", "é"])
    sim["mites.partner"] = pd.array([2, None, 0], dtype="Int64")
    mites = sim.agents("mites")
    assert list(mites) == ["mass", "partner", "scores[0]", "scores[1]", "trail", "name"]
    assert mites["partner"].tolist() == [2, pd.NA, 0] and mites["name"].tolist() == ["a", "b", "é"]
    assert samples.model("nest", count=0).start()["mites.scores"].shape == (0, 2)


def test_a_series_reaches_its_own_agents_after_sorting_and_filtering():
    sim = samples.model("nest", count=5).start()
    mites = sim.agents("mites").sort_values("mass", ascending=False)
    sim["mites.mass"] = 10 * mites["mass"][mites["mass"] > 2]
    sim["mites.mass"] = {0: -1}
    assert sim["mites.mass"].tolist() == [-1, 1, 2, 30, 40]
    with pytest.raises(samples.UsageError, match="4 values were given for 5"):
        sim["mites.mass"] = np.zeros(4)


def test_an_enum_is_read_and_written_by_name():
    sim = gallery.model("virus", count=50).start(seed=1)
    sim["nodes.health"] = np.where(np.arange(50) < 20, "infected", "resistant")
    assert (sim["infected"], sim["resistant"], (sim["nodes.health"] == "infected").sum()) == (20, 30, 20)
    assert sim.agents("nodes")["health"].cat.categories.tolist() == ["susceptible", "infected", "resistant"]


def test_a_glider_that_is_drawn_in_rows_moves_as_gliders_do():
    sim = gallery.model("life", width=40, height=9).start(seed=1)
    [lane] = gallery.model("life").variables.query("role == 'lane'").index
    cells = np.zeros((9, 40), bool)
    cells[1:4, 1:4] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    sim[lane] = cells
    assert sim["index_sum"] == np.flatnonzero(cells).sum()
    sim.step(4)
    assert np.array_equal(sim[lane], np.roll(cells, (1, 1), (0, 1)))
    with pytest.raises(gallery.UsageError, match=r"shape \[9, 40\]"):
        sim[lane] = cells.T


def test_fields_and_grids_have_x_as_their_last_axis():
    sim = gallery.model("gray-scott", size=8).start()
    ramp = np.arange(64.0).reshape(8, 8)
    sim["u"] = ramp.T.copy().T
    assert np.array_equal(sim["u"], ramp) and sim["u[1]"] == ramp[0, 1]
    herds = gallery.model("wolf-sheep", size=5, initial_sheep=0, initial_wolves=0).start()
    herds["bare_for"] = 3 * np.eye(5, dtype=int)
    herds.step()
    assert np.array_equal(herds["bare_for"], 2 * np.eye(5)) and herds["grass_grown"] == 20


def test_a_run_says_once_that_it_has_ended_and_then_refuses_to_step():
    sim = samples.model("nest").start(steps=4)
    sim["rain"] = 2
    assert sim.advance_to(2) and (sim.time, sim["wet"]) == (2, 4)
    sim.act("dry")
    assert sim.step(2) and not sim.step() and not sim.is_running
    assert sim.result()["wet"].tolist() == [0, 2, 4, 2, 4]
    with pytest.raises(samples.UsageError, match="the run has ended, at t = 4"):
        sim.step()


def test_a_checkpoint_goes_on_to_the_same_bits_here_and_on_the_command_line(cli, tmp_path):
    model = gallery.model("virus", count=300)
    sim = model.start(seed=2, steps=20)
    sim.step(8)
    checkpoint = pickle.loads(pickle.dumps(sim.checkpoint()))
    checkpoint.save(tmp_path / "state")
    digest = sim.finish().digest
    assert pickle.loads(pickle.dumps(model.resume(checkpoint))).run().digest == digest
    assert gallery.model("virus").resume(tmp_path / "state").run().digest == digest
    assert cli("run", "virus", "--resume", "state", "--json")["digest"] == digest
    assert model.resume(checkpoint).set(spread=0.9).run().digest != digest
