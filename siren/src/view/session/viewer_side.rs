//! The viewer's side: the latest that is known of a run, and the controls.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use glam::DVec2;
use web_time::Instant;

use super::catalogue::Catalogue;
use super::inspect::Pick;
use super::link::{Control, Link, Request, ViewRequest};
use super::plots::Plots;
use super::snapshot::{Phase, Snapshot};
use crate::base::board::ShownGuard;
use crate::data::scene::{Focus, Plane, Slice, Viewpoint};
use crate::data::value::Value;
use crate::study::Study;
use crate::view::paint::{Camera, Frame, World};
use crate::view::words::{label, short};
use crate::view::{Files, Menu, Showing};

/// The speed is measured over about this long.
const SPEED_WINDOW: Duration = Duration::from_secs(2);
const NOTICE: Duration = Duration::from_secs(6);
/// How many times a network's layout moves after each new scene.
const SETTLING: u32 = 150;

pub(crate) struct ViewerSide {
    pub(crate) link: Arc<Link>,
    pub(crate) title: String,
    pub(crate) description: String,
    pub(crate) catalogue: Catalogue,
    pub(crate) control: Control,
    pub(crate) now: Snapshot,
    pub(crate) world: World,
    /// Whether the model has drawn anything, once that is known.
    pub(crate) has_world: Option<bool>,
    pub(crate) camera: Camera,
    pub(crate) pick: Option<Pick>,
    pub(crate) plots: Plots,
    pub(crate) menu: Option<Arc<Menu>>,
    replicates: u64,
    files: Files,
    /// Whether the user has been told that a restart replaces files.
    warned: bool,
    /// Parameter values that the run has yet to take, so that the user's next change can start from them.
    asked: Vec<(usize, Value)>,
    /// The parameter that the latest notice objects to a value of.
    objected: Option<usize>,
    unsettled: u32,
    readings: VecDeque<(u64, Instant)>,
    notice: Option<(String, Instant)>,
    _audience: ShownGuard,
}

impl ViewerSide {
    pub(super) fn new(study: &Study, showing: &Showing, link: Arc<Link>, catalogue: Catalogue) -> Self {
        Self {
            title: label(&showing.title),
            description: study.problem.description(),
            control: link.control(),
            now: Snapshot::default(),
            world: World::default(),
            has_world: None,
            camera: Camera::default(),
            pick: None,
            plots: Plots::new(&catalogue.sources),
            menu: showing.menu.clone().filter(|menu| menu.models.len() > 1),
            replicates: study.replicates,
            files: showing.files,
            warned: false,
            asked: Vec::new(),
            objected: None,
            unsettled: 0,
            readings: VecDeque::new(),
            notice: None,
            _audience: ShownGuard::of(link.board.clone()),
            link,
            catalogue,
        }
    }

    /// Copies what there is to draw, and returns whether the run or its picture has changed.
    pub(crate) fn refresh(&mut self) -> bool {
        self.control = self.link.control();
        let (notice, snapshot) = (self.link.notice().take(), self.link.take_snapshot());
        let changed = notice.is_some() || snapshot.is_some() || self.unsettled > 0;
        notice.into_iter().for_each(|notice| self.notify(notice));
        match snapshot {
            Some(snapshot) => self.take(snapshot),
            None if self.unsettled > 0 => {
                self.unsettled -= 1;
                self.world.settle();
            }
            None => {}
        }
        let board = self.link.board.lock();
        if !board.description.is_empty() {
            self.description.clone_from(&board.description);
        }
        self.plots.own = board.plots.iter().map(|plot| plot.name.clone()).collect();
        changed
    }

    fn take(&mut self, mut snapshot: Snapshot) {
        let was_in_sight = self.spot().is_some_and(|spot| self.is_in_sight(spot));
        if let Some(scene) = snapshot.scene.take() {
            self.has_world = Some(self.has_world == Some(true) || !scene.is_empty());
            scene.annotations.title.iter().for_each(|title| self.title = label(title));
            self.unsettled = if scene.web.nodes.is_empty() { 0 } else { SETTLING };
            self.world.show(scene, 1);
        }
        self.readings.extend(snapshot.total_steps);
        while self.readings.len() > 2 && self.readings[0].1.elapsed() > SPEED_WINDOW {
            self.readings.pop_front();
        }
        if snapshot.knobs.is_empty() {
            // The parameters stay in sight while a run starts.
            snapshot.knobs = std::mem::take(&mut self.now.knobs);
        }
        (self.now, self.asked) = (snapshot, Vec::new());
        if let Some(spot) = self.spot().filter(|&spot| was_in_sight && !self.is_in_sight(spot)) {
            self.camera.target = Some(spot);
        }
    }

    fn is_in_sight(&self, point: DVec2) -> bool {
        let window = self.control.wish.scene.and_then(|focus| focus.window);
        window.is_none_or(|[low, high]| point.cmpge(low).all() && point.cmple(high).all())
    }

    /// Tells the simulation what is on the screen: a frame of the world with its samples along a pixel, if any, and
    /// whether the chart is.
    pub(crate) fn look(&mut self, world: Option<(Frame, i32)>, charted: bool) {
        let focus = |(frame, samples): (Frame, i32)| Focus {
            window: (self.camera.zoom > 1.0).then(|| frame.window()),
            pixels: samples * frame.pixels.max_element(),
            // The viewer turns the scene by itself, so a turn need not wait for the simulation.
            viewpoint: Viewpoint { slice: self.world.viewpoint().slice, ..Viewpoint::default() },
        };
        let scene = if self.has_world.is_some() { world.map(focus) } else { Some(Focus::default()) };
        let wish = ViewRequest { scene, pick: self.pick, charted: if charted { self.charted() } else { Vec::new() } };
        if wish != self.control.wish {
            self.control.wish = wish.clone();
            self.link.command(|control| control.wish = wish);
        }
    }

    /// Inspects the agent nearest to a point, within `reach` of it.
    pub(crate) fn inspect(&mut self, point: DVec2, reach: f64) {
        let node = self.world.node_near(point, reach).map(Pick::Node);
        self.pick = node.or_else(|| Some(Pick::Near(self.world.anchor(point, reach)?, reach)));
    }

    /// Moves the eye around a scene in three dimensions, by degrees.
    pub(crate) fn orbit(&mut self, right: f64, up: f64) {
        let mut viewpoint = self.world.viewpoint();
        viewpoint.orbit(right, up);
        self.world.turn_to(viewpoint);
    }

    pub(crate) fn set_slice(&mut self, slice: Option<Slice>) {
        self.world.turn_to(Viewpoint { slice, ..self.world.viewpoint() });
    }

    /// The axis and the place of the slice, and the ends of the scene along that axis.
    pub(crate) fn slice(&self) -> Option<(usize, f64, [f64; 2])> {
        let corners = self.world.projection?.corners;
        let Plane { axis, at } = self.world.viewpoint().slice?.plane(corners);
        Some((axis, at, corners.map(|corner| corner[axis])))
    }

    /// Shows the whole scene, from the usual side.
    pub(crate) fn show_all(&mut self) {
        self.camera = Camera::default();
        self.world.turn_to(Viewpoint::default());
    }

    /// Where the inspected agent is.
    pub(crate) fn spot(&self) -> Option<DVec2> {
        let inspected = self.now.inspected.as_ref().filter(|_| self.pick.is_some())?;
        inspected.spot.map(|spot| self.world.project(spot)).or_else(|| self.world.place_of(inspected.id))
    }

    pub(crate) fn notify(&mut self, message: impl ToString) {
        (self.notice, self.warned) = (Some((label(&message.to_string()), Instant::now())), false);
        self.objected = None;
    }

    /// What is wrong with the value that the user last gave a parameter.
    pub(crate) fn objection(&self, knob: usize) -> Option<&str> {
        self.notice.as_ref().filter(|_| self.objected == Some(knob)).map(|(text, _)| text.as_str())
    }

    /// The latest message for the user.
    pub(crate) fn notice(&self) -> Option<String> {
        let recent = self.notice.as_ref().filter(|(_, since)| since.elapsed() < NOTICE).map(|(text, _)| text.clone());
        recent.or_else(|| if let Phase::Failed(why) = &self.now.phase { Some(label(why)) } else { None })
    }

    /// Changes the controls. Any command can change the speed, so the speed is measured afresh.
    pub(crate) fn command(&mut self, change: impl FnOnce(&mut Control)) {
        self.readings.clear();
        self.link.command(change);
        self.control = self.link.control();
    }

    pub(crate) fn set_paused(&mut self, paused: bool) {
        self.command(|control| (control.paused, control.single_steps) = (paused, 0));
    }

    /// Pauses the run, or takes one step if it is already paused.
    pub(crate) fn step(&mut self) {
        if self.has_ended() {
            return;
        }
        self.command(|control| {
            (control.paused, control.single_steps) = (true, control.single_steps + u32::from(control.paused))
        });
    }

    /// The target speed in steps a second, which does not apply at full speed.
    pub(crate) fn rate(&self) -> f64 {
        self.control.rate.unwrap_or(if self.now.pace > 0.0 { self.now.pace } else { 60.0 })
    }

    pub(crate) fn set_rate(&mut self, rate: f64) {
        self.command(|control| (control.rate, control.full_speed) = (Some(rate.clamp(0.1, 1e7)), false));
    }

    /// A parameter's value, or the value that it is about to take or will take at a restart.
    pub(crate) fn setting(&self, knob: usize) -> Option<&Value> {
        let asked = self.asked.iter().rfind(|(k, _)| *k == knob).map(|(_, value)| value);
        asked.or_else(|| self.now.knobs.get(knob).map(|(value, wanted)| wanted.as_ref().unwrap_or(value)))
    }

    pub(crate) fn request(&mut self, request: Request) {
        match (&request, self.files) {
            (Request::Restart { .. }, Files::Fixed) => {
                return self.notify("it cannot restart, since what it has written cannot be written again");
            }
            (Request::Restart { .. }, Files::Replaceable) if !(self.warned && self.notice().is_some()) => {
                self.notify("a restart replaces the files of this run; ask again to go ahead");
                self.warned = true;
                return;
            }
            (Request::Restart { .. }, _) => {
                (self.notice, self.warned, self.pick) = (None, false, None);
                self.command(|control| control.single_steps = 0);
            }
            (Request::Set(k, value), _) => match self.catalogue.knobs[*k].objection(value) {
                Some(objection) => {
                    self.notify(objection);
                    self.objected = Some(*k);
                    return;
                }
                None => {
                    self.objected = None;
                    self.asked.push((*k, value.clone()));
                }
            },
            _ => {}
        }
        self.link.request(request);
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.now.phase, Phase::Finished(_) | Phase::Failed(_))
    }

    /// One word for what the run is doing.
    pub(crate) fn state(&self) -> &'static str {
        match self.now.phase {
            Phase::Starting => "starting",
            Phase::Finished(_) => "finished",
            Phase::Failed(_) => "failed",
            Phase::Held if self.control.paused => "paused",
            _ if self.control.paused => "pausing",
            _ if self.control.full_speed => "full speed",
            _ => "running",
        }
    }

    /// The parts of the status line: how far the run has got, and how fast it goes.
    pub(crate) fn status(&self) -> Vec<String> {
        let mut parts = vec![format!("step {}", self.now.steps), format!("t = {}", short(self.now.time))];
        parts.extend((self.replicates > 1).then(|| format!("rep {}/{}", self.now.replicate + 1, self.replicates)));
        if let Phase::Finished(digest) = self.now.phase {
            parts.push(format!("digest {digest:016x}"));
        } else if let Some(((first, from), (last, to))) = self.readings.front().zip(self.readings.back())
            && (last > first && to > from && !self.control.paused)
        {
            let speed = (last - first) as f64 / (*to - *from).as_secs_f64();
            parts.push(format!("{speed:.*} steps/s", if speed < 10.0 { 2 } else { 0 }));
        }
        parts
    }
}
