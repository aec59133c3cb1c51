//! The parts of a tumour spheroid, against loops written for each: mechanics, and oxygen at a short and a long step.

use std::time::Instant;

use siren::prelude::*;

use crate::{Outcome, fastest, gallery, time};

const REACH: f32 = 21.1;
const CELLS: usize = 30_000;
const SIDE: usize = 50;

#[derive(Agent, Clone, Copy)]
struct Cell {
    #[agent(position)]
    pos: Vec3,
    radius: f32,
}

#[kernel]
fn pull(offset: Vec3, distance: f32, touching: f32) -> Vec3 {
    let (adhesion, repulsion) = ((1.0 - distance / (1.25 * touching)).max(0.0), (1.0 - distance / touching).max(0.0));
    offset * ((0.4 * adhesion * adhesion - 10.0 * repulsion * repulsion) / distance)
}

#[kernel]
fn push(me: &mut Cell, near: Neighbors<Cell>) {
    let mut velocity = Vec3::ZERO;
    for other in near {
        velocity += pull(other.offset, other.distance_squared.sqrt(), me.radius + other.radius);
    }
    me.pos += 0.1 * velocity;
}

/// A ball of closely packed cells, each some way from its place of rest.
fn ball() -> Vec<Cell> {
    let sites = Lattice3D::bounded(64, 64, 64).expect("it is small").cells().filter(|site| site.element_sum() % 2 == 0);
    let mut places: Vec<_> = sites.map(|site| 10.8 * (site - 32).as_vec3()).collect();
    places.sort_by(|a, b| a.length().total_cmp(&b.length()));
    let jitter = |pos: Vec3| 2.0 * Vec3::new((pos.x * pos.y).sin(), (pos.y + 3.1 * pos.z).sin(), (pos.z * pos.x).cos());
    places[..CELLS].iter().map(|&pos| Cell { pos: pos + jitter(pos), radius: 8.41 }).collect()
}

#[component(timestep = 0.1)]
struct Mechanics {
    #[agents]
    cells: Population<Cell, Field3D>,
    #[output(self.cells.mean(|cell| cell.pos.length()))]
    spread: f64,
}

impl Model for Mechanics {
    fn init(&mut self, _: &mut Context) -> Result {
        self.cells = Population::new(Field3D::bounded(1000.0, 1000.0, 1000.0)?.centered());
        self.cells.spawn_all(ball())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.cells.run_near(REACH, push, (), ctx)
    }
}

/// A scalar cell list, with the cells sorted by bin in each step.
fn cell_list(cells: &mut Vec<Cell>, steps: u64) {
    const BINS: usize = 49;
    let bin = |pos: Vec3| ((pos + 500.0) / REACH).as_ivec3() + 1;
    let number = |bin: IVec3| (bin.z as usize * BINS + bin.y as usize) * BINS + bin.x as usize;
    for _ in 0..steps {
        let (mut starts, mut sorted) = (vec![0; BINS * BINS * BINS + 1], cells.clone());
        cells.iter().for_each(|cell| starts[number(bin(cell.pos))] += 1);
        (1..starts.len()).for_each(|k| starts[k] += starts[k - 1]);
        for cell in &*cells {
            let start = &mut starts[number(bin(cell.pos))];
            *start -= 1;
            sorted[*start] = *cell;
        }
        for (moved, me) in cells.iter_mut().zip(&sorted) {
            let mut velocity = Vec3::ZERO;
            for row in (-1..2).flat_map(|z| (-1..2).map(move |y| number(bin(me.pos) + IVec3::new(-1, y, z)))) {
                for other in &sorted[starts[row]..starts[row + 3]] {
                    let squared = other.pos.distance_squared(me.pos);
                    if squared <= REACH * REACH && squared > 0.0 {
                        velocity += pull(other.pos - me.pos, squared.sqrt(), me.radius + other.radius);
                    }
                }
            }
            *moved = Cell { pos: me.pos + 0.1 * velocity, ..*me };
        }
    }
}

fn mesh() -> Mesh<3> {
    Mesh::new([SIDE; 3], [1000.0; 3]).expect("it is small").centered()
}

/// The rate of uptake in a ball of tissue of radius 300, whose centre is `shift` along `x`.
fn uptake(shift: f64) -> MeshField<3> {
    mesh().field(|point| 10.0 * ((300.0 - point.distance(shift * DVec3::X)) / 20.0 + 0.5).clamp(0.0, 1.0))
}

#[component(pde)]
struct Oxygen {
    #[state(diffusion = 1e5, boundary = Boundary::Value(38.0))]
    level: MeshField<3>,
    #[input(default = uptake(0.0))]
    uptake: MeshField<3>,
    #[output(self.level.at(DVec3::ZERO))]
    center: f64,
}

impl Pde for Oxygen {
    fn init(&mut self, _: &mut Context) -> Result {
        self.level = mesh().fill(38.0);
        Ok(())
    }

    fn rates(&self, _t: f64, here: &OxygenCell, rate: &mut OxygenState) {
        rate.level = -(0.1 + here.uptake) * here.level;
    }
}

/// Steps of 0.01 that are implicit along each axis in turn, and then for the sinks.
fn by_axes(level: &mut [f64], uptake: &[f64], steps: u64) {
    let share = 0.01 * 1e5 / 400.0;
    let mut pivots = [0.0; SIDE];
    for i in 0..SIDE {
        let diagonal = 1.0 + share * if i == 0 || i == SIDE - 1 { 3.0 } else { 2.0 };
        pivots[i] = 1.0 / (diagonal - if i > 0 { share * share * pivots[i - 1] } else { 0.0 });
    }
    for _ in 0..steps {
        for [along, a, b] in [[1, SIDE, SIDE * SIDE], [SIDE, 1, SIDE * SIDE], [SIDE * SIDE, 1, SIDE]] {
            for first in (0..SIDE).flat_map(|j| (0..SIDE).map(move |i| i * a + j * b)) {
                level[first + (SIDE - 1) * along] += 2.0 * share * 38.0;
                let mut last = 2.0 * 38.0;
                for (i, pivot) in pivots.iter().enumerate() {
                    last = (level[first + i * along] + share * last) * pivot;
                    level[first + i * along] = last;
                }
                for (i, pivot) in pivots.iter().enumerate().rev().skip(1) {
                    last = level[first + i * along] + share * pivot * last;
                    level[first + i * along] = last;
                }
            }
        }
        level.iter_mut().zip(uptake).for_each(|(level, uptake)| *level /= 1.0 + 0.01 * (0.1 + uptake));
    }
}

fn seconds(work: impl FnOnce()) -> Outcome<f64> {
    let started = Instant::now();
    work();
    Ok(started.elapsed().as_secs_f64())
}

fn oxygen(timestep: f64) -> Outcome<Problem> {
    let mut problem = Problem::from(Oxygen::default());
    problem.set("timestep", timestep)?;
    Ok(problem)
}

/// The seconds for 30 steps of 6, before each of which the ball moves by `shift`.
fn with_moving_sinks(shift: f64) -> Outcome<f64> {
    let (mut run, mut total) = (Run::steps(30).save_at(SaveAt::Never).init(oxygen(6.0)?)?, 0.0);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for step in 0..30 {
        run.set("uptake", uptake(shift * f64::from(step % 20 - 10).abs()))?;
        let started = Instant::now();
        pool.install(|| run.step())?;
        total += started.elapsed().as_secs_f64();
    }
    Ok(total)
}

fn row(work: &str, unit: f64, [siren, plain]: [f64; 2]) {
    println!("| {work} | {:.0} | {:.0} | {:.2}× |", siren * 1e9 / unit, plain * 1e9 / unit, plain / siren);
}

pub fn report() -> Outcome {
    println!("| Work | Siren, ns | The loop, ns | Siren is faster by |\n|---|---|---|---|");
    let (mut cells, steps) = (ball(), 120);
    let listed = || {
        let mut cells = ball();
        seconds(|| cell_list(&mut cells, steps))
    };
    let both = fastest(3, [&|| time(Mechanics::default().into(), Run::steps(steps), 1), &listed])?;
    row("mechanics, for a cell and a step", (CELLS as u64 * steps) as f64, both);
    let (area, sinks) = (mesh().fill(0.0).len() as f64, uptake(0.0));
    let plain = || seconds(|| by_axes(std::hint::black_box(mesh().fill(38.0).values_mut()), sinks.values(), 600));
    let short = || time(oxygen(0.01)?, Run::steps(600), 1);
    let [short, plain, slow, fast] =
        fastest(3, [&short, &plain, &|| with_moving_sinks(1.0), &|| with_moving_sinks(10.0)])?;
    row("oxygen at steps of 0.01, for a mesh cell and a minute", 6.0 * area, [short, plain]);
    row("the same at steps of 6, with sinks that move 1 µm in each", 6.0 * area, [slow / 30.0, plain]);
    row("the same, with sinks that move 10 µm", 6.0 * area, [fast / 30.0, plain]);

    cell_list(&mut cells, steps);
    let spread: f64 = Run::steps(steps).solve(Mechanics::default())?.last("spread")?;
    let listed = cells.iter().map(|cell| f64::from(cell.pos.length())).sum::<f64>() / CELLS as f64;
    println!("\nThe cells end at a mean distance of {spread:.4} from the centre, and {listed:.4} in the loop.");
    let [short, long] = [0.01, 6.0]
        .map(|dt| Ok::<f64, Box<dyn std::error::Error>>(Run::until(6.0).solve(oxygen(dt)?)?.last("center")?));
    let mut level = mesh().fill(38.0);
    by_axes(level.values_mut(), sinks.values(), 600);
    println!(
        "The centre has {:.4} and {:.4} at the two steps, and {:.4} in the loop.\n",
        short?,
        long?,
        level.at(DVec3::ZERO)
    );
    Ok(())
}

/// The whole model at two sizes, for twelve minutes.
pub fn scale() -> Outcome {
    println!("| Cells | Mesh | ns for a cell and a step | Memory |\n|---|---|---|---|");
    for (count, side) in [(30_000, 1000), (1_000_000, 2000)] {
        crate::scale::peak();
        let seconds = time(gallery("spheroid", &format!("count={count} side={side}"))?, Run::until(12.0), 1)?;
        let memory = crate::scale::peak().unwrap_or(f64::NAN) / f64::from(1 << 30);
        println!("| {count} | {}³ | {:.0} | {memory:.2} GiB |", side / 20, seconds * 1e9 / (120.0 * f64::from(count)));
    }
    println!();
    Ok(())
}
