//! Dates and times of day, as people and programs write them.

use chrono::{Datelike, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

/// The date formats in which the day cannot be mistaken for the month. Those with a two-digit year come last.
const CLEAR: [&str; 13] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d/%B/%Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d%B%Y",
    "%d.%m.%y",
    "%d-%B-%y",
    "%d %B %y",
];
pub(super) const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
pub(super) const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
/// The formats of a month or a week. The text is first prefixed with `1`, so that it parses as the period's first day.
const PERIODS: [&str; 6] = ["%d %Y-%m", "%d %Y/%m", "%d %m/%Y", "%d %B %Y", "%d %B-%Y", "%u %G-W%V"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// One interpretation of a cell as a date and time.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stamp {
    pub(super) local: NaiveDateTime,
    /// Seconds ahead of UTC, if the cell gives a zone.
    zone: Option<i32>,
    /// Whether the year had two digits, so that its century is a guess.
    has_short_year: bool,
}

/// Parses a time of day, and its zone if it has one.
pub(super) fn clock(text: &str) -> Option<(NaiveTime, Option<i32>)> {
    CLOCKS.iter().find_map(|format| match NaiveTime::parse_and_remainder(text, format).ok()? {
        (time, "") => Some((time, None)),
        (time, "Z" | " UTC" | " GMT") => Some((time, Some(0))),
        (time, zone) => {
            let zone = if zone.trim().len() == 3 { format!("{}00", zone.trim()) } else { zone.trim().to_owned() };
            Some((time, Some(zone.parse::<FixedOffset>().ok().filter(|_| zone.len() <= 6)?.local_minus_utc())))
        }
    })
}

impl Stamp {
    fn plain(local: NaiveDateTime) -> Self {
        Self { local, zone: None, has_short_year: false }
    }

    /// Parses a date, with or without a time. `order` adds the formats in which either the day or the month comes
    /// first.
    pub(super) fn parse(text: &str, order: &[&str]) -> Option<Self> {
        let is_real = |date: &NaiveDate| date.year() >= 1000;
        let day = CLEAR.iter().chain(order).find_map(|format| {
            let (date, rest) = NaiveDate::parse_and_remainder(text, format).ok().filter(|(date, _)| is_real(date))?;
            let (time, zone) = if rest.is_empty() {
                (NaiveTime::MIN, None)
            } else {
                clock(rest.strip_prefix([' ', 'T', ','])?.trim())?
            };
            Some(Self { local: date.and_time(time), zone, has_short_year: format.contains("%y") })
        });
        day.or_else(|| {
            let first = format!("1 {text}");
            let date =
                PERIODS.iter().find_map(|format| NaiveDate::parse_from_str(&first, format).ok().filter(is_real))?;
            Some(Self::plain(date.and_time(NaiveTime::MIN)))
        })
    }

    /// Reads a number as a date: either like `20240331`, or as Excel's count of days, from 1927 to 2173.
    pub(super) fn numbered(number: f64) -> Option<Self> {
        if (1e4..1e5).contains(&number) {
            let zero = NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
            return Some(Self::plain(zero + TimeDelta::seconds((number * 86_400.0).round() as i64)));
        }
        let date =
            NaiveDate::parse_from_str(&number.to_string(), "%Y%m%d").ok().filter(|_| (1e7..1e8).contains(&number))?;
        Some(Self::plain(date.and_time(NaiveTime::MIN)))
    }
}

/// The full year of the earliest two-digit year, chosen so that all the years lie close together and near `anchor`.
fn first_year(stamps: &[Stamp], anchor: Option<i32>) -> Option<i32> {
    let mut years: Vec<_> = stamps.iter().filter(|it| it.has_short_year).map(|it| it.local.year() % 100).collect();
    years.sort_unstable();
    years.dedup();
    // The years start after the widest gap, which may be the one across the turn of the century.
    let before = std::iter::once(years.last()? - 100).chain(years.iter().copied());
    let (gap, first) = years.iter().zip(before).map(|(&year, before)| (year - before, year)).max()?;
    let span = 100 - gap;
    Some(match anchor {
        Some(anchor) => first + (anchor - first - span / 2 + 50).div_euclid(100) * 100,
        // As in POSIX, no two-digit year is after 2068.
        None => first + if first + span <= 68 { 2000 } else { 1900 },
    })
}

/// Converts all the stamps to the time zone of the earliest one. Two-digit years get a century near any year that is
/// known.
pub(super) fn settle(stamps: &[Stamp], known: Option<NaiveDateTime>) -> Vec<NaiveDateTime> {
    let anchor = stamps.iter().find(|it| !it.has_short_year).map(|it| it.local).or(known);
    let first = first_year(stamps, anchor.map(|anchor| anchor.year()));
    let home = stamps.iter().filter(|it| it.zone.is_some()).min_by_key(|it| it.local).and_then(|it| it.zone);
    let settled = |&Stamp { local, zone, has_short_year }: &Stamp| {
        let year = first.filter(|_| has_short_year).map(|first| first + (local.year() - first).rem_euclid(100));
        let shift = home.zip(zone).map_or(0, |(home, zone)| home - zone);
        let local = year.and_then(|year| local.with_year(year)).unwrap_or(local);
        local.checked_add_signed(TimeDelta::seconds(shift.into())).unwrap_or(local)
    };
    stamps.iter().map(settled).collect()
}
