//! Patterns of live cells, from the run-length encoded (RLE) files that Life programs share.

use std::path::Path;
use std::str::FromStr;

use glam::IVec2;

use super::CellGrid;
use crate::base::error::{Error, Result};
use crate::data::files::{Use, read_text};

const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_SIDE: i32 = 1_000_000_000;

/// A rectangle of live and dead cells, from an RLE file. Its first line is row 0.
///
/// Whatever is above the `x = .., y = ..` header or after the `!` is a comment, as are lines that
/// start with `#`. Letter case, blank lines and spaces do not matter, and the header may be left out or give
/// a size of 0. A dead cell is `b` or `.`, and a live one `o`, `x`, `y` or `A`. A plain picture of `.` and `O` is read
/// too.
///
/// ```
/// # use siren::prelude::*;
/// let glider: siren::Pattern = "x = 3, y = 3, rule = B3/S23\nbo$2bo$3o!".parse()?;
/// let mut cells = CellGrid::torus(9, 7, false)?;
/// cells.place(&glider, IVec2::ZERO)?;
/// assert_eq!(cells.count(|alive| alive), 5);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    size: IVec2,
    rule: Option<String>,
    /// The first cell and the length of each run of live cells.
    runs: Vec<(IVec2, i32)>,
}

impl Pattern {
    /// Reads an RLE file of up to 64 MiB.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # fn init(cells: &mut CellGrid<bool>) -> Result {
    /// let gun = siren::Pattern::load("gosper-gun.rle")?;
    /// cells.place(&gun, IVec2::new(10, 10))?;
    /// # Ok(()) }
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it cannot be read, or is malformed. The message has the line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let parsed = read_text(path, LARGEST_FILE, Use::Data)?.parse();
        parsed.map_err(|error: Error| error.within(format!("reading `{}`", path.display())))
    }

    /// Reads the plain format, with a line for each row and comments that start with `!`.
    fn from_picture(text: &str) -> Option<Self> {
        let rows = text.lines().map(str::trim_end).filter(|line| !line.starts_with(['!', '#']));
        let is_picture =
            rows.clone().all(|row| row.chars().all(|c| ".O*".contains(c))) && rows.clone().any(|row| !row.is_empty());
        let mut pattern = Self { size: IVec2::ZERO, rule: None, runs: Vec::new() };
        for (y, row) in
            (0..).zip(rows.skip_while(|row| row.is_empty())).filter(|(_, row)| is_picture && !row.is_empty())
        {
            let mut x = 0;
            for live in row.split('.').map(|live| live.len() as i32) {
                pattern.runs.extend((live > 0).then_some((IVec2::new(x, y), live)));
                x += live + 1;
            }
            pattern.size = pattern.size.max(IVec2::new(row.len() as i32, y + 1));
        }
        is_picture.then_some(pattern)
    }

    /// The pattern's width and height.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let blinker: siren::Pattern = "x = 3, y = 1, rule = B3/S23\n3o!".parse()?;
    /// assert_eq!((blinker.size(), blinker.rule()), (IVec2::new(3, 1), Some("B3/S23")));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn size(&self) -> IVec2 {
        self.size
    }

    /// The rule that the file's header names, if any, as it is written there.
    ///
    /// See [`size`](Self::size) for an example.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }
}

fn is_header(line: &str) -> bool {
    line.strip_prefix(['x', 'X']).is_some_and(|rest| rest.trim_start().starts_with('='))
}

fn header(line: &str) -> Option<(IVec2, Option<String>)> {
    // The rule comes last, and may hold a comma.
    let mut items =
        line.splitn(3, [',', ';']).map(|item| item.split_once('=').map(|(key, value)| (key.trim(), value.trim())));
    let mut item = |name: &str| items.next()?.filter(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    let mut side = |name| item(name)?.parse().ok().filter(|side| (0..=LONGEST_SIDE).contains(side));
    Some((IVec2::new(side("x")?, side("y")?), item("rule").map(str::to_owned)))
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
        let mut lines = (1..).zip(lines).filter(|(_, line)| !line.starts_with('#'));
        let mut pattern = Self { size: IVec2::ZERO, rule: None, runs: Vec::new() };
        let (mut limit, mut after_header) = (IVec2::splat(LONGEST_SIDE), lines.clone());
        if let Some((number, line)) = after_header.find(|(_, line)| is_header(line)) {
            let wrong = || {
                Error::usage(format!(
                    "line {number}: write the header as `x = 3, y = 2`, with sides up to {LONGEST_SIDE}"
                ))
            };
            (pattern.size, pattern.rule) = header(line).ok_or_else(wrong)?;
            (limit, lines) = (IVec2::select(pattern.size.cmpeq(IVec2::ZERO), limit, pattern.size), after_header);
        } else if let Some(picture) = Self::from_picture(text) {
            return Ok(picture);
        }
        // In a file whose states are letters, `B` is the second live state and not a dead cell.
        let cells = lines.clone().flat_map(|(_, line)| line.chars()).take_while(|&symbol| symbol != '!');
        let has_states = cells.into_iter().any(|symbol| symbol == 'A' || symbol == '.');

        let (mut at, mut count) = (IVec2::ZERO, None::<i32>);
        for (number, symbol) in lines.flat_map(|(number, line)| line.chars().map(move |symbol| (number, symbol))) {
            let wrong = |what: String| Err(Error::usage(format!("line {number}: {what}")));
            let length = count.unwrap_or(1).min(LONGEST_SIDE + 1);
            let meaning = match symbol {
                'B'..='X' if has_states => return wrong(format!("`{symbol}` is a state other than dead and alive")),
                'x' | 'y' | 'X' | 'Y' | 'A' => 'o',
                '.' => 'b',
                other => other.to_ascii_lowercase(),
            };
            match (meaning, symbol.to_digit(10)) {
                (_, Some(digit)) => {
                    count = Some(count.unwrap_or(0).saturating_mul(10).saturating_add(digit as i32));
                    continue;
                }
                _ if symbol.is_whitespace() => continue,
                ('!', _) if count.is_none() => return Ok(pattern),
                ('$', _) => at = IVec2::new(0, (at.y + length).min(LONGEST_SIDE)),
                ('b', _) => at.x = (at.x + length).min(LONGEST_SIDE),
                ('o', _) if at.x + length > limit.x || at.y >= limit.y => {
                    return wrong(format!("there are live cells outside the pattern's {} × {}", limit.x, limit.y));
                }
                ('o', _) => {
                    pattern.runs.push((at, length));
                    at.x += length;
                    pattern.size = pattern.size.max(at + IVec2::Y);
                }
                _ => return wrong(format!("expected `b` (dead), `o` (alive) or `$` (next row), not {symbol:?}")),
            }
            count = None;
        }
        Err(Error::usage("the pattern does not end with `!`, so some of it may be missing"))
    }
}

impl CellGrid<bool> {
    /// Brings the pattern's live cells to life, with its first cell at `corner`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// let mut cells = CellGrid::bounded(9, 7, false)?;
    /// cells.place(&"3o!".parse()?, IVec2::new(2, 4))?;
    /// assert!(cells.at(IVec2::new(4, 4)));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the pattern is larger than the grid, or would cross a wall.
    pub fn place(&mut self, pattern: &Pattern, corner: IVec2) -> Result {
        let (size, corner) = (pattern.size, self.locate(corner).ok_or_else(|| self.outside(corner))?);
        if (size + if self.is_torus() { IVec2::ZERO } else { corner }).cmpgt(self.size()).any() {
            return Err(Error::usage(format!(
                "a pattern of {} × {} does not fit at {corner} on a grid of {}",
                size.x, size.y, self.lattice
            )));
        }
        for &(first, length) in &pattern.runs {
            (0..length).for_each(|x| self.set(corner + first + IVec2::new(x, 0), true));
        }
        Ok(())
    }
}
