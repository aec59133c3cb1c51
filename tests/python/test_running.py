"""Whole runs and their results, beside the command line's."""

import csv
import pickle

import numpy as np
import pandas as pd
import pytest
import siren_gallery as gallery
from conftest import ROOT

with open(ROOT / "tests" / "data" / "digests.csv") as file:
    PINNED = {row["model"]: row for row in csv.DictReader(file)}


def read(path):
    return pd.read_csv(path)


def assert_same(table, written):
    """A file has no types, and has an `f32` in full."""
    table = table.astype({name: object for name in table.select_dtypes("category")})
    table = table.astype({name: float for name, dtype in table.dtypes.items() if isinstance(dtype, pd.Int64Dtype)})
    pd.testing.assert_frame_equal(table, written, check_dtype=False, rtol=1e-7, atol=0)


@pytest.mark.parametrize("name", gallery.models())
def test_every_model_has_the_digest_that_the_command_line_has(name, cli):
    settings, steps = PINNED[name]["settings"].split(), int(PINNED[name]["steps"])
    model = gallery.model(name, dict(setting.split("=") for setting in settings))
    flags = [word for setting in settings for word in ("--set", setting)]
    printed = cli("run", name, *flags, "--seed", 1, "--steps", steps, "--json")["digest"]
    assert model.run(seed=1, steps=steps).digest == printed
    assert model.start(seed=1, steps=steps, threads=3).finish().digest == printed


def test_the_tables_are_those_that_out_writes(cli, tmp_path):
    saved = ["infectious", "people", "infections", "by_district"]
    flags = [word for name in saved for word in ("--save", name)]
    cli("run", "town", "--set", "count=400", *flags, "--seed", 3, "--until", 6, "--reps", 2, "--out", "r.csv")
    result = gallery.model("town", count=400).run(seed=3, until=6, reps=2, save=saved)
    assert list(result.tables) == ["variables", "people", "by_district", "infections"]
    assert_same(result.to_pandas(), read(tmp_path / "r.csv"))
    for name in ["by_district", "infections"]:
        assert_same(result.to_pandas(name), read(tmp_path / f"r.{name}.csv"))
    people = result.to_pandas("people")
    assert list(people) == list(read(tmp_path / "r.people.csv"))
    assert "infectious" in people["health"].cat.categories
    counted = (people["health"] == "infectious").groupby([people["rep"], people["t"]]).sum()
    assert counted.tolist() == result["infectious"].ravel().tolist()


def test_a_saved_variable_has_time_as_its_first_axis():
    result = gallery.model("gray-scott", size=12).run(steps=3, save="u")
    assert result["u"].shape == (4, 12, 12)
    assert np.array_equal(result.to_pandas()["u"], result["u"].ravel())
    herds = gallery.model("wolf-sheep").run(seed=1, steps=3, save=["sheep.energy", "sheep_alive"])
    assert [len(lane) for lane in herds["sheep.energy"]] == herds["sheep_alive"].tolist()
    with pytest.raises(gallery.UsageError, match="nothing was saved as `wolves_alive`"):
        herds["wolves_alive"]


def test_a_seed_is_chosen_and_repeats_the_run():
    model = gallery.model("flu", i=20)
    first = model.run()
    assert model.run(seed=first.seed).to_pandas().equals(first.to_pandas())
    # Two epidemics often end in the same state, so it is the seeds that must differ.
    assert len({first.seed, model.run().seed, model.run().seed}) > 1


def test_replicates_are_those_that_run_alone():
    model = gallery.model("flu", i=20)
    result = model.run(seed=5, reps=3)
    assert [it.digest for it in result.replicates] == [model.run(seed=5, rep=k).digest for k in range(3)]
    with pytest.raises(gallery.UsageError, match="take one from `replicates`"):
        _ = result.digest


def test_a_plan_changes_a_run_as_the_flags_do(cli):
    flags = ["--set", "count=300", "--change", "spread=0.5@2", "--act", "move_edge@1", "--stop", "infected>50"]
    plan = [gallery.Change("spread", np.float64(0.5), at=2), gallery.Act("move_edge", at=1)]
    result = gallery.model("virus", count=np.int64(300)).run(seed=1, plan=plan, stop="infected>50")
    assert result.digest == cli("run", "virus", *flags, "--seed", 1, "--json")["digest"]


def test_setting_makes_a_copy():
    model = gallery.model("town", rates=np.full(4, 0.25))
    assert model.set(count=5)["count"] == 5 and model["count"] == 200_000
    assert model["rates"].tolist() == [0.25] * 4
    assert model.parameters.loc["town.rates", "value"] == [0.25] * 4


def test_a_result_is_unchanged_by_pickling_or_by_edits_to_its_tables():
    result = gallery.model("flu").run(seed=1, reps=2)
    table = result.to_pandas()
    table["flu.i"] = -1
    copied = pickle.loads(pickle.dumps(result))
    assert copied.to_pandas().equals(result.to_pandas()) and (result["i"] >= 0).all()
    assert np.array_equal(copied["i"], result["i"])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gallery.model("viruss"), "did you mean `virus`"),
        (lambda: gallery.model("virus", spred=1), "did you mean `spread`"),
        (lambda: gallery.model("virus", spread=2), "cannot set `virus.spread`"),
        (lambda: gallery.model("virus", spread=float("nan")), "NaN"),
        (lambda: gallery.model("virus", count=2.5), "not a valid `usize`"),
        (lambda: gallery.model("virus", count=10**60), "too large"),
        (lambda: gallery.model("virus", count=object()), "cannot be a model's value"),
        (lambda: gallery.model("flu").run(sead=1), "did you mean `seed`"),
        (lambda: gallery.model("flu").run(beta=1), "a parameter is given to `model` or `set`"),
        (lambda: gallery.model("flu").run(seed=-1), "the argument `seed`"),
        (lambda: gallery.model("flu").run(steps=1, until=1), "not both"),
        (lambda: gallery.model("flu").run(threads=0), "from 1 to"),
        (lambda: gallery.model("flu").run(save="j"), "no variable `j`"),
        (lambda: gallery.model("flu").run(plan=[gallery.Change("beta", 1)]), "the time"),
    ],
)
def test_a_mistake_is_a_usage_error_with_its_cause(call, words):
    with pytest.raises(gallery.UsageError, match=words):
        call()


def test_a_list_that_contains_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="levels of lists"):
        gallery.model("town", rates=endless)


def test_an_sbml_file_is_a_model(cli, data, tmp_path):
    file = data / "hypoxia.xml"
    cli("run", file, "--set", "oxygen=2", "--until", 9, "--save", "HIF.amount", "--save", "marking", "--out", "r.csv")
    table = pickle.loads(pickle.dumps(gallery.model(file, oxygen=2))).run(until=9, save=["HIF.amount", "marking"])
    assert list(table.to_pandas()) == ["t", "HIF.amount", "marking"]
    assert_same(table.to_pandas(), read(tmp_path / "r.csv"))
