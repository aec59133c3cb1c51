//! Reporting how a run uses the GPU.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::Integrator;
use crate::base::board::LogType;
use crate::base::error::Result;
use crate::compute::GpuReport;
use crate::compute::gpu::Session;

/// Logs where each new kind of pass runs, once in a process so that a sweep is not flooded. Then checks the device.
pub(super) fn announce(gpu: &Session) -> Result {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    for pass in gpu.news() {
        let (level, line) = match pass.why_on_cpu() {
            Some(_) => (LogType::Warning, pass.to_string()),
            None => (LogType::Info, format!("{pass}: {}", gpu.adapter())),
        };
        if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(line.clone()) {
            crate::log!(level, "{line}");
        }
    }
    gpu.check()
}

impl Integrator {
    /// Which adapter the run uses and where each pass has run, if its [backend](crate::Run::backend) is the GPU.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Steps { #[state] taken: u32 }
    /// # impl Model for Steps { fn step(&mut self, _: &mut Context) -> Result { self.taken += 1; Ok(()) } }
    /// let on_cpu = Run::steps(1).init(Steps::default())?;
    /// assert!(on_cpu.gpu().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn gpu(&self) -> Option<GpuReport> {
        let gpu = self.gpu.as_deref()?;
        let (submissions, bytes_fetched) = gpu.traffic();
        Some(GpuReport { adapter: gpu.adapter().to_owned(), passes: gpu.passes(), submissions, bytes_fetched })
    }

    #[cfg(viewer)]
    pub(crate) fn is_on_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    #[inline]
    pub(super) fn check_gpu(&self) -> Result {
        self.gpu.as_deref().map_or(Ok(()), Session::check)
    }

    /// Waits for the GPU to finish the steps that have been submitted.
    pub(super) fn wait(&self) -> Result {
        self.gpu.as_deref().map_or(Ok(()), |gpu| gpu.finish().and_then(|()| announce(gpu)))
    }
}
