//! Fields as tidy tables, and series for ParaView.

use siren::Output;
use siren::prelude::*;

use crate::folder::Folder;
use crate::support::{assert_fails, python};

#[derive(Choice, Clone, Copy)]
enum Phase {
    Resting,
    Dividing,
}

#[derive(Agent, Clone)]
struct Cell {
    #[agent(position)]
    pos: Vec3,
    phase: Phase,
    heading: Vec2,
    partner: Option<AgentId>,
    dose: Option<f64>,
    name: String,
    genes: [i16; 2],
}

/// `data/read_vtk.py` knows these values.
#[component]
struct Sample {
    #[agents]
    cells: Population<Cell, Field3D>,
    #[state]
    oxygen: MeshField<3>,
    #[state]
    scar: DenseNumberGrid2D<bool>,
    #[output(self.cells.len())]
    count: usize,
}

impl Model for Sample {
    fn init(&mut self, _: &mut Context) -> Result {
        self.cells = Population::new(Field3D::bounded(20.0, 20.0, 20.0)?.centered());
        self.oxygen =
            Mesh::new([4, 3, 2], [8.0, 3.0, 1.0])?.centered().field(|at| at.dot(DVec3::new(1.0, 10.0, 100.0)));
        self.scar = DenseNumberGrid2D::bounded(3, 2, false)?;
        self.scar[IVec2::new(2, 0)] = true;
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        let (pos, is_second) = (Vec3::new(-1.5, 2.0, ctx.step() as f32), ctx.step() == 2);
        self.oxygen = self.oxygen.map(|level| level + 1.0);
        self.cells.spawn_all([Cell {
            pos,
            phase: if is_second { Phase::Dividing } else { Phase::Resting },
            heading: Vec2::Y,
            partner: is_second.then_some(AgentId::new(0)),
            dose: is_second.then_some(0.1),
            name: format!("<é{}>", ctx.step()),
            genes: [-3, 4],
        }])
    }
}

#[test]
fn vtk_reads_the_series_as_it_was() -> Result {
    let (folder, study) = (Folder::new(), |steps| Study::new(Sample::default(), Run::steps(steps)));
    let index = folder.path("a & b.pvd");
    study(5).write(&index)?;
    assert_fails(study(2).write(&index), &["already exists"]);
    folder.write("a & b.frames/notes.txt", "mine");
    study(2).write(Output::new(&index).force())?;
    assert_eq!(std::fs::read_dir(folder.path("a & b.frames")).unwrap().count(), 3 * 3 + 1);
    assert_eq!(folder.read("a & b.variables.csv"), "t,sample.count\n0.0,0\n1.0,1\n2.0,2\n");
    let Some(mut python) = python() else { return Ok(()) };
    let output = python.arg("data/read_vtk.py").arg(index).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[test]
fn a_series_is_of_one_run_that_has_something_in_space() {
    let folder = Folder::new();
    folder.refuse("run spheroid --steps 1 --reps 2 --out r.pvd", "one replicate");
    folder.refuse("run lotka-volterra --steps 1 --out r.pvd", "needs a field");
    folder.refuse("sweep birds --steps 1 --vary count=5,6 --out r.pvd", "only a run");
}

#[test]
fn a_field_is_a_table_with_a_row_for_each_cell() -> Result {
    let folder = Folder::new();
    Study::new(Sample::default(), Run::steps(1).save(["count", "oxygen"])).write(folder.path("r.csv"))?;
    let rows = folder.rows("r.oxygen.csv");
    assert_eq!((rows.len(), folder.lines("r.csv")), (2 * 24, 3));
    assert!(folder.read("r.oxygen.csv").starts_with("t,x,y,z,oxygen\n0.0,-3.0,-1.0,-0.25,-38.0\n"));
    for row in rows {
        let [t, x, y, z, oxygen] = ["t", "x", "y", "z", "oxygen"].map(|name| row[name].parse::<f64>().unwrap());
        assert_eq!(oxygen, t + x + 10.0 * y + 100.0 * z);
    }
    Ok(())
}
