//! What each model on krABMaga repeats.

use std::any::Any;

use krabmaga::engine::agent::Agent;
use krabmaga::engine::schedule::Schedule;
use krabmaga::engine::state::State;

use super::Rival;

/// What the agents of a model share.
pub trait World: Send + 'static {
    fn outputs(&self) -> Vec<f64>;
    fn after_step(&mut self, _: &mut Schedule) {}
}

struct Shared<W>(W);

impl<W: World> State for Shared<W> {
    fn init(&mut self, _: &mut Schedule) {}
    fn reset(&mut self) {}
    fn update(&mut self, _: u64) {}

    fn as_any(&self) -> &dyn Any {
        &self.0
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        &mut self.0
    }

    fn as_state(&self) -> &dyn State {
        self
    }

    fn as_state_mut(&mut self) -> &mut dyn State {
        self
    }

    fn after_step(&mut self, schedule: &mut Schedule) {
        self.0.after_step(schedule);
    }
}

pub fn world<W: World>(state: &mut dyn State) -> &mut W {
    state.as_any_mut().downcast_mut().expect("an agent is scheduled only in its own world")
}

impl<W: World> Rival for (Shared<W>, Schedule) {
    fn step(&mut self) {
        // With nobody left, a step would print a message.
        if self.1.events.is_empty() { self.0.after_step(&mut self.1) } else { self.1.step(&mut self.0) }
    }

    fn outputs(&self) -> Vec<f64> {
        self.0.0.outputs()
    }
}

/// Starts a model whose agents each have a priority.
pub fn start(world: impl World, agents: impl IntoIterator<Item = (impl Agent, i32)>) -> Box<dyn Rival> {
    let mut schedule = Schedule::new();
    for (agent, priority) in agents {
        schedule.schedule_repeating(Box::new(agent), 0.0, priority);
    }
    Box::new((Shared(world), schedule))
}
