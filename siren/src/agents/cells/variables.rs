//! A cell grid's lanes as variables. A cell's id is its number, counting row by row.

use glam::{DVec3, IVec2};

use super::cell::{Cell, Columns, Kind, Record, Store, read};
use super::grid::{CellGrid, Cells};
use crate::agents::fields::Fields;
use crate::agents::{Agent, AgentSet, Agents, Lane, Slices, SlicesMut, selected, spread};
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::compute::Resident;
use crate::data::scene::{Color, Drawn, Place, Raster, Scene};
use crate::data::value::{AgentId, ById, Digest, Digestible, Selection, Type, Value};
use crate::geometry::grid::{Lattice, Lattice3D, Numbered};

impl<C: Cell> CellGrid<C> {
    /// The grid, if it has three dimensions.
    fn in_space(&self) -> Option<Lattice3D> {
        (self.shape.planes > 0).then(|| Lattice3D::of(self.lattice))
    }

    /// Samples the cells that a scene shows.
    fn shown<T>(&self, scene: &mut Scene, value: impl Fn(IVec2) -> T) -> (Raster, Vec<T>) {
        match self.in_space() {
            Some(_) => scene.sample_mesh(&self.lattice.layout(), |number| value(self.cell(number as u64))),
            None => scene.sample_grid(self.size(), value),
        }
    }

    /// Copies one cell into `scratch`, and returns the lanes of that copy.
    fn lend<'a>(&self, number: u64, scratch: &'a mut Store<C>) -> Slices<'a, Record<C>> {
        let cell = self.cell(number);
        Columns::<C>::clear(scratch);
        self.append(cell.y, cell.x..cell.x + 1, scratch);
        Columns::<C>::slices(scratch)
    }

    fn collect<T>(&self, selection: Option<&Selection>, value: impl Fn(Slices<'_, Record<C>>) -> T) -> ById<T> {
        let all = || Box::new((0..self.area()).map(|number| (AgentId::new(number), number))) as _;
        let (find, mut scratch) =
            (|id: AgentId| Some(id.get()).filter(|&number| number < self.area()), Store::<C>::default());
        selected(selection, self.len(), &all, &find).map(|number| value(self.lend(number, &mut scratch)))
    }

    fn assign<T>(&mut self, values: ById<T>, put: impl Fn(SlicesMut<'_, Record<C>>, T) -> Result) -> Result {
        if let Some(id) = values.ids().last().filter(|id| id.get() >= self.area()) {
            return Err(id.missing());
        }
        let mut scratch = Store::<C>::default();
        values.into_iter().try_for_each(|(id, value)| {
            self.lend(id.get(), &mut scratch);
            put(Columns::<C>::slices_mut(&mut scratch), value)?;
            self.set(self.cell(id.get()), read(Columns::<C>::slices(&scratch), 0));
            Ok(())
        })
    }
}

impl<C: Cell> AgentSet for CellGrid<C> {
    fn values(&self, lane: usize, selection: Option<&Selection>) -> ById<Value> {
        self.collect(selection, |cell| Record::<C>::value(cell, lane, 0))
    }

    fn set_values(&mut self, lane: usize, values: ById<Value>) -> Result {
        self.assign(values, |cell, value| Record::<C>::set_value(cell, lane, 0, &value))
    }

    fn lattice(&self) -> Option<Lattice> {
        self.in_space().is_none().then_some(self.lattice)
    }

    fn spot(&self, id: AgentId) -> Option<DVec3> {
        (id.get() < self.area()).then(|| match self.in_space() {
            Some(lattice) => lattice.spot(lattice.numbered(id.get())),
            None => self.lattice.spot(self.cell(id.get())),
        })
    }

    fn nearest(&self, place: Place, reach: f64) -> Option<(f64, AgentId)> {
        let number = match (place, self.in_space()) {
            (Place::Flat(point, _), None) => self.number_inside(self.cell_at(point)?),
            (Place::Flat(point, Some(z)), Some(lattice)) => lattice.number_within(lattice.cell_at(point.extend(z))?),
            (Place::InSpace(point), Some(lattice)) => lattice.number_within(lattice.cell_at(point)?),
            _ => return None,
        };
        Some((reach, AgentId::new(number)))
    }

    fn sample(&self, lane: usize) -> (u64, Vec<Value>) {
        let mut scratch = Store::<C>::default();
        let value = |number| Record::<C>::value(self.lend(number, &mut scratch), lane, 0);
        (self.area(), spread(self.area()).map(value).collect())
    }

    #[cfg(feature = "python")]
    fn visit(&self, lane: usize, visit: &mut dyn FnMut(Value)) {
        let mut scratch = Store::<C>::default();
        (0..self.area()).for_each(|number| visit(Record::<C>::value(self.lend(number, &mut scratch), lane, 0)));
    }

    #[cfg(feature = "python")]
    fn storage(&self, _: usize) -> crate::agents::Storage<'_> {
        crate::agents::Storage::Cells(self.lattice)
    }

    /// Draws a colour for each state of a `bool` or an enum, and for other cells a heat map of the first lane.
    fn draw(&self, scene: &mut Scene, color: Option<Color>) {
        match self.in_space() {
            Some(lattice) => lattice.draw(&[], scene, None),
            None => self.lattice.draw(&[], scene, None),
        }
        let Some(color) = color.filter(|_| self.area() > 0) else { return };
        if Self::BITS {
            let background = scene.annotations.background();
            let paint = |state: u8| state.checked_sub(1).map_or(background, |n| Color::nth(n.into()));
            let (raster, colors) = self.shown(scene, |cell| paint(C::Kind::state(&self.at(cell))));
            scene.raster = Raster { colors, ..raster };
            if let Some(Type::Choice(_, names)) = Record::<C>::LANES.first().map(|lane| lane.ty) {
                names.iter().zip(0..).for_each(|(&name, state)| scene.legend(name, paint(state)));
            }
            return;
        }
        let lanes = Columns::<C>::slices(&self.now.lanes);
        let level = |cell: IVec2| match Record::<C>::value(lanes, 0, self.number_inside(cell) as usize) {
            Value::Bool(flag) => flag.into(),
            value => value.as_f64().unwrap_or(0.0),
        };
        scene.raster = Raster::shaded(self.shown(scene, level), color.into());
    }
}

impl<C: Cell> Agents for CellGrid<C> {
    type Agent = Record<C>;

    fn as_set(&self) -> &dyn AgentSet {
        self
    }

    fn as_set_mut(&mut self) -> &mut dyn AgentSet {
        self
    }

    fn id_list(&self) -> Vec<AgentId> {
        (0..self.area()).map(AgentId::new).collect()
    }

    fn lane<const N: usize>(&self, selection: Option<&Selection>) -> ById<<Record<C> as Lane<N>>::Item>
    where
        Record<C>: Lane<N>,
    {
        self.collect(selection, |cell| Record::<C>::lane(cell)[0].clone())
    }

    fn set_lane<const N: usize>(&mut self, values: ById<<Record<C> as Lane<N>>::Item>) -> Result
    where
        Record<C>: Lane<N>,
    {
        self.assign(values, |cell, value| {
            Record::<C>::lane_mut(cell)[0] = value;
            Ok(())
        })
    }
}

impl<C: Cell> Digestible for CellGrid<C> {
    fn digest(&self, digest: &mut Digest) {
        digest.lattice(self);
        self.now.planes.words.iter().for_each(|&word| digest.word(word.into()));
        let lanes = Columns::<C>::slices(&self.now.lanes);
        for at in 0..if Self::BITS { 0 } else { self.len() } {
            Record::<C>::digest(lanes, at, digest);
        }
    }
}

impl<C: Cell> Stored for CellGrid<C> {
    fn layout(layout: &mut Layout) {
        layout.name("CellGrid");
        Record::<C>::lane_layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        out.put(&self.lattice);
        out.put(&self.now.planes);
        [&self.outside, &*self.now.lanes]
            .into_iter()
            .for_each(|it| Record::<C>::store_lanes(Columns::<C>::slices(it), out));
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let (lattice, planes): (crate::geometry::grid::Lattice, super::bits::Planes) = from.take()?;
        let outside = Record::<C>::load_lanes(from, (lattice.area() > 0).into())?;
        let lanes =
            Resident::from(Record::<C>::load_lanes(from, if Self::BITS { 0 } else { lattice.area() as usize })?);
        let next = Cells { lanes: lanes.clone(), planes: planes.clone() };
        Ok(Self { lattice, outside, now: Cells { lanes, planes }, next })
    }
}
