//! Taking everyone's contacts
//~ a kernel takes an agent's own contacts

use siren::prelude::*;
use siren_fixtures::*;

#[kernel]
fn act(me: &mut Bird, contacts: &Contacts<u8>) {
    me.energy += 1.0;
}

fn main() {}
