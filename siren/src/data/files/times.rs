//! The times of a file's rows: which column has them, and what they are in the problem's time.

use chrono::{Datelike, NaiveDateTime, NaiveTime, TimeDelta, Timelike};

use super::Sheet;
use super::dates::{self, DAY_FIRST, MONTH_FIRST, Stamp};
use super::names::{bare, key, unit_of};
use crate::base::error::{Error, Result};

/// The headers that a column of times may have. Those from [`COARSE`] on count only if the file has none of the earlier
/// ones.
pub(crate) const TIME_HEADERS: [&str; 10] =
    ["t", "time", "date", "datetime", "timestamp", "day", "days", "week", "month", "year"];
const COARSE: usize = 7;
const DAY: f64 = 86_400.0;

/// The date that is time 0.
#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    Earliest,
    /// A date that the user gave, so the file must have dates.
    Given(&'a str),
    /// The origin of another file, which applies only if this file has dates.
    Shared(&'a str),
}

impl Origin<'_> {
    fn date(self) -> Result<Option<NaiveDateTime>> {
        let (Self::Given(text) | Self::Shared(text)) = self else { return Ok(None) };
        let wrong = || Error::usage(format!("the origin `{text}` is not a date, such as 2024-03-31"));
        Stamp::parse(text.trim(), &[]).map(|stamp| Some(stamp.local)).ok_or_else(wrong)
    }
}

enum Times {
    Numbers(Vec<f64>),
    Dates(Vec<NaiveDateTime>),
}

impl Times {
    fn read(sheet: &Sheet, column: usize, known: Option<NaiveDateTime>) -> Result<Self> {
        let (mut numbers, mut stamps) = (Vec::new(), Vec::new());
        sheet.each(|line| {
            let text = line.text(column).trim();
            match numbers.is_empty().then(|| [&DAY_FIRST, &MONTH_FIRST].map(|order| Stamp::parse(text, order))) {
                Some([None, None]) if !stamps.is_empty() => {
                    return Err(line.error(column, format!("`{text:.40}` is not a date, such as 2024-03-31")));
                }
                None | Some([None, None]) => numbers.push(line.get::<f64>(column)?),
                Some(readings) => stamps.push((line.at(), readings)),
            }
            Ok(())
        })?;
        if ["date", "datetime"].contains(&name(sheet, column).as_str())
            && let Some(all) = numbers.iter().map(|&number| Stamp::numbered(number)).collect::<Option<Vec<_>>>()
        {
            stamps.extend(all.into_iter().map(|stamp| (0, [Some(stamp); 2])));
        }
        if stamps.is_empty() {
            return Ok(Self::Numbers(numbers));
        }
        let failing =
            [0, 1].map(|order| stamps.iter().find(|(_, readings)| readings[order].is_none()).map(|&(at, _)| at));
        let unclear = |at, why: &str| sheet.error(at, Some(column), format!("{why}; write dates as 2024-03-31"));
        let order = match (failing, stamps.iter().find(|(_, [a, b])| a != b)) {
            ([Some(a), Some(b)], _) => {
                return Err(unclear(a.max(b), "some dates have the day first, and some the month"));
            }
            ([None, None], Some(&(at, _))) => return Err(unclear(at, "either the day or the month could come first")),
            ([day_first, _], _) => usize::from(day_first.is_some()),
        };
        Ok(Self::Dates(dates::settle(
            &Vec::from_iter(stamps.iter().filter_map(|(_, readings)| readings[order])),
            known,
        )))
    }

    /// The times as numbers, with the origin if they are dates. Dates count in days from `origin`, or else from the
    /// earliest.
    fn counted(&self, origin: Option<NaiveDateTime>) -> (Vec<f64>, Option<NaiveDateTime>) {
        match self {
            Self::Numbers(numbers) => (numbers.clone(), None),
            Self::Dates(dates) => {
                let origin = origin.or(dates.iter().min().copied()).unwrap_or_default();
                (
                    dates.iter().map(|&date| (date - origin).num_milliseconds() as f64 / (1e3 * DAY)).collect(),
                    Some(origin),
                )
            }
        }
    }

    fn add_seconds(&mut self, seconds: &[f64]) {
        match self {
            Self::Numbers(days) => days.iter_mut().zip(seconds).for_each(|(day, seconds)| *day += seconds / DAY),
            Self::Dates(dates) => dates.iter_mut().zip(seconds).for_each(|(date, seconds)| {
                *date =
                    date.checked_add_signed(TimeDelta::milliseconds((seconds * 1e3).round() as i64)).unwrap_or(*date);
            }),
        }
    }

    /// Whether this column, called `name`, adds nothing to `other`: it is constant, or is a part of the other's dates.
    fn is_implied_by(&self, name: &str, other: &Self) -> bool {
        let is_constant = |times: &Self| times.counted(None).0.windows(2).all(|pair| pair[0] == pair[1]);
        let parts: &[fn(&NaiveDateTime) -> i64] = match name {
            "day" => &[
                |it| it.day().into(),
                |it| it.ordinal().into(),
                |it| it.weekday().number_from_monday().into(),
                |it| it.weekday().num_days_from_monday().into(),
                |it| it.weekday().number_from_sunday().into(),
            ],
            "month" => &[|it| it.month().into()],
            "year" => &[|it| it.year().into()],
            _ => &[],
        };
        let is_part = matches!((self, other), (Self::Numbers(numbers), Self::Dates(dates))
            if parts.iter().any(|part| dates.iter().zip(numbers).all(|(date, &number)| part(date) as f64 == number)));
        is_part || is_constant(self) && !is_constant(other)
    }
}

fn name(sheet: &Sheet, column: usize) -> String {
    key(bare(&sheet.headers()[column]))
}

/// The seconds since midnight in each row, if a column holds times of day. A cell such as `600` counts as a time only
/// if the user has named the column.
fn times_of_day(sheet: &Sheet, column: usize, is_named: bool) -> Option<Vec<f64>> {
    let (is_hours, mut all) = (name(sheet, column).starts_with('h'), Vec::new());
    let seconds = |text: &str| match text.parse::<u32>() {
        Ok(hours) if is_hours && text.len() <= 2 => (hours <= 24).then_some(hours * 3600),
        Ok(digits) if text.len() == 4 || is_named => {
            (digits <= 2400 && digits % 100 < 60).then_some(digits / 100 * 3600 + digits % 100 * 60)
        }
        _ if text == "24:00" => Some(DAY as u32),
        _ => None,
    };
    let written = |time: NaiveTime| f64::from(time.num_seconds_from_midnight()) + f64::from(time.nanosecond()) * 1e-9;
    let read = sheet.each(|line| {
        let text = line.text(column).trim();
        let time = seconds(text).map(f64::from).or_else(|| dates::clock(text).map(|(time, _)| written(time)));
        time.map(|time| all.push(time)).ok_or_else(|| Error::new(""))
    });
    read.ok().map(|()| all)
}

/// The times of a file's rows.
pub(crate) struct TimeColumn {
    pub(crate) column: usize,
    /// A second column, which holds the time of day.
    clock: Option<usize>,
    pub(crate) times: Vec<f64>,
    /// The date that the times count from, if they are dates.
    pub(crate) epoch: Option<String>,
}

/// What the caller knows of a file's columns.
pub(crate) struct Hints<'a> {
    /// The column that the user has named, or two as `date+time`. It is empty if the user has named none.
    pub(crate) named: &'a str,
    /// The option with which the user can name the column, for error messages.
    pub(crate) option: &'a str,
    /// The columns that are data.
    pub(crate) data: &'a [usize],
    /// The names of the model's variables. A column with such a name is taken for the time only if no other column
    /// fits.
    pub(crate) variables: &'a [String],
}

impl TimeColumn {
    pub(crate) fn read(sheet: &Sheet, hints: &Hints<'_>, origin: Origin<'_>) -> Result<Self> {
        let known = origin.date()?;
        let (column, clock, times) = match hints.named.rsplit_once('+').filter(|(_, clock)| !clock.is_empty()) {
            _ if hints.named.is_empty() => choose(sheet, hints, known)?,
            Some((date, clock)) if sheet.locate(hints.named)?.is_none() => {
                let (column, clock) = (sheet.require(&[date.trim()])?, sheet.require(&[clock.trim()])?);
                let unfit = || sheet.header_error(Some(clock), "it does not hold times of day, such as 06:30 or 0630");
                let mut times = Times::read(sheet, column, known)?;
                times.add_seconds(&times_of_day(sheet, clock, true).ok_or_else(unfit)?);
                (column, Some(clock), times)
            }
            _ => sheet
                .require(&[hints.named])
                .and_then(|column| Ok((column, None, Times::read(sheet, column, known)?)))?,
        };
        let (times, epoch) = times.counted(known);
        if matches!(origin, Origin::Given(_)) && epoch.is_none() {
            return Err(sheet.header_error(Some(column), "it has no dates, so it cannot count from an origin"));
        }
        let epoch = epoch.map(|date| date.to_string().trim_end_matches(" 00:00:00").to_owned());
        Ok(Self { column: sheet.choose(column), clock, times, epoch })
    }

    pub(crate) fn has(&self, column: usize) -> bool {
        column == self.column || Some(column) == self.clock
    }

    /// The unit that the column's header gives, unless the column has dates.
    pub(crate) fn unit<'a>(&self, sheet: &'a Sheet) -> Option<&'a str> {
        unit_of(&sheet.headers()[self.column]).filter(|_| self.epoch.is_none())
    }
}

/// The columns that could hold the times. They are ranked in three tiers, and those of the best tier that has any are
/// returned, with whether it is the lowest tier.
fn candidates(sheet: &Sheet, hints: &Hints<'_>) -> (Vec<usize>, bool) {
    let (first, mut ranks) = (sheet.first_row(), [const { Vec::new() }; 3]);
    let is_date = |cell: &str| [&DAY_FIRST, &MONTH_FIRST].iter().any(|order| Stamp::parse(cell, *order).is_some());
    let cell = |column: usize| first.get(column).map_or("", String::as_str);
    for (column, header) in sheet.headers().iter().enumerate().filter(|(column, _)| !hints.data.contains(column)) {
        let (place, header) = (TIME_HEADERS.iter().position(|known| *known == name(sheet, column)), bare(header));
        let is_variable = hints.variables.iter().any(|variable| variable == header);
        let rank = match place {
            Some(_) if header == "T" && is_variable => continue,
            Some(_) if header == "T" || is_variable && !is_date(cell(column)) => 2,
            Some(place) => usize::from(place >= COARSE),
            None if is_date(cell(column)) => usize::from(!header.is_empty() && !header.starts_with("Unnamed: ")),
            None => continue,
        };
        ranks[rank].push((place.unwrap_or(2), column));
    }
    // A column `day` may hold the names of days.
    let holds_times = |&(_, column): &(usize, usize)| cell(column).contains(|c: char| c.is_ascii_digit());
    if ranks.iter().flatten().any(holds_times) {
        ranks.iter_mut().for_each(|rank| rank.retain(holds_times));
    }
    let best = ranks.iter().position(|rank| !rank.is_empty()).unwrap_or(0);
    ranks[best].sort_unstable();
    (ranks[best].iter().map(|&(_, column)| column).collect(), best == 2)
}

/// Chooses the column of times. Returns it, any column that adds the time of day, and the times.
fn choose(sheet: &Sheet, hints: &Hints<'_>, known: Option<NaiveDateTime>) -> Result<(usize, Option<usize>, Times)> {
    let (mut columns, is_doubtful) = candidates(sheet, hints);
    let is_clock =
        |column: &usize| ["time", "hour", "hours", "hr", "timeofday"].contains(&name(sheet, *column).as_str());
    let clocks = (0..sheet.headers().len()).filter(|column| is_clock(column) && !hints.data.contains(column));
    let clock = clocks.filter(|&clock| columns.iter().any(|&other| other != clock));
    let mut clock = clock.into_iter().find_map(|column| Some((column, times_of_day(sheet, column, false)?)));
    columns.retain(|&column| clock.as_ref().is_none_or(|&(clock, _)| clock != column));

    let mut all = Vec::new();
    for &column in &columns {
        let mut times = Times::read(sheet, column, known)?;
        let has_whole_days = match &times {
            Times::Dates(dates) => dates.iter().all(|date| date.time() == NaiveTime::MIN),
            Times::Numbers(days) => name(sheet, column).starts_with("day") && days.iter().all(|day| day.fract() == 0.0),
        };
        // Whether a column is only a part of a date is judged before the time of day is added.
        let clock = clock.as_ref().filter(|_| has_whole_days);
        if let (Some((_, seconds)), Times::Dates(_)) = (clock, &times) {
            times.add_seconds(seconds);
        }
        all.push((column, has_whole_days, times));
    }
    let is_implied: Vec<_> = all
        .iter()
        .map(|(column, _, times)| all.iter().any(|(.., other)| times.is_implied_by(&name(sheet, *column), other)))
        .collect();
    let keeps_all = is_implied.iter().all(|&is_implied| is_implied);
    let mut left: Vec<_> =
        all.into_iter().zip(is_implied).filter(|(_, is_implied)| keeps_all || !is_implied).map(|(it, _)| it).collect();
    if known.is_some() {
        left.sort_by_key(|(.., times)| matches!(times, Times::Numbers(_)));
    }
    let mut left = left.into_iter();
    let advice = format!("; if another has the times, name it with {}", hints.option);
    let (column, has_whole_days, mut times) =
        left.next().ok_or_else(|| sheet.lacks("t`, `time`, `date` or `day", &advice))?;
    let (counted, _) = times.counted(None);
    if let Some((other, ..)) = left.find(|(.., other)| other.counted(None).0 != counted) {
        let [a, b] = [column.min(other), column.max(other)].map(|column| &sheet.headers()[column]);
        let both = if is_clock(&column) || is_clock(&other) { ", or both as `date+time`" } else { "" };
        let message =
            format!("either `{a:.40}` or `{b:.40}` could hold the times; name one with {}{both}", hints.option);
        return Err(sheet.header_error(None, message));
    } else if is_doubtful && !counted.is_sorted() {
        return Err(sheet.header_error(
            Some(column),
            format!("its values do not rise, so they may not be times; name the column of times with {}", hints.option),
        ));
    }
    clock = clock.filter(|_| has_whole_days);
    if let Times::Numbers(_) = times {
        check_counts_on(sheet, column, hints)?;
        clock.iter().for_each(|(_, seconds)| times.add_seconds(seconds));
    }
    Ok((column, clock.map(|(clock, _)| clock), times))
}

/// Refuses numbers that may start again in each month or year.
fn check_counts_on(sheet: &Sheet, column: usize, hints: &Hints<'_>) -> Result {
    let larger: &[&str] = match name(sheet, column).as_str() {
        "day" => &["month", "year"],
        "week" | "month" => &["year"],
        _ => &[],
    };
    let Some(other) = sheet.headers().iter().find(|header| larger.contains(&key(header).as_str())) else {
        return Ok(());
    };
    let advice = format!("join them in a column `date`, or name one with {}", hints.option);
    Err(sheet.header_error(Some(column), format!("it may count within each `{other}`; {advice}")))
}
