//! Partial differential equations: `#[component(pde)]`.

mod advection;
mod bounds;
mod chebyshev;
mod derivatives;
mod douglas;
mod exchange;
mod exponential;
mod implicit;
mod krylov;
mod linearize;
mod matrix;
mod multigrid;
mod operator;
mod solver;
mod steady;
mod stepper;
mod transport;
mod vectors;

use self::derivatives::Derivative;
pub use self::derivatives::Taxis;
pub use self::exchange::Exchange;
pub(crate) use self::exchange::Source;
use self::exchange::Sources;
use self::operator::{Fields, Reactions};
pub use self::transport::Boundary;
use self::transport::{Coefficient, Transport};
use super::engine::Equations;
use super::state::Flat;
use crate::agents::context::Context;
use crate::base::error::Result;
use crate::compute::{Cpu, Job, SimdLevel, array_of};
use crate::geometry::mesh::{Layout, Samples};

pub(super) mod glue {
    pub use super::derivatives::Derivative;
    pub use super::exchange::{Holding, Sources};
    pub use super::solver::PdeSolver;
    pub use super::transport::{Boundaries, Coefficient, Diffusivity, Still, Transport, Velocity};
    pub use super::{IsPde, draw_field};
    pub use crate::geometry::mesh::{Placed, Samples};
}

/// The rule of a `#[component(pde)]`: fields that diffuse, are carried along, and react.
///
/// Each `#[state]` is a [`MeshField`](crate::MeshField), and takes `diffusion`, `velocity`,
/// [`boundary`](Boundary), `held` and `steady`. Agents act on it through an [`Exchange`]. Siren chooses the method and
/// its steps.
///
/// ```
/// # use siren::prelude::*;
/// #[component(pde)]
/// struct Wave {
///     #[state(diffusion = 0.1, boundary = Boundary::Flux(0.0))]
///     u: MeshField<1>,
///     #[output(self.u.total())]
///     invaded: f64,
/// }
///
/// impl Pde for Wave {
///     fn init(&mut self, _: &mut Context) -> Result {
///         self.u = Mesh::new([200], [20.0])?.field(|x| if x < 1.0 { 1.0 } else { 0.0 });
///         Ok(())
///     }
///
///     fn rates(&self, _t: f64, here: &WaveCell, rate: &mut WaveState) {
///         rate.u = here.u * (1.0 - here.u);
///     }
/// }
///
/// assert!(Run::until(10.0).solve(Wave::default())?.last::<f64>("invaded")? > 5.0);
/// # Ok::<(), Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what its fields start as",
    note = "write `impl Pde for {Self}`"
)]
pub trait Pde: IsPde {
    /// Gives the states their starting values, all on one mesh.
    fn init(&mut self, ctx: &mut Context) -> Result;

    /// Sets the rates of reaction in one cell, which start at zero.
    ///
    /// `here` has the cell's `position`, and the value there of each `MeshField` of the component. For a field `u`
    /// that is marked `gradient` or `laplacian`, it also has `u_gradient` or `u_laplacian`.
    fn rates(&self, t: f64, here: &Self::Cell, rate: &mut Self::State) {
        let _ = (t, here, rate);
    }

    /// Draws the component. If this draws nothing, and the scene has no field yet, the first state is shown,
    /// unless it has only one dimension.
    fn view(&self, scene: &mut crate::data::scene::Scene) {
        let _ = scene;
    }
}

#[diagnostic::on_unimplemented(message = "`{Self}` is not a PDE component", note = "put `#[component(pde)]` on it")]
#[allow(missing_docs, reason = "public only for the macros")]
pub trait IsPde: Equations {
    type Cell;
    /// The names of the component's `MeshField`s: the states, and then the others.
    const FIELDS: &[&str];
    /// The derivatives that a cell is given after the fields' values, each with its field.
    const DERIVED: &[(usize, Derivative)];
    const IS_STEADY: bool;

    fn field(&self, field: usize) -> &Samples;
    fn state_mut(&mut self, state: usize) -> &mut Samples;
    fn cell(position: [f64; 3], value: impl Fn(usize) -> f64) -> Self::Cell;
    /// Calls `visit` with the diffusion, velocity and boundaries of each state at the time `t`.
    fn transports(&self, t: f64, visit: &mut dyn FnMut(&[Transport<'_>]));
    /// Calls `visit` with each mask of cells in which a state is held, and the value there.
    fn held(&self, state: usize, visit: &mut dyn FnMut(&Samples, Coefficient<'_>));
    /// Calls `visit` with each exchange, after the state that it acts on and its own name.
    fn exchanges(&mut self, visit: &mut dyn FnMut(usize, &'static str, &mut Sources));
}

#[allow(missing_docs, reason = "public only for the macros")]
pub fn draw_field<C: Pde>(pde: &C, scene: &mut crate::data::scene::Scene) {
    let before = scene.len();
    pde.view(scene);
    if scene.len() == before && scene.raster.ramp.is_none() && pde.field(0).layout.dimensions > 1 {
        scene.samples(pde.field(0), crate::data::scene::ColorMap::VIRIDIS);
        scene.legend(C::FIELDS[0], crate::data::scene::ColorMap::VIRIDIS);
    }
}

/// Adapts a PDE component to `Fields`, the interface that the solver uses for PDEs of every type. It has `N` states, and
/// gives a cell `M` values and derivatives.
struct Typed<'a, C, const N: usize, const M: usize>(&'a mut C);

impl<C: Pde, const N: usize, const M: usize> Fields for Typed<'_, C, N, M> {
    fn counts(&self) -> [usize; 2] {
        [N, C::FIELDS.len()]
    }

    fn derived(&self) -> &'static [(usize, Derivative)] {
        C::DERIVED
    }

    fn exchanges(&mut self, visit: &mut dyn FnMut(usize, &'static str, &mut Sources)) {
        self.0.exchanges(visit);
    }

    fn field(&self, field: usize) -> (&'static str, &Samples) {
        (C::FIELDS[field], self.0.field(field))
    }

    fn swap(&mut self, states: &mut [Vec<f64>]) {
        (0..N).for_each(|k| std::mem::swap(&mut self.0.state_mut(k).values, &mut states[k]));
    }

    fn transports(&self, t: f64, visit: &mut dyn FnMut(&[Transport<'_>])) {
        self.0.transports(t, visit);
    }

    fn event_functions(&self, t: f64, event_functions: &mut [f64]) {
        self.0.event_functions(t, event_functions);
    }

    fn react(&self, simd: SimdLevel, block: Reactions<'_, '_>) {
        simd.run(React::<C, N, M>(self.0, block));
    }
}

/// A job that calls the user's `rates` in a loop, which the compiler vectorises for each SIMD level.
struct React<'a, 'b, C, const N: usize, const M: usize>(&'a C, Reactions<'a, 'b>);

impl<C: Pde, const N: usize, const M: usize> Job for React<'_, '_, C, N, M> {
    type Output = ();

    inline! {
        fn scalar(self) {
            let Self(pde, Reactions { t, layout, first, fields, rates }) = self;
            let (len, mut start) = (rates[0].len(), 0);
            while start < len {
                let cell = layout.cell(first + start);
                let end = len.min(start + layout.cells[0] - cell[0]);
                let mut rates = rates.iter_mut().map(|rates| &mut rates[start..end]);
                let rates: [_; N] = std::array::from_fn(|_| rates.next().expect("there are rates for each state"));
                react_along(pde, t, layout, cell, array_of::<_, M>(|k| &fields[k][start..end]), rates);
                start = end;
            }
        }

        fn packed<B: Cpu>(self, _: B) { self.scalar() }
    }
}

/// Computes the reaction rates for a part of one row of cells, from `cell` on.
#[inline(always)]
fn react_along<C: Pde, const N: usize, const M: usize>(
    pde: &C,
    t: f64,
    layout: &Layout,
    cell: [usize; 3],
    fields: [&[f64]; M],
    rates: [&mut [f64]; N],
) {
    let (len, spacing, [_, y, z]) = (rates[0].len(), layout.spacing(0), layout.center(cell));
    let (offset, fields, mut rates) =
        (cell[0] as f64 + 0.5, fields.map(|field| &field[..len]), rates.map(|rates| &mut rates[..len]));
    for i in 0..len {
        let here = C::cell(
            [layout.origin[0] + (offset + f64::from(i as i32)) * spacing, y, z],
            #[inline(always)]
            |k| fields[k][i],
        );
        let (mut rate, mut k) = (pde.blank_state(), 0);
        pde.rates(t, &here, &mut rate);
        rate.each(
            #[inline(always)]
            |_, value| (rates[k][i], k) = (value[0], k + 1),
        );
    }
}
