//! Contagion through groups: agents that take turns on a hypergraph.

use siren::prelude::*;

#[derive(Agent, Clone)]
struct Member {
    adopted: bool,
}

/// People belong to overlapping groups. Each adopts an idea once enough of any one of their groups has.
#[component]
struct Groups {
    #[param(default = 300)]
    count: usize,
    #[param(default = 150, range = 0..=1_000_000)]
    groups: usize,
    /// How many random places a group has. Someone who is drawn twice fills one.
    #[param(default = 4, range = 1..=100)]
    group_size: usize,
    /// The share of a group that must have adopted.
    #[param(default = 0.5, range = 0.0..=1.0, live)]
    threshold: f64,
    /// The share of people who have at the start.
    #[param(default = 0.15, range = 0.0..=1.0)]
    initial: f64,
    #[agents]
    people: Population<Member, HNetwork>,
    #[output(self.people.count(|member| member.adopted))]
    adopted: usize,
}

impl Behavior<Groups> for Member {
    fn step(&mut self, model: &mut Groups, turn: &mut Turn) -> Result {
        self.adopted = model.people.edges_of(turn.id()).any(|group| {
            let members = model.people.members(group);
            let size = members.len() as f64;
            members.filter(|member| member.adopted).count() as f64 / size >= model.threshold
        });
        Ok(())
    }

    fn is_stopped(&self, _: &Groups) -> bool {
        self.adopted
    }
}

impl Model for Groups {
    fn init(&mut self, ctx: &mut Context) -> Result {
        self.people.spawn_batch(self.count, || Member { adopted: ctx.rng().chance(self.initial) })?;
        let ids = self.people.ids();
        for _ in 0..self.groups {
            self.people.link((0..self.group_size).filter_map(|_| ctx.rng().pick(&ids)))?;
        }
        Ok(())
    }

    fn step(&mut self, ctx: &mut Context) -> Result {
        self.take_turns::<Member>(Order::Shuffled, ctx)
    }

    fn view(&self, scene: &mut Scene) {
        scene.hypernetwork(&self.people, |member| if member.adopted { Color::ORANGE } else { Color::BLUE });
        scene.legend("adopted", Color::ORANGE);
        scene.legend("not yet", Color::BLUE);
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(Groups::default()).with_length(Length::Steps(20))
}
