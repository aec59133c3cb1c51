//! The macros need nothing in scope, and their output passes strict lints.
#![no_implicit_prelude]
#![forbid(unsafe_code)]
#![deny(warnings, missing_docs, unused_qualifications, unused_results, elided_lifetimes_in_paths)]

#[derive(::siren::Choice, ::core::clone::Clone, ::core::marker::Copy, ::core::cmp::PartialEq)]
enum Mood {
    Calm,
    Cross,
}

#[derive(::siren::Agent, ::core::clone::Clone)]
struct Cat {
    #[agent(position, unit = "m")]
    pos: ::siren::Vec2,
    mood: Mood,
    name: ::std::string::String,
}

#[::siren::kernel]
fn scaled(x: f32) -> f32 {
    if x < 0.0 {
        return 0.0;
    }
    x.exp().min(2.0)
}

#[::siren::kernel]
fn live(me: &mut Cat, near: ::siren::Neighbors<'_, Cat>, p: &HouseParams, rng: &mut ::siren::Draws) {
    for other in near {
        if other.mood == Mood::Cross && rng.chance(p.temper) {
            me.mood = Mood::Calm;
            me.pos.x += scaled(other.offset.x);
        }
    }
}

#[::siren::component]
struct House {
    #[input]
    temper: f64,
    #[param(default = "home")]
    title: ::std::string::String,
    #[agents]
    cats: ::siren::Population<Cat, ::siren::Field2D>,
}

impl ::siren::Model for House {
    fn step(&mut self, ctx: &mut ::siren::Context) -> ::siren::Result {
        self.cats.run_near(1.0, live, self.params(), ctx)
    }
}

#[::siren::component(ode)]
struct Heat {
    #[state]
    level: [f64; 2],
}

impl ::siren::Ode for Heat {
    #[::siren::kernel]
    fn rates(&self, t: f64, rate: &mut HeatState) {
        rate.level[0] = t - self.level[0];
    }
}

#[::siren::component(jump, timestep = |t| 1.0 + t)]
struct Mice {
    #[state]
    holes: [u32; 2],
    #[event(every = 2.0, |_, _| ::siren::Result::Ok(()))]
    census: (),
}

impl ::siren::Jump for Mice {
    ::siren::reactions! {
        for i in 0..2 {
            holes[i] -> 2 * holes[1 - i] @ total(holes[i]);
        }
    }
}

#[::siren::component(pde)]
struct Smell {
    #[state(diffusion = 1.0)]
    level: ::siren::MeshField<1>,
}

impl ::siren::Pde for Smell {
    fn init(&mut self, _: &mut ::siren::Context) -> ::siren::Result {
        ::siren::Mesh::new([3], [1.0]).map(|mesh| self.level = mesh.fill(0.0))
    }
}

#[::siren::component(function)]
struct Same {
    #[input]
    x: f64,
    #[output]
    y: f64,
}

impl ::siren::Function for Same {
    fn compute(&self, out: &mut SameOutputs) {
        out.y = self.x;
    }
}

fn main() {
    let problem = ::siren::connect! {
        #[timestep(0.5)] let heat: Heat;
        let mice: ::siren::Duplicated<Mice>;
        let smell: Smell;
        let same: Same;
        let house: House;
        heat.level[0] -> same.x;
        same.y -> house.temper via |y| y / 2.0;
        (house.#model, heat.level[0..2]) -> () via |_, _| ();
    };
    ::siren::plot!("p", "s", 1, 2.0);
    ::std::assert_eq!(::siren::simulate!(problem, 2, 1, false).unwrap().len(), 1);
}
