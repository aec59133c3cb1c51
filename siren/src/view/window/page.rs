//! The viewer in a browser. There is only one thread, so the simulation runs for a short time before each frame.

use std::time::Duration;

use eframe::egui;
use wasm_bindgen::JsCast;
use web_time::Instant;

use super::app::App;
use super::document::{document, query, report, set_query};
use crate::base::error::{Error, Result};
use crate::run::{Integrator, Save, SaveAt};
use crate::study::{Study, Watcher};
use crate::view::session::{self, Next, SimulationSide};
use crate::view::{Job, Showing};

const TURN: Duration = Duration::from_millis(25);

pub(crate) fn is_wanted(_: &Showing) -> bool {
    true
}

struct Page {
    app: App,
    simulation_side: SimulationSide,
    run: Option<Integrator>,
    /// The replicate that is under way or next, unless the study has ended.
    replicate: Option<u64>,
    /// The query that the page was opened with, and the options that the address now adds to it.
    opened_with: Vec<(String, String)>,
    changes: Vec<(&'static str, String)>,
}

impl Page {
    /// Takes the study's next action, such as an `init` or a step, and returns whether there is more to do now.
    fn advance(&mut self, replicate: u64) -> Result<bool> {
        let Some(run) = &mut self.run else {
            self.simulation_side.starting();
            self.run = Some(self.simulation_side.study.start(replicate, self.simulation_side.live_edits())?);
            return Ok(true);
        };
        match self.simulation_side.poll(run) {
            Next::Wait(_) | Next::Quit => return Ok(false),
            Next::Step if run.step()? => run.solution_mut().clear(),
            Next::Step if replicate + 1 < self.simulation_side.study.replicates => {
                self.end(Some(replicate + 1), &Ok(()))
            }
            Next::Step | Next::Restart => self.end(None, &Ok(())),
        }
        Ok(true)
    }

    /// Keeps the address a link to this run.
    fn update_address(&mut self) {
        let changes = self.simulation_side.changes();
        if changes != self.changes {
            let kept = self.opened_with.iter().filter(|(name, _)| name != "seed" || changes.is_empty());
            let added = changes.iter().map(|(name, value)| (*name, value.as_str()));
            set_query(kept.map(|(name, value)| (name.as_str(), value.as_str())).chain(added));
            self.changes = changes;
        }
    }

    fn end(&mut self, next: Option<u64>, outcome: &Result) {
        self.run.take().into_iter().for_each(|run| self.simulation_side.finished(run));
        self.replicate = next;
        if next.is_none() {
            self.simulation_side.end(outcome);
        }
    }
}

impl eframe::App for Page {
    fn raw_input_hook(&mut self, ctx: &egui::Context, input: &mut egui::RawInput) {
        self.app.space_out(ctx, &mut input.events);
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        let started = Instant::now();
        while started.elapsed() < TURN {
            match self.replicate.map(|replicate| self.advance(replicate)) {
                Some(Ok(true)) => {}
                Some(Err(error)) => self.end(None, &Err(error)),
                None if matches!(self.simulation_side.poll_after_end(), Next::Restart) => self.replicate = Some(0),
                Some(Ok(false)) | None => break,
            }
        }
        self.update_address();
        if let Some((title, document)) = self.app.show(ui).zip(document()) {
            document.set_title(&title);
        }
    }
}

/// Starts the study in the page's canvas. It returns at once, and the page goes on by itself.
pub(crate) fn watch(study: &Study, showing: &Showing, _: &mut Job<'_>) -> Result {
    std::panic::set_hook(Box::new(|panic| report(&panic.to_string())));
    let canvas = document().and_then(|document| document.get_element_by_id("siren")?.dyn_into().ok());
    let canvas = canvas.ok_or_else(|| Error::usage("the page has no canvas with the id `siren`"))?;
    let study = Study::new(&study.problem, study.run.clone().save(Save::None).save_at(SaveAt::Never))
        .replicates(study.replicates);
    if let Some(name) = document().and_then(|document| document.get_element_by_id("name")) {
        name.set_text_content(Some(&showing.title));
    }
    let (simulation_side, viewer_side) = session::open(&study, showing, super::THRIFT);
    let page = Page {
        app: App::new(viewer_side),
        simulation_side,
        run: None,
        replicate: Some(0),
        opened_with: query(),
        changes: Vec::new(),
    };
    wasm_bindgen_futures::spawn_local(async {
        match eframe::WebRunner::new().start(canvas, Default::default(), Box::new(|_| Ok(Box::new(page)))).await {
            Ok(()) => report(""),
            Err(error) => report(&format!("This browser cannot show the viewer, which needs WebGL: {error:?}")),
        }
    });
    Ok(())
}
