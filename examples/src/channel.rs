//! A microfluidic chip: a fluid with an inlet and an outlet, and cells that it carries.
//!
//! Lengths are in widths of the channel, and speeds are in the mean speed of the flow.

use siren::prelude::*;

const LENGTH: f32 = 6.0;
const RADIUS: f32 = 0.045;

/// The trap reaches `margin` into the channel, so that the two stay joined when both are shrunk by it.
fn trap(margin: f32) -> Region<Vec2> {
    Region::block([2.25 + margin, 1.0 - margin], [3.5 - margin, 2.0 - margin])
}

/// The channel and its trap, less a margin along the walls.
fn chip(margin: f32) -> Region<Vec2> {
    Region::block([0.0, margin], [LENGTH, 1.0 - margin]) | trap(margin)
}

/// Medium is pumped along the channel, and turns slowly in the trap.
#[component(timestep = 0.04)]
struct Flow {
    /// The number of particles across the channel.
    #[param(default = 16, range = 12..=400)]
    across: u16,
    /// The Reynolds number.
    #[param(default = 10.0, range = 1.0..=100.0)]
    reynolds: f64,
    /// The rate that the pump is set to.
    #[param(default = 1.0, range = 0.0..=1.5, live)]
    pump: f64,
    #[fluid]
    medium: Sph<Vec2>,
    /// What passes along the channel in a unit of time, downstream of the trap.
    #[output(self.rate_near(4.6))]
    flow_rate: f64,
}

impl Flow {
    /// With a density of 1, that is the momentum in a unit of length. The weights fade, so that it does not jump.
    fn rate_near(&self, x: f32) -> f64 {
        let shares = self.medium.particles().map(|it| it.velocity.x * (1.0 - (it.position.x - x).abs()).max(0.0));
        f64::from(shares.sum::<f32>()) * self.medium.particle_mass()
    }
}

impl Model for Flow {
    fn init(&mut self, _: &mut Context) -> Result {
        let (parabola, pump) = (|at: Vec2| (6.0 * at.y * (1.0 - at.y)).max(0.0), self.pump as f32);
        // Pushing the medium through must not squeeze it by more than about 1%.
        let gradient = 12.0 / self.reynolds as f32;
        self.medium = Sph::new(1.0 / f64::from(self.across), (100.0 * gradient * LENGTH).sqrt().max(20.0))
            .with_rest_density(1.0)
            .with_viscosity(1.0 / self.reynolds)
            .with_shifting(1.0)
            .tank(chip(0.0), Wall::NoSlip)
            .fill(chip(0.0))
            .inflow(Region::block([0.0, 0.0], [0.25, 1.0]), Vec2::X, parabola)
            .outflow(Region::block([LENGTH - 0.25, 0.0], [LENGTH, 1.0]), Vec2::X)
            .start_at_velocity(move |at| pump * parabola(at) * Vec2::X)
            .start_at_pressure(move |at| pump * gradient * (LENGTH - 0.25 - at.x));
        self.medium.set_pumping(self.pump)
    }

    fn before_step(&mut self, _: &mut Context) -> Result {
        self.medium.set_pumping(self.pump)
    }
}

#[derive(Agent, Clone, Default)]
struct Cell {
    #[agent(position)]
    pos: Vec2,
    /// The velocity of the medium around it.
    flow: Vec2,
    /// Its force on the medium.
    drag: Vec2,
    /// It divides when this reaches 1.
    age: f32,
}

/// Cells drift with the medium. Those in the trap stick, and multiply while they have room.
#[component(timestep = 0.04)]
struct Culture {
    #[param(default = 12)]
    initial_cells: usize,
    /// The time that a cell in the trap takes to divide.
    #[param(default = 6.0, range = 1.0.., live)]
    doubling: f32,
    /// How much of the medium's speed a cell in the trap resists.
    #[param(default = 0.7, range = 0.0..=1.0, live)]
    adhesion: f32,
    #[agents]
    cells: Population<Cell, Field2D>,
    /// How many have left by the outlet.
    #[state]
    washed_out: usize,
    #[output(self.cells.count(|cell| cell.pos.y > 1.0))]
    trapped: usize,
}

impl Model for Culture {
    fn init(&mut self, ctx: &mut Context) -> Result {
        addplot!("Cells", "time", "cells");
        self.cells = Population::new(Field2D::bounded(LENGTH, 2.0)?);
        self.cells.spawn_batch(self.initial_cells, || {
            let pos = Vec2::new(ctx.rng().uniform(2.4, 3.35), ctx.rng().uniform(1.2, 1.9));
            Cell { pos, age: ctx.rng().uniform(0.0, 1.0), ..Cell::default() }
        })
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let (dt, room) = (ctx.dt() as f32, chip(RADIUS));
        self.cells.update_near(2.0 * RADIUS, ctx, |cell, near, rng| {
            let overlap = |offset: Vec2| 2.0 * RADIUS * offset.normalize_or_zero() - offset;
            let crowding: Vec2 = near.iter().map(|other| overlap(other.offset)).sum();
            let trapped = cell.pos.y > 1.0;
            let resisted = if trapped { self.adhesion * cell.flow } else { Vec2::ZERO };
            cell.drag = -0.03 * resisted;
            // A cell that meets a wall slides along it.
            let step = dt * (cell.flow - resisted - (8.0 * crowding).clamp_length_max(0.5));
            let moves = [step, step * Vec2::X, step * Vec2::Y].map(|step| cell.pos + step);
            cell.pos = moves.into_iter().find(|&pos| room.contains(pos)).unwrap_or(cell.pos);
            if trapped && near.iter().count() < 3 {
                cell.age += rng.uniform(0.0, 2.0) * dt / self.doubling;
            }
            let beside = cell.pos + RADIUS * rng.direction();
            if cell.age >= 1.0 && room.contains(beside) {
                cell.age = 0.0;
                cell.spawn(Cell { pos: beside, ..cell.to_agent() });
            }
        })?;
        let before = self.cells.len();
        self.cells.retain(|cell| cell.pos.x < LENGTH - 0.25);
        self.washed_out += before - self.cells.len();
        Ok(())
    }

    fn view(&self, scene: &mut Scene) {
        self.cells.iter().for_each(|cell| scene.disc(cell.pos, RADIUS, Color::ORANGE));
        scene.legend("cells", Color::ORANGE);
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let flow: Flow;
        let culture: Culture;

        (flow.#semi, culture.cells.pos) -> culture.cells.flow via maps::velocity;
        (culture.cells.pos, culture.cells.drag) -> flow.forces via maps::push;
        (culture.#time, culture.trapped, culture.washed_out) -> () via |t, trapped, washed_out| {
            plot!("Cells", "trapped", t, trapped);
            plot!("Cells", "washed out", t, washed_out);
        };
    }
    .with_description(
        "Cells multiply in the side trap of a microfluidic channel, and the flow washes out those that spill over.",
    )
    .with_length(Length::Until(50.0))
}
