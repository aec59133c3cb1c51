//! No result is lost, no file is misread, and no run hangs.

mod inputs;
mod limits;
mod ownership;
mod reading;
#[cfg(unix)]
mod signals;
