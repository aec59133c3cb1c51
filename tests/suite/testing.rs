//! The testing kit passes the gallery, and catches a model broken for each of its checks.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use proptest::prelude::*;
use siren::__private::{Cpu, DrawPack, FatePack, Live, One, Pack, Traced, TracedDraws, Wgsl};
use siren::passes::Kernel;
use siren::prelude::*;
use siren::testing::{Kit, binomial_band, same_distribution};
use siren::{Component, Role, Value, Variable};

use crate::support::{Cell, assert_fails, cases, configured, levels, small_gallery, with_context};

#[test]
fn every_gallery_model_passes() {
    Kit::default().check_all(small_gallery().map(|(name, settings)| (name, configured(name, &settings)))).unwrap();
}

#[derive(Choice, Clone, Copy, Default, PartialEq)]
enum Fault {
    #[default]
    Nothing,
    RemembersOtherRuns,
    CountsThreadsOnceChanged,
    TwinDiffers,
    ViewLeaks,
    IgnoresItsDraws,
    Forgets,
}

#[component]
struct Broken {
    #[param]
    fault: Fault,
    #[param(default = 1.0, live)]
    knob: f64,
    #[state]
    x: u32,
    #[agents]
    cells: Population<Cell>,
    #[transient]
    shared: Arc<AtomicU32>,
    #[transient]
    steps: u32,
}

/// A kernel whose twin forgets to do anything.
struct Lopsided;

impl Kernel<Cell> for Lopsided {
    const FIELDS: siren::__private::FieldUse = siren::__private::FieldUse { read: u128::MAX, written: u128::MAX };
    type Parameters = ();
    const NAME: &'static str = "lopsided";
    const TAKES_FATE: bool = false;

    fn scalar(me: &mut Cell, (): One<'_, (), Cell>, (): One<'_, (), Cell>, _: Now, _: &mut Draws, _: &mut Fate<Cell>) {
        me.mass += 1.0;
    }
    fn packed<B: Cpu>(
        _: B,
        _: Live<B>,
        _: &mut <Cell as Agent>::Pack<B>,
        (): Pack<'_, B, (), Cell>,
        (): Pack<'_, B, (), Cell>,
        _: Now,
        _: &mut DrawPack<B>,
        _: &mut FatePack<B, Cell>,
    ) {
    }
    fn traced(
        _: Wgsl,
        _: Live<Wgsl>,
        _: &mut <Cell as Agent>::Pack<Wgsl>,
        (): Traced<'_, (), Cell>,
        (): Traced<'_, (), Cell>,
        _: Now,
        _: &mut TracedDraws,
        _: &mut FatePack<Wgsl, Cell>,
    ) {
    }
}

impl Model for Broken {
    fn init(&mut self, ctx: &mut Context) -> Result {
        let draw = ctx.rng().below(1 << 30);
        self.x = if self.fault == Fault::IgnoresItsDraws { 4 } else { draw };
        if self.fault != Fault::RemembersOtherRuns {
            self.shared = Arc::default();
        }
        self.cells.spawn_batch(100, Cell::default)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        match self.fault {
            Fault::RemembersOtherRuns if ctx.step() == 3 => self.x = self.shared.fetch_add(1, SeqCst),
            Fault::Forgets => (self.x, self.steps) = (self.x ^ self.steps, self.steps + 1),
            Fault::ViewLeaks => self.x = self.shared.load(SeqCst),
            Fault::TwinDiffers => self.cells.run(Lopsided, (), ctx)?,
            Fault::CountsThreadsOnceChanged if self.knob != 1.0 => self.cells.update(ctx, |cell, _| {
                cell.genes[1] = if cell.id.get() >= 42 { rayon::current_num_threads() as f64 } else { 0.0 };
            })?,
            _ => {}
        }
        Ok(())
    }

    fn view(&self, _: &mut Scene) {
        self.shared.fetch_add(1, SeqCst);
    }
}

#[test]
fn a_failure_names_the_check_the_step_the_variable_and_the_agent() {
    let broken = |fault| Broken { fault, ..Default::default() };
    let check = |fault| Kit::default().check(broken(fault));
    check(Fault::Nothing).unwrap();
    assert_fails(check(Fault::RemembersOtherRuns), &["repeat check", "after step 3, `broken.x` is 0 in one run and 1"]);
    assert_fails(
        check(Fault::CountsThreadsOnceChanged),
        &["threads check", "after step 11, `broken.cells.genes` of agent 42 is [0, 1, 0] in one run and [0, 7, 0]"],
    );
    assert_fails(check(Fault::ViewLeaks), &["observing check", "after step 1, `broken.x`"]);
    assert_fails(check(Fault::Forgets), &["checkpoint check", "after step 2, `broken.x`"]);
    Kit::default().without_checkpoints().check(broken(Fault::Forgets)).unwrap();
    assert_fails(check(Fault::IgnoresItsDraws), &["seed check"]);
    if levels().len() > 1 {
        assert_fails(check(Fault::TwinDiffers), &["SIMD", "after step 1, `broken.cells.mass` of agent 0 is 1"]);
    }
    let unchanged = Kit::default().change("knob", 1.0);
    unchanged.check(broken(Fault::CountsThreadsOnceChanged)).unwrap();
    let set = [("fine", broken(Fault::Nothing)), ("leaky", broken(Fault::ViewLeaks))];
    assert!(unchanged.check_all(set).unwrap_err().to_string().starts_with("leaky: the observing check failed"));
}

/// Every variable is really a read-only 1.5.
#[derive(Clone)]
struct Misdeclared<const CASE: usize>;

impl<const CASE: usize> Component for Misdeclared<CASE> {
    const NAME: &'static str = "m";
    const VARIABLES: &'static [Variable] = [
        &[Variable::new::<u32>("x", Role::State)] as &[Variable],
        &[Variable::new::<f64>("x", Role::State)],
        &[Variable::new::<f64>("x", Role::Output), Variable::new::<f64>("x", Role::Output)],
        &[Variable::new::<f64>("x", Role::Output).reading(&["u"])],
        &[Variable::new::<f64>("x y", Role::Output)],
    ][CASE];

    fn get(&self, _: usize) -> Value {
        1.5.into()
    }
    fn set(&mut self, _: usize, _: &Value) -> Result {
        Err(Error::new("no"))
    }
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

#[test]
fn wrong_declarations_are_caught() {
    let kit = Kit::default();
    assert_fails(kit.check(Misdeclared::<0>), &["declarations check", "`m.x`", "declared as `u32`"]);
    assert_fails(kit.check(Misdeclared::<1>), &["cannot be set to its own value"]);
    assert_fails(kit.check(Misdeclared::<2>), &["used twice"]);
    assert_fails(kit.check(Misdeclared::<3>), &["reads `u`"]);
    assert_fails(kit.check(Misdeclared::<4>), &["not a valid name"]);
    assert_fails(Run::steps(1).init(Misdeclared::<0>).and_then(|run| run.checkpoint()), &["`m`", "ONLY_VARIABLES"]);
}

proptest! {
    #![proptest_config(cases(200))]

    /// The probabilities come from adding one trial at a time, as in Pascal's triangle.
    #[test]
    fn a_binomial_band_is_the_narrowest_with_small_tails(trials in 0..300_usize, chance in prop_oneof![0.0..1.0, 0.0..1e-3, Just(0.0), Just(1.0)]) {
        let mut exact = vec![0.0; trials + 1];
        exact[0] = 1.0;
        for _ in 0..trials {
            exact = (0..=trials).map(|k| exact[k] * (1.0 - chance) + if k > 0 { exact[k - 1] * chance } else { 0.0 }).collect();
        }
        let band = binomial_band(trials as u64, chance);
        let (low, high) = (*band.start() as usize, *band.end() as usize);
        let small = |tail: &[f64]| tail.iter().sum::<f64>() <= 5e-7;
        prop_assert!(small(&exact[..low]) && small(&exact[high + 1..]));
        prop_assert!(!small(&exact[..=low]) && !small(&exact[high..]));
    }
}

/// Normals half a deviation apart have a largest gap of 0.197, against a limit of 0.085 for 2,000 each.
#[test]
fn distributions_are_told_apart() {
    with_context(Run::steps(1), |ctx| {
        let mut sample = |mean| (0..2_000).map(|_| ctx.rng().normal(mean, 1.0)).collect::<Vec<f64>>();
        same_distribution(&sample(0.0), &sample(0.0)).unwrap();
        assert_fails(same_distribution(&sample(0.0), &sample(0.5)), &["differ", "0.085"]);
        assert_fails(same_distribution(&sample(0.0), &[100.0; 5]), &["too small"]);
        assert_fails(same_distribution(&sample(0.0), &[f64::NAN; 2_000]), &["NaN"]);
    });
}
