//! An `Sph` as a component: its variables, and its picture.

use std::sync::Arc;

use glam::DVec3;

use super::particle::{Part, Plain};
use super::settings::Settings;
use super::{Particle, Sph, SphVector};
use crate::agents::context::Context;
use crate::base::error::{Error, Result};
use crate::base::store::{Layout, Reader, Stored, Writer};
use crate::component::support::{self, read_only};
use crate::component::{Component, Kind, Port};
use crate::data::scene::{Color, Scene};
use crate::data::value::{AgentId, ById, Data, Digest, Digestible, Role, Type, Value, Variable, check_length};
use crate::equations::Solver;
use crate::equations::settings::Family;

/// Declares the fluid's variables. A component with a `#[fluid]` field has the first nine too, and `#[component]` knows
/// their names.
macro_rules! variables {
    (
        $($n:literal $name:literal: $t:ty, $role:ident, $doc:literal, |$this:ident| $read:expr, |$value:pat_param| $write:expr;)*
        then $($later:literal $setting:literal)*
    ) => {
        $(impl<V: SphVector> Port<$n> for Sph<V> {
            type Type = $t;

            fn read(&self) -> Result<$t> {
                let $this = self;
                Ok($read)
            }
            #[allow(unused_variables, reason = "some are read-only")]
            fn write(&mut self, $value: $t) -> Result {
                let $this = self;
                $write
            }
        })*

        $(impl<V: SphVector> Port<$later> for Sph<V> {
            type Type = <Settings as Port<$setting>>::Type;
        })*

        impl<V: SphVector> Sph<V> {
            const DECLARED: &'static [Variable] = &{
                let mut all = [$(Variable::new::<$t>($name, Role::$role).with_doc($doc),)* $(Settings::VARIABLES[$setting],)*];
                all[6].reads = &["position", "velocity", "density"];
                all
            };

            fn get_variable(&self, variable: usize) -> Value {
                match variable {
                    $($n => support::get::<Self, $n>(self),)*
                    $($later => self.settings.get($setting),)*
                    _ => Value::Missing,
                }
            }

            fn set_variable(&mut self, variable: usize, value: &Value) -> Result {
                match variable {
                    $($n => support::set::<Self, $n>(self, value),)*
                    $($later => self.settings.set($setting, value),)*
                    _ => Err(read_only()),
                }
            }
        }
    };
}

variables! {
    0 "position": ById<V>, State, "Where each particle is.",
        |sph| sph.each(|it| it.position), |values| sph.assign(&values, |it, value| it.position = value.widened());
    1 "velocity": ById<V>, State, "The velocity of each particle.",
        |sph| sph.each(|it| it.velocity), |values| sph.assign(&values, |it, value| it.velocity = value.widened());
    2 "density": ById<f64>, State, "The density of each particle.",
        |sph| sph.each(|it| it.density), |values| {
            let rest = sph.settings.rest_density;
            sph.assign(&values, |it, density| it.compression = density / rest - 1.0)
        };
    3 "pressure": ById<f64>, Output, "The pressure of each particle.", |sph| sph.each(|it| it.pressure), |_| Err(read_only());
    4 "forces": ById<[V; 2]>, OptionalInput, "Points, each with a force on the fluid there.",
        |sph| sph.forces.clone(), |forces| sph.set_forces(forces);
    5 "#ids": Vec<AgentId>, Output, "The particles' ids, in order.",
        |sph| sph.particles().map(|it| it.id).collect(), |_| Err(read_only());
    6 "#state": Vec<f64>, State, "The position, velocity and density of each particle in turn.",
        |sph| sph.state(), |state| sph.set_state(&state);
    7 "#integrator": Solver, State, "The solver's settings and counters.", |sph| sph.solver, |solver| sph.configure(solver);
    8 "#semi": Sph<V>, Output, "The whole system of particles.", |sph| sph.clone(), |_| Err(read_only());
    9 "gravity": V, LiveParam, "The force on each unit of mass.", |sph| sph.gravity, |gravity| {
        sph.gravity = gravity;
        Ok(())
    };
    10 "max_step": Option<f64>, Setting, "The solver's longest step.",
        |sph| sph.solver.max_step, |max_step| sph.configure(Solver { max_step, ..sph.solver });
    then 11 0 12 1 13 2 14 3 15 4 16 5 17 6 18 7 19 8 20 9 21 10 22 11 23 12 24 13
}

impl<V: SphVector> Sph<V> {
    fn each<T>(&self, value: impl Fn(Particle<V>) -> T) -> ById<T> {
        self.particles().map(|it| (it.id, value(it))).collect()
    }

    /// Writes a value to each particle that `values` names. A value for a particle that has flowed out is dropped.
    fn assign<T: Copy>(&mut self, values: &ById<T>, put: impl Fn(&mut Plain, T)) -> Result {
        if let Some(id) = values.ids().iter().find(|&&id| !self.particles.may_have_had(id)) {
            return Err(Error::new(format!("there is no particle with id {id}")));
        }
        V::edit_each(&mut self.particles, |it| {
            if let (Part::Fluid, Some(&value)) = (it.part, it.id.and_then(|id| values.get(id))) {
                put(it, value);
            }
        })
    }

    fn set_forces(&mut self, forces: ById<[V; 2]>) -> Result {
        if let Some((id, _)) = forces.iter().find(|(_, pair)| pair.iter().any(|vector| !vector.widened().is_finite())) {
            return Err(Error::new(format!("the force from agent {id}, or its position, is not finite")));
        }
        self.forces = forces;
        Ok(())
    }

    fn configure(&mut self, solver: Solver) -> Result {
        Family::SPH.check(&solver).map(|()| self.solver = solver)
    }

    fn state(&self) -> Vec<f64> {
        let coordinates = |vector: V| vector.widened().to_array().into_iter().take(V::DIMENSIONS);
        self.particles()
            .flat_map(|it| coordinates(it.position).chain(coordinates(it.velocity)).chain([it.density]))
            .collect()
    }

    fn set_state(&mut self, state: &[f64]) -> Result {
        let (d, rest) = (V::DIMENSIONS, self.settings.rest_density);
        check_length(state.len(), self.particles().count() * (2 * d + 1))?;
        let rows: ById<&[f64]> = self.particles().map(|it| it.id).zip(state.chunks(2 * d + 1)).collect();
        let vector =
            |numbers: &[f64]| DVec3::from(std::array::from_fn(|axis| if axis < d { numbers[axis] } else { 0.0 }));
        self.assign(&rows, |it, row| {
            (it.position, it.velocity, it.compression) = (vector(row), vector(&row[d..]), row[2 * d] / rest - 1.0);
        })
    }
}

impl<V: SphVector> Component for Sph<V> {
    const NAME: &'static str = "fluid";
    const DESCRIPTION: &'static str = "A liquid made of particles, by weakly compressible SPH.";
    const VARIABLES: &'static [Variable] = Self::DECLARED;
    const KIND: Kind = Kind::Continuous;

    fn get(&self, variable: usize) -> Value {
        self.get_variable(variable)
    }

    fn set(&mut self, variable: usize, value: &Value) -> Result {
        self.set_variable(variable, value)
    }

    fn init(&mut self, ctx: &mut Context) -> Result {
        self.start(ctx)
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.advance(ctx, f64::INFINITY)
    }

    fn seek(&mut self, ctx: &mut Context, time: f64) -> Result {
        self.advance(ctx, time)
    }

    /// Draws the fluid, lighter where it is faster.
    fn view(&self, scene: &mut Scene) {
        let fastest = self.fastest().max(0.02 * self.settings.sound_speed);
        for it in self.particles.iter().map(V::plain) {
            let color = Color::BLUE.mix(FOAM, (it.velocity.length() / fastest) as f32);
            match it.part {
                Part::NoSlip | Part::FreeSlip if it.buried || V::DIMENSIONS == 3 => {}
                Part::NoSlip | Part::FreeSlip => scene.point(it.position.truncate(), Color::GRAY),
                _ if V::DIMENSIONS == 3 => scene.sphere(it.position, 0.55 * self.spacing(), color),
                _ => scene.point(it.position.truncate(), color),
            }
        }
        if V::DIMENSIONS == 2 {
            scene.legend("wall", Color::GRAY);
        }
        scene.legend("slow", Color::BLUE);
        scene.legend("fast", FOAM);
    }

    fn digest(&self, digest: &mut Digest) {
        Digestible::digest(&self.particles, digest);
    }

    fn layout(&self, layout: &mut Layout) {
        <Self as Stored>::layout(layout);
    }

    fn store(&self, out: &mut Writer) {
        out.put(self);
    }

    fn restore(&mut self, from: &mut Reader<'_>) -> Result {
        from.take().map(|loaded| *self = loaded)
    }

    /// States are left out here, since `digest` adds the particles.
    fn digest_variable(&self, variable: usize, digest: &mut Digest) {
        if !matches!(Self::DECLARED[variable].role, Role::State) {
            digest.value(&self.get_variable(variable));
        }
    }
}

const FOAM: Color = Color::rgb(190, 235, 255);

impl<V: SphVector> Data for Sph<V> {
    const TYPE: Type = Type::Object("Sph");

    fn to_value(&self) -> Value {
        Value::Object(Arc::new(self.clone()))
    }

    fn from_value(value: &Value) -> Result<Self> {
        let wrong = || Error::usage(format!("`{value}` is not a valid `Sph<{}>`", V::TYPE));
        value.as_object().cloned().ok_or_else(wrong)
    }

    fn has_nan(&self) -> bool {
        false
    }

    fn add_to(&self, digest: &mut Digest) {
        let stored = (0..Self::DECLARED.len()).filter(|&variable| Self::DECLARED[variable].role != Role::Output);
        stored.for_each(|variable| self.digest_variable(variable, digest));
        Component::digest(self, digest);
    }
}
