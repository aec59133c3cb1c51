//! A tumour spheroid, which outgrows its oxygen. Lengths are in µm, times in minutes, and oxygen in mmHg.

use siren::prelude::*;

#[derive(Choice, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tumor,
    Necrotic,
    Immune,
}

#[derive(Agent, Clone)]
pub(crate) struct Cell {
    #[agent(position)]
    pos: Vec3,
    kind: Kind,
    radius: f32,
    uptake: f32,
    damage: f32,
    target: Option<AgentId>,
}

#[component(timestep = 0.1)]
pub(crate) struct Tissue {
    #[param(default = 52_000, range = ..=4_000_000)]
    count: usize,
    #[param]
    immune: usize,
    #[input]
    around: MeshField<3>,
    #[agents]
    cells: Population<Cell, Field3D>,
    #[output(self.cells.count(|cell| cell.kind == Kind::Tumor))]
    alive: usize,
    #[output(self.cells.count(|cell| cell.kind == Kind::Necrotic))]
    necrotic: usize,
}

/// Cells of every kind stick together and resist overlap.
#[kernel]
fn mechanics(me: &mut Cell, near: Neighbors<Cell>, now: Now) {
    for other in near {
        let distance = other.distance_squared.sqrt().max(1e-3);
        let gap = distance / (me.radius + other.radius);
        let pull = 0.4 * (1.0 - 0.8 * gap).max(0.0).powi(2) - 10.0 * (1.0 - gap).max(0.0).powi(2);
        me.pos += other.offset * (now.dt as f32 * pull / distance);
    }
}

/// An immune cell heads for low oxygen. It holds on to one tumour cell, which half an hour of damage kills.
#[kernel]
fn attack(me: &mut Cell, near: Neighbors<Cell>, oxygen: &MeshField<3>, hits: &mut Offers<f32>, now: Now) {
    let (mut velocity, mut held) = (-2.0 * oxygen.gradient(me.pos).normalize_or_zero(), None);
    for other in near {
        if other.kind == Kind::Tumor && held.is_none() && me.target.unwrap_or(other.id) == other.id {
            held = Some(other.id);
            velocity = 0.05 * other.offset;
            hits.offer(me.id, other.id, now.dt as f32 / 30.0);
        }
    }
    me.target = held;
    me.pos += now.dt as f32 * velocity;
}

/// A tumour cell grows to its full size, and divides at a rate that rises with oxygen. Below 5 mmHg it dies.
#[kernel]
fn phenotype(me: &mut Cell, oxygen: &MeshField<3>, now: Now, rng: &mut Draws, fate: &mut Fate<Cell>) {
    let (level, dt) = (oxygen.at(me.pos) as f32, now.dt as f32);
    me.kind = if me.kind == Kind::Tumor && level < 5.0 { Kind::Necrotic } else { me.kind };
    me.radius = 8.41 + (me.radius - 8.41) * (-dt / 200.0).exp();
    let divides = me.kind == Kind::Tumor && rng.chance(1.0 - (-0.00072 * (level - 5.0) / 33.0 * dt).exp());
    me.radius *= if divides { 0.5_f32.cbrt() } else { 1.0 };
    me.uptake = if me.kind == Kind::Tumor { 10.0 * 4.189 * me.radius.powi(3) } else { 0.0 };
    if divides {
        fate.spawn(me);
        me.pos += me.radius * rng.direction3();
    }
}

impl Model for Tissue {
    /// Starts with a ball of closely packed cells, and any immune cells around it.
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.cells = Population::new(Field3D::bounded(4000.0, 4000.0, 4000.0)?.centered());
        let cell = |pos, kind, uptake| Cell { pos, kind, radius: 8.41, uptake, damage: 0.0, target: None };
        let (ball, sites) = (8.5 * (self.count as f32).cbrt() + 25.0, Lattice3D::bounded(300, 300, 300)?);
        let near = sites.around(IVec3::splat(150), Euclidean(f64::from(ball) / 10.8)).map(|site| site - 150);
        let mut places = Vec::from_iter(near.filter(|site| site.element_sum() % 2 != 0));
        places.sort_by_key(|site| site.length_squared());
        let places = places.iter().take(self.count).map(|site| 10.8 * site.as_vec3() + ctx.rng().direction3());
        self.cells.spawn_all(places.map(|pos| cell(pos, Kind::Tumor, 24_916.0)))?;
        self.cells.spawn_batch(self.immune, || cell(ball * ctx.rng().direction3(), Kind::Immune, 0.0))
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.cells.run_near(21.1, mechanics, (), ctx)?;
        let (hunters, mut hits) = (self.cells.select(|cell| cell.kind == Kind::Immune), Offers::new(ctx));
        self.cells.run_near_on(&hunters, 21.1, attack, (&self.around, &mut hits), ctx)?;
        self.cells.apply(hits, |cell, hit| cell.damage += hit.value)?;
        self.cells.retain(|cell| cell.damage < 1.0);
        ctx.every(6.0, |ctx| self.cells.run(phenotype, &self.around, ctx))
    }

    fn view(&self, scene: &mut Scene) {
        let kinds = [("tumour", Color::PINK), ("necrotic", Color::GRAY), ("immune", Color::ORANGE)];
        kinds.into_iter().for_each(|(name, color)| scene.legend(name, color));
        for cell in self.cells.iter() {
            scene.sphere(cell.pos, cell.radius, kinds[cell.kind as usize].1);
        }
        scene.field(&self.around, ColorMap::VIRIDIS);
        scene.legend("oxygen", ColorMap::VIRIDIS);
        scene.scale_bar("µm");
    }
}

#[component(pde, timestep = 6.0)]
pub(crate) struct Medium {
    #[param(default = 1000.0, range = 100.0..=4000.0)]
    side: f64,
    #[state(diffusion = 1e5, boundary = Boundary::Value(38.0))]
    oxygen: MeshField<3>,
    #[exchange(oxygen)]
    breathing: Exchange<3>,
}

impl Pde for Medium {
    fn init(&mut self, _: &mut Context) -> Result {
        Mesh::new([self.side as usize / 20; 3], [self.side; 3]).map(|mesh| self.oxygen = mesh.centered().fill(38.0))
    }

    fn rates(&self, _t: f64, here: &MediumCell, rate: &mut MediumState) {
        rate.oxygen = -0.1 * here.oxygen;
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    connect! {
        let tissue: Tissue;
        let medium: Medium;
        (tissue.cells.pos, tissue.cells.uptake) -> medium.breathing via maps::uptake;
        medium.oxygen -> tissue.around;
    }
    .with_description("A ball of tumour cells grows until its middle runs out of oxygen. `immune` cells attack it.")
    .with_length(Length::Until(1440.0))
}
