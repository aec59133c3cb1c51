//! Where a run's passes are to go, and where they went.

use std::fmt;

use crate::base::error::{Error, Result};

/// Where a run's kernels are carried out. See [`Run::backend`](crate::Run::backend).
///
/// ```
/// # use siren::prelude::*;
/// let run = Run::steps(100).backend(siren::Backend::Gpu);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// On threads and SIMD.
    #[default]
    Cpu,
    /// On the most powerful adapter, or the one that `WGPU_ADAPTER_NAME` names. It needs the `gpu` feature.
    Gpu,
}

impl Backend {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Cpu { "cpu" } else { "gpu" }
    }

    pub(crate) fn named(name: &str) -> Result<Self> {
        let all = [Self::Cpu, Self::Gpu];
        let found = all.into_iter().find(|backend| backend.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| Error::unknown("there is no back end", name, all.map(Self::name)))
    }
}

/// What a run on the GPU has done so far, from [`Integrator::gpu`](crate::Integrator::gpu).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuReport {
    /// The adapter's name and interface, and whether it is in software.
    pub adapter: String,
    /// Each kind of pass, in the order that they first ran.
    pub passes: Vec<PassReport>,
    /// How many batches of work have been sent.
    pub submissions: u64,
    /// How many bytes have been copied back.
    pub bytes_fetched: u64,
}

/// One kind of pass in a run on the GPU, and where it ran.
#[derive(Clone, Debug)]
pub struct PassReport {
    name: &'static str,
    over: &'static str,
    why_on_cpu: Option<&'static str>,
    wgsl: Option<String>,
}

impl PassReport {
    pub(crate) fn new(name: &'static str, over: &'static str) -> Self {
        Self { name, over, why_on_cpu: None, wgsl: None }
    }

    pub(crate) fn closure(over: &'static str) -> Self {
        Self::new("update", over).on_cpu("it is a closure and not a kernel")
    }

    pub(crate) fn on_cpu(self, reason: &'static str) -> Self {
        Self { why_on_cpu: Some(reason), ..self }
    }

    #[cfg(gpu)]
    pub(crate) fn on_gpu(self, wgsl: String) -> Self {
        Self { wgsl: Some(wgsl), ..self }
    }

    #[cfg(gpu)]
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.name, self.over, self.why_on_cpu) == (other.name, other.over, other.why_on_cpu)
    }

    /// The kernel's name, or that of the method, such as `update` or `decay`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The type of agent that the pass steps, or `cell` or `layer`.
    pub fn over(&self) -> &'static str {
        self.over
    }

    /// Why the pass ran on the CPU, if it did.
    pub fn why_on_cpu(&self) -> Option<&'static str> {
        self.why_on_cpu
    }

    /// The WGSL source of the pass's first shader, if it ran on the GPU.
    pub fn wgsl(&self) -> Option<&str> {
        self.wgsl.as_deref()
    }
}

impl fmt::Display for PassReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` over each `{}` runs on ", self.name, self.over)?;
        match self.why_on_cpu {
            Some(reason) => write!(f, "the CPU, since {reason}"),
            None => f.write_str("the GPU"),
        }
    }
}
