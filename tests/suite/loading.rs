//! Agents, edges, time series and parameters from files.

use proptest::prelude::*;
use siren::prelude::*;

use crate::folder::Folder;
use crate::support::{Decay, Summer, assert_fails, assert_near, cases};

#[derive(Choice, Clone, Copy, Debug, PartialEq)]
pub enum Coat {
    DarkBrown,
    White,
}

#[derive(Agent, Clone, Debug, PartialEq)]
pub struct Hare {
    #[agent(position)]
    pos: Vec2,
    #[agent(column = "body mass", unit = "kg")]
    mass: f64,
    coat: Coat,
    name: String,
    tagged: bool,
    mother: Option<AgentId>,
    #[agent(default = 2)]
    litters: u32,
    #[agent(default)]
    trail: std::collections::VecDeque<Vec2>,
}

pub const HARES: &str = "id,x,y,body mass,coat,name,tagged,mother\n7,1.5,2,1234.5,dark_brown,Zoë,true,\n3,0.25,8,2.125,white,\"a,b\",false,7\n";

pub fn load_hares(contents: impl AsRef<[u8]>) -> Result<Vec<(u64, Hare)>> {
    let mut hares = Population::<Hare, _>::new(Field2D::bounded(10.0, 10.0)?);
    hares.load(Folder::new().write("hares.csv", contents))?;
    Ok(hares.iter().map(|hare| (hare.id.get(), hare.to_agent())).collect())
}

#[test]
fn files_as_people_save_them_read_like_a_clean_one() -> Result {
    let hare = |pos, mass, coat, name: &str, tagged, mother| Hare {
        pos,
        mass,
        coat,
        name: name.into(),
        tagged,
        mother,
        litters: 2,
        trail: [].into(),
    };
    let expected = [
        (3, hare(Vec2::new(0.25, 8.0), 2.125, Coat::White, "a,b", false, Some(AgentId::new(7)))),
        (7, hare(Vec2::new(1.5, 2.0), 1234.5, Coat::DarkBrown, "Zoë", true, None)),
    ];
    let tabs = HARES.replace(',', "\t").replace("a\tb", "a,b");
    let utf16: Vec<u8> = format!("\u{feff}{tabs}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        HARES.to_owned(),
        format!("\u{feff}{}", HARES.replace('\n', "\r\n")),
        HARES.replace('\n', "\r"),
        HARES.trim_end().to_owned(),
        tabs,
        HARES.replace("id,", "Hare ID,"),
        "\"id\" \"x\" \"y\" \"body.mass\" \"coat\" \"name\" \"tagged\" \"mother\"\n\"1\" 7 1.5 2 1234.5 \"dark_brown\" \"Zoë\" TRUE NA\n\"2\" 3 0.25 8 2.125 \"white\" \"a,b\" FALSE 7\n".into(),
        format!("Hares, by coat and name,,\n# the \"id\" is a tag\n\n{}", HARES.replace('\n', ",,\n,,,\n\n")),
        "sep=;\nID;Pos.X;POS_Y;Body Mass (kg);Coat;Name;Tagged;Mother;Notes\n7;1,5;2;1.234,5;Dark Brown;Zoë;YES;NA;\"two\nlines\"\n3;0,25;8;2,125;WHITE;a,b;no;7;\n".into(),
        "\"\",\"name\",\"id\",\"pos\",\"body.mass\",\"coat\",\"tagged\",\"mother\",\"litters\"\n\"1\",\"Zoë\",7e+00,\"[1.5, 2]\",\"1,234.5\",\"DarkBrown\",TRUE,NA,NA\n\"2\",\"a,b\", 3 ,\"0.25,8\",2.125,\"white\",FALSE,7.0,2\n".into(),
    ];
    for contents in variants.into_iter().map(String::into_bytes).chain([utf16]) {
        assert_eq!(load_hares(&contents)?, expected, "{}", String::from_utf8_lossy(&contents));
    }
    Ok(())
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_with_its_line_and_column() {
    for (old, new, words) in [
        ("\n3,", "\n\n7,", "hares.csv`, line 4, column 1 (`id`): the id 7 was given to two agents"),
        ("\n3,", "\r\n-3,", "line 3, column 1 (`id`)"),
        ("2.125", "heavy", "line 3, column 4 (`body mass`): `heavy` is not a number"),
        ("2.125", "1/12", "line 3, column 4 (`body mass`): `1/12` is not a number"),
        ("2.125", "", "line 3, column 4 (`body mass`): the cell is empty"),
        ("2.125", "NA", "the value is missing"),
        ("2.125", "1e999", "not a finite number"),
        ("white", "whtie", "line 3, column 5 (`coat`): there is no choice `whtie`; did you mean `white`?"),
        ("false,7", "false,7,9", "line 3, column 9: the header has only 8 columns"),
        ("Zoë", "\"Zoë\"\"", "line 2"),
        ("\"a,b\"", "\"a,b", "line 3, column 6 (`name`): a quote is never closed"),
        (HARES, "x,y,body mass,coat,name,tagged,\"notes\n1,1,1,white,a,1", "line 1: a quote is never closed"),
        ("\n3,", "\n1.23457E+15,", "may have lost its last digits"),
        (
            "Zoë,true,\n3,0.25,8,2.125,white,\"a,b\"",
            "\"Al,true,\n3,1,8,2,white,\"Cy",
            "line 2, column 6 (`name`): a quote is not closed until",
        ),
        ("tagged,", "Coat,", "line 1, column 7 (`Coat`): column 5 has this name too"),
        (",y,", ",why,", "line 1: there is no column `pos.y` or `y`"),
        ("coat", "fur", "there is no column `coat`"),
        ("body mass", "body mass (g)", "the field `mass` is in `kg`"),
        (HARES, "\n\n", "it is empty"),
        ("id,", "PK\x03\x04", "save it as CSV"),
    ] {
        assert_fails(load_hares(HARES.replace(old, new)), &[words]);
    }
    assert_fails(
        load_hares("id\tx\ty\tbody mass\tcoat\tname\ttagged\n1\t1\t1\t1,234\twhite\ta\t1"),
        &["could be 1234 or 1.234"],
    );
    assert_fails(load_hares("pos,body mass,coat,name,tagged\n\"[1/12, 3]\",1,white,a,1"), &["`1/12` is not a number"]);
    let latin: Vec<u8> = HARES.chars().map(|c| c as u8).collect();
    assert_fails(load_hares(latin), &["hares.csv`: it is not UTF-8 text; save it as UTF-8"]);
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn any_values_come_back_exactly_under_any_separator(
        rows in prop::collection::btree_map(0..1_u64 << 60, (prop_oneof![prop::num::f64::NORMAL, -9999.0..9999.0], "[a-z]([ -~\n]{0,6}[a-z])?"), 0..8),
        separator in prop::sample::select(&b",;\t|"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["name", "id", "body_mass", "x", "y", "coat", "tagged"])?;
        for (id, (mass, name)) in rows.iter().rev() {
            writer.write_record([name, &id.to_string(), &format!("{mass:?}"), "0.5", "1", "white", "0"])?;
        }
        let read = load_hares(writer.into_inner()?)?.into_iter().map(|(id, hare)| (id, (hare.mass, hare.name)));
        prop_assert_eq!(Vec::from_iter(read), Vec::from_iter(rows));
    }
}

#[derive(Agent, Clone)]
pub struct Node {}

pub fn load_edges<L: siren::spaces::Label + PartialEq>(contents: impl AsRef<[u8]>) -> Result<Vec<(u64, u64, Link<L>)>> {
    let (folder, mut nodes) = (Folder::new(), Population::<Node, Network<L>>::default());
    nodes.load(folder.write("nodes.csv", "id\n10\n30\n20"))?;
    nodes.load_edges(folder.write("edges.csv", contents))?;
    Ok(nodes.edges().map(|edge| (edge.from.get(), edge.to.get(), edge.link.clone())).collect())
}

#[test]
fn edges_keep_the_files_ids() -> Result {
    assert_eq!(
        load_edges::<()>("from,to,weight\n30,10,0.5\n20,30,2\n10,30,0.5")?,
        [(30, 10, 0.5.into()), (20, 30, 2.0.into())]
    );
    assert_eq!(load_edges("Source;Target;Label\n10;20;White")?, [(10, 20, Link { weight: 1.0, label: Coat::White })]);
    for (contents, words) in [
        ("from,to\n10,20\n20,21", "edges.csv`, line 3, column 2 (`to`): there is no agent with id 21"),
        ("from,to,weight\n10,20,1\n20,10,2", "line 3, column 2 (`to`): 20 and 10 are already linked"),
        ("from,until\n10,20", "no column `to` or `target`"),
    ] {
        assert_fails(load_edges::<()>(contents), &[words]);
    }
    Ok(())
}

/// On a chain with no recovery, everyone up to the break is infected in turn.
#[test]
fn the_outbreak_reads_its_people_and_contacts() {
    let folder = Folder::new();
    folder.write(
        "p.csv",
        "id,age,state\n5,30,infected\n9,4,susceptible\n2,71,susceptible\n8,50,recovered\n1,,susceptible",
    );
    folder.write("c.csv", "from,to,weight\n5,9,1\n2,9,3\n2,8,1\n8,1,1");
    folder.succeed("run outbreak --set people_file=p.csv --set contacts_file=c.csv --set recovery=0 --set transmission=50 --out r.csv");
    let cases: Vec<_> =
        folder.rows("r.infections.csv").iter().map(|row| format!("{} by {}", row["id"], row["by"])).collect();
    assert_eq!(cases, ["5 by ", "9 by 5", "2 by 9"]);
    folder.fail("run outbreak --set people_file=c.csv", 2, "`c.csv`, line 1: there is no column `state`");
}

/// The series at t = 0, 0.5, .. 3, as a model with that time step is given it.
pub fn drive(contents: impl AsRef<[u8]>, adjust: fn(TimeSeries) -> TimeSeries) -> Result<Vec<f64>> {
    let folder = Folder::new();
    let problem = connect! {
        let rain: TimeSeries = adjust(TimeSeries::new(folder.write("rain.csv", contents), "rain"));
        #[timestep(0.5)]
        let sum: Summer;
        rain.value -> sum.u;
    };
    Ok(Run::steps(7).solve(problem)?.series("sum.u")?.split_off(1))
}

#[test]
fn a_time_series_holds_or_interpolates_and_reads_any_clear_date() -> Result {
    let clean = "t,rain\n0,4\n1,NA\n2,0\n3,8";
    assert_eq!(drive(clean, TimeSeries::interpolated)?, [4.0, 3.0, 2.0, 1.0, 0.0, 4.0, 8.0]);
    for dates in [
        ["0", "2", "3"],
        ["45350", "45352", "45353"],
        ["20240228", "20240301", "20240302"],
        ["2024-02-28", "2024-03-01", "2024-03-02"],
        ["28/02/2024", "1/3/2024", "02/03/2024"],
        ["2/28/24", "3/1/24", "3/2/24"],
        ["28.02.2024 06:00", "01.03.2024 06:00", "02.03.2024 06:00"],
        ["28-Feb-24", "1 March 2024", "Mar 2, 2024"],
        ["2024-02-28T00:00:00Z", "2024-03-01 00:00:00", "2024/03/02"],
    ] {
        let contents = format!("Date;Rain (mm)\n{};0\n{};4\n{};8", dates[1], dates[0], dates[2]);
        assert_eq!(drive(contents, |series| series)?, [4.0, 4.0, 4.0, 4.0, 0.0, 0.0, 8.0], "{dates:?}");
    }
    assert_eq!(
        drive("date,rain\n2024-01-01,1\n2024-01-05,2", |series| series.with_origin("2024-01-03"))?[3..5],
        [1.0, 2.0]
    );
    for (contents, words) in [
        (
            "date,rain\n01/01/2024,1\n02/01/2024,2",
            "line 3, column 1 (`date`): either the day or the month could come first",
        ),
        ("date,rain\n13/01/2024,1\n01/14/2024,2", "some dates have the day first"),
        ("date,rain\n2024-01-01,1\n2024-02-30,2", "line 3, column 1 (`date`): `2024-02-30` is not a date"),
        ("t,rain\n0,1\n1,1\n0,2", "line 4, column 1 (`t`): line 2 has another value"),
        ("year,month,day,rain\n2024,1,31,1", "column 3 (`day`): it may count within each `year`"),
        ("t,rain\n0,", "it has no values"),
    ] {
        assert_fails(drive(contents, |series| series), &[words]);
    }
    Ok(())
}

#[test]
fn a_time_series_is_in_the_checkpoint_and_follows_its_timescale() -> Result {
    let folder = Folder::new();
    let file = folder.write("feed.csv", "day,feed\n0,0\n1,24");
    let problem = connect! {
        #[timescale(24.0)]
        let feed: TimeSeries = TimeSeries::new(&file, "feed").interpolated();
        let decay: Decay;
        feed.value -> decay.u;
    };
    siren::testing::Kit::default().check(&problem)?;
    let checkpoint = Run::steps(6).init(&problem)?.checkpoint()?;
    std::fs::remove_file(file)?;
    assert_near(Run::default().solve(problem.resume(&checkpoint)?)?.last("feed.value")?, 6.0, 1e-12);
    Ok(())
}

#[test]
fn parameters_come_from_toml_in_any_of_its_shapes() -> Result {
    let (folder, mut problem) = (Folder::new(), Problem::from(Decay::default()));
    for (k, contents) in (2..).zip([
        "k = 2",
        "\u{feff}seed = 1\r\n[set]\r\nk = \"3\"",
        "[decay]\nk = 4.0",
        "[set]\n\"decay.k\" = 0x5",
        "set.decay.k = +6e0",
    ]) {
        assert_eq!(problem.set_from_file(folder.write("p.toml", contents))?.value("k")?, f64::from(k));
    }
    for (contents, words) in [
        ("x = 1\n  k = -1", "p.toml`, line 2, column 3: cannot set `decay.k`: -1.0 is outside the range"),
        ("\n\nrtoll = 1", "line 3, column 1: there is no variable `rtoll`; did you mean `rtol`?"),
        ("sead = 1", "there is no option `sead`; did you mean `seed`?"),
        ("[set]\nseed = 1", "move it above the first heading"),
        ("method = fast", "text needs quotes"),
        ("k = 1\nk = 2", "line 2, column 1: duplicate key"),
        ("k = 0,5", "line 1, column 6"),
        ("k = nan", "NaN"),
    ] {
        assert_fails(problem.set_from_file(folder.write("p.toml", contents)), &[words]);
    }
    Ok(())
}

#[test]
fn a_matrix_comes_in_the_order_of_its_labels() -> Result {
    let (folder, ages) = (Folder::new(), ["<5", "5+"]);
    let load = |contents| siren::load_matrix(folder.write("m.csv", contents), &ages, &ages);
    for contents in [
        "age,<5,5+\n<5,1.5,2\n5+,3,4",
        "\u{feff}Daily contacts\r\n\r\n;5+;<5;all\r\n5+;4;3;7\r\n<5;2;1,5;3,5\r\nall;6;4,5;",
        "\"<5\" \"5+\"\n\"<5\" 1.5 2\n\"5+\" 3 4",
        "\"\",\"age\",\"<5\",\"5+\"\n\"1\",\"<5\",1.5,2\n\"2\",\"5+\",3,4",
    ] {
        assert_eq!(load(contents)?, [[1.5, 2.0], [3.0, 4.0]], "{contents}");
    }
    for (contents, words) in [
        ("age,<5\n<5,1", "there is no column `5+`"),
        ("age,<5,5+\n<5,1,2", "no row has the label `5+`"),
        ("age,<5,5+\n<5,1,2\n<5,1,2", "line 3, column 1 (`age`): an earlier row has this label"),
        ("age,<5,5+\n<5,1,2\n5+,,2", "line 3, column 2 (`<5`): the cell is empty"),
        ("a,b,<5,5+\n<5,5+,1,2\n5+,<5,3,4", "could hold the labels"),
    ] {
        assert_fails(load(contents), &[words]);
    }
    Ok(())
}

#[test]
fn a_key_that_is_an_option_and_a_variable_is_refused() -> Result {
    #[component]
    struct Season {
        #[param]
        start: f64,
    }
    impl Model for Season {}

    let (folder, mut problem) = (Folder::new(), Problem::from(Season::default()));
    assert_fails(problem.set_from_file(folder.write("p.toml", "start = 3")), &["line 1", "`start` is both"]);
    assert_eq!(problem.set_from_file(folder.write("p.toml", "start = 3\n[set]\nstart = 4"))?.get::<f64>("start")?, 4.0);
    Ok(())
}

#[test]
fn only_the_columns_that_are_read_say_what_a_point_means() -> Result {
    let weight = |contents| load_edges::<()>(contents).map(|edges| edges[0].2.weight);
    assert_eq!(weight("from,to,weight,wards\n10,20,1.250,\"3,4\"")?, 1.25);
    assert_eq!(weight("from;to;weight\n10;20;1.250\n20;30;0,5")?, 1250.0);
    assert_eq!(weight("from;to;weight\n10;20;1,250")?, 1.25);
    assert_fails(weight("from;to;weight;wards\n10;20;1.250;3,4"), &["could be 1.250 or 1250"]);
    Ok(())
}

#[test]
fn a_column_that_may_be_a_misnamed_optional_one_gets_a_warning() {
    let folder = Folder::new();
    folder.write("p.csv", "pupil id,agee,state,school\n0,9,infected,a\n1,9,infected,a");
    folder.write("c.csv", "from,to,minutes\n0,1,5");
    let warnings = folder.run("run outbreak --set people_file=p.csv --set contacts_file=c.csv --seed 1").err;
    let named = ["(`agee`): it is not read; the file has no `age`", "(`pupil id`)", "(`minutes`)"];
    assert!(warnings.lines().count() == 3 && named.iter().all(|words| warnings.contains(words)), "{warnings}");
}

/// On 3 March, which is t = 2 in the first series, the sum has grown by 6.
#[test]
fn files_with_dates_share_their_time_0() -> Result {
    let folder = Folder::new();
    let (early, late) =
        (folder.write("a.csv", "date,u\n2024-03-01,3\n2024-03-09,3"), folder.write("b.csv", "date,x\n2024-03-03,16"));
    let mut problem = connect! {
        let a: TimeSeries = TimeSeries::new(&early, "u");
        let b: TimeSeries = TimeSeries::new(&late, "x");
        let sum: Summer;
        a.value -> sum.u;
    };
    assert_fails(Run::steps(1).solve(&problem), &["time 0 is 2024-03-01 in `a` and 2024-03-03 in `b`"]);
    problem.set("b.origin", "2024-03-01")?;
    assert_near(
        Study::new(problem, 0).fit(&Fit::to_data(late).vary("x", 0.0..=20.0).evaluations(600))?.best[0].1.to()?,
        10.0,
        1e-2,
    );
    Ok(())
}

#[test]
fn a_table_that_is_not_of_agents_loads_as_records() -> Result {
    #[derive(Record, Clone, Debug, PartialEq)]
    struct Band {
        name: String,
        contacts: [f64; 2],
        vaccinated: Option<u32>,
    }
    let load = |text: &str| Band::load_all(Folder::new().write("bands.csv", text));
    let bands = [
        Band { name: "young".into(), contacts: [8.5, 2.0], vaccinated: None },
        Band { name: "old".into(), contacts: [1.25, 3.0], vaccinated: Some(40) },
    ];
    assert_eq!(load("name,contacts[0],contacts[1],vaccinated\nyoung,8.5,2,\nold,1.25,3,40\n")?, bands);
    assert_eq!(load("Survey\r\n\r\nVaccinated;Name;Contacts 0;Contacts 1\r\nNA;young;8,5;2\r\n40;old;1,25;3")?, bands);
    assert_fails(load("contacts[0],contacts[1]\n1,2"), &["no column `name`", "make the field an `Option`"]);
    assert_fails(load("name,contacts[0],contacts[1]\nold,1,many"), &["bands.csv", "line 2", "column 3"]);
    Ok(())
}
