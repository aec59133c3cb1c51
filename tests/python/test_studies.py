"""Studies, and DataFrames in place of files, beside the command line's results."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest
import siren_gallery as gallery
import siren_samples as samples
from test_running import assert_same, read


def test_populations_and_edges_can_be_dataframes(data):
    people, contacts = pd.read_csv(data / "people.csv"), pd.read_csv(data / "contacts.csv")
    from_files = gallery.model("outbreak", people_file=data / "people.csv", contacts_file=data / "contacts.csv")
    model = gallery.model("outbreak", people_file=people.set_index("id"), contacts_file=contacts[::1])
    people["age"] = 0
    model = pickle.loads(pickle.dumps(model))
    gc.collect()
    own, expected = (it.run(seed=1, reps=3, save=["infections", "people"], saveat=50) for it in (model, from_files))
    assert len(own.to_pandas("infections")) > 0
    assert all(own.tables[name].equals(table) for name, table in expected.tables.items())


def test_a_wrong_cell_of_a_dataframe_is_named(data):
    people = pd.read_csv(data / "people.csv").astype({"age": object})
    people.loc[1, "age"] = "six"
    with pytest.raises(gallery.UsageError, match="<DataFrame .*line 3.*six"):
        gallery.model("outbreak", people_file=people).run()


def test_a_time_series_can_be_a_dataframe_with_dates_as_its_index():
    weather = pd.DataFrame({"rain": [1.0, 0.1, 7.0, 0.0]}, index=pd.date_range("2026-02-27", periods=4))
    assert samples.model("watered", file=weather).run(until=3)["wet"].tolist() == [0, 1, 1.1, 8.1]


def test_a_sweep_has_the_tables_of_the_command_line(cli, tmp_path):
    flags = ["--vary", "gamma=0.3,0.6", "--scenario", "open", "--scenario", "shut:beta=0.2@3", "--baseline", "open"]
    flags += ["--save", "r", "--reduce", "final,peak", "--saveat", 10, "--reps", 4, "--seed", 1]
    cli("sweep", "flu", "--set", "i=5", *flags, "--out", "s.csv")
    scenarios = {"open": {}, "shut": [gallery.Change("beta", 0.2, at=3)]}
    swept = gallery.model("flu", i=5).sweep(
        {"gamma": np.array([0.3, 0.6])},
        scenarios=scenarios,
        baseline="open",
        reduce=["final", "peak"],
        save="r",
        saveat=10,
        reps=4,
        seed=1,
    )
    assert_same(swept.to_pandas().drop(columns="error"), read(tmp_path / "s.csv").drop(columns="error"))
    for name in ["summary", "series", "bands", "differences"]:
        assert_same(getattr(swept, name), read(tmp_path / f"s.{name}.csv"))


def test_a_design_is_a_dataframe_and_a_tuple_is_an_interval_of_a_hypercube():
    model = gallery.model("lotka-volterra")
    design = pd.DataFrame({"a": [1.0, 2.0, 3.0], "d": [2.0, 4.0, 1.0]})
    runs = model.sweep(design=design[design["a"] > 1], save="x", until=1).runs
    assert runs["lotka_volterra.x"].tolist() == [
        model.set(row).run(until=1)["x"][-1] for row in design[1:].to_dict("records")
    ]
    runs = model.sweep({"a": (1, 2), "d": gallery.LogUniform(1, 1e4)}, latin=4, until=0.1, seed=1).runs
    assert sorted(np.floor(4 * (runs["lotka_volterra.a"] - 1))) == [0, 1, 2, 3]
    assert sorted(np.floor(np.log10(runs["lotka_volterra.d"]))) == [0, 1, 2, 3]


def test_a_sweep_with_a_failed_run_raises_and_keeps_its_tables():
    with pytest.raises(samples.RunError, match="1 of 2 runs failed.*flooded") as raised:
        samples.model("nest").sweep({"trouble": ["nothing", "failure"]})
    assert raised.value.result.runs["status"].tolist() == ["ok", "failed"]


def test_a_fit_finds_the_parameters_that_made_its_data(tmp_path):
    model = gallery.model("lotka-volterra")
    data = model.set(a=1.2).run(until=3, saveat=0.5, save="x").to_pandas()
    fitted = model.fit(data, {"a": (0.5, 2)}, seed=1, out=tmp_path / "fit.csv")
    assert fitted.best["lotka_volterra.a"] == fitted.model["a"] == pytest.approx(1.2, rel=1e-3)
    assert model.fit(data, {"a": (0.5, 2)}, out=tmp_path / "fit.csv", resume=True).history.equals(fitted.history)
    with pytest.raises(gallery.UsageError):
        model.fit(2 * data, {"a": (0.5, 2)}, out=tmp_path / "fit.csv", resume=True)


def test_sensitivity_has_the_indices_of_the_command_line(cli, tmp_path):
    flags = ["--vary", "a=1..2", "--vary", "c=0.5..1", "--samples", 32, "--save", "x", "--until", 1, "--seed", 1]
    cli("sensitivity", "lotka-volterra", *flags, "--out", "s.csv")
    model = gallery.model("lotka-volterra")
    indices = model.sensitivity({"a": (1, 2), "c": (0.5, 1)}, samples=32, save="x", until=1, seed=1)
    assert_same(indices, read(tmp_path / "s.csv"))


def test_a_posterior_and_its_forecast_are_those_of_the_command_line(cli, tmp_path):
    data = pd.DataFrame({"day": [0.5, 1, 1.5, 2], "prey": [0.62, 1.1, 2.3, 4.4]})
    data.to_csv(tmp_path / "d.csv", index=False)
    flags = ["--match", "prey=x", "--prior", "a=normal(1.5,0.3)", "--observe", "x=lognormal(sd=0.1)", "--seed", 1]
    cli("infer", "lotka-volterra", "--data", "d.csv", *flags, "--out", "draws.csv")
    cli("forecast", "lotka-volterra", "--draws", "draws.csv", "--until", 3, "--seed", 2, "--out", "f.csv")
    model, priors = gallery.model("lotka-volterra"), {"a": gallery.Normal(1.5, 0.3)}
    posterior = model.infer(data, priors, observe={"x": "lognormal(sd=0.1)"}, match={"prey": "x"}, seed=1)
    assert_same(posterior.draws, read(tmp_path / "draws.csv"))
    assert_same(pickle.loads(pickle.dumps(posterior)).forecast(until=3, seed=2).bands, read(tmp_path / "f.csv"))


def test_the_filter_has_the_likelihood_of_the_command_line(cli, data):
    file = data / "boarding-school.csv"
    flags = ["--match", "in bed=i", "--observe", "i=poisson", "--particles", 100, "--seed", 1, "--json"]
    options = {"observe": {"i": "poisson"}, "match": {"in bed": "i"}, "particles": 100, "seed": 1}
    filtered = gallery.model("flu").filter(pd.read_csv(file), **options)
    assert filtered.log_likelihood == cli("filter", "flu", "--data", file, *flags)["log_likelihood"]
