//! `--plot` and `--picture`: drawing a study as it goes.

use super::charts::{StrataTracks, limited, save_all};
use super::world::ScenePainter;
use super::{Animation, format_of};
use crate::base::board::{LogType, ShownGuard};
use crate::base::error::{Error, Result};
use crate::base::series::Track;
use crate::data::files::{Claim, Output};
use crate::data::scene::{Focus, Scene, Viewpoint};
use crate::data::value::{Form, Role, Type};
use crate::run::{Integrator, Save, Solution};
use crate::study::{Cost, Recorder, Study};
use crate::view::chart::{Chart, Curve};
use crate::view::words::with_unit;

/// What to draw.
pub(crate) struct PictureOptions {
    pub(crate) plot: Option<Output>,
    pub(crate) log_scale: bool,
    pub(crate) picture: Option<Output>,
    pub(crate) pixels: u32,
    pub(crate) frames: u32,
    /// The viewpoint, if the user chose one.
    pub(crate) viewpoint: Option<Viewpoint>,
    /// The unit of a scale bar, and that of a timestamp, if the user asked for them.
    pub(crate) scale_bar: Option<String>,
    pub(crate) timestamp: Option<String>,
    /// The claim on the files of both `plot` and `picture`.
    pub(crate) claim: Claim,
}

impl PictureOptions {
    /// The scene to draw. This warns if it cannot be seen from the user's viewpoint, unless it `has_warned`.
    fn scene(&self, run: &Integrator, has_warned: &mut bool) -> Scene {
        let mut scene = run.scene_in(Focus::of_picture(self.pixels, self.viewpoint.unwrap_or_default()));
        if self.viewpoint.is_some() && scene.has_flat_shapes() && !std::mem::replace(has_warned, true) {
            let advice = "the scene has flat shapes, so it is seen along `z`; draw spheres to turn it";
            crate::log!(LogType::Warning, advice);
        }
        self.scale_bar.iter().for_each(|unit| scene.scale_bar(unit));
        self.timestamp.iter().for_each(|unit| scene.timestamp(unit));
        scene
    }
}

/// A saved variable, with a track for each of its numbers.
struct Charted {
    place: usize,
    ty: Type,
    unit: &'static str,
    tracks: Vec<Track>,
    /// The tracks of its strata, if it has strata and not numbers.
    strata: Option<StrataTracks>,
    name: String,
}

/// A recorder that draws a study's charts and pictures, and passes every call on to another recorder.
pub(crate) struct PictureRecorder<'a> {
    orders: PictureOptions,
    variables: Vec<Charted>,
    /// Whether the user named the variables to chart.
    chosen: bool,
    /// The model's own plots, as of the replicates that have ended.
    plots: Vec<crate::base::board::Plot>,
    /// The painter for a PNG of the first replicate, until that picture has been saved.
    still: Option<ScenePainter>,
    film: Option<Animation>,
    filmed: u32,
    has_warned: bool,
    inner: &'a mut dyn Recorder,
    audience: Option<ShownGuard>,
}

impl<'a> PictureRecorder<'a> {
    /// Checks the options now, so that a picture that could not be written is refused before the run.
    pub(crate) fn new(
        orders: PictureOptions,
        Study { problem, run, .. }: &Study,
        inner: &'a mut dyn Recorder,
    ) -> Result<Self> {
        let (chosen, mut variables, mut still, mut film) = (matches!(run.save, Save::Only(_)), Vec::new(), None, None);
        if let Some(plot) = &orders.plot {
            format_of(plot, &["svg", "png"])?;
            for (place, found) in run.save.locate(&problem.plan)?.into_iter().enumerate() {
                let (columns, declaration) = (found.columns(), found.declaration);
                let is_result = matches!(declaration.role, Role::State | Role::Output) && !declaration.is_special();
                let (strata, name) =
                    (found.ty().of_each_stratum().map(|_| StrataTracks::default()), found.name.to_string());
                if (chosen || is_result) && (strata.is_some() || columns.iter().all(|column| column.form != Form::Text))
                {
                    let tracks =
                        columns.into_iter().filter(|_| strata.is_none()).map(|it| Track::new(it.name)).collect();
                    variables.push(Charted { place, ty: found.ty(), unit: declaration.unit, tracks, strata, name });
                }
            }
        }
        if let Some(picture) = &orders.picture {
            match (format_of(picture, &["png", "gif"])?, ScenePainter::new(orders.pixels)?) {
                ("png", painter) => still = Some(painter),
                (_, painter) => film = Some(Animation::in_claim(orders.claim.clone(), picture.clone(), painter)),
            }
        }
        let (audience, chosen) = (run.board.clone().map(ShownGuard::of), chosen && !variables.is_empty());
        Ok(Self {
            orders,
            variables,
            chosen,
            plots: Vec::new(),
            still,
            film,
            filmed: 0,
            has_warned: false,
            inner,
            audience,
        })
    }

    fn chart(&mut self, rows: &Solution) {
        let mut cells = Vec::new();
        for Charted { place, ty, tracks, strata, .. } in &mut self.variables {
            for (k, &time) in rows.times().iter().enumerate() {
                if let Some(strata) = strata {
                    strata.push(time, &rows.columns[*place].get(k), *ty);
                    continue;
                }
                rows.columns[*place].fill(k, *ty, &mut cells);
                let numbers = cells.drain(..).map(|cell| cell.as_number().unwrap_or(f64::NAN));
                tracks.iter_mut().zip(numbers).for_each(|(track, number)| track.now.push(time, number));
            }
        }
    }

    /// Adds the model's plots of a replicate that has ended.
    fn gather(&mut self) {
        let mut plots = self.audience.as_ref().map(|ShownGuard(board)| board.lock().plots.clone()).unwrap_or_default();
        for (plot, known) in plots.iter_mut().zip(&mut self.plots) {
            for (track, known) in plot.series.iter_mut().zip(&mut known.series) {
                known.renew(usize::MAX);
                track.earlier = std::mem::take(&mut known.earlier);
            }
        }
        self.plots = plots;
    }

    /// Charts of the variables that the user chose, or else the model's own plots, or else each state and output.
    fn charts(&self) -> Vec<Chart> {
        let chart = |variables: &[Charted]| {
            let strata = variables.iter().flat_map(|it| it.strata.iter().flat_map(StrataTracks::curves));
            let curves = Vec::from_iter(variables.iter().flat_map(|it| &it.tracks).map(Curve::across).chain(strata));
            let unit = Some(variables[0].unit).filter(|&unit| variables.iter().all(|it| it.unit == unit));
            let y = match &curves[..] {
                _ if variables[0].strata.is_some() => with_unit(&variables[0].name, variables[0].unit),
                [only] => with_unit(&only.label, variables[0].unit),
                _ => with_unit("value", unit.unwrap_or_default()),
            };
            Chart { curves, ..Chart::new("time", y) }
        };
        match self.plots.iter().any(|plot| !plot.series.is_empty()) {
            _ if self.chosen => {
                self.variables.chunk_by(|a, b| a.strata.is_none() && b.strata.is_none()).map(chart).collect()
            }
            true => self.plots.iter().map(|plot| Chart::of(plot, Curve::across)).collect(),
            false => self.variables.chunks(1).map(chart).collect(),
        }
    }

    pub(crate) fn finish(self) -> Result {
        let (Some(output), mut charts) = (&self.orders.plot, self.charts()) else { return Ok(()) };
        if charts.is_empty() {
            return Err(Error::usage("--plot has nothing to draw, since the model has no plot and saves no number"));
        }
        charts.iter_mut().for_each(|chart| chart.log[1] = self.orders.log_scale);
        save_all(&limited(charts), &self.orders.claim, output)
    }
}

impl Recorder for PictureRecorder<'_> {
    fn starting(&mut self) {
        self.variables.iter_mut().flat_map(|it| &mut it.tracks).for_each(|track| track.renew(usize::MAX));
        self.variables.iter_mut().flat_map(|it| &mut it.strata).for_each(StrataTracks::renew);
        self.inner.starting();
    }

    fn drain(&mut self, rows: &mut Solution) -> Result {
        self.chart(rows);
        self.inner.drain(rows)
    }

    fn record(&mut self, run: &mut Integrator) -> Result {
        self.chart(run.solution());
        if let Some(film) = self.film.as_mut().filter(|_| run.is_running()) {
            let due = run.frames_due(self.orders.frames);
            if std::mem::replace(&mut self.filmed, due) < due {
                film.add(self.orders.scene(run, &mut self.has_warned))?;
            }
        }
        self.inner.record(run)
    }

    fn close(&mut self, run: &mut Integrator, cost: Option<Cost>) -> Result {
        let closed = self.inner.close(run, cost);
        if cost.is_none() {
            return closed;
        } else if self.orders.plot.is_some() {
            self.gather();
        }
        if let Some(mut film) = self.film.take() {
            (self.filmed < self.orders.frames)
                .then(|| film.add(self.orders.scene(run, &mut self.has_warned)))
                .transpose()?;
            film.finish()?;
        }
        let still = self.still.take().zip(self.orders.picture.as_ref());
        closed.and(still.map_or(Ok(()), |(painter, output)| {
            painter.save(self.orders.scene(run, &mut self.has_warned), &self.orders.claim, output)
        }))
    }
}
