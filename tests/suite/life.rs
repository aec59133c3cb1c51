//! The gallery's `life` against `data/life`, and the reader of its patterns.

use proptest::prelude::*;
use siren::Pattern;
use siren::prelude::*;

use crate::support::{assert_fails, cases, gallery, levels, table};

#[test]
fn life_matches_every_reference_generation_and_grid() {
    let (mut grids, files) = (0, std::fs::read_dir("data/life").unwrap().map(|file| file.unwrap().file_name()));
    for (name, rows, columns) in
        [("glider", 7, 9), ("gosper_gun", 100, 100), ("r_pentomino", 640, 640), ("soup_67x131", 67, 131)]
    {
        let (mut problem, pattern) = (gallery("life"), format!("data/life/{name}.rle"));
        assert!(std::fs::read_to_string(&pattern).unwrap().contains(&format!("{rows} rows by {columns} columns")));
        problem.set("width", columns).unwrap().set("height", rows).unwrap().set("pattern", pattern).unwrap();
        // The scalar reference would take minutes over the largest.
        for level in levels().into_iter().skip(usize::from(rows > 100 && levels().len() > 1)) {
            let mut run = Run::steps(u64::MAX).simd(level).save_at(SaveAt::Never).init(&problem).unwrap();
            for row in table(&format!("life/{name}")) {
                while run.steps() < row["generation"].parse().unwrap() {
                    run.step().unwrap();
                }
                let found = ["alive", "index_sum"].map(|output| run.value(output).unwrap().to_string());
                assert_eq!(
                    found,
                    ["population", "index_sum"].map(|column| row[column].clone()),
                    "{name} at {}",
                    run.steps()
                );
                if let Ok(grid) = std::fs::read_to_string(format!("data/life/{name}.gen{}.txt", run.steps())) {
                    let expected: Vec<_> = grid.lines().flat_map(str::chars).map(|cell| cell == 'O').collect();
                    assert_eq!(run.get::<Vec<bool>>("life.cells.value").unwrap(), expected);
                    grids += 1;
                }
            }
        }
    }
    assert_eq!(grids, levels().len() * files.filter(|name| name.to_string_lossy().contains(".gen")).count());
}

const GLIDER: &str = "#N glider\nx = 3, y = 3, rule = B3/S23\nbo$2bo$3o!\n";

fn live_cells(text: &str) -> Result<Vec<IVec2>> {
    let mut grid = CellGrid::bounded(12, 12, false)?;
    grid.place(&text.parse()?, IVec2::ZERO)?;
    Ok(grid.iter().filter(|cell| cell.1).map(|cell| cell.0).collect())
}

#[test]
fn a_pattern_reads_the_same_however_it_was_saved() {
    let glider = [(1, 0), (2, 1), (0, 2), (1, 2), (2, 2)].map(IVec2::from);
    for text in [
        GLIDER,
        &GLIDER.replace('\n', "\r\n"),
        &GLIDER.replace('\n', "\r"),
        &GLIDER.replace('\n', "\n\n  "),
        &GLIDER.to_uppercase(),
        &format!("\u{feff}{GLIDER}"),
        &format!("My glider, from Bob!\n{GLIDER}That is all."),
        "x=3,y=3\nbob$2\nbo $ 3o$!",
        "x = 3; y = 3; rule = B3/S23:T9,7\n#C a remark\nbo$bbo$ooo!",
        "bo$2bo$3o!",
    ] {
        assert_eq!(live_cells(text).unwrap(), glider, "{text:?}");
    }
    assert_eq!(live_cells("o3$10bo!").unwrap(), [IVec2::ZERO, IVec2::new(10, 3)]);
}

#[test]
fn a_malformed_pattern_says_where_and_why() {
    assert_fails(live_cells("x = 3, y = 3\nbo$2bo$3"), &["does not end with `!`"]);
    assert_fails(live_cells(""), &["does not end with `!`"]);
    assert_fails(live_cells("x = 3, y = 3\nbo$\n2bz!"), &["line 3", "not 'z'"]);
    assert_fails(live_cells("x = 3, y = 3\n4o!"), &["line 2", "outside the pattern's 3 × 3"]);
    assert_fails(live_cells("x = 3, y = 3\n3$o!"), &["outside"]);
    assert_fails(live_cells("#C\nx = 3, y = many\no!"), &["line 2", "write the header as"]);
    assert_fails(live_cells("99999999999999999999o!"), &["outside"]);
    assert_fails(live_cells("x = 900000000, y = 1\n900000000o!"), &["does not fit", "12 × 12"]);
    assert_fails(Pattern::load("data/life/none.rle"), &["cannot read `data/life/none.rle`"]);
    if cfg!(unix) {
        assert_fails(Pattern::load("/dev/zero"), &["over the limit of 64 MiB"]);
    }
}

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn a_pattern_that_parses_fits_its_own_size(text in prop::collection::vec(
        prop::sample::select(vec!["x", "y", "=", ",", "3", "999999999", "b", "o", "$", "!", "\n", "#", " ", "é", "x=2,y=2\n"]), 0..14,
    )) {
        let Ok(pattern) = text.concat().parse::<Pattern>() else { return Ok(()) };
        let size = pattern.size().clamp(IVec2::ONE, IVec2::splat(50));
        let placed = CellGrid::bounded(size.x, size.y, false).unwrap().place(&pattern, IVec2::ZERO);
        prop_assert_eq!(placed.is_ok(), pattern.size().max_element() <= 50);
    }
}
