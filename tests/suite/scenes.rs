//! Depth, hexagons, polygons, sprites and annotations, as they come out in picture files.

use std::f64::consts::PI;

use siren::Viewpoint;
use siren::prelude::*;

use crate::folder::Folder;
use crate::pictures::Picture;

const DARK: [u8; 3] = [20, 22, 28];
const RED: Color = Color::rgb(255, 0, 0);
const GREEN: Color = Color::rgb(0, 255, 0);

fn painted(scene: Scene, pixels: u32) -> Picture {
    let folder = Folder::new();
    scene.save(folder.path("a.png"), pixels).unwrap();
    Picture::read(&folder, "a.png")
}

/// How many pixels' worth of red there is on a dark ground.
fn red_area(picture: &Picture) -> f64 {
    picture.pixels.iter().map(|pixel| f64::from(pixel[0] - DARK[0]) / f64::from(255 - DARK[0])).sum()
}

#[test]
fn a_concave_polygon_covers_its_area() {
    let mut scene = Scene::default();
    scene.frame([10.0, 10.0]);
    let star = (0..10).map(|k| 5.0 + [4.0, 1.5][k % 2] * DVec2::from_angle(k as f64 * PI / 5.0));
    scene.polygon(star, RED);
    // Ten triangles, each with two radii for sides.
    let (area, exact) = (red_area(&painted(scene, 200)) / 400.0, 5.0 * 4.0 * 1.5 * (PI / 5.0).sin());
    assert!((area / exact - 1.0).abs() < 1e-3, "{area}");
}

#[test]
fn a_sprite_is_upright_and_turns_with_its_heading() {
    let (folder, [red, green, clear]) = (Folder::new(), [[255, 0, 0, 255], [0, 255, 0, 255], [9, 9, 9, 0]]);
    let mut encoder = png::Encoder::new(std::fs::File::create(folder.path("s.png")).unwrap(), 2, 2);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette([red, green, clear].map(|it| it[..3].to_vec()).concat());
    encoder.set_trns([255, 255, 0].to_vec());
    encoder.write_header().unwrap().write_image_data(&[0, 1, 2, 2]).unwrap();
    let decoded = Sprite::from_png(&std::fs::read(folder.path("s.png")).unwrap()).unwrap();
    for sprite in [Sprite::new(2, &[red, green, clear, clear].concat()).unwrap(), decoded] {
        let mut scene = Scene::default();
        scene.frame([20.0, 10.0]);
        scene.sprite(&sprite, [5.0, 5.0], [8.0, 0.0]);
        scene.sprite(&sprite, [15.0, 5.0], [0.0, 8.0]);
        let picture = painted(scene, 200);
        let quarters = |left: usize| [(30, 30), (70, 30), (30, 70), (70, 70)].map(|(x, y)| picture.at(left + x, y));
        assert_eq!(quarters(0), [[255, 0, 0], [0, 255, 0], DARK, DARK]);
        assert_eq!(quarters(100), [[0, 255, 0], DARK, [255, 0, 0], DARK]);
    }
    assert!(Sprite::new(2, &[0; 12]).unwrap_err().to_string().contains("not whole rows"));
    assert!(Sprite::new(0, &[]).is_err() && Sprite::from_png(b"GIF89a").is_err());
}

#[derive(Agent, Clone)]
struct Bee {
    #[agent(position)]
    cell: IVec2,
}

#[component]
struct Hive {
    #[param]
    is_filled: bool,
    #[agents]
    bees: Population<Bee, DenseGrid2D>,
}

impl Model for Hive {
    fn init(&mut self, _: &mut Context) -> Result {
        self.bees = Population::new(DenseGrid2D::like(&Lattice::bounded(4, 4)?.hexagonal()?)?);
        Ok(())
    }

    fn view(&self, scene: &mut Scene) {
        let cell = IVec2::new(1, 1);
        match self.is_filled {
            true => scene.cells(IVec2::splat(4), |it| if it == cell { RED } else { Color::DARK }),
            false => scene.cell(cell, RED),
        }
    }
}

#[test]
fn a_cell_of_a_hexagonal_grid_is_a_regular_hexagon_in_its_place() {
    for is_filled in [false, true] {
        let picture = painted(Run::steps(1).init(Hive { is_filled, ..Hive::default() }).unwrap().scene(), 450);
        let red = (0..picture.pixels.len()).filter(|&i| picture.pixels[i] == [255, 0, 0]);
        let places = Vec::from_iter(red.map(|i| DVec2::new((i % 450) as f64 + 0.5, (i / 450) as f64 + 0.5)));
        let center = places.iter().sum::<DVec2>() / places.len() as f64;
        let tip = places.iter().map(|place| place.distance(center)).fold(0.0, f64::max);
        // Neighbours are 100 pixels apart, and odd rows are shifted by half of that.
        assert!((center.x - 200.0).abs() < 0.5 && (tip - 100.0 / 3_f64.sqrt()).abs() < 1.0, "{center} {tip}");
        assert!((places.len() as f64 - 5000.0 * 3_f64.sqrt()).abs() < 100.0, "{}", places.len());
    }
}

#[component]
struct Pair;

impl Model for Pair {
    fn view(&self, scene: &mut Scene) {
        scene.frame_3d([-4.0; 3], [4.0; 3]);
        scene.sphere([0.0, 0.0, 2.0], 1.0, RED);
        scene.sphere([0.0, 0.0, -2.0], 2.0, GREEN);
    }
}

#[test]
fn spheres_are_shaded_and_the_near_one_hides_the_far_one_until_it_is_cut_away() {
    let (run, front) = (Run::steps(1).init(Pair::default()).unwrap(), Viewpoint::new(0.0, 0.0));
    let [whole, behind, cut] =
        [front, Viewpoint::new(180.0, 0.0), front.slice_z(-2.0)].map(|it| painted(run.scene_from(it), 160));
    assert!(whole.at(80, 80)[0] > 200 && whole.at(50, 80)[1] > 100 && whole.at(20, 80) == DARK);
    assert!(whole.at(74, 74)[0] > whole.at(90, 90)[0] + 50, "the light is from the top left");
    assert!(behind.at(80, 80)[1] > 200);
    assert_eq!([cut.at(80, 80), cut.at(90, 90)], [[0, 255, 0]; 2]);
}

#[component(pde)]
struct Block {
    #[state]
    level: MeshField<3>,
}

impl Pde for Block {
    fn init(&mut self, _: &mut Context) -> Result {
        self.level = Mesh::new([4; 3], [4.0; 3])?.field(|at| at.y + 10.0 * at.z);
        Ok(())
    }
}

#[test]
fn a_field_in_space_is_drawn_by_default_in_viridis() {
    let (run, [low, high]) = (Run::steps(1).init(Block::default()).unwrap(), [[68, 1, 84], [253, 231, 37]]);
    let facing_z = painted(run.scene_from(Viewpoint::new(0.0, 0.0)), 160);
    assert_eq!([facing_z.at(140, 140), facing_z.at(140, 20)], [low, high]);
    let facing_x = painted(run.scene_from(Viewpoint::new(90.0, 0.0).slice_x(1.0)), 160);
    assert_eq!([facing_x.at(140, 140), facing_x.at(20, 20)], [low, high]);
    assert!(facing_x.pixels.len() > 160 * 160, "its colour bar is below it");
}

#[test]
fn a_scale_bar_has_its_stated_length_and_text_stays_text() {
    let mut scene = Scene::default();
    scene.frame([1000.0, 500.0]);
    scene.background(Color::rgb(255, 255, 255));
    scene.scale_bar("µm");
    scene.text([250.0, 250.0], "</text><rect width='900' height='900'/>", RED);
    let picture = painted(scene, 500);
    assert_eq!(picture.at(400, 20), [255; 3]);
    assert!((115..135).any(|y| (0..250).any(|x| picture.at(x, y)[1] < 128)));
    // 200 is the round length for a width of 1,000.
    assert_eq!((0..500).filter(|&x| picture.at(x, 238) == DARK).count(), 100);
}

#[test]
fn the_command_line_takes_a_view_and_a_slice() {
    let (folder, run) = (Folder::new(), "run spheroid --set count=500 --set side=300 --steps 1 --seed 1 --picture");
    let draw = |name: &str, options: &str| {
        folder.succeed(&format!("{run} {name} --picture-size 200 {options}"));
        Picture::read(&folder, name).pixels
    };
    let cut = draw("a.png", "--slice z");
    assert!(cut == draw("b.png", "--slice Z=0 --view 0,0"));
    assert!(cut != draw("c.png", "--slice z --view -30,10") && cut != draw("d.png", "--slice z --timestamp=min"));
    folder.fail(&format!("{run} e.png --slice w=3"), 2, "such as z=0");
    assert!(!folder.path("e.png").exists());
}
