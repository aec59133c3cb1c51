//! The monitor's state, and its loop.

use std::io;
use std::time::{Duration, Instant};

use ratatui::layout::{Position, Rect};

use super::log::Log;
use super::palette::Palette;
use super::terminal::Screen;
use super::usage::Usage;
use super::{Exit, THRIFT};
use crate::view::paint::Frame;
use crate::view::session::ViewerSide;

pub(super) const FRAME: Duration = Duration::from_millis(33);
/// For this long after a key, frames come as fast as they can.
const ALERT: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tab {
    World,
    Plots,
    Components,
    Controls,
    Log,
}

pub(super) const TABS: [Tab; 5] = [Tab::World, Tab::Plots, Tab::Components, Tab::Controls, Tab::Log];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Popup {
    Help,
    Description,
    /// The menu of models, with the index of the one that is marked.
    Models(usize),
}

/// What is being typed.
#[derive(Clone, Copy)]
pub(super) enum Prompt {
    ParameterControl(usize),
    Variable,
}

pub(super) struct App {
    pub(super) viewer_side: ViewerSide,
    pub(super) palette: Palette,
    /// The tab that the user chose. Until then it is the world, if there is one.
    pub(super) chosen: Option<Tab>,
    pub(super) popup: Option<Popup>,
    pub(super) prompt: Option<(Prompt, String)>,
    /// Whether the arrow keys move a crosshair, which inspects the agent under it.
    pub(super) is_aiming: bool,
    pub(super) control: usize,
    /// How far the tab's lists or the pop-up are scrolled.
    pub(super) scroll: usize,
    pub(super) log: Log,
    pub(super) usage: Usage,
    /// Where the world was last drawn.
    pub(super) canvas: Option<(Rect, Frame)>,
    /// Where the mouse is held, and whether it has moved since it was pressed.
    pub(super) grip: Option<(Position, bool)>,
}

impl App {
    pub(super) fn new(mut viewer_side: ViewerSide) -> Self {
        if viewer_side.menu.as_ref().is_some_and(|menu| menu.current == 0) {
            viewer_side.notify("press m to choose another model");
        }
        Self {
            log: Log::new(viewer_side.link.board.clone()),
            viewer_side,
            palette: Palette::Full,
            chosen: None,
            popup: None,
            prompt: None,
            is_aiming: false,
            control: 0,
            scroll: 0,
            usage: Usage::default(),
            canvas: None,
            grip: None,
        }
    }

    pub(super) fn tab(&self) -> Tab {
        self.chosen.unwrap_or(if self.viewer_side.has_world == Some(false) { Tab::Plots } else { Tab::World })
    }

    pub(super) fn run(mut self, screen: &mut Screen) -> io::Result<Exit> {
        let (mut due, mut touched, mut is_stale, mut has_mouse) = (Instant::now(), Instant::now(), true, false);
        self.palette = screen.palette;
        loop {
            let started = Instant::now();
            let is_thrifty =
                self.viewer_side.control.full_speed && !self.viewer_side.control.paused && touched.elapsed() > ALERT;
            if !is_thrifty || started >= due {
                is_stale |= self.viewer_side.refresh() | self.usage.refresh();
            }
            if std::mem::take(&mut is_stale) {
                if !screen.draw(|frame| self.draw(frame))? {
                    return Ok(Exit::Panicked);
                }
                self.viewer_side.look(self.canvas.map(|(_, frame)| (frame, 4)), self.tab() == Tab::Plots);
                due = started + (started.elapsed() * THRIFT).min(Duration::from_secs(1));
                if std::mem::replace(&mut has_mouse, self.canvas.is_some()) != has_mouse {
                    screen.take_mouse(has_mouse)?;
                }
            }
            if crate::study::signals::is_signalled() {
                return Ok(Exit::Interrupted);
            } else if self.viewer_side.link.has_quit() {
                return Ok(if screen.draw(|_| ())? { Exit::Quit } else { Exit::Panicked });
            }
            let mut wait = FRAME;
            while let Some(event) = screen.next_event(std::mem::take(&mut wait))? {
                if let Some(exit) = self.answer(event) {
                    return Ok(exit);
                }
                (is_stale, touched) = (true, Instant::now());
            }
        }
    }
}
