//! The layout: a tool bar, the controls, the world, the chart and the log.

use std::time::Duration;

use eframe::egui::{self, Button, CentralPanel, ComboBox, Event, Panel, ProgressBar, ScrollArea, Slider, Ui};
use web_time::Instant;

use super::world::Canvas;
use crate::base::board::LogType;
use crate::view::paint::Frame;
use crate::view::session::{Request, ViewerSide};
use crate::view::words::label;

/// The least time between changes of the window's title, which would be hard to read if it changed with every frame.
const TITLE: Duration = Duration::from_millis(250);

/// Below this width in points, as on a phone, the parts are in one column.
const NARROW: f32 = 800.0;

pub(super) struct App {
    pub(super) viewer_side: ViewerSide,
    pub(super) canvas: Canvas,
    /// The index and current value of the parameter that is being dragged, and of the one that is being typed in.
    pub(super) dragged: Option<(usize, f64)>,
    pub(super) typed: Option<(usize, String)>,
    least: LogType,
    /// Input that waits for the next frame.
    held: Vec<Event>,
    title: (String, Option<Instant>),
}

impl App {
    pub(super) fn new(viewer_side: ViewerSide) -> Self {
        Self {
            viewer_side,
            canvas: Canvas::default(),
            dragged: None,
            typed: None,
            least: LogType::Info,
            held: Vec::new(),
            title: Default::default(),
        }
    }

    /// Delays a button's release until the frame after its press. A slider would miss a tap that is all in one frame.
    pub(super) fn space_out(&mut self, ctx: &egui::Context, events: &mut Vec<Event>) {
        events.splice(..0, self.held.drain(..));
        if let Some(press) = events.iter().position(|event| matches!(event, Event::PointerButton { pressed: true, .. }))
        {
            self.held = events.split_off(press + 1);
            ctx.request_repaint();
        }
    }

    /// Draws a frame, and returns the window's new title if it should change.
    pub(super) fn show(&mut self, ui: &mut Ui) -> Option<String> {
        let changed = self.viewer_side.refresh();
        // A bar that shows only under the pointer would hide that a list goes on.
        ui.ctx().all_styles_mut(|style| style.spacing.scroll = egui::style::ScrollStyle::solid());
        Panel::top("tools").show(ui, |ui| self.tools(ui));
        let frame = match ui.available_width() < NARROW {
            true => CentralPanel::default().show(ui, |ui| self.column(ui, changed)).inner,
            false => self.side_by_side(ui, changed),
        };
        self.viewer_side.look(frame.map(|frame| (frame, 1)), true);
        let is_idle = (self.viewer_side.has_ended() || self.viewer_side.state() == "paused") && !changed;
        ui.ctx().request_repaint_after(Duration::from_millis(if is_idle { 100 } else { 16 }));

        let title = format!(
            "{}: {}, {}",
            self.viewer_side.title,
            self.viewer_side.state(),
            self.viewer_side.status().join(", ")
        );
        let is_due = title != self.title.0 && self.title.1.is_none_or(|set| set.elapsed() >= TITLE);
        is_due.then(|| self.title = (title.clone(), Some(Instant::now()))).map(|()| title)
    }

    fn side_by_side(&mut self, ui: &mut Ui, changed: bool) -> Option<Frame> {
        Panel::bottom("log").resizable(true).default_size(90.0).show(ui, |ui| self.log(ui));
        Panel::left("controls").default_size(290.0).show(ui, |ui| {
            self.menu(ui);
            ScrollArea::vertical().show(ui, |ui| self.controls(ui))
        });
        if self.viewer_side.has_world == Some(false) {
            CentralPanel::default().show(ui, |ui| self.chart(ui));
            return None;
        }
        Panel::right("chart").default_size(0.4 * ui.available_width()).show(ui, |ui| self.chart(ui));
        let middle = CentralPanel::default().show(ui, |ui| {
            self.above_world(ui);
            self.world(ui, changed)
        });
        Some(middle.inner)
    }

    /// The scene, the chart, the controls and the log, each below the last.
    fn column(&mut self, ui: &mut Ui, changed: bool) -> Option<Frame> {
        if let Some(notice) = self.viewer_side.notice() {
            ui.colored_label(ui.visuals().warn_fg_color, notice);
        }
        // A drag on the scene pans it, so there must be something else in sight to scroll by.
        let tallest = 0.65 * ui.available_height();
        let all = ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let (width, has_world) = (ui.available_width(), self.viewer_side.has_world != Some(false));
            let frame = has_world.then(|| {
                self.above_world(ui);
                ui.allocate_ui([width, width.min(tallest)].into(), |ui| self.world(ui, changed)).inner
            });
            ui.allocate_ui([width, 300.0].into(), |ui| self.chart(ui));
            self.menu(ui);
            self.controls(ui);
            ui.allocate_ui([width, 120.0].into(), |ui| self.log(ui));
            frame
        });
        all.inner
    }

    fn tools(&mut self, ui: &mut Ui) {
        let (viewer_side, is_typing) = (&mut self.viewer_side, ui.memory(|memory| memory.focused().is_some()));
        let [space, s] =
            [egui::Key::Space, egui::Key::S].map(|key| !is_typing && ui.input(|input| input.key_pressed(key)));
        ui.add_space(4.0);
        let is_narrow = ui.available_width() < NARROW;
        ui.horizontal_wrapped(|ui| {
            let mut button = |name: &str, enabled| {
                ui.add_enabled(enabled, Button::new(name).min_size([72.0, 26.0].into())).clicked()
            };
            if button(if viewer_side.control.paused { "Start" } else { "Stop" }, !viewer_side.has_ended()) || space {
                viewer_side.set_paused(!viewer_side.control.paused);
            }
            if button("Step", !viewer_side.has_ended()) || s {
                viewer_side.step();
            }
            for (name, reseed) in [("Restart", false), ("New seed", true)] {
                button(name, true).then(|| viewer_side.request(Request::Restart { reseed }));
            }
            is_narrow.then(|| ui.end_row());
            let (mut rate, mut full_speed) = (viewer_side.rate(), viewer_side.control.full_speed);
            ui.spacing_mut().slider_width = 160.0;
            let slider = Slider::new(&mut rate, 1.0..=1e4).logarithmic(true).clamping(egui::SliderClamping::Edits);
            if ui.add(slider.max_decimals(0).suffix(" steps/s")).changed() {
                viewer_side.set_rate(rate);
            }
            if ui.checkbox(&mut full_speed, "Full speed").changed() {
                viewer_side.command(|control| control.full_speed = full_speed);
            }
            if is_narrow {
                ui.end_row()
            } else {
                drop(ui.separator())
            }
            ui.strong(viewer_side.state());
            ui.label(viewer_side.status().join("    "));
        });
        ui.add(ProgressBar::new(viewer_side.now.progress as f32).desired_height(3.0));
    }

    /// Offers the program's other models, if it was started without naming one.
    fn menu(&self, ui: &mut Ui) {
        let Some(menu) = &self.viewer_side.menu else { return };
        ComboBox::from_label("model").height(600.0).selected_text(label(&menu.models[menu.current].0)).show_ui(
            ui,
            |ui| {
                for (k, (name, about)) in menu.models.iter().enumerate() {
                    let entry = ui.selectable_label(k == menu.current, label(name)).on_hover_text(label(about));
                    if entry.clicked() && menu.chosen.set(k).is_ok() {
                        self.viewer_side.link.command(|control| control.quit = true);
                    }
                }
            },
        );
    }

    fn log(&mut self, ui: &mut Ui) {
        ui.horizontal_wrapped(|ui| {
            ui.strong("Log");
            for level in [LogType::Info, LogType::Warning, LogType::Error, LogType::Critical] {
                ui.selectable_value(&mut self.least, level, level.to_string());
            }
            ui.separator();
            match self.viewer_side.notice() {
                Some(notice) => ui.colored_label(ui.visuals().warn_fg_color, notice),
                None => ui.weak(&self.viewer_side.now.engine),
            }
        });
        let count = self.viewer_side.link.board.lock().log.iter().filter(|(level, _)| *level >= self.least).count();
        let (height, area) = (ui.text_style_height(&egui::TextStyle::Body), ScrollArea::vertical().auto_shrink(false));
        area.stick_to_bottom(true).show_rows(ui, height, count, |ui, rows| {
            let board = self.viewer_side.link.board.lock();
            let lines: Vec<_> = board
                .log
                .iter()
                .filter(|(level, _)| *level >= self.least)
                .skip(rows.start)
                .take(rows.len())
                .cloned()
                .collect();
            drop(board);
            for (level, line) in lines {
                let color = match level {
                    LogType::Info => ui.visuals().text_color(),
                    LogType::Warning => ui.visuals().warn_fg_color,
                    LogType::Error | LogType::Critical => ui.visuals().error_fg_color,
                };
                ui.add(egui::Label::new(egui::RichText::new(format!("{level}: {line}")).color(color)).truncate());
            }
        });
    }
}
