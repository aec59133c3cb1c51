//! The methods that a kernel can call.

/// The methods whose std versions differ between systems. The scalar reference calls `siren::math` for them.
pub const MATHS: &[&str] =
    &["exp", "exp_m1", "ln", "ln_1p", "sin", "cos", "tan", "atan2", "tanh", "powf", "powi", "cbrt"];

/// The methods for which std allows two answers, or panics.
pub const BOUNDS: &[&str] = &["min", "max", "clamp"];

/// The methods with one right answer.
#[rustfmt::skip]
pub const EXACT: &[&str] = &[
    "abs", "sqrt", "floor", "ceil", "round", "trunc", "fract", "recip", "signum", "copysign", "is_nan", "is_finite",
    "wrapping_add", "wrapping_sub", "wrapping_mul", "saturating_add", "saturating_sub", "length", "length_squared",
    "distance", "distance_squared", "dot", "perp", "perp_dot", "rotate", "lerp", "as_vec2", "as_dvec2", "normalize",
    "normalize_or", "normalize_or_zero", "clamp_length", "clamp_length_min", "clamp_length_max", "cross",
    "as_ivec2", "as_ivec3", "as_vec3", "as_dvec3", "is_some", "is_none", "unwrap_or",
];

/// The methods of `Draws`.
#[rustfmt::skip]
pub const DRAWS: &[&str] = &[
    "uniform", "chance", "normal", "exponential", "below", "direction", "direction3", "lognormal", "lognormal_mean_sd",
    "gamma", "beta", "weibull", "poisson", "binomial", "negative_binomial", "weighted",
];

/// The methods that add to `Offers`, `Timers` or `Records`.
pub const SENDS: &[&str] = &["offer", "offer_ranked", "set", "push"];

/// The methods of `Around`, `Links` and `Fate`.
pub const AROUND: &[&str] = &["count", "degree", "at", "cell", "at_3d", "cell_3d"];
pub const LINKS: &[&str] = &["degree"];
pub const FATE: &[&str] = &["die", "spawn"];

/// The methods of any `Layer`, and those that need it as `&mut`.
pub const READS: &[&str] = &["get_or", "block", "contains", "size"];
pub const DEPOSITS: &[&str] = &["add", "raise", "lower"];

/// The methods of lists, which a kernel cannot call.
pub const LISTS: &[&str] = &["len", "is_empty", "iter", "get", "first", "last", "contains", "push"];

/// The methods of a `MeshField` or a `CellGrid`.
pub const SAMPLES: &[&str] = &["at", "gradient"];
