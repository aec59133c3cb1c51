//! A population in a checkpoint. Agents keep their slots, since turns and random picks follow those.

use super::fields::Fields;
use super::lending::IndexUpkeep;
use super::placement::AnySpace;
use super::{Agent, Population};
use crate::base::error::Result;
use crate::base::store::{Layout, Reader, Stored, Writer, migration};

impl<A: Agent, S: AnySpace> Stored for Population<A, S> {
    fn layout(layout: &mut Layout) {
        S::layout(layout);
        A::lane_layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        out.put(&self.space);
        out.put(&self.index);
        out.put(&self.ids);
        out.put(&self.issued);
        out.put(&(self.upkeep == IndexUpkeep::Asked && !out.is_canonical()));
        out.put(&self.parents);
        A::store_lanes(A::Fields::slices(&self.lanes), out);
    }

    fn load(from: &mut Reader<'_>) -> Result<Self> {
        let mut loaded = Self::default();
        (loaded.space, loaded.index, loaded.ids, loaded.issued) = from.take()?;
        loaded.upkeep = if from.take()? { IndexUpkeep::Asked } else { IndexUpkeep::Unasked };
        loaded.parents = migration::since(2, from, Default::default)?;
        loaded.parents.truncate(loaded.ids.len());
        *loaded.lanes = A::load_lanes(from, loaded.ids.len())?;
        Ok(loaded)
    }
}
