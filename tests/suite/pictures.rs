//! Charts, pictures and animations, read back by other decoders.

use std::fs::File;
use std::io::BufReader;

use siren::prelude::*;
use siren::{Animation, Chart};

use crate::folder::Folder;

pub struct Picture {
    pub width: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub fn read(folder: &Folder, name: &str) -> Self {
        let mut reader = png::Decoder::new(BufReader::new(File::open(folder.path(name)).unwrap())).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        let pixels = bytes.chunks(info.color_type.samples()).map(|it| [it[0], it[1], it[2]]).collect();
        Self { width: info.width as usize, pixels }
    }

    pub fn at(&self, x: usize, y: usize) -> [u8; 3] {
        self.pixels[y * self.width + x]
    }
}

/// The text of an SVG document, and how many filled shapes it has.
fn svg(document: &str) -> (Vec<String>, usize) {
    let document = roxmltree::Document::parse(document).unwrap();
    let named = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    assert_eq!(named("script").count(), 0);
    (named("text").filter_map(|node| node.text()).map(String::from).collect(), named("polygon").count())
}

/// The red of the top left pixel of each frame.
fn reds(folder: &Folder, name: &str) -> Vec<u8> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    options
        .read_info(File::open(folder.path(name)).unwrap())
        .unwrap()
        .into_iter()
        .map(|frame| frame.unwrap().buffer[0])
        .collect()
}

#[test]
fn a_picture_has_each_thing_in_its_place_with_y_upward() {
    let (folder, mut scene, dark) = (Folder::new(), Scene::default(), [20, 22, 28]);
    scene.cells(IVec2::new(20, 10), |cell| if cell == IVec2::ZERO { Color::rgb(255, 0, 0) } else { Color::DARK });
    scene.cell(IVec2::new(19, 9), Color::rgb(0, 255, 0));
    scene.disc([10.0, 5.0], 2.0, Color::rgb(0, 0, 255));
    scene.point([4.0, 8.0], Color::rgb(9, 9, 9));
    scene.arrow([14.0, 2.05], [4.0, 0.0], Color::rgb(255, 255, 0));
    scene.save(folder.path("a.png"), 200).unwrap();

    let picture = Picture::read(&folder, "a.png");
    assert_eq!((picture.width, picture.pixels.len()), (200, 200 * 100));
    let places = [(0, 99), (9, 90), (10, 90), (199, 0), (100, 50), (118, 50), (121, 50), (40, 20), (150, 79)];
    let colors =
        [[255, 0, 0], [255, 0, 0], dark, [0, 255, 0], [0, 0, 255], [0, 0, 255], dark, [9, 9, 9], [255, 255, 0]];
    assert_eq!(places.map(|(x, y)| picture.at(x, y)), colors);
}

#[test]
fn an_animation_has_its_frames_in_order_and_appears_only_when_finished() {
    let folder = Folder::new();
    let mut film = Animation::new(folder.path("a.gif"), 32).unwrap();
    for red in [10, 200, 90] {
        let mut scene = Scene::default();
        scene.cells(IVec2::ONE, |_| Color::rgb(red, 0, 0));
        film.add(scene).unwrap();
    }
    assert!(!folder.path("a.gif").exists());
    film.finish().unwrap();
    assert_eq!(reds(&folder, "a.gif"), [10, 200, 90]);

    folder.succeed("run life --set width=32 --set height=32 --steps 90 --picture b.gif --frames 10 --picture-size 64");
    folder.succeed("run life --set width=32 --set height=32 --steps 3 --picture c.gif");
    assert_eq!([reds(&folder, "b.gif").len(), reds(&folder, "c.gif").len()], [10, 4]);
}

#[test]
fn a_log_scale_has_ticks_at_powers_of_ten() {
    let (texts, _) = svg(&Chart::new("t", "y").line("a", [(0.0, 1.0), (1.0, 1000.0)]).with_log_scale().to_svg());
    assert!(["10", "100"].iter().all(|tick| texts.iter().any(|text| text == tick)), "{texts:?}");
}

#[test]
fn users_text_stays_text_in_a_chart() {
    let hostile = "</text><script>&\x1b\u{ffff}";
    let chart = Chart::new(hostile, "y")
        .with_title(hostile)
        .line(hostile, [(0.0, 1.0), (1.0, f64::NAN)])
        .points("b", [(2.0, 3.0)]);
    let (texts, _) = svg(&chart.to_svg());
    assert_eq!(texts.iter().filter(|text| text.starts_with("</text><script>&\\u{1b}")).count(), 3);
    chart.save(Folder::new().path("a.png")).unwrap();
}

#[test]
fn plot_draws_the_models_own_plots_or_what_is_saved_with_a_band_for_replicates() {
    let folder = Folder::new();
    let plot = |arguments: &str| {
        folder.succeed(&format!("run {arguments} --seed 1 --plot a.svg --force"));
        svg(&folder.read("a.svg"))
    };
    let has = |texts: &[String], wanted: &[&str]| wanted.iter().all(|word| texts.iter().any(|text| text == word));
    let (texts, bands) = plot("lotka-volterra");
    assert!(
        has(&texts, &["Populations", "Phase", "time", "density", "prey", "predators", "15"]) && bands == 0,
        "{texts:?}"
    );
    assert_eq!(plot("dimer --reps 20").1, 2);
    let (texts, bands) = plot("sir --set width=50 --set height=50 --reps 5 --save infected --plot-log");
    assert!(has(&texts, &["sir.infected", "10", "100", "1000"]) && bands == 1, "{texts:?}");

    // The text of a PNG is drawn in a font that Siren carries.
    folder.succeed("run dimer --plot a.png");
    let picture = Picture::read(&folder, "a.png");
    assert!((0..100).any(|y| (0..picture.width).any(|x| picture.at(x, y) == [20, 22, 28])), "it has no title");
}

#[test]
fn drawing_leaves_a_run_alone_and_does_not_depend_on_threads() {
    let (folder, arguments) = (Folder::new(), "run boids --set count=2000 --steps 12 --seed 2");
    let digest = folder.digest(arguments);
    for (threads, name) in [(1, "a"), (3, "b")] {
        assert_eq!(
            folder.digest(&format!("{arguments} --threads {threads} --plot {name}.svg --picture {name}.png")),
            digest
        );
    }
    assert!(folder.read("a.svg") == folder.read("b.svg"));
    assert!(Picture::read(&folder, "a.png").pixels == Picture::read(&folder, "b.png").pixels);
}

#[test]
fn what_cannot_be_drawn_is_refused_and_no_file_is_lost() {
    let folder = Folder::new();
    folder.write("old.png", "precious");
    for (arguments, words) in [
        ("--plot old.png", "already exists"),
        ("--picture old.png", "already exists"),
        ("--plot a.pdf", "must end in .svg or .png"),
        ("--picture a.svg", "must end in .png or .gif"),
        ("--plot a.png --picture ./a.png", "a file of its own"),
        ("--plot a.svg --out a.svg", "a file of its own"),
        ("--picture a.png --picture-size 100000", "from 16 to 4096"),
        ("--picture nowhere/a.png", "folder does not exist"),
    ] {
        folder.fail(&format!("run plodder {arguments}"), 2, words);
    }
    assert!(!folder.path("started").exists());
    folder.fail("run plodder --picture old.png --force", 1, "draws nothing");
    assert_eq!(folder.read("old.png"), "precious");
}

#[test]
fn a_plot_has_nothing_of_a_model_that_was_solved_earlier_in_the_process() {
    let folder = Folder::new();
    let mut command = folder.command("run van-der-pol --steps 3 --seed 1 --plot chart.svg");
    assert!(command.env("PROBE_SOLVES_FIRST", "lotka-volterra").output().unwrap().status.success());
    let (words, _) = svg(&folder.read("chart.svg"));
    assert!(words.contains(&"Motion".into()) && !words.contains(&"Populations".into()), "{words:?}");
}
