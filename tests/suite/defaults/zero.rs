//! A state stops at zero if its own rate does not lead across.

use siren::prelude::*;

use super::{assert_close, last};
use crate::support::{assert_near, configured, with_settings};

#[component(ode)]
struct Uptake {
    #[param]
    half: f64,
    #[state(init = 10.0)]
    s: f64,
    #[state]
    taken: f64,
}

impl Ode for Uptake {
    #[kernel]
    fn rates(&self, _t: f64, rate: &mut UptakeState) {
        rate.taken = 3.0 * self.s / (self.half + self.s);
        rate.s = -rate.taken;
    }
}

#[component(pde)]
struct Dish {
    #[param]
    half: f64,
    #[state(diffusion = 0.01)]
    s: MeshField<1>,
    #[output(self.s.min(|s| s).unwrap_or_default())]
    least: f64,
    #[output(self.s.total())]
    total: f64,
}

impl Pde for Dish {
    fn init(&mut self, _: &mut Context) -> Result {
        self.s = Mesh::new([20], [1.0])?.field(|x| 5.0 + 5.0 * x);
        Ok(())
    }

    fn rates(&self, _t: f64, here: &DishCell, rate: &mut DishState) {
        rate.s = -3.0 * here.s / (self.half + here.s);
    }
}

#[test]
fn saturated_uptake_in_an_ode_stops_when_all_is_taken() {
    for half in [1e-2, 1e-4, 1e-7, 1e-12] {
        let uptake = Uptake { half, ..Uptake::default() };
        for method in ["rk45", "bdf", "esdirk34"] {
            let problem = with_settings(uptake.clone().into(), &format!("method={method}"));
            let solution = Run::until(10.0).save_at(0.1).solve(problem).unwrap();
            assert!(solution.series::<f64>("s").unwrap().iter().all(|&s| s >= -1e-9), "{half} {method}");
            assert_near(solution.last("s").unwrap(), 0.0, 1e-9);
            assert_close(solution.last("taken").unwrap(), 10.0, 1e-5);
        }
        let many = Duplicated::new(uptake.clone()).with_instances(5);
        assert_eq!(last(Run::until(10.0), many, "uptake[3].taken"), last(Run::until(10.0), uptake, "taken"));
    }
}

#[test]
fn saturated_uptake_in_a_pde_stops_when_all_is_taken() {
    for half in [1e-3, 1e-6] {
        let solution = Run::until(6.0).solve(Dish { half, ..Dish::default() }).unwrap();
        assert!(solution.series::<f64>("least").unwrap().iter().all(|&least| least >= 0.0));
        assert_near(solution.series("total").unwrap()[1], 4.5, 1e-2);
        assert_near(solution.last("total").unwrap(), 0.0, 1e-6);
    }
}

#[test]
fn a_ball_on_the_floor_stays_there_and_one_thrown_at_it_bounces() {
    assert_eq!(last(Run::until(12.0), configured("bouncing-ball", "y=0"), "y"), 0.0);
    assert_close(last(Run::until(0.5), configured("bouncing-ball", "y=0 v=-10"), "y"), 8.0 * 0.5 - 9.81 / 8.0, 1e-6);
}
