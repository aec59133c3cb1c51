//! What keys and the mouse do.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use glam::DVec2;
use ratatui::layout::Position;

use super::Exit;
use super::app::{App, Popup, Prompt, TABS, Tab};
use crate::data::scene::Slice;
use crate::view::session::Request;

const ZOOM: f64 = std::f64::consts::SQRT_2;
/// The furthest, in pixels, that an agent may be from where the user points and still be picked.
const REACH: f64 = 4.0;
/// The degrees that a key turns a scene by, and how many presses move a slice across it.
const TURN: f64 = 10.0;
const SLICES: f64 = 40.0;

pub(super) const HELP: &[(&str, &[(&str, &str)])] = &[
    (
        "Anywhere",
        &[
            ("space s", "pause or resume; take one step"),
            ("< > f", "slower; faster; full speed"),
            ("r R", "restart; restart with a new seed"),
            ("tab 1-5", "change tab"),
            ("m", "choose a model, if none was named at the start"),
            ("d ? q", "description; this help; quit"),
        ],
    ),
    (
        "World",
        &[
            ("+ - 0", "zoom in; out; show all (or the wheel)"),
            ("arrows", "pan (or drag)"),
            ("h j k l", "turn a scene in three dimensions (or drag)"),
            ("c [ ]", "slice it across z, x, y or not; move the slice"),
            ("i", "inspect the agent under a sight (or click)"),
        ],
    ),
    (
        "Plots",
        &[
            ("↑ ↓", "choose a chart"),
            ("enter", "add it to those charted together, or take it out"),
            ("x", "put it along the bottom, for a phase plot"),
            ("l a", "log scale; chart anything by its name"),
        ],
    ),
    ("Controls", &[("← → enter", "change a value; type one, or take an action")]),
    ("Log", &[("↑ ↓ l", "scroll; filter by level")]),
];

pub(super) fn is_interrupt(key: &KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

/// How many lines a key scrolls down, or up if the number is negative.
pub(super) fn lines(key: KeyCode) -> Option<isize> {
    Some(match key {
        KeyCode::Up => -1,
        KeyCode::Down => 1,
        KeyCode::PageUp => -10,
        KeyCode::PageDown => 10,
        KeyCode::Home => -isize::MAX,
        KeyCode::End => isize::MAX,
        _ => return None,
    })
}

impl App {
    pub(super) fn answer(&mut self, event: Event) -> Option<Exit> {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => {}
            Event::Key(key) if is_interrupt(&key) => return Some(Exit::Interrupted),
            Event::Key(key) if self.prompt.is_some() => self.type_in(key.code),
            Event::Key(key) if key.code == KeyCode::Char('q') => return Some(Exit::Quit),
            Event::Key(key) => match self.popup {
                Some(Popup::Models(marked)) => return self.press_in_menu(key.code, marked),
                _ => self.press(key.code),
            },
            Event::Mouse(mouse) => self.point(mouse),
            _ => {}
        }
        None
    }

    fn type_in(&mut self, key: KeyCode) {
        match (key, &mut self.prompt) {
            (KeyCode::Char(letter), Some((_, text))) if text.len() < 200 => text.push(letter),
            (KeyCode::Backspace, Some((_, text))) => drop(text.pop()),
            (KeyCode::Esc, _) => self.prompt = None,
            (KeyCode::Enter, _) => match self.prompt.take().filter(|(_, text)| !text.is_empty()) {
                Some((Prompt::ParameterControl(k), text)) => self.viewer_side.request(Request::Set(k, text.into())),
                Some((Prompt::Variable, name)) => {
                    self.viewer_side.follow(&name).unwrap_or_else(|error| self.viewer_side.notify(error))
                }
                None => {}
            },
            _ => {}
        }
    }

    fn show(&mut self, tab: usize) {
        (self.chosen, self.popup, self.scroll) = (Some(TABS[tab % TABS.len()]), None, 0);
    }

    fn toggle(&mut self, popup: Popup) {
        (self.popup, self.scroll) = ((self.popup != Some(popup)).then_some(popup), 0);
    }

    fn press(&mut self, key: KeyCode) {
        let (tab, viewer_side) = (self.tab(), &mut self.viewer_side);
        match (key, lines(key)) {
            (KeyCode::Char(' ' | 'p'), _) => viewer_side.set_paused(!viewer_side.control.paused),
            (KeyCode::Char('s'), _) => viewer_side.step(),
            (KeyCode::Char('f'), _) => viewer_side.command(|control| control.full_speed ^= true),
            (KeyCode::Char(sign @ ('<' | ',' | '>' | '.')), _) => {
                viewer_side.set_rate(viewer_side.rate() * if "<,".contains(sign) { 0.5 } else { 2.0 });
                viewer_side.notify(format!("aiming for {} steps/s", crate::view::words::short(viewer_side.rate())));
            }
            (KeyCode::Char(letter @ ('r' | 'R')), _) => viewer_side.request(Request::Restart { reseed: letter == 'R' }),
            (KeyCode::Tab, _) => self.show(tab as usize + 1),
            (KeyCode::BackTab, _) => self.show(tab as usize + TABS.len() - 1),
            (KeyCode::Char(digit @ '1'..='5'), _) => self.show(digit as usize - '1' as usize),
            (KeyCode::Char('?'), _) => self.toggle(Popup::Help),
            (KeyCode::Char('d'), _) => self.toggle(Popup::Description),
            (KeyCode::Char('m'), _) => self.popup = viewer_side.menu.as_ref().map(|menu| Popup::Models(menu.current)),
            (KeyCode::Esc, _) if self.popup.is_some() => self.popup = None,
            (_, Some(by)) if self.popup.is_some() || tab == Tab::Components => {
                self.scroll = self.scroll.saturating_add_signed(by)
            }
            _ if tab == Tab::World => self.press_in_world(key),
            (_, Some(by)) if tab == Tab::Plots => self.move_subject(by),
            (_, Some(by)) if tab == Tab::Controls => self.move_control(by),
            (_, Some(by)) => self.log.scroll = self.log.scroll.saturating_add_signed(-by),
            _ => self.press_in_list(tab, key),
        }
    }

    fn press_in_list(&mut self, tab: Tab, key: KeyCode) {
        match (tab, key, self.viewer_side.course()) {
            (Tab::Plots, KeyCode::Enter, Some(k)) => self.viewer_side.toggle_grouped(k),
            (Tab::Plots, KeyCode::Char('x'), k) => {
                self.viewer_side.plots.against = k.filter(|_| self.viewer_side.plots.against != k)
            }
            (Tab::Plots, KeyCode::Char('l'), _) => self.viewer_side.plots.log ^= true,
            (Tab::Plots, KeyCode::Char('a'), _) => self.prompt = Some((Prompt::Variable, String::new())),
            (Tab::Controls, KeyCode::Left | KeyCode::Right, _) => self.nudge(key == KeyCode::Right),
            (Tab::Controls, KeyCode::Enter, _) => self.use_control(),
            (Tab::Log, KeyCode::Char('l'), _) => self.log.cycle(),
            _ => {}
        }
    }

    fn press_in_world(&mut self, key: KeyCode) {
        let Some((_, frame)) = self.canvas else { return };
        let (bounds, spot, camera) =
            (self.viewer_side.world.bounds(), self.viewer_side.spot(), &mut self.viewer_side.camera);
        let toward = match key {
            KeyCode::Left => DVec2::NEG_X,
            KeyCode::Right => DVec2::X,
            KeyCode::Up => DVec2::Y,
            KeyCode::Down => DVec2::NEG_Y,
            _ => DVec2::ZERO,
        };
        match key {
            KeyCode::Char(sign @ ('+' | '=' | '-')) => {
                camera.target = spot.or(camera.target);
                return camera.zoom_by(if sign == '-' { 1.0 / ZOOM } else { ZOOM });
            }
            KeyCode::Char('0') => return self.viewer_side.show_all(),
            KeyCode::Char(letter @ ('h' | 'j' | 'k' | 'l' | 'c' | '[' | ']')) => return self.press_in_space(letter),
            KeyCode::Char('i') if !self.is_aiming => self.is_aiming = true,
            KeyCode::Char('i') | KeyCode::Esc => return (self.is_aiming, self.viewer_side.pick) = (false, None),
            _ if toward == DVec2::ZERO => return,
            _ if self.is_aiming => camera.target = Some(camera.aim(bounds) + toward * 2.0 / frame.scale),
            _ => {
                let now = camera.frame(bounds, frame.pixels);
                return camera.drag(&now, toward * DVec2::new(-0.125, 0.125) * frame.pixels.as_dvec2());
            }
        }
        self.viewer_side.inspect(self.viewer_side.camera.aim(bounds), REACH / frame.scale);
    }

    fn press_in_space(&mut self, key: char) {
        let viewer_side = &mut self.viewer_side;
        match (key, viewer_side.slice()) {
            _ if viewer_side.world.projection.is_none() => {}
            ('h' | 'l', _) => viewer_side.orbit(if key == 'l' { TURN } else { -TURN }, 0.0),
            ('j' | 'k', _) => viewer_side.orbit(0.0, if key == 'k' { TURN } else { -TURN }),
            ('c', Some((1, ..))) => viewer_side.set_slice(None),
            ('c', Some((axis, ..))) => viewer_side.set_slice(Some(Slice { axis: (axis + 1) % 3, at: None })),
            (_, None) => viewer_side.set_slice(Some(Slice { axis: 2, at: None })),
            (_, Some((axis, at, [low, high]))) => {
                let moved = at + (high - low) / if key == ']' { SLICES } else { -SLICES };
                viewer_side.set_slice(Some(Slice { axis, at: Some(moved.clamp(low, high)) }));
            }
        }
    }

    fn point(&mut self, MouseEvent { kind, column, row, .. }: MouseEvent) {
        let at = Position::new(column, row);
        let Some((frame, pixel)) = self.pixel_at(at) else { return };
        match (kind, self.grip) {
            (MouseEventKind::ScrollUp, _) => self.viewer_side.camera.zoom_at(&frame, pixel, ZOOM),
            (MouseEventKind::ScrollDown, _) => self.viewer_side.camera.zoom_at(&frame, pixel, 1.0 / ZOOM),
            (MouseEventKind::Down(MouseButton::Left), _) => self.grip = Some((at, false)),
            (MouseEventKind::Drag(MouseButton::Left), Some((from, _))) => {
                let now = self.viewer_side.camera.frame(self.viewer_side.world.bounds(), frame.pixels);
                let moved = self.pixel_at(from).map_or(DVec2::ZERO, |(_, from)| pixel - from);
                match self.viewer_side.world.can_turn() {
                    true => self.viewer_side.orbit(-2.0 * moved.x, 2.0 * moved.y),
                    false => self.viewer_side.camera.drag(&now, moved),
                }
                self.grip = Some((at, true));
            }
            (MouseEventKind::Up(MouseButton::Left), Some((_, false))) => {
                self.is_aiming = false;
                self.viewer_side.inspect(frame.point(pixel), REACH / frame.scale);
            }
            _ => {}
        }
    }
}
