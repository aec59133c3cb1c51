"""How the package behaves as a guest in the interpreter."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import optuna
import pytest
import siren_gallery as gallery
import siren_samples as samples


def interrupt_after(*delays):
    # A job in the background starts with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for delay in delays:
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()


def test_ctrl_c_keeps_the_rows_so_far():
    """The timer's thread could not send its signal if the run held the interpreter's lock."""
    model = gallery.model("virus", count=2000)
    interrupt_after(0.5)
    with pytest.raises(KeyboardInterrupt) as raised:
        model.run(seed=1, steps=10**9, save="infected")
    kept = raised.value.result["infected"]
    assert len(kept) > 1 and np.array_equal(kept[:20], model.run(seed=1, steps=19)["infected"][: len(kept)])


def test_ctrl_c_keeps_the_finished_runs_of_a_sweep():
    model = gallery.model("flu")
    interrupt_after(0.7)
    with pytest.raises(gallery.Interrupted) as raised:
        model.sweep(reps=5_000_000, seed=1, save="r")
    runs = raised.value.result.runs
    assert len(runs) > 1 and (runs["status"] == "ok").all()
    assert runs[:2].equals(model.sweep(reps=2, seed=1, save="r").runs)


def test_a_simulation_goes_on_after_ctrl_c():
    model = gallery.model("virus", count=2000)
    sim = model.start(seed=1, steps=10**9, saveat="never")
    interrupt_after(0.2)
    with pytest.raises(gallery.Interrupted):
        sim.finish()
    sim.step()
    assert sim.digest == model.run(seed=1, steps=sim.steps).digest


def test_ctrl_c_reaches_a_component_in_python():
    class Sleeper(gallery.Component):
        def step(self, ctx):
            time.sleep(3600 * (ctx.step == 4))

    interrupt_after(0.3)
    with pytest.raises(gallery.Interrupted) as raised:
        gallery.Builder().add("sleeper", Sleeper()).build().run()
    assert raised.value.result.times.tolist() == [0, 1, 2, 3]


def test_a_second_ctrl_c_abandons_a_model_that_is_stuck():
    interrupt_after(0.3, 0.8)
    with pytest.raises(KeyboardInterrupt):
        samples.model("nest", trouble="stuck").run()
    assert len(samples.model("nest").run(steps=3, reps=4).to_pandas()) == 16


def test_a_time_limit_is_its_own_kind_of_error():
    with pytest.raises(TimeoutError, match="time limit"):
        samples.model("nest", trouble="stuck").run(time_limit=0.1)


@pytest.mark.parametrize("trouble", ["failure", "panic", "panic_in_pass"])
def test_a_failure_or_a_panic_is_an_exception(trouble):
    model = samples.model("nest", trouble=trouble, count=50_000)
    with pytest.raises(samples.RunError, match="flooded|collapsed") as raised:
        model.run()
    assert raised.value.result.times.tolist() == [0, 1, 2]
    sim = model.start()
    with pytest.raises(samples.RunError, match="flooded|collapsed"):
        sim.step(3)
    with pytest.raises(samples.SirenError):
        sim.step()
    assert sim.result().times.tolist() == [0, 1, 2]


def test_logs_go_to_logging_as_text(caplog, capfd):
    samples.model("nest").run(seed=1, plan=[samples.Act("dry", at=1)])
    [(name, level, message)] = caplog.record_tuples
    assert (name, level) == ("siren_samples", logging.WARNING)
    assert message.startswith("100% dry") and "\x1b" not in message and capfd.readouterr().err == ""


def test_a_study_shows_a_bar_when_asked(capsys):
    class Slow(gallery.Component):
        def step(self, ctx):
            time.sleep(0.03)

    gallery.Builder().add("slow", Slow()).build().run(steps=1, reps=12, progress=True)
    assert "/12" in capsys.readouterr().err


def digest_of(model):
    return model.run(seed=1, steps=3).digest


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_model_runs_in_other_processes_after_this_one_has_started_its_threads(method):
    model = gallery.model("boids", count=3000)
    expected = digest_of(model)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(digest_of, [model] * 2).get(timeout=120) == [expected] * 2


def open_study(path, seed):
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(path))
    sampler = optuna.samplers.TPESampler(seed=seed)
    return optuna.create_study(study_name="prey", storage=storage, sampler=sampler, load_if_exists=True)


def calibrate(model, observed, path, seed):
    def loss(trial):
        return ((model.set(a=trial.suggest_float("a", 0.5, 2)).run(until=2)["x"] - observed) ** 2).sum()

    open_study(path, seed).optimize(loss, n_trials=40)


def test_optuna_calibrates_a_model_across_two_processes(tmp_path):
    model, path = gallery.model("lotka-volterra"), str(tmp_path / "journal")
    observed, study = model.set(a=1.2).run(until=2)["x"], open_study(path, 0)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(calibrate, [model] * 2, [observed] * 2, [path] * 2, [1, 2]))
    # Even 80 uniform draws would all miss by more than this with a chance of only 1e-5.
    assert len(study.trials) == 80 and abs(study.best_params["a"] - 1.2) < 0.1
