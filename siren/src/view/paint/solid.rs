//! A scene's spheres and its section as pixels, each hidden by whatever is nearer.

use glam::{DVec3, IVec2};

use super::ground::ColorSum;
use super::{Frame, Ink, Projection};
use crate::data::scene::{Color, Scene, Sphere};

/// The direction to the light, on the screen's axes.
const LIGHT: DVec3 = DVec3::new(-0.36, 0.48, 0.8);
/// Frames of up to this many pixels are painted at twice their size and then shrunk, to smooth their edges.
const SMOOTHED: usize = 700 * 700;
/// No sphere is drawn smaller than this radius in pixels, which covers at least one pixel's centre.
const LEAST_RADIUS: f64 = 0.71;

/// What is nearest to the eye at a pixel.
#[derive(Clone, Copy)]
pub(super) enum Surface {
    Nothing,
    Section(Color),
    /// The outside of the sphere with this index, or the flat face where it is cut.
    Shell(u32),
    Cap(u32),
}

/// The nearest surface at each pixel of a frame, and its depth, which grows toward the eye.
pub(super) struct DepthBuffer {
    pub(super) depths: Vec<f64>,
    pub(super) surfaces: Vec<Surface>,
}

impl DepthBuffer {
    pub(super) fn new(scene: &Scene, projection: &Projection, frame: &Frame) -> Self {
        let (depths, surfaces) = (vec![f64::NEG_INFINITY; frame.area()], vec![Surface::Nothing; frame.area()]);
        let mut buffer = Self { depths, surfaces };
        if let Some(plane) = scene.solid.section {
            for (i, point) in frame.centers().map(|pixel| frame.point(pixel)).enumerate() {
                let depth = projection.depth_of(plane, point);
                if let Some(color) = scene.raster.at(plane.flatten(projection.restore(point.extend(depth)))) {
                    (buffer.depths[i], buffer.surfaces[i]) = (depth, Surface::Section(color));
                }
            }
        }
        let is_kept = |sphere: &Sphere| projection.past_cut(sphere.center) < f64::from(sphere.radius);
        let kept = scene.solid.spheres.iter().zip(0..).filter(|(sphere, _)| is_kept(sphere));
        // With the nearest first, most pixels of the others fail the cheapest test.
        let mut order = Vec::from_iter(kept.map(|(it, k)| (-projection.project(it.center).z as f32, k)));
        radsort::sort_by_key(&mut order, |&(distance, _)| distance);
        order.into_iter().for_each(|(_, k)| buffer.add(&scene.solid.spheres[k as usize], k, projection, frame));
        buffer
    }

    fn add(&mut self, sphere: &Sphere, index: u32, projection: &Projection, frame: &Frame) {
        let (center, radius) = (projection.project(sphere.center), drawn_radius(sphere, frame));
        let cut = projection.cut.filter(|_| projection.past_cut(sphere.center) > -radius);
        let corner = |offset: f64| {
            (frame.pixel(center.truncate()) + offset * frame.scale + 0.5).as_ivec2().clamp(IVec2::ZERO, frame.pixels)
        };
        let (low, high) = (corner(-radius), corner(radius));
        for y in low.y..high.y {
            let row = (y * frame.pixels.x) as usize;
            for x in low.x..high.x {
                let i = row + x as usize;
                if self.depths[i] > center.z + radius {
                    continue;
                }
                let point = frame.point(IVec2::new(x, y).as_dvec2() + 0.5);
                let squared = radius * radius - point.distance_squared(center.truncate());
                if squared < 0.0 {
                    continue;
                }
                let half = squared.sqrt();
                let (depth, surface) = match cut {
                    Some(plane) if projection.past_cut(projection.restore(point.extend(center.z + half))) > 0.0 => {
                        let depth = projection.depth_of(plane, point);
                        if !(center.z - half..=center.z + half).contains(&depth) {
                            continue;
                        }
                        // Caps bulge by a hair, so that they cover the section, and meet each other in straight lines.
                        let inside = squared - (depth - center.z).powi(2);
                        (depth + 1e-3 * inside / radius, Surface::Cap(index))
                    }
                    _ => (center.z + half, Surface::Shell(index)),
                };
                if depth >= self.depths[i] {
                    (self.depths[i], self.surfaces[i]) = (depth, surface);
                }
            }
        }
    }
}

fn drawn_radius(sphere: &Sphere, frame: &Frame) -> f64 {
    f64::from(sphere.radius).max(LEAST_RADIUS / frame.scale)
}

fn dimmed(color: Color, light: f64) -> Color {
    Color::rgb(0, 0, 0).mix(color, light as f32)
}

/// Paints the scene's box, section and spheres over what `backdrop` paints.
pub(super) fn paint(
    scene: &Scene,
    projection: &Projection,
    frame: &Frame,
    backdrop: &dyn Fn(&Frame) -> Vec<Color>,
) -> Vec<Color> {
    let sharp = |frame: &Frame| paint_over(backdrop(frame), scene, projection, frame);
    if frame.area() > SMOOTHED {
        return sharp(frame);
    }
    let (fine, width) = (sharp(&frame.finer(2)), 2 * frame.pixels.x as usize);
    let mean = |first: usize| {
        let mut sum = ColorSum::default();
        [0, 1, width, width + 1].into_iter().for_each(|offset| sum.add(fine[first + offset]));
        sum.mean().unwrap_or(Color::DARK)
    };
    (0..fine.len()).step_by(2 * width).flat_map(|row| (row..row + width).step_by(2).map(mean)).collect()
}

fn paint_over(mut colors: Vec<Color>, scene: &Scene, projection: &Projection, frame: &Frame) -> Vec<Color> {
    let (background, mut edges) = (scene.annotations.background(), Ink::new(frame.pixels, true));
    for ends in projection.far_edges() {
        let [from, to] = ends.map(|end| frame.pixel(end));
        edges.stroke(from, to, scene.annotations.foreground(), 0.45);
    }
    edges.cover(&mut colors);

    let DepthBuffer { depths, surfaces } = DepthBuffer::new(scene, projection, frame);
    let shells = depths.iter().zip(&surfaces).filter(|(_, surface)| matches!(surface, Surface::Shell(_)));
    let [far, near] = shells.fold([f64::MAX, f64::MIN], |[far, near], (&it, _)| [far.min(it), near.max(it)]);
    for (((color, pixel), depth), surface) in colors.iter_mut().zip(frame.centers()).zip(depths).zip(surfaces) {
        let on = |index: u32| {
            let sphere = &scene.solid.spheres[index as usize];
            let offset = frame.point(pixel).extend(depth) - projection.project(sphere.center);
            (sphere.color, offset / drawn_radius(sphere, frame))
        };
        *color = match surface {
            Surface::Nothing => continue,
            Surface::Section(color) => color,
            Surface::Cap(index) => {
                let (color, offset) = on(index);
                dimmed(color, 1.0 - 0.4 * offset.length_squared().powi(4))
            }
            Surface::Shell(index) => {
                // Far spheres fade, which gives a cluster of them its shape.
                let ((color, normal), distance) = (on(index), (near - depth) / (near - far));
                dimmed(color, 0.35 + 0.65 * normal.dot(LIGHT).max(0.0)).mix(background, 0.5 * distance as f32)
            }
        };
    }
    colors
}

#[cfg(test)]
mod tests {
    use glam::DVec2;

    use super::*;
    use crate::data::scene::{Place, Plane, Viewpoint};
    use crate::view::paint::World;

    /// A red ball in front of a larger blue one, which is drawn later.
    fn balls(viewpoint: Viewpoint) -> World {
        let mut scene = Scene::default();
        scene.sphere([0.0, 0.0, 3.0], 1.0, Color::rgb(255, 0, 0));
        scene.sphere([0.0, 0.0, -1.0], 2.0, Color::rgb(0, 0, 255));
        scene.frame_3d([-4.0; 3], [4.0; 3]);
        let mut world = World::default();
        world.show(scene, 1);
        world.turn_to(viewpoint);
        world
    }

    fn seen(world: &World, x: f64, y: f64) -> Option<f64> {
        match world.anchor(DVec2::new(x, y), 0.01)? {
            Place::InSpace(center) => Some(center.z),
            Place::Flat(..) => None,
        }
    }

    #[test]
    fn the_nearest_sphere_hides_the_others_from_any_side() {
        let [front, back, side] = [0.0, 180.0, 90.0].map(|azimuth| balls(Viewpoint::new(azimuth, 0.0)));
        assert_eq!([0.0, 1.5, 2.5].map(|x| seen(&front, x, 0.0)), [Some(3.0), Some(-1.0), None]);
        assert_eq!(seen(&back, 0.0, 0.0), Some(-1.0));
        // From the high end of `x`, `z` grows to the left.
        assert_eq!([-3.0, 1.0].map(|x| seen(&side, x, 0.0)), [Some(3.0), Some(-1.0)]);
    }

    #[test]
    fn a_section_behind_flat_shapes_is_picked_at_its_own_depth() {
        let mut scene = Scene::default();
        scene.frame_3d([0.0; 3], [4.0; 3]);
        scene.solid.section = Some(Plane { axis: 2, at: 2.0 });
        scene.disc([9.0, 9.0], 0.5, Color::WHITE);
        let mut world = World::default();
        world.show(scene, 1);
        assert_eq!(world.anchor(DVec2::ONE, 0.01), Some(Place::Flat(DVec2::ONE, Some(2.0))));
    }

    #[test]
    fn a_cut_takes_away_the_near_side_and_leaves_a_cap_of_the_right_area() {
        let world = balls(Viewpoint::new(0.0, 0.0).slice_z(-2.0));
        let frame = crate::view::paint::Camera::default().frame(world.bounds(), IVec2::splat(400));
        let blue = world.paint(&frame).iter().filter(|color| color.0[2] > 90 && color.0[0] < 30).count();
        // The plane is 1 from the centre of a ball of radius 2. The count errs by less than the cap's rim.
        let radius = 3_f64.sqrt() * frame.scale;
        assert!((blue as f64 / std::f64::consts::PI - radius * radius).abs() < radius, "{blue}");
        assert_eq!(seen(&world, 0.0, 0.0), Some(-1.0));
    }
}
