//! Grids and fields in a scene.

use glam::{DVec2, DVec3, IVec2, IVec3};

use super::{Color, ColorMap, Focus, Raster, Scene, Slice, Tiling};
use crate::geometry::grid::{Lattice, Lattice3D, Numbered};
use crate::geometry::mesh::{Layout, MeshField, Samples};

impl Scene {
    /// Gives the cells that are drawn from now on the shape and the place that they have in a grid: hexagons, or the
    /// cells of a mesh. By default they follow the model's first grid of agents, or else are squares of side 1.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// let comb = Lattice::bounded(8, 6)?.hexagonal()?;
    /// scene.grid(&comb);
    /// scene.cells(comb.size(), |_| Color::YELLOW);
    /// scene.point(comb.center(IVec2::new(2, 1)), Color::DARK);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn grid(&mut self, lattice: &Lattice) {
        self.tiling = Some(Tiling::of(lattice));
    }

    /// Fills one cell of a grid.
    ///
    /// See [`cells`](Self::cells) for an example.
    pub fn cell(&mut self, cell: IVec2, color: Color) {
        self.squares.push((cell, color));
    }

    /// Makes a grid of this size the background. `color` is called for only as many cells as the viewer can show.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.cells(IVec2::new(4, 3), |cell| if cell.y == 0 { Color::BLUE } else { Color::GREEN });
    /// scene.cell(IVec2::new(2, 1), Color::RED);
    /// assert_eq!(scene.len(), 4 * 3 + 1);
    /// ```
    pub fn cells(&mut self, size: IVec2, color: impl FnMut(IVec2) -> Color) {
        let (raster, colors) = self.sample_grid(size, color);
        self.raster = Raster { colors, ..raster };
    }

    /// Like [`cells`](Self::cells), with each cell's `level` in a [`ColorMap`]. A plain colour gives shades from dark
    /// at the lowest level in sight to that colour at the highest.
    ///
    /// A [`legend`](Self::legend) for the same colours shows that scale.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// scene.heat(IVec2::new(4, 3), Color::GREEN, |cell| cell.x * cell.y);
    /// scene.legend("grass", Color::GREEN);
    /// assert_eq!(scene.len(), 12);
    /// ```
    pub fn heat<T: Into<f64>>(&mut self, size: IVec2, colors: impl Into<ColorMap>, level: impl Fn(IVec2) -> T) {
        self.raster = Raster::shaded(self.sample_grid(size, |cell| level(cell).into()), colors.into());
    }

    /// Makes a field the background, with colours as in [`heat`](Self::heat). A field in three dimensions is shown on
    /// the viewer's slice, or else on the plane that is halfway along `z`.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # let mut scene = Scene::default();
    /// let oxygen = Mesh::new([4, 3], [4.0, 3.0])?.fill(1.0);
    /// scene.field(&oxygen, ColorMap::VIRIDIS);
    /// assert_eq!(scene.len(), 12);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn field<const D: usize>(&mut self, field: &MeshField<D>, colors: impl Into<ColorMap>) {
        self.samples(&field.0, colors.into());
    }

    pub(crate) fn samples(&mut self, Samples { layout, values }: &Samples, colors: ColorMap) {
        if !values.is_empty() {
            self.raster = Raster::shaded(self.sample_mesh(layout, |number| values[number]), colors);
        }
    }

    /// Frames a grid of this size, unless there is a frame.
    pub(crate) fn frame_grid(&mut self, size: IVec2) {
        let [corner, size] = self.tiling.unwrap_or_default().around(IVec2::ZERO, size);
        self.frame_by_default(corner, size);
    }

    /// Frames a space in two dimensions or three, unless there is a frame.
    pub(crate) fn frame_space(&mut self, origin: DVec3, size: DVec3, dimensions: usize) {
        self.frame_by_default(origin.truncate(), size.truncate());
        if dimensions == 3 {
            self.solid.corners.get_or_insert([origin, origin + size]);
        }
    }

    /// Samples the cells in sight of the scene's grid.
    pub(crate) fn sample_grid<T>(&mut self, size: IVec2, value: impl FnMut(IVec2) -> T) -> (Raster, Vec<T>) {
        self.frame_grid(size);
        self.solid.section = None;
        Raster::sample(size, self.tiling.unwrap_or_default(), self.focus, value)
    }

    /// Samples the cells of a mesh by their numbers: those in sight in two dimensions, and those of a section in three.
    pub(crate) fn sample_mesh<T>(&mut self, layout: &Layout, value: impl Fn(usize) -> T) -> (Raster, Vec<T>) {
        self.frame_space(layout.origin.into(), layout.size.into(), layout.dimensions);
        let corners = self.solid.corners.filter(|_| layout.dimensions == 3);
        let slice = corners.and(self.focus.viewpoint.slice).unwrap_or(Slice { axis: 2, at: None });
        let (plane, axis) = (slice.plane(corners.unwrap_or([layout.origin.into(); 2])), slice.axis);
        self.solid.section = corners.and(Some(plane));
        let depth = (plane.at - layout.origin[axis]) / layout.size[axis];
        if !(0.0..=1.0).contains(&depth) {
            return Default::default();
        }
        let (layer, axes) = (((depth * layout.cells[axis] as f64) as usize).min(layout.cells[axis] - 1), plane.axes());
        let spacing = DVec2::from(axes.map(|axis| layout.spacing(axis)));
        let tiling = Tiling { origin: plane.flatten(layout.origin.into()), spacing, is_hexagonal: false };
        // The window is a part of the screen, which a section need not face.
        let focus = Focus { window: self.focus.window.filter(|_| corners.is_none()), ..self.focus };
        let (first, [across, up]) = (layer * layout.stride(axis), axes.map(|axis| layout.stride(axis)));
        let cells = IVec2::from(axes.map(|axis| layout.cells[axis].try_into().unwrap_or(i32::MAX)));
        Raster::sample(cells, tiling, focus, |cell| value(first + cell.x as usize * across + cell.y as usize * up))
    }
}

/// How the agents on a grid appear in a scene.
pub(crate) trait Drawn: Numbered {
    /// The grid, if it has two dimensions.
    fn flat(&self) -> Option<Lattice>;
    /// The middle of a cell.
    fn spot(&self, cell: Self::Cell) -> DVec3;
    /// Frames the grid unless there is a frame, and marks some cells if a colour is given.
    fn draw(&self, cells: &[Self::Cell], scene: &mut Scene, color: Option<Color>);
}

impl Drawn for Lattice {
    fn flat(&self) -> Option<Lattice> {
        Some(*self)
    }

    fn spot(&self, cell: IVec2) -> DVec3 {
        self.center(cell).extend(0.0)
    }

    fn draw(&self, cells: &[IVec2], scene: &mut Scene, color: Option<Color>) {
        scene.frame_grid(self.size());
        color.into_iter().for_each(|color| cells.iter().for_each(|&cell| scene.cell(cell, color)));
    }
}

impl Drawn for Lattice3D {
    fn flat(&self) -> Option<Lattice> {
        None
    }

    fn spot(&self, cell: IVec3) -> DVec3 {
        self.center(cell)
    }

    fn draw(&self, cells: &[IVec3], scene: &mut Scene, color: Option<Color>) {
        let size = DVec3::from(self.mesh().size());
        scene.frame_space(self.mesh().origin().into(), size, 3);
        let radius = (size / self.size().as_dvec3()).min_element() / 2.0;
        color.into_iter().for_each(|color| cells.iter().for_each(|&it| scene.sphere(self.center(it), radius, color)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::scene::Viewpoint;
    use crate::geometry::mesh::Mesh;

    #[test]
    fn a_close_view_of_a_huge_grid_has_just_its_own_cells() {
        let window = Some([DVec2::new(1000.5, 7.0), DVec2::new(1002.5, 8.0)]);
        let (mut scene, mut asked) = (Scene::new(Focus { window, pixels: 50, ..Focus::default() }), Vec::new());
        scene.cells(IVec2::splat(i32::MAX), |cell| {
            asked.push(cell.to_array());
            Color::SKY
        });
        assert_eq!(asked, [[1000, 7], [1001, 7], [1002, 7]]);
        assert_eq!((scene.raster.corner, scene.raster.size), (DVec2::new(1000.0, 7.0), DVec2::new(3.0, 1.0)));
    }

    #[test]
    fn a_section_has_the_layer_that_its_plane_passes_through() {
        let mesh = Mesh::new([2, 3, 4], [2.0, 3.0, 4.0]).unwrap().with_origin([-0.5; 3]).unwrap();
        let (field, any) = (mesh.field(|at| 100.0 * at.x + 10.0 * at.y + at.z), Viewpoint::default());
        let levels = |viewpoint| {
            let mut scene = Scene::new(Focus { viewpoint, ..Focus::default() });
            scene.field(&field, ColorMap::VIRIDIS);
            scene.raster.ramp.filter(|_| !scene.is_empty()).map(|ramp| ramp.levels)
        };
        assert_eq!(levels(any), Some([2.0, 122.0]));
        assert_eq!(levels(any.slice_x(1.5)), Some([100.0, 123.0]));
        assert_eq!(levels(any.slice_y(0.9)), Some([10.0, 113.0]));
        assert_eq!(levels(any.slice_z(3.6)), None);
    }
}
