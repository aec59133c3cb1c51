//! A scene as pixels, for every viewer.

mod camera;
mod ground;
mod ink;
mod layout;
mod marks;
mod overlay;
mod projection;
mod solid;

use glam::{DVec2, DVec3, IVec2};

pub(crate) use self::camera::{Camera, Frame};
pub(crate) use self::ink::Ink;
use self::layout::Layout;
use self::projection::Projection;
use self::solid::{DepthBuffer, Surface};
use crate::data::scene::{Color, Place, Scene, Viewpoint};
use crate::data::value::AgentId;

/// A scene, with a place for each node of its network.
#[derive(Default)]
pub(crate) struct World {
    pub(crate) scene: Scene,
    layout: Layout,
    nodes: Vec<DVec2>,
    viewpoint: Viewpoint,
    /// How the scene falls on the screen, if it has depth.
    pub(crate) projection: Option<Projection>,
}

impl World {
    /// Takes a new scene, and does `moves` iterations of its network's layout, or at least one.
    pub(crate) fn show(&mut self, scene: Scene, moves: usize) {
        self.scene = scene;
        self.turn_to(self.viewpoint);
        (0..moves.max(1)).for_each(|_| self.settle());
    }

    pub(crate) fn viewpoint(&self) -> Viewpoint {
        self.viewpoint
    }

    pub(crate) fn turn_to(&mut self, viewpoint: Viewpoint) {
        (self.viewpoint, self.projection) = (viewpoint, Projection::of(&self.scene, viewpoint));
    }

    /// Whether the scene can be seen from any side.
    pub(crate) fn can_turn(&self) -> bool {
        self.projection.is_some_and(|projection| !projection.is_fixed)
    }

    /// Where a point of the scene falls in the plane of the screen.
    pub(crate) fn project(&self, point: DVec3) -> DVec2 {
        self.projection.map_or(point, |projection| projection.project(point)).truncate()
    }

    pub(crate) fn settle(&mut self) {
        self.nodes = self.layout.advance(&self.scene.web);
    }

    /// The lowest corner and the size of the whole picture.
    pub(crate) fn bounds(&self) -> [DVec2; 2] {
        let Self { scene, nodes, .. } = self;
        if let Some(projection) = self.projection.filter(|it| !it.is_fixed || scene.size.is_none()) {
            return projection.bounds();
        } else if let Some(size) =
            scene.size.filter(|size| size.is_finite() && size.min_element() > 0.0 && nodes.is_empty())
        {
            return [scene.origin, size];
        }
        let discs = scene.discs.iter().flat_map(|disc| [disc.center - disc.radius, disc.center + disc.radius]);
        let cells = scene.squares.iter().map(|(cell, _)| scene.tiling.unwrap_or_default().around(*cell, IVec2::ONE));
        let squares = cells.flat_map(|[corner, size]| [corner, corner + size]);
        let sprites = scene.sprites.iter().flat_map(|(_, at, along)| [-0.5, 0.5].map(|it| at + it * along.length()));
        let points = (scene.marks.iter().map(|mark| mark.at))
            .chain(scene.lines.iter().flat_map(|line| line.0))
            .chain(scene.polygons.iter().flat_map(|polygon| &polygon.0).copied())
            .chain(scene.labels.iter().map(|label| label.0))
            .chain(discs.chain(squares).chain(sprites).chain(nodes.iter().copied()))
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

    pub(crate) fn node_near(&self, point: DVec2, reach: f64) -> Option<AgentId> {
        let distances = self.places().map(|(id, place)| (place.distance(point), id)).filter(|it| it.0 <= reach);
        distances.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
    }

    /// Where to look for the agent that is drawn at a point of the screen's plane, or within `reach` of it.
    pub(crate) fn anchor(&self, point: DVec2, reach: f64) -> Option<Place> {
        let Some(projection) = self.projection.filter(|it| !it.is_fixed) else {
            let section = self.scene.solid.section.filter(|plane| plane.axis == 2);
            return Some(Place::Flat(self.flat_anchor(point, reach), section.map(|plane| plane.at)));
        };
        let frame = Frame::around(point, reach, 15);
        let DepthBuffer { depths, surfaces } = DepthBuffer::new(&self.scene, &projection, &frame);
        let middle = surfaces.len() / 2;
        let spheres = surfaces.iter().zip(frame.centers()).filter_map(|(surface, pixel)| match *surface {
            Surface::Shell(k) | Surface::Cap(k) => Some((frame.point(pixel).distance(point), k as usize)),
            Surface::Nothing | Surface::Section(_) => None,
        });
        let sphere = spheres.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, k)| self.scene.solid.spheres[k].center);
        let on_section = depths[middle].is_finite().then(|| projection.restore(point.extend(depths[middle])));
        sphere.or(on_section).map(Place::InSpace)
    }

    /// The centre of the top sprite or disc at a point, or else the foot of the nearest arrow within `reach`, or else
    /// the point.
    fn flat_anchor(&self, point: DVec2, reach: f64) -> DVec2 {
        let sprites = self.scene.sprites.iter().map(|(_, center, along)| (*center, along.length() / 2.0));
        let mut round = self.scene.discs.iter().map(|disc| (disc.center, disc.radius)).chain(sprites);
        let top = round.rfind(|(center, radius)| center.distance(point) <= *radius);
        let distances = self.scene.marks.iter().map(|mark| {
            let (along, offset) = (mark.along.as_dvec2(), point - mark.at);
            let share = if along == DVec2::ZERO { 0.0 } else { offset.dot(along) / along.length_squared() };
            (offset.distance(along * share.clamp(0.0, 1.0)), mark.at)
        });
        let arrow = || distances.filter(|it| it.0 <= reach).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, at)| at);
        top.map(|(center, _)| center).or_else(arrow).unwrap_or(point)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_click_anywhere_on_a_shape_leads_to_its_agent() {
        let mut world = World::default();
        world.scene.disc([0.0, 0.0], 10.0, Color::RED);
        world.scene.disc([12.0, 0.0], 3.0, Color::RED);
        world.scene.arrow([0.0, 20.0], [10.0, 0.0], Color::RED);
        let anchor = |x, y| world.flat_anchor(DVec2::new(x, y), 0.5).to_array();
        assert_eq!([anchor(-9.9, 0.0), anchor(9.5, 0.0), anchor(9.0, 20.4)], [[0.0, 0.0], [12.0, 0.0], [0.0, 20.0]]);
        assert_eq!(anchor(11.0, 20.0), [11.0, 20.0]);
    }
}
