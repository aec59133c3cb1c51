//! Small components that the compile-error cases connect.
#![allow(missing_docs)]

use siren::prelude::*;

/// An agent with a place and a store.
#[derive(Agent, Clone)]
pub struct Bird {
    #[agent(position)]
    pub pos: Vec2,
    pub energy: f32,
}

/// A component with every kind of field.
#[component]
pub struct Flock {
    #[param(default = 10)]
    count: usize,
    #[input(default = 0)]
    rations: u32,
    #[input(default = [0.0; 4])]
    readings: [f64; 4],
    #[agents]
    birds: Population<Bird, Field2D>,
    #[output(self.birds.mean(|bird| bird.energy))]
    mean_energy: f64,
}

impl Model for Flock {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

/// An equation with units.
#[component(ode)]
pub struct Tank {
    #[input(default = 0.0, unit = "L/s")]
    inflow: f64,
    #[input(default = 1.0, unit = "s")]
    delay: f64,
    #[state(unit = "mol/L")]
    level: f64,
    #[state(unit = "min")]
    age: f64,
}

impl Ode for Tank {
    fn rates(&self, _: f64, rate: &mut TankState) {
        rate.level = self.inflow;
    }
}

/// Its output follows its input at once.
#[component]
pub struct Valve {
    #[input]
    u: f64,
    #[state]
    x: f64,
    #[output(2.0 * self.u)]
    y: f64,
    #[output(self.hidden())]
    z: f64,
}

impl Valve {
    fn hidden(&self) -> f64 {
        self.x
    }
}

impl Model for Valve {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

/// A function component.
#[component(function)]
pub struct Half {
    #[input]
    u: f64,
    #[output]
    y: f64,
}

impl Function for Half {
    fn compute(&self, out: &mut HalfOutputs) {
        out.y = self.u / 2.0;
    }
}

/// A pathway, whose `turnover` is in "1/min".
#[component(sbml = "../../examples/data/hypoxia.xml")]
pub struct Pathway;
