//! Placing particles on a lattice, from the regions that were given.
#![allow(missing_docs, reason = "public only because `SphVector` names these")]

use std::sync::Arc;

use glam::DVec3;

use super::particle::{Part, Particles, Plain};
use super::settings::Settings;
use super::stepping::place;
use super::{Region, SphVector, Wall};
use crate::agents::space::Field;
use crate::base::error::{Error, Result};
use crate::base::store::stored;

/// The most lattice points in the box around all regions.
const MOST_POINTS: f64 = 1e9;

pub(super) type Profile<V, T> = Arc<dyn Fn(V) -> T + Send + Sync>;

#[derive(Clone)]
pub(super) struct Opening<V> {
    pub(super) region: Region<V>,
    pub(super) direction: DVec3,
    /// The speed of an inflow at each point. An outflow has none.
    pub(super) speed: Option<Profile<V, f64>>,
}

/// Where everything is at the start.
#[derive(Clone, Default)]
pub(super) struct Layout<V> {
    pub(super) fluids: Vec<Region<V>>,
    pub(super) tanks: Vec<(Region<V>, Wall)>,
    pub(super) solids: Vec<(Region<V>, Wall)>,
    pub(super) openings: Vec<Opening<V>>,
    /// The period along each axis, or 0 where the axis is not periodic.
    pub(super) periods: DVec3,
    pub(super) velocity: Option<Profile<V, V>>,
    pub(super) pressure: Option<Profile<V, f64>>,
}

/// An opening, with its sides on the lattice.
#[derive(Clone, Copy, Debug)]
pub struct Zone<V> {
    pub(super) low: V,
    pub(super) high: V,
    /// From the side where particles come in to the side where they leave.
    pub(super) length: V,
    pub(super) part: Part,
}

impl<V: SphVector> Zone<V> {
    fn contains(&self, point: DVec3) -> bool {
        point.clamp(self.low.widened(), self.high.widened()) == point
    }
}

/// A box of lattice points, each in the middle of a cell.
struct Lattice {
    first: DVec3,
    counts: [usize; 3],
    spacing: f64,
}

impl Lattice {
    fn points(&self) -> impl Iterator<Item = DVec3> {
        let [columns, rows, _] = self.counts;
        let cell = move |i: usize| DVec3::from([i % columns, i / columns % rows, i / columns / rows].map(|k| k as f64));
        (0..self.counts.iter().product()).map(move |i| (self.first + cell(i)) * self.spacing)
    }

    /// Each point takes the greatest value within `reach` along every axis.
    fn spread<T: Copy + Ord>(&self, mut values: Vec<T>, reach: usize, periods: DVec3) -> Vec<T> {
        let mut stride = 1;
        for (count, period) in self.counts.into_iter().zip(periods.to_array()).filter(|&(count, _)| count > 1) {
            let before = values.clone();
            for (line, old) in values.chunks_mut(stride * count).zip(before.chunks(stride * count)) {
                for shift in (1..=reach).map(|cells| cells * stride) {
                    let (len, rest) = (old.len(), old.len() - shift);
                    let moves = [(shift..len, 0), (0..rest, shift), (0..shift, rest), (rest..len, 0)];
                    for (from, to) in moves.into_iter().take(if period > 0.0 { 4 } else { 2 }) {
                        line[to..].iter_mut().zip(&old[from]).for_each(|(own, &other)| *own = other.max(*own));
                    }
                }
            }
            stride *= count;
        }
        values
    }
}

impl<V: SphVector> Layout<V> {
    fn lattice(&self, settings: &Settings) -> Result<Lattice> {
        let walled = self.tanks.iter().chain(&self.solids).map(|(region, _)| region);
        let regions = self.fluids.iter().chain(walled).chain(self.openings.iter().map(|opening| &opening.region));
        if !regions.clone().all(Region::is_finite) {
            return Err(Error::usage("a region of the fluid is not finite"));
        }
        let (low, high) = (regions.map(|region| (region.low, region.high)))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .ok_or_else(no_fluid)?;
        let (spacing, margin) = (settings.spacing, settings.layers() as f64);
        let (mut first, mut counts) = (DVec3::ZERO, DVec3::ONE);
        for axis in 0..V::DIMENSIONS {
            let (start, period) = ((low[axis] / spacing).floor() - margin, self.periods[axis] / spacing);
            (first[axis], counts[axis]) = match period == 0.0 {
                true => (start + 0.5, (high[axis] / spacing).ceil() + margin - start),
                false if period.round() > 2.0 * margin && (period / period.round() - 1.0).abs() < 1e-5 => {
                    (0.5, period.round())
                }
                false => {
                    return Err(Error::usage(format!(
                        "a period must be a whole number of spacings, and more than {}, but one is {period}",
                        2.0 * margin
                    )));
                }
            };
        }
        let points = counts.element_product();
        if points > MOST_POINTS {
            return Err(Error::usage(format!(
                "the box around the fluid and its walls has room for {points:.1e} particles, and the limit is {MOST_POINTS:e}; raise `spacing`"
            )));
        } else if size_of::<V::Coordinate>() == 4 && first.abs().max((first + counts).abs()).max_element() > 20_000.0 {
            return Err(Error::usage(
                "the fluid reaches over 20,000 spacings from the origin, which is too far for `f32`; use `DVec2` or `DVec3`",
            ));
        }
        crate::base::memory::check(4 * points as u128, "laying out the fluid")?;
        Ok(Lattice { first, counts: counts.to_array().map(|count| count as usize), spacing })
    }

    fn zone(Opening { region, direction, speed }: &Opening<V>, settings: &Settings) -> Result<Zone<V>> {
        let [low, high] =
            [region.low, region.high].map(|corner| (corner / settings.spacing).round() * settings.spacing);
        let (direction, least) = (direction.normalize_or_zero(), settings.layers());
        let length = direction * (high - low);
        if (direction.abs().element_sum() - 1.0).abs() > 1e-12 {
            return Err(Error::usage("the direction of an inflow or an outflow must be along one axis"));
        } else if length.length() < (least as f64 - 0.5) * settings.spacing {
            return Err(Error::usage(format!(
                "an inflow or an outflow must be at least {least} spacings long, which is {}",
                (least as f64 * settings.spacing) as f32
            )));
        }
        let [low, high, length] = [low, high, length].map(V::narrowed);
        Ok(Zone { low, high, length, part: if speed.is_some() { Part::Inflow } else { Part::Outflow } })
    }

    /// The particle to place at a point that is not in a wall, if any.
    fn content(&self, position: DVec3, zones: &[Zone<V>], settings: &Settings) -> Option<Plain> {
        let at = V::narrowed(position);
        let filled = self.fluids.iter().any(|region| (region.test)(position));
        let velocity = self.velocity.as_ref().map_or(DVec3::ZERO, |velocity| velocity(at).widened());
        let plain = Plain { position, velocity, ..Plain::default() };
        let Some((zone, opening)) = zones.iter().zip(&self.openings).find(|(zone, _)| zone.contains(position)) else {
            let compression = self.pressure.as_ref().map_or(0.0, |pressure| settings.compression(pressure(at)));
            return filled.then_some(Plain { compression, ..plain });
        };
        let (direction, part) = (opening.direction.normalize(), zone.part);
        match &opening.speed {
            Some(speed) => {
                let speed = || Some(speed(at)).filter(|&speed| speed >= 0.0).unwrap_or(f64::NAN);
                (opening.region.test)(position).then(|| Plain { part, drive: direction * speed(), ..plain })
            }
            None => filled.then(|| Plain {
                part,
                drive: direction,
                velocity: direction * velocity.dot(direction).max(0.0),
                ..plain
            }),
        }
    }

    pub(super) fn lay_out(&self, settings: &Settings) -> Result<(Particles<V>, Vec<Zone<V>>)> {
        let (lattice, mut wrapped) = (self.lattice(settings)?, self.clone());
        let walled = wrapped.tanks.iter_mut().chain(&mut wrapped.solids).map(|(region, _)| region);
        walled.chain(&mut wrapped.fluids).for_each(|region| *region = region.clone().wrapped(self.periods));
        wrapped.place_on(&lattice, settings)
    }

    /// Places the particles on the lattice. The fluid comes first, so that its ids count up from 0.
    fn place_on(&self, lattice: &Lattice, settings: &Settings) -> Result<(Particles<V>, Vec<Zone<V>>)> {
        let zones = self.openings.iter().map(|opening| Self::zone(opening, settings)).collect::<Result<Vec<_>>>()?;
        let wall_of = |regions: &[(Region<V>, Wall)], point| {
            regions.iter().find(|(region, _)| (region.test)(point)).map(|&(_, wall)| wall)
        };
        // For each point that fluid can reach, the kind of wall that its tank has.
        let open = |point| match wall_of(&self.solids, point) {
            None if self.tanks.is_empty() => Some(Wall::FreeSlip),
            None => wall_of(&self.tanks, point),
            Some(_) => None,
        };
        for zone in &zones {
            let across = zone.length.widened() * if zone.part == Part::Inflow { 1.0 } else { -1.0 };
            if !lattice.points().any(|point| zone.contains(point) && open(point).and(open(point + across)).is_some()) {
                return Err(Error::usage(
                    "an inflow or an outflow must be inside the tank, with its direction the way that the fluid goes",
                ));
            }
        }
        let open: Vec<_> = lattice.points().map(open).collect();
        let [touched, seen] = [1, settings.layers()].map(|reach| lattice.spread(open.clone(), reach, self.periods));
        // Only a buried wall particle can detect that fluid has leaked in, so each solid needs one.
        let buried = || lattice.points().zip(&touched).filter(|(_, touched)| touched.is_none());
        if let Some((thin, _)) = self.solids.iter().find(|(solid, _)| !buried().any(|(point, _)| (solid.test)(point))) {
            let place = place::<V>(thin.low.midpoint(thin.high));
            return Err(Error::usage(format!("the solid around {place} must be at least three spacings thick")));
        }

        let inside = lattice.points().zip(&open).filter(|(_, open)| open.is_some());
        let fluid = inside.filter_map(|(point, _)| self.content(point, &zones, settings));
        let walls = lattice.points().enumerate().filter(|&(i, _)| open[i].is_none()).filter_map(|(i, position)| {
            let slips = seen[i].map(|tank| wall_of(&self.solids, position).unwrap_or(tank))? == Wall::FreeSlip;
            let part = if slips { Part::FreeSlip } else { Part::NoSlip };
            Some(Plain { position, part, buried: touched[i].is_none(), ..Plain::default() })
        });
        let sides = self.periods.map(|period| if period > 0.0 { period } else { f64::INFINITY });
        let mut particles = Particles::<V>::new(V::Field::open(V::narrowed(sides)));
        for plain in fluid {
            if !(plain.velocity.is_finite() && plain.drive.is_finite() && plain.compression.is_finite()) {
                let place = place::<V>(plain.position);
                return Err(Error::usage(format!(
                    "the starting velocity, pressure or speed of inflow at {place} is not one that the fluid can have"
                )));
            }
            particles.spawn(V::particle(plain))?;
        }
        if particles.is_empty() {
            return Err(no_fluid());
        }
        particles.spawn_all(walls.map(V::particle)).map(|()| (particles, zones))
    }
}

fn no_fluid() -> Error {
    Error::usage("there is no fluid; `fill` a region that is inside the tanks, and at least one `spacing` across")
}

stored!("Zone" [V: SphVector] for Zone<V> { low, high, length, part });
