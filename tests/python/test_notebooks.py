"""What a notebook shows, and the examples of the manual."""

import io
import re

import nbclient
import nbformat
import PIL.Image
import pytest
import siren_gallery as gallery
import siren_samples as samples
from conftest import ROOT


def test_a_model_shows_its_parameters_and_wiring_as_text():
    page = samples.model("watered", column="<script>")._repr_html_()
    assert "nest.trouble" in page and "weather.value -&gt; nest.rain" in page
    assert "&lt;b&gt;trouble" in page and "&lt;script&gt;" in page and "<script>" not in page


def test_a_scene_is_that_of_the_command_line_and_an_animation_has_its_frames(cli, tmp_path):
    cli("run", "schelling", "--seed", 1, "--steps", 4, "--picture", "p.png", "--picture-size", 480)
    sim = gallery.model("schelling").start(seed=1, steps=4)
    film = sim.animate(frames=3, pixels=100)
    assert PIL.Image.open(io.BytesIO(film.data)).n_frames == 3
    assert sim._repr_png_() == (tmp_path / "p.png").read_bytes()
    with pytest.raises(FileExistsError):
        film.save(tmp_path / "p.png")
    spheroid = gallery.model("spheroid", count=100, side=200).start(seed=1)
    assert spheroid.picture(slice="z").data == spheroid.picture(view="z", slice="z=0").data != spheroid.picture().data
    assert gallery.Builder().add("blank", gallery.Component()).build().start()._repr_png_() is None


def test_the_notebook_goes_from_data_through_a_posterior_to_a_figure():
    notebook = nbformat.read(ROOT / "examples" / "flu.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=ROOT / "examples")
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[-1].outputs)


def test_the_listings_of_the_manual_run(monkeypatch, tmp_path):
    listings = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/running/python.md").read_text(), re.S | re.M)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    for listing in listings:
        exec(listing, names)
    assert len(listings) > 5
