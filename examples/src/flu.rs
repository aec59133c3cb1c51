//! Influenza in a closed school: a small stochastic epidemic, to infer and to forecast.

use siren::prelude::*;

/// One case starts an epidemic among people who all mix alike.
#[component(jump)]
struct Flu {
    /// How many one case would infect in a day, if all the others were susceptible.
    #[param(default = 1.8, range = 0.0.., unit = "1/day", live)]
    beta: f64,
    /// The rate of recovery.
    #[param(default = 0.48, range = 0.0.., unit = "1/day", live)]
    gamma: f64,
    /// How many people there are.
    #[param(default = 763, range = 1..)]
    population: u64,
    /// The susceptible, who at the start are all the others.
    #[state]
    s: u64,
    /// The infectious.
    #[state(init = 1)]
    i: u64,
    /// The recovered, and any who are immune from the start.
    #[state]
    r: u64,
}

impl Jump for Flu {
    fn init(&mut self, _: &mut Context) -> Result {
        let others = self.population.checked_sub(self.i.saturating_add(self.r));
        self.s = others.ok_or_else(|| Error::usage("`i` and `r` add up to more than the population"))?;
        Ok(())
    }

    reactions! {
        s + i -> 2 * i @ beta / population as f64;
        i -> r @ gamma;
    }

    /// One disc for each of the first 1,000.
    fn view(&self, scene: &mut Scene) {
        let groups = [("r", self.r, Color::GRAY), ("i", self.i, Color::RED), ("s", self.s, Color::SKY)];
        let colors = groups.into_iter().flat_map(|(_, count, color)| (0..count).map(move |_| color));
        scene.frame([40.0, 25.0]);
        colors
            .zip(0..1000)
            .for_each(|(color, k)| scene.disc([f64::from(k % 40) + 0.5, f64::from(k / 40) + 0.5], 0.4, color));
        groups.into_iter().for_each(|(name, _, color)| scene.legend(name, color));
    }
}

/// The model, ready to run.
pub fn problem() -> Problem {
    Problem::from(Flu::default()).with_length(Length::Until(30.0))
}
