//! The coefficients of the explicit Runge-Kutta methods.
//!
//! Source: Hairer, Nørsett and Wanner, *Solving Ordinary Differential Equations I* (1993), II.1 and
//! II.5, with the dense outputs of II.6.

use super::Method;

pub(super) const MOST_STAGES: usize = 7;

pub(super) struct Tableau {
    /// Each stage's share of the step, and its weights on the earlier stages.
    pub(super) stages: &'static [(f64, &'static [f64])],
    pub(super) weights: &'static [f64],
    /// The weights of the error estimate. A method that has them evaluates its last stage at the
    /// new state, which is then the first stage of the next step.
    pub(super) error: Option<&'static [f64; MOST_STAGES]>,
    /// The weights for a point part of the way through the step.
    pub(super) dense: fn(f64) -> [f64; MOST_STAGES],
}

impl Method {
    /// The Butcher tableau of an explicit method.
    #[inline]
    pub(super) fn tableau(self) -> &'static Tableau {
        match self {
            Self::Rk4 => &CLASSICAL,
            Self::Euler => &EULER,
            _ => &DORMAND_PRINCE,
        }
    }
}

static EULER: Tableau =
    Tableau { stages: &[(0.0, &[])], weights: &[1.0], error: None, dense: |s| [s, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0] };

static CLASSICAL: Tableau = Tableau {
    stages: &[(0.0, &[]), (0.5, &[0.5]), (0.5, &[0.0, 0.5]), (1.0, &[0.0, 0.0, 1.0])],
    weights: &[1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0],
    error: None,
    dense: |s| {
        let (square, cube) = (s * s, s * s * s * 2.0 / 3.0);
        [s - 1.5 * square + cube, square - cube, square - cube, cube - 0.5 * square, 0.0, 0.0, 0.0]
    },
};

const FIFTH_ORDER: &[f64] = &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0];

/// A constant, since the compiler cannot fold the numbers of a static into the code of another crate.
pub(super) const DORMAND_PRINCE: Tableau = Tableau {
    stages: &[
        (0.0, &[]),
        (0.2, &[0.2]),
        (0.3, &[3.0 / 40.0, 9.0 / 40.0]),
        (0.8, &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]),
        (8.0 / 9.0, &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]),
        (1.0, &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]),
        (1.0, FIFTH_ORDER),
    ],
    weights: FIFTH_ORDER,
    error: Some(&[71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0]),
    dense: |s| {
        const QUARTIC: [f64; MOST_STAGES] = [
            -12715105075.0 / 11282082432.0,
            0.0,
            87487479700.0 / 32700410799.0,
            -10690763975.0 / 1880347072.0,
            701980252875.0 / 199316789632.0,
            -1453857185.0 / 822651844.0,
            69997945.0 / 29380423.0,
        ];
        std::array::from_fn(|i| {
            let weight = FIFTH_ORDER.get(i).copied().unwrap_or(0.0);
            let (first, last) = (f64::from(i == 0), f64::from(i == MOST_STAGES - 1));
            s * (weight + (1.0 - s) * (first - weight + s * (2.0 * weight - first - last + (1.0 - s) * QUARTIC[i])))
        })
    },
};
