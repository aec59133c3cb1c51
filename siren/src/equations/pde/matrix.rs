//! Diffusion and first-order sinks as a symmetric matrix, on a mesh or on a coarser copy of one.
//!
//! The product with `x` is, in each cell, `sink · x` plus the sum over its faces of `conductance · (x - neighbour)`.
//! Beyond a wall, the neighbour is zero.

use super::transport::{Boundary, Coefficient, Transport};
use super::vectors::{SMALLEST_JOB, dot, vectorized};
use crate::agents::context::PassSettings;
use crate::compute::parallel;
use crate::geometry::mesh::Layout;

/// The conductances of the faces across one axis. Along that axis there is one more face than there are cells.
#[derive(Debug, Default)]
struct Faces {
    values: Vec<f64>,
    counts: [usize; 3],
    /// How far apart the rows are along `y` and `z`. A stride is 0 where the rows are all alike, and kept only once.
    strides: [usize; 2],
}

impl Faces {
    /// Makes room for the faces across `axis`, all zero. Returns how many are kept along each axis.
    fn reset(&mut self, cells: [usize; 3], axis: usize, is_uniform: bool) -> [usize; 3] {
        self.counts = cells;
        self.counts[axis] += 1;
        let kept =
            [0, 1, 2].map(|along| if is_uniform && along != 0 && along != axis { 1 } else { self.counts[along] });
        self.strides = [(1, kept[0]), (2, kept[0] * kept[1])].map(|(along, by)| if kept[along] == 1 { 0 } else { by });
        self.values.clear();
        self.values.resize(kept.iter().product(), 0.0);
        kept
    }

    inline! {
        fn place(&self, [x, y, z]: [usize; 3]) -> usize { x + y * self.strides[0] + z * self.strides[1] }
        fn row(&self, y: usize, z: usize) -> &[f64] { &self.values[self.place([0, y, z])..][..self.counts[0]] }
    }
}

/// What one sweep of the matrix over a vector `x` computes.
#[derive(Clone, Copy)]
pub(super) enum Sweep<'a> {
    Product,
    /// This right-hand side, less the product.
    Residual(&'a [f64]),
    /// A step of Jacobi's method toward the solution for this right-hand side, with this weight.
    Relax(&'a [f64], f64),
}

#[derive(Debug, Default)]
pub(super) struct Matrix {
    cells: [usize; 3],
    periodic: [bool; 3],
    /// The width of each cell along each axis. A coarse mesh may end in a narrower one.
    widths: [Vec<f64>; 3],
    faces: [Faces; 3],
    sink: Vec<f64>,
    diagonal: Vec<f64>,
    /// One over the diagonal, or zero in a cell that has no equation.
    pub(super) inverse: Vec<f64>,
    /// A row of zeros, for the neighbours beyond a wall.
    zeros: Vec<f64>,
}

/// Each row of a box with these counts, as its `y` and `z`.
fn rows(counts: [usize; 3]) -> impl Iterator<Item = (usize, usize)> {
    (0..counts[2]).flat_map(move |z| (0..counts[1]).map(move |y| (y, z)))
}

/// Adds each `factor` consecutive values of `fine` to one of `coarse`.
#[inline]
fn gather_row(fine: &[f64], factor: usize, coarse: &mut [f64]) {
    if factor == 1 {
        return coarse.iter_mut().zip(fine).for_each(|(coarse, fine)| *coarse += fine);
    }
    let (pairs, odd) = fine.as_chunks::<2>();
    coarse.iter_mut().zip(pairs).for_each(|(coarse, [a, b])| *coarse += a + b);
    coarse[pairs.len()..].iter_mut().zip(odd).for_each(|(coarse, fine)| *coarse += fine);
}

impl Matrix {
    pub(super) fn len(&self) -> usize {
        self.sink.len()
    }

    /// Becomes the matrix of one state, with `shift` added to its `sinks`. The cells that are `held` get no equation.
    pub(super) fn assemble(
        &mut self,
        layout: &Layout,
        transport: &Transport,
        sinks: &[f64],
        held: &[usize],
        shift: f64,
    ) {
        (self.cells, self.periodic) = (layout.cells, layout.periodic);
        self.widths = [0, 1, 2].map(|axis| vec![layout.spacing(axis); layout.cells[axis]]);
        self.sink.clear();
        self.sink.extend(sinks.iter().map(|sink| sink + shift));
        let is_uniform = matches!(transport.diffusion, Coefficient::Uniform(_)) && held.is_empty();
        for (axis, faces) in self.faces.iter_mut().enumerate() {
            let kept = faces.reset(layout.cells, axis, is_uniform || axis >= layout.dimensions);
            for (y, z) in rows(kept).filter(|_| axis < layout.dimensions) {
                let first = faces.place([0, y, z]);
                for (x, face) in faces.values[first..][..kept[0]].iter_mut().enumerate() {
                    *face = transport.conductance(layout, axis, [x, y, z]);
                }
            }
        }
        self.move_robin_walls_to_sinks(layout, transport);
        held.iter().for_each(|&place| self.cut_off(layout, place));
        held.iter().for_each(|&place| self.sink[place] = 0.0);
        self.find_diagonal();
    }

    /// A coarser mesh halves the conductance of a face, as it should for a wall with a value but not for a Robin wall.
    fn move_robin_walls_to_sinks(&mut self, layout: &Layout, transport: &Transport) {
        for (axis, high) in (0..layout.dimensions).flat_map(|axis| [(axis, false), (axis, true)]) {
            if matches!(transport.wall(axis, high), Boundary::Robin { .. }) && !layout.periodic[axis] {
                let (wall, faces) = (Vec::from_iter(self.wall(axis, high)), &mut self.faces[axis].values);
                wall.iter().for_each(|&(place, face)| self.sink[place] += faces[face]);
                wall.iter().for_each(|&(_, face)| faces[face] = 0.0);
            }
        }
    }

    /// The place of each cell at one wall, and that of its face there.
    fn wall(&self, axis: usize, high: bool) -> impl Iterator<Item = (usize, usize)> {
        let (cells, mut counts) = (self.cells, self.cells);
        counts[axis] = 1;
        rows(counts).flat_map(move |(y, z)| (0..counts[0]).map(move |x| [x, y, z])).map(move |mut cell| {
            cell[axis] = if high { cells[axis] - 1 } else { 0 };
            let place = cell[0] + cells[0] * (cell[1] + cells[1] * cell[2]);
            cell[axis] += usize::from(high);
            (place, self.faces[axis].place(cell))
        })
    }

    /// Closes the faces of a held cell. To each neighbour, the face becomes a sink, as a wall with a value would be.
    fn cut_off(&mut self, layout: &Layout, place: usize) {
        let cell = layout.cell(place);
        for (axis, high) in (0..layout.dimensions).flat_map(|axis| [(axis, false), (axis, true)]) {
            let (faces, count, mut face) = (&mut self.faces[axis], layout.cells[axis], cell);
            let mut close = |along: usize| {
                face[axis] = along;
                let at = faces.place(face);
                std::mem::take(&mut faces.values[at])
            };
            let along = cell[axis] + usize::from(high);
            let conductance = close(along);
            if layout.periodic[axis] && along.is_multiple_of(count) {
                close(count - along);
            }
            if let Some(neighbor) = layout.beside(place, cell, axis, high) {
                self.sink[neighbor] += 2.0 * conductance;
            }
        }
    }

    fn find_diagonal(&mut self) {
        let (width, [across, along, up]) = (self.cells[0], &self.faces);
        self.zeros.resize(width, 0.0);
        self.diagonal.resize(self.sink.len(), 0.0);
        let all = self.diagonal.chunks_exact_mut(width).zip(self.sink.chunks_exact(width));
        for ((y, z), (diagonal, sink)) in rows(self.cells).zip(all) {
            let x_faces = across.row(y, z);
            let [a, b, c, d, e, f] =
                [x_faces, &x_faces[1..], along.row(y, z), along.row(y + 1, z), up.row(y, z), up.row(y, z + 1)]
                    .map(|faces| &faces[..width]);
            (0..width).for_each(|i| diagonal[i] = sink[i] + (a[i] + b[i]) + (c[i] + d[i]) + (e[i] + f[i]));
        }
        self.inverse.clear();
        self.inverse.extend(self.diagonal.iter().map(|&entry| if entry > 0.0 { 1.0 / entry } else { 0.0 }));
    }

    /// The total of the product with `x`, without the shift: how fast `x` leaves by the sinks and the walls.
    pub(super) fn loss(&self, x: &[f64], shift: f64) -> f64 {
        let walls = (0..3).filter(|&axis| !self.periodic[axis]).flat_map(|axis| [(axis, false), (axis, true)]);
        let through = |(axis, high): (usize, bool)| -> f64 {
            self.wall(axis, high).map(|(place, face)| self.faces[axis].values[face] * x[place]).sum()
        };
        dot(&self.sink, x) - shift * super::vectors::sum(x) + walls.map(through).sum::<f64>()
    }

    /// How many cells along each axis the next coarser mesh joins. Only the finest axes are coarsened, since Jacobi's
    /// method does not smooth an error along the others.
    fn factors(&self) -> [usize; 3] {
        let spacing = |axis: usize| if self.cells[axis] > 1 { self.widths[axis][0] } else { f64::INFINITY };
        let finest = (0..3).map(spacing).fold(f64::INFINITY, f64::min);
        [0, 1, 2].map(|axis| if spacing(axis) < 1.42 * finest { 2 } else { 1 })
    }

    /// The distance across face number `at` of an axis: between two centres, or from a centre to the wall.
    fn distance(&self, axis: usize, at: usize) -> f64 {
        let (widths, count) = (&self.widths[axis], self.cells[axis]);
        match self.periodic[axis] {
            true => widths[(at + count - 1) % count] + widths[at % count],
            false => at.checked_sub(1).map_or(0.0, |before| widths[before]) + widths.get(at).unwrap_or(&0.0),
        }
    }

    /// Becomes the same equations as `fine`, on a mesh whose cells each join up to eight of its cells.
    pub(super) fn coarsen(&mut self, fine: &Self) {
        let factors = fine.factors();
        (self.cells, self.periodic) = ([0, 1, 2].map(|axis| fine.cells[axis].div_ceil(factors[axis])), fine.periodic);
        self.widths =
            [0, 1, 2].map(|axis| fine.widths[axis].chunks(factors[axis]).map(|joined| joined.iter().sum()).collect());
        self.sink.resize(self.cells.iter().product(), 0.0);
        fine.restrict(&fine.sink, &mut self.sink);
        for axis in 0..3 {
            let fine_face = |at: usize| (at * factors[axis]).min(fine.cells[axis]);
            let is_joined = self.periodic[axis] && self.cells[axis] == 1;
            let share = |at| if is_joined { 0.0 } else { fine.distance(axis, fine_face(at)) / self.distance(axis, at) };
            let shares: Vec<_> = (0..=self.cells[axis]).map(share).collect();
            let faces = &mut self.faces[axis];
            let counts = faces.reset(self.cells, axis, false);
            for ((y, z), row) in rows(counts).zip(faces.values.chunks_exact_mut(counts[0])) {
                let within = |along: usize, at: usize| match along == axis {
                    true => fine_face(at)..fine_face(at) + 1,
                    false => at * factors[along]..((at + 1) * factors[along]).min(fine.cells[along]),
                };
                for part in within(2, z).flat_map(|z| within(1, y).map(move |y| fine.faces[axis].row(y, z))) {
                    match axis {
                        0 => (0..row.len()).for_each(|x| row[x] += shares[x] * part[fine_face(x)]),
                        _ => gather_row(part, factors[0], row),
                    }
                }
                if axis > 0 {
                    row.iter_mut().for_each(|face| *face *= shares[[y, z][axis - 1]]);
                }
            }
        }
        self.find_diagonal();
    }

    /// Sums `fine` over each cell of the next coarser mesh.
    pub(super) fn restrict(&self, fine: &[f64], coarse: &mut [f64]) {
        let (factors, [width, height, depth]) = (self.factors(), self.cells);
        in_rows(coarse, width.div_ceil(factors[0]), &|first, part| {
            for (number, row) in (first..).zip(part.chunks_exact_mut(width.div_ceil(factors[0]))) {
                let coarse_height = height.div_ceil(factors[1]);
                let (y, z) = (number % coarse_height * factors[1], number / coarse_height * factors[2]);
                row.fill(0.0);
                for (dy, dz) in rows([1, factors[1].min(height - y), factors[2].min(depth - z)]) {
                    gather_row(&fine[width * (y + dy + height * (z + dz))..][..width], factors[0], row);
                }
            }
        });
    }

    /// Adds to each cell of `fine` the value of the coarser cell that holds it.
    pub(super) fn prolong(&self, coarse: &[f64], fine: &mut [f64]) {
        let (factors, [width, height, _]) = (self.factors(), self.cells);
        let [coarse_width, coarse_height] = [width.div_ceil(factors[0]), height.div_ceil(factors[1])];
        in_rows(fine, width, &|first, part| {
            for (number, row) in (first..).zip(part.chunks_exact_mut(width)) {
                let (y, z) = (number % height / factors[1], number / height / factors[2]);
                let coarse = &coarse[coarse_width * (y + coarse_height * z)..][..coarse_width];
                if factors[0] == 1 {
                    gather_row(coarse, 1, row);
                    continue;
                }
                let (pairs, odd) = row.as_chunks_mut::<2>();
                pairs.iter_mut().zip(coarse).for_each(|(pair, value)| *pair = [pair[0] + value, pair[1] + value]);
                odd.iter_mut().for_each(|last| *last += coarse[coarse_width - 1]);
            }
        });
    }

    pub(super) fn sweep(&self, settings: PassSettings, x: &[f64], sweep: Sweep<'_>, out: &mut [f64]) {
        in_rows(out, self.cells[0], &|first, part| {
            vectorized(
                settings,
                #[inline(always)]
                || {
                    for (number, out) in (first..).zip(part.chunks_exact_mut(self.cells[0])) {
                        self.sweep_row(x, sweep, number, out);
                    }
                },
            )
        });
    }

    #[inline(always)]
    fn sweep_row(&self, x: &[f64], sweep: Sweep<'_>, number: usize, out: &mut [f64]) {
        let ([width, height, _], [across, along, up]) = (self.cells, &self.faces);
        let (y, z, first, out) = (number % height, number / height, number * width, &mut out[..width]);
        let beside = |axis: usize, at: usize, stride: usize| {
            let (span, is_joined) = ((self.cells[axis] - 1) * stride, self.periodic[axis]);
            let low = if at > 0 { Some(first - stride) } else { is_joined.then_some(first + span) };
            let high = if at + 1 < self.cells[axis] { Some(first + stride) } else { is_joined.then(|| first - span) };
            let row = |start: Option<usize>| &start.map_or(&self.zeros[..], |start| &x[start..])[..width];
            (row(low), row(high))
        };
        let (own, (south, north), (below, above)) =
            (&x[first..][..width], beside(1, y, width), beside(2, z, width * height));
        let (x_faces, a, b) = (&across.row(y, z)[..=width], &along.row(y, z)[..width], &along.row(y + 1, z)[..width]);
        let (c, d) = (&up.row(y, z)[..width], &up.row(y, z + 1)[..width]);
        let (before, after) = if self.periodic[0] { (own[width - 1], own[0]) } else { (0.0, 0.0) };
        // Sets each cell from the inflow that its neighbours would give it if it were zero. A closure would not be
        // inlined three times, and so would not use SIMD.
        macro_rules! each {
            (|$i:ident, $inflow:ident| $value:expr) => {{
                each!(@ $i, $inflow, $value, 0, before, own.get(1).copied().unwrap_or(after));
                if width > 1 {
                    for i in 1..width - 1 {
                        each!(@ $i, $inflow, $value, i, own[i - 1], own[i + 1]);
                    }
                    each!(@ $i, $inflow, $value, width - 1, own[width - 2], after);
                }
            }};
            (@ $i:ident, $inflow:ident, $value:expr, $at:expr, $west:expr, $east:expr) => {{
                let $i = $at;
                let $inflow = (x_faces[$i] * $west + x_faces[$i + 1] * $east)
                    + (a[$i] * south[$i] + b[$i] * north[$i])
                    + (c[$i] * below[$i] + d[$i] * above[$i]);
                out[$i] = $value;
            }};
        }
        let (diagonal, inverse) = (&self.diagonal[first..][..width], &self.inverse[first..][..width]);
        match sweep {
            Sweep::Product => each!(|i, inflow| diagonal[i] * own[i] - inflow),
            Sweep::Residual(wanted) => {
                let wanted = &wanted[first..][..width];
                each!(|i, inflow| wanted[i] + inflow - diagonal[i] * own[i]);
            }
            Sweep::Relax(wanted, weight) => {
                let wanted = &wanted[first..][..width];
                each!(|i, inflow| own[i] + weight * (inverse[i] * (wanted[i] + inflow) - own[i]));
            }
        }
    }
}

/// Calls `work` on consecutive parts of `out` that are whole rows, each with the number of its first row.
fn in_rows(out: &mut [f64], width: usize, work: &(dyn Fn(usize, &mut [f64]) + Sync)) {
    let rows = SMALLEST_JOB.div_ceil(width);
    parallel::for_each(out.chunks_mut(rows * width).enumerate(), |(job, part)| work(job * rows, part));
}
