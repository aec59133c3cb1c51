//! The values that variables hold, and how variables are declared and indexed.

mod array;
mod by_id;
mod category;
mod data;
mod digest;
mod dynamic;
pub mod feeding;
mod id_pack;
pub mod lens;
mod per_instance;
mod selection;
mod stored;
mod strata;
mod table;
mod types;
pub mod unit;
mod variable;

#[cfg(feature = "python")]
pub(crate) use array::Items;
pub(crate) use array::{Array, LaneRef};
pub use by_id::{AgentId, ById};
pub(crate) use by_id::{FIRST_INHERITED, Highest, check_length, id_order, sort_ids};
pub use category::Category;
pub use data::{Data, choose};
pub use digest::{Digest, Digestible};
pub use dynamic::Value;
pub use per_instance::PerInstance;
pub use selection::Selection;
pub use strata::{Strata, Stratum};
pub use table::Table;
pub(crate) use table::{Column, Form, Rows};
pub use types::Type;
pub(crate) use types::items;
pub use variable::{Role, Variable};
