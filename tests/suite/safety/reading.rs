//! Files that are easy to misread.

use proptest::prelude::*;
use siren::prelude::*;
use siren::{Gaps, Pattern};

use crate::folder::Folder;
use crate::loading::{drive, load_edges};
use crate::support::{assert_fails, assert_near, cases};

/// Holds 4 until t = 2, and 8 from t = 3.
const HELD: [f64; 7] = [4.0, 4.0, 4.0, 4.0, 0.0, 0.0, 8.0];

fn held(contents: &str) -> Result<Vec<f64>> {
    drive(contents, |series| series)
}

#[component(ode)]
struct Pond {
    #[input(unit = "mm/day")]
    rain: f64,
    #[state(unit = "mm")]
    depth: f64,
}

impl Ode for Pond {
    fn rates(&self, _: f64, rate: &mut PondState) {
        rate.depth = self.rain;
    }
}

/// The integral of a series from 0 to 8.
fn depth(contents: &str, adjust: impl Fn(TimeSeries) -> TimeSeries, timescale: f64) -> Result<f64> {
    let folder = Folder::new();
    let problem = connect! {
        #[timescale(timescale)]
        let rain: TimeSeries = adjust(TimeSeries::new(folder.write("rain.csv", contents), "rain"));
        let pond: Pond;
        rain.value -> pond.rain;
    };
    Run::until(8.0).solve(problem)?.last("depth")
}

#[component(ode)]
#[allow(non_snake_case)]
struct Infection {
    #[param(default = 1.0, unit = "1/day")]
    k: f64,
    #[state(init = 1.0)]
    T: f64,
    #[state(init = 2.0, unit = "mL")]
    V: f64,
}

impl Ode for Infection {
    fn rates(&self, _: f64, rate: &mut InfectionState) {
        rate.T = -self.k * self.T;
    }
}

/// Each observation that a fit takes from a file, as `variable@time=value`.
fn observed(contents: &str, adjust: fn(Fit) -> Fit) -> Result<Vec<String>> {
    let folder = Folder::new();
    let fit = adjust(Fit::to_data(folder.write("d.csv", contents)).vary("k", 0.1..=2.0).evaluations(1));
    let table = Study::new(Infection::default(), Run::default()).fit(&fit)?.comparison;
    Ok(table.rows().map(|row| format!("{}@{}={}", row[0], row[1], row[2]).replace("infection.", "")).collect())
}

#[test]
fn the_times_are_chosen_by_name_and_by_what_they_hold() -> Result {
    for contents in [
        "date,T,rain\n2024-03-01,11,4\n2024-03-03,12,0\n2024-03-04,19,8",
        "T,day,rain\n11,0,4\n12,2,0\n19,3,8",
        "when,T,rain\n2024-03-01,11,4\n2024-03-03,12,0\n2024-03-04,19,8",
        "T,rain\n0,4\n2,0\n3,8",
        "day,date,rain\nFri,2024-03-01,4\nSun,2024-03-03,0\nMon,2024-03-04,8",
        "year,day,date,rain\n2024,1,2024-03-01,4\n2024,3,2024-03-03,0\n2024,4,2024-03-04,8",
        "t,date,rain\n0,2024-03-01,4\n2,2024-03-03,0\n3,2024-03-04,8",
        "date,rain\n30/12/69,4\n01/01/70,0\n02/01/70,8",
        "date,rain\n30/12/99,4\n01/01/00,0\n02/01/00,8",
        "datetime,rain\n2024-03-01 00:00:00+00:00,4\n2024-03-03 00:00:00+00:00,0\n2024-03-04 00:00:00+00:00,8",
        "timestamp,rain\n2024-03-29T00:00:00+01:00,4\n2024-03-31T00:00:00+01:00,0\n2024-04-01T01:00:00+02:00,8",
        ",rain\n2024-03-01,4\n2024-03-03,0\n2024-03-04,8",
        "t,rain\n0,4\n2,0\n3,8\nTotal,12\n,\n",
    ] {
        assert_eq!(held(contents)?, HELD, "{contents}");
    }
    assert_eq!(observed("day,T,V\n0,5,7\n2,9,8", |fit| fit)?, ["T@0=5", "T@2=9", "V@0=7", "V@2=8"]);
    assert_eq!(observed("month,V\n2024-01,7\n2024-03,8", |fit| fit)?, ["V@0=7", "V@60=8"]);

    let two = "date,time,rain\n2024-03-01,0,4\n2024-03-03,48,0\n2024-03-04,72,8";
    assert_fails(held(two), &["either `date` or `time` could hold the times", "`time_column`"]);
    assert_eq!(drive(two, |series| series.with_time_column("date"))?, HELD);
    assert_fails(observed("t,day,V\n0,1,7\n5,2,8", |fit| fit), &["`t` or `day`", "--time-column"]);
    assert_eq!(observed("t,day,V\n0,1,7\n5,2,8", |fit| fit.time_column("day"))?, ["V@1=7", "V@2=8"]);
    assert_fails(held("T,rain\n12,4\n9,0\n14,8"), &["may not be times"]);
    assert_fails(observed("T,V\n1,7\n2,8", |fit| fit), &["there is no column `t`"]);
    Ok(())
}

#[test]
fn a_date_and_a_time_of_day_are_read_together() -> Result {
    let expected = [4.0, 0.0, 0.0, 8.0, 8.0, 8.0, 8.0];
    for (header, [a, b]) in [
        ("time", ["0600", "1800"]),
        ("Time", ["06:00", "18:00"]),
        ("time", ["6:00 AM", "6:00 PM"]),
        ("hour", ["6", "18"]),
    ] {
        assert_eq!(
            held(&format!("date,{header},rain\n2024-03-01,{a},4\n2024-03-01,{b},0\n2024-03-02,{b},8"))?,
            expected
        );
    }
    let short = "date,time,rain\n2024-03-01,600,4\n2024-03-01,1800,0\n2024-03-02,1800,8";
    assert_fails(held(short), &["both as `date+time`"]);
    assert_eq!(drive(short, |series| series.with_time_column("date+time"))?, expected);
    Ok(())
}

#[test]
fn names_keep_their_signs_and_the_places_of_their_digits() -> Result {
    let folder = Folder::new();
    for [a, b] in [["65+", "<65"], ["CD4+", "CD4-"], ["14", "1-4"], ["1.4", "1-4"], ["Km", "KM"]] {
        let value = |contents: String, column| {
            Run::until(0.0).solve(TimeSeries::new(folder.write("s.csv", contents), column))?.last::<f64>("value")
        };
        let matrix =
            |contents: String, labels: &[&str]| siren::load_matrix(folder.write("m.csv", contents), labels, labels);
        assert_eq!([value(format!("t,{a},{b}\n0,1,2"), a)?, value(format!("t,{a},{b}\n0,1,2"), b)?], [1.0, 2.0]);
        assert_eq!(matrix(format!(",{b},{a}\n{a},1,2\n{b},3,4"), &[a, b])?, [[2.0, 1.0], [4.0, 3.0]]);
        if !a.eq_ignore_ascii_case(b) {
            assert_fails(value(format!("t,{b}\n0,2"), a), &["there is no column"]);
            assert_fails(matrix(format!(",{b}\n{b},1"), &[a]), &["there is no column"]);
        }
    }
    Ok(())
}

#[test]
fn a_matrix_from_r_is_read_by_the_names_of_its_rows() -> Result {
    let (folder, ages) = (Folder::new(), ["0-17", "65+"]);
    let load = |last: &str| {
        siren::load_matrix(
            folder.write("m.csv", format!("\"\",\"X0.17\",\"X65.\"\n\"0-17\",1,2\n\"{last}\",3,4")),
            &ages,
            &ages,
        )
    };
    assert_eq!(load("65+")?, [[1.0, 2.0], [3.0, 4.0]]);
    assert_fails(load("65-"), &["there is no column `65+`"]);
    Ok(())
}

#[test]
fn the_units_in_headers_are_checked() -> Result {
    let plain = |series| series;
    assert_near(depth("time (days),rain (mm/d)\n0,2\n8,2", plain, 1.0)?, 16.0, 1e-9);
    assert_fails(depth("t,rain (m/day)\n0,2\n8,2", plain, 1.0), &["`m/day`", "`pond.rain` is in `mm/day`"]);
    let hours = "time (h),rain\n0,2\n96,0\n192,0";
    assert_fails(depth(hours, plain, 1.0), &["times are in `h`", "`mm/day`", "timescale"]);
    assert_near(depth(hours, plain, 1.0 / 24.0)?, 8.0, 1e-9);
    assert_fails(observed("time (h),V\n0,1", |fit| fit), &["times are in `h`", "`1/day`"]);
    assert_fails(observed("t,V (L)\n0,1", |fit| fit), &["is in `mL`"]);
    let design = |contents| {
        Study::new(Infection::default(), 1).plan(&Sweep::default().design(Folder::new().write("d.csv", contents)))
    };
    assert!(design("k (1/d)\n1\n2")?.starts_with("2 runs"));
    assert_fails(design("k (1/h)\n1\n2"), &["is in `1/day`"]);
    Ok(())
}

#[test]
fn a_long_gap_is_reported_and_filled_as_the_user_says() -> Result {
    let contents = "t,rain\n0,6\n1,\n2,NA\n3,\n4,\n5,\n6,0\n7,1\n8,1";
    assert_fails(
        depth(contents, |series| series, 1.0),
        &["line 3", "5 cells in a row have no value, from t = 1 to 5", "`gaps`"],
    );
    for (gaps, expected) in [(Gaps::Hold, 37.0), (Gaps::Zero, 7.0), (Gaps::Interpolate, 22.0)] {
        assert_near(depth(contents, |series| series.with_gaps(gaps), 1.0)?, expected, 1e-9);
    }
    Ok(())
}

#[test]
fn two_rows_at_one_time_are_a_step() -> Result {
    for contents in ["t,rain\n0,0\n2,4\n2,0\n8,6", "t,rain\n8,6\n2,0\n2,4\n0,0"] {
        assert_eq!(drive(contents, TimeSeries::interpolated)?, [0.0, 1.0, 2.0, 3.0, 0.0, 0.5, 1.0]);
        assert_near(depth(contents, TimeSeries::interpolated, 1.0)?, 4.0 + 18.0, 22e-4);
    }
    assert_eq!(held("t,rain\n0,4\n2,4\n2,0\n3,8")?, HELD);
    Ok(())
}

#[test]
fn a_last_row_of_totals_is_not_a_record() -> Result {
    #[derive(Record, Clone)]
    struct Band {
        name: String,
        people: u32,
    }
    let count = |contents| Band::load_all(Folder::new().write("b.csv", contents)).map(|bands| bands.len());
    assert_eq!(count("name,people\nyoung,2\nold,3\nTotal,5\n")?, 2);
    assert_eq!(count("\"\",\"name\",\"people\"\r\n\"1\",\"young\",2\r\n\"2\",\"TOTAL:\",2\r\n")?, 1);
    assert_eq!(count("name,people\nyoung,2\nTotal loss,3")?, 2);
    Ok(())
}

#[test]
fn an_edge_list_from_a_public_collection_is_read() -> Result {
    let pairs = |contents| {
        load_edges::<()>(contents).map(|edges| Vec::from_iter(edges.iter().map(|(a, b, link)| (*a, *b, link.weight))))
    };
    for contents in [
        "# Directed graph: toy.txt\n# Nodes: 3 Edges: 4\n# FromNodeId\tToNodeId\n10\t20\n20\t10\n30\t30\n20\t30\n",
        "% sym unweighted\n% 2 3 3\n10 20\n# more\n20 30 \n",
        "%%MatrixMarket matrix coordinate pattern symmetric\n30 30 2\n10 20\n20 30",
        "10,20\r\n20,30",
        "#source,target\n10,20\n20,30",
    ] {
        assert_eq!(pairs(contents)?, [(10, 20, 1.0), (20, 30, 1.0)], "{contents}");
    }
    assert_eq!(pairs("10 20 0.5")?, [(10, 20, 0.5)]);
    assert_fails(pairs("from,to\n10,20\n#N/A,30"), &["line 3", "#N/A"]);
    assert_eq!(pairs("# src dst time\n10 20 1700000000")?, [(10, 20, 1.0)]);

    let folder = Folder::new();
    folder.write("p.csv", "id,state\n0,infected\n1,susceptible");
    folder.write("c.txt", "0 1\n1 0\n1 1");
    let log = folder.run("run outbreak --set people_file=p.csv --set contacts_file=c.txt").err;
    assert!(log.contains("dropped 1 edge from a node to itself and 1 edge listed again"), "{log}");
    Ok(())
}

#[test]
fn its_own_table_of_agents_loads_after_births_in_a_pass() -> Result {
    #[derive(Agent, Clone)]
    struct Yeast {
        size: f64,
    }
    #[component]
    struct Culture {
        #[param]
        file: Option<String>,
        #[agents]
        cells: Population<Yeast>,
        #[output(self.cells.len())]
        count: usize,
    }
    impl Model for Culture {
        fn init(&mut self, _: &mut Context) -> Result {
            match &self.file {
                Some(file) => self.cells.load(file),
                None => self.cells.spawn_batch(3, || Yeast { size: 1.0 }),
            }
        }
        fn step(&mut self, ctx: &mut Context) -> Result {
            self.cells.update(ctx, |me, _| me.spawn(Yeast { size: 1.0 }))
        }
    }
    let folder = Folder::new();
    Study::new(Culture::default(), Run::until(2.0).save(["cells"]).save_at([2.0])).write(folder.path("r.csv"))?;
    // With the same seed, the same mothers would give their new children the same ids.
    let again = Culture { file: Some(folder.path("r.csv").display().to_string()), ..Culture::default() };
    let sizes: ById<f64> = Run::steps(2).save(["cells"]).solve(again)?.last("cells.size")?;
    assert!(sizes.ids().len() == 48 && sizes.ids().is_sorted_by(|a, b| a < b));
    Ok(())
}

#[test]
fn patterns_are_read_with_any_usual_letters() -> Result {
    let glider: Pattern = "x = 3, y = 3\nbo$2bo$3o!".parse()?;
    for text in [
        "x = 0, y = 0\nbo$2bo$3o!",
        "x = 3, y = 3\n.A$2.A$3A!",
        "x = 3, y = 3\nbx$2by$3x!",
        "!Name: Glider\n.O.\n..O\nOOO\n",
    ] {
        assert_eq!(text.parse::<Pattern>()?, glider, "{text}");
    }
    assert_fails("x = 3, y = 1\n.AB!".parse::<Pattern>(), &["`B` is a state other than"]);
    assert_eq!(Pattern::load(Folder::new().write("g.rle", "\u{feff}bo$2bo$3o!"))?, glider);
    assert_fails(Pattern::load(Folder::new().write("g.rle", b"#C \xe9\nbo!")), &["g.rle", "save it as UTF-8"]);
    Ok(())
}

proptest! {
    #![proptest_config(cases(150))]

    /// The days of December and January, with two digits for the year.
    #[test]
    fn short_years_run_on_across_any_new_year(year in 0..100_u32, first in 29..=31_u32) {
        let day = |k: u32| match first + k {
            day @ ..=31 => format!("{day}.12.{year:02}"),
            day => format!("{}.01.{:02}", day - 31, (year + 1) % 100),
        };
        prop_assert_eq!(held(&format!("date,rain\n{},4\n{},0\n{},8", day(0), day(2), day(3)))?, HELD);
    }
}
