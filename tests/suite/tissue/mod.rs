//! What a tissue in three dimensions needs: stiff fields, lists of neighbours, lattices, origins, and output for ParaView.

mod equations;
mod exchange;
mod implicit;
mod lattices;
mod lists;
mod origins;
mod output;
mod spheroid;
