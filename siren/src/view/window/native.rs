//! The window has the main thread, as some systems require, and the simulation gets one of its own.

use std::io::IsTerminal;

use eframe::egui::{self, ViewportBuilder, ViewportCommand};

use super::app::App;
use crate::base::error::{Error, ErrorKind, Result};
use crate::study::{Study, signals};
use crate::view::session::{self, Finally};
use crate::view::{Job, Showing};

/// The simulation thread's stack size in bytes, which is as much as a main thread usually has.
const STACK: usize = 8 << 20;

/// Whether to open a window: there must be a display, and the program must not be part of a script or a test.
pub(crate) fn is_wanted(showing: &Showing) -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_display = cfg!(any(windows, target_os = "macos")) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    has_display && is_on_main_thread() && (showing.menu.is_some() || std::io::stdout().is_terminal())
}

fn is_on_main_thread() -> bool {
    std::thread::current().name() == Some("main")
}

struct Window {
    app: App,
    /// The size that the model last asked for.
    size: Option<[u32; 2]>,
}

impl eframe::App for Window {
    fn raw_input_hook(&mut self, ctx: &egui::Context, input: &mut egui::RawInput) {
        self.app.space_out(ctx, &mut input.events);
    }

    fn logic(&mut self, ctx: &egui::Context, _: &mut eframe::Frame) {
        if self.app.viewer_side.link.has_quit() || signals::is_signalled() {
            ctx.send_viewport_cmd(ViewportCommand::Close);
        }
        ctx.request_repaint_after(std::time::Duration::from_millis(250));
    }

    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        if let Some(title) = self.app.show(ui) {
            ui.ctx().send_viewport_cmd(ViewportCommand::Title(title));
        }
        if let Some(size) = self.app.viewer_side.world.scene.annotations.window_size
            && self.size.replace(size) != Some(size)
        {
            ui.ctx().send_viewport_cmd(ViewportCommand::InnerSize(size.map(|side| side as f32).into()));
        }
    }
}

pub(crate) fn watch(study: &Study, showing: &Showing, job: &mut Job<'_>) -> Result {
    let failed = |why: &dyn std::fmt::Display| {
        Error::new(format!("cannot open a window: {why}; SIREN_VIEW=monitor uses the terminal"))
    };
    if !is_on_main_thread() {
        return Err(failed(&"that needs the main thread"));
    }
    let ((mut simulation_side, viewer_side), _hold) =
        (session::open(study, showing, super::THRIFT), signals::Hold::new());
    let (link, viewport) = (viewer_side.link.clone(), ViewportBuilder::default().with_inner_size([1280.0, 800.0]));
    let outcome = std::thread::scope(|scope| {
        let (mut simulation, quit) = (None, Finally(|| link.command(|control| control.quit = true)));
        // Nothing runs, and no file is touched, unless the window opens.
        let (started, simulation_side) = (&mut simulation, &mut simulation_side);
        let start = Box::new(move |_: &eframe::CreationContext<'_>| {
            *started = Some(
                std::thread::Builder::new()
                    .stack_size(STACK)
                    .spawn_scoped(scope, || simulation_side.run_with_restarts(job, true))?,
            );
            Ok(Box::new(Window { app: App::new(viewer_side), size: None }) as Box<dyn eframe::App>)
        });
        let shown = eframe::run_native("Siren", eframe::NativeOptions { viewport, ..Default::default() }, start);
        drop(quit);
        let outcome = simulation.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        shown.map_err(|error| failed(&error)).and(outcome.unwrap_or(Ok(())))
    });
    simulation_side.sign_off();
    outcome.and(if signals::is_signalled() {
        Err(Error::of_kind(ErrorKind::Interrupted, "the run was interrupted"))
    } else {
        Ok(())
    })
}
