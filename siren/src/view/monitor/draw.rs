//! The monitor's frame: tabs, status, the home tab and the description.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, LineGauge, Padding, Paragraph, Row, Table, Tabs, Wrap};

use super::app::{App, Tab};
use super::{chart, world};
use crate::report::{self, LogType};
use crate::text::printable;
use crate::value::Value;

const ACCENT: Color = Color::Cyan;

impl From<report::Color> for Color {
    fn from(report::Color([red, green, blue]): report::Color) -> Self {
        Self::Rgb(red, green, blue)
    }
}

/// Users' text, fit for one line of the screen.
pub(super) fn label(text: &str) -> String {
    printable(text).replace('\n', " ")
}

pub(super) fn panel<'a>(title: &str) -> Block<'a> {
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dark_gray());
    if title.is_empty() { block } else { block.title(Span::from(format!(" {} ", label(title))).reset().bold()) }
}

/// A number in about five significant digits.
pub(super) fn short(number: f64) -> String {
    match number.abs() {
        size if size == 0.0 || !size.is_finite() => format!("{}", number + 0.0),
        size if !(1e-4..1e9).contains(&size) => format!("{number:.3e}"),
        size => {
            let text = format!("{number:.*}", (4.0 - size.log10().floor()).max(1.0) as usize);
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        }
    }
}

fn brief(value: &Value) -> String {
    match value {
        Value::Float(number) => short(*number),
        Value::List(items) => items.iter().map(brief).collect::<Vec<_>>().join(", "),
        _ => label(&value.to_string()),
    }
}

impl App<'_> {
    pub(super) fn draw(&mut self, frame: &mut Frame<'_>) {
        let rows = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)];
        let [top, body, status, keys] = Layout::vertical(rows).areas(frame.area());
        self.draw_tabs(frame, top);
        match (self.tab(), &self.plot) {
            (Tab::World, _) => world::draw(frame, body, &self.snapshot.scene, &mut self.layout),
            (Tab::Plot(_), Some(plot)) => chart::draw(frame, body, plot),
            _ => self.draw_home(frame, body),
        }
        self.draw_status(frame, status);
        self.draw_keys(frame, keys);
        if self.describing {
            self.draw_description(frame, body);
        }
    }

    fn draw_tabs(&self, frame: &mut Frame<'_>, area: Rect) {
        let title =
            Line::from(vec![" Siren ".bold().reversed().fg(ACCENT), format!(" {}  ", label(self.title)).bold()]);
        let [left, right] =
            Layout::horizontal([Constraint::Length(title.width().min(32) as u16), Constraint::Fill(1)]).areas(area);
        let tabs = self.tabs();
        let names: Vec<_> = (tabs.iter())
            .map(|tab| match tab {
                Tab::Home => " Home ".to_owned(),
                Tab::World => " World ".to_owned(),
                Tab::Plot(i) => format!(" {} ", label(&self.plot_names[*i])),
            })
            .collect();
        let selected = tabs.iter().position(|&tab| tab == self.tab()).unwrap_or(0);
        // Tabs scroll off to the left until the selected one fits.
        let width =
            |first: usize| names[first..=selected].iter().map(|name| Span::from(name).width() + 1).sum::<usize>();
        let first = (0..selected).find(|&first| width(first) <= right.width.into()).unwrap_or(selected);
        let widget = Tabs::new(names[first..].to_vec()).select(selected - first).padding("", "").divider(" ");
        frame.render_widget(title, left);
        frame.render_widget(widget.highlight_style(Style::new().bold().reversed()), right);
    }

    fn draw_status(&self, frame: &mut Frame<'_>, area: Rect) {
        let (now, control) = (&self.snapshot, self.control);
        let state = match () {
            () if control.finished => "finished".green(),
            () if now.odometer.is_none() => "starting".yellow(),
            () if control.paused && now.held => "paused".yellow(),
            () if control.paused => "pausing".yellow(),
            () if control.full_speed => "full speed".fg(ACCENT),
            () => "running".fg(ACCENT),
        };
        let mut parts = vec![format!("step {}", now.steps), format!("t = {}", short(now.time))];
        parts.extend((self.replicates > 1).then(|| format!("rep {}/{}", now.replicate + 1, self.replicates)));
        let speed = self.speed().filter(|_| !control.paused);
        parts.extend(speed.map(|speed| format!("{speed:.*} steps/s", if speed < 10.0 { 2 } else { 0 })));
        let progress = if control.finished { 1.0 } else { now.progress.clamp(0.0, 1.0) };
        let text = Line::from(vec![" ".into(), state.bold(), format!("  {}", parts.join("  ")).into()]);
        let width = (text.width() as u16 + 2).max(area.width / 2);
        let [left, right] = Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)]).areas(area);
        let gauge = LineGauge::default()
            .ratio(progress)
            .filled_symbol("━")
            .filled_style(ACCENT)
            .unfilled_style(Color::DarkGray);
        frame.render_widget(text, left);
        frame.render_widget(gauge, right);
    }

    fn draw_keys(&self, frame: &mut Frame<'_>, area: Rect) {
        let pause = if self.control.paused { "resume" } else { "pause" };
        let speed = if self.control.full_speed { "paced" } else { "full speed" };
        let mut keys = vec![("q", "quit")];
        if !self.control.finished {
            keys.extend([("space", pause), ("s", "step"), ("f", speed)]);
        }
        keys.extend([("←→", "tabs"), ("d", "description")]);
        keys.extend((self.tab() == Tab::Home).then_some(("↑↓", "log")));
        let spans = keys
            .into_iter()
            .flat_map(|(key, action)| [format!(" {key} ").bold().fg(ACCENT), format!("{action} ").into()]);
        frame.render_widget(Line::from_iter(spans), area);
    }

    fn draw_home(&mut self, frame: &mut Frame<'_>, area: Rect) {
        let values = &self.snapshot.values;
        let name_width = values.iter().map(|(name, _)| name.len()).max().unwrap_or(0).min(40) as u16;
        let [left, right] =
            Layout::horizontal([Constraint::Length((name_width + 22).max(34)), Constraint::Fill(1)]).areas(area);
        let rows = values
            .iter()
            .map(|(name, value)| Row::new([Line::from(label(name)), Line::from(brief(value)).right_aligned().bold()]));
        let block = panel("Variables")
            .title_bottom(format!(" {} ", self.snapshot.engine).reset())
            .padding(Padding::horizontal(1));
        frame.render_widget(Table::new(rows, [Constraint::Length(name_width), Constraint::Fill(1)]).block(block), left);

        let height = usize::from(right.height.saturating_sub(2));
        self.scroll = self.scroll.min(self.log.len().saturating_sub(height));
        let end = self.log.len() - self.scroll;
        let lines = self.log[end.saturating_sub(height)..end].iter().map(|(level, text)| {
            let tag = Span::from(format!("{level:<8}"));
            let tag = match level {
                LogType::Info => tag.blue(),
                LogType::Warning => tag.yellow(),
                LogType::Error => tag.red(),
                LogType::Critical => tag.red().bold().reversed(),
            };
            Line::from(vec![tag, " ".into(), text.as_str().into()])
        });
        let title = if self.scroll > 0 { format!("Log ({} newer below)", self.scroll) } else { "Log".to_owned() };
        frame.render_widget(
            Paragraph::new(lines.collect::<Vec<_>>()).block(panel(&title).padding(Padding::horizontal(1))),
            right,
        );
    }

    fn draw_description(&self, frame: &mut Frame<'_>, area: Rect) {
        let text = if self.description.is_empty() {
            "This model has no description.".to_owned()
        } else {
            printable(&self.description)
        };
        // Wrapping at words wastes a little of each line.
        let per_line = usize::from(area.width.min(72).saturating_sub(14)).max(1);
        let lines: usize = text.lines().map(|line| Span::from(line).width().div_ceil(per_line).max(1)).sum();
        let area = area.centered(Constraint::Max(72), Constraint::Max(lines.min(200) as u16 + 4));
        let block = panel("Description").border_style(ACCENT).padding(Padding::new(2, 2, 1, 0));
        frame.render_widget(Clear, area);
        frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: false }).block(block), area);
    }
}
