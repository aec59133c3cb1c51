//! A scene as pixels, for every viewer.

mod camera;
mod ground;
mod ink;
mod layout;
mod marks;

use glam::DVec2;

pub(crate) use self::camera::{Camera, Frame};
pub(crate) use self::ink::Ink;
use self::layout::Layout;
use crate::data::scene::{Color, Scene};
use crate::data::value::AgentId;

/// A scene, with a place for each node of its network.
#[derive(Default)]
pub(crate) struct World {
    pub(crate) scene: Scene,
    layout: Layout,
    nodes: Vec<DVec2>,
}

impl World {
    /// Takes a new scene, and does `moves` iterations of its network's layout, or at least one.
    pub(crate) fn show(&mut self, scene: Scene, moves: usize) {
        self.scene = scene;
        (0..moves.max(1)).for_each(|_| self.settle());
    }

    pub(crate) fn settle(&mut self) {
        self.nodes = self.layout.advance(&self.scene.web);
    }

    /// The lowest corner and the size of the whole picture.
    pub(crate) fn bounds(&self) -> [DVec2; 2] {
        let Self { scene, nodes, .. } = self;
        if let Some(size) = scene.size.filter(|size| size.is_finite() && size.min_element() > 0.0 && nodes.is_empty()) {
            return [scene.origin, size];
        }
        let discs = scene.discs.iter().flat_map(|disc| [disc.center - disc.radius, disc.center + disc.radius]);
        let squares = scene.squares.iter().flat_map(|(cell, _)| [cell.as_dvec2(), cell.as_dvec2() + 1.0]);
        let points = (scene.marks.iter().map(|mark| mark.at))
            .chain(scene.lines.iter().flat_map(|line| line.0))
            .chain(discs.chain(squares).chain(nodes.iter().copied()))
            .filter(|point| point.is_finite() && point.abs().max_element() < 1e150);
        let (low, high) = points.map(|p| (p, p)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        let margin = Some(0.04 * (high - low).max_element()).filter(|&margin| margin > 0.0).unwrap_or(1.0);
        [low - margin, high - low + 2.0 * margin]
    }

    fn places(&self) -> impl Iterator<Item = (AgentId, DVec2)> {
        self.scene.web.nodes.iter().map(|node| node.0).zip(self.nodes.iter().copied())
    }

    pub(crate) fn place_of(&self, node: AgentId) -> Option<DVec2> {
        self.places().find(|&(id, _)| id == node).map(|(_, place)| place)
    }

    pub(crate) fn node_near(&self, point: DVec2) -> Option<AgentId> {
        self.places().min_by(|a, b| a.1.distance(point).total_cmp(&b.1.distance(point))).map(|(id, _)| id)
    }

    /// A note such as "500 of 2000 nodes", if only a part of the network is shown.
    pub(crate) fn caveat(&self) -> Option<String> {
        let (shown, total) = (self.nodes.len(), self.scene.web.total);
        (shown < total).then(|| format!("{shown} of {total} nodes"))
    }

    /// Paints the whole scene, and returns each pixel's colour, row by row from the top.
    pub(crate) fn paint(&self, frame: &Frame) -> Vec<Color> {
        let mut colors = self.ground(frame);
        self.marks(frame, true).cover(&mut colors);
        colors
    }
}
