//! Agents that act one at a time: in rounds, or when a schedule says.

mod behavior;
mod events;
mod rounds;
mod schedule;

pub use behavior::{Behavior, Hosts, Turn};
pub use events::{Event, Scheduled, Wake, begin, run_due};
pub use rounds::{Cast, Order, Turns};
pub use schedule::{Schedule, Ticket};
