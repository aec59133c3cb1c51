//! How much of the processor and the memory this process uses.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

#[derive(Default)]
pub(super) struct Usage {
    system: System,
    read: Option<Instant>,
    pub(super) text: String,
}

impl Usage {
    /// Reads the usage at most once a second, and returns whether it did. One busy core is 100%.
    pub(super) fn refresh(&mut self) -> bool {
        if self.read.is_some_and(|read| read.elapsed() < Duration::from_secs(1)) {
            return false;
        }
        self.read = Some(Instant::now());
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        let own = sysinfo::get_current_pid().ok().and_then(|id| {
            self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), true, wanted);
            self.system.process(id)
        });
        self.text = own.map(|it| format!("CPU {:3.0}%  {} MiB", it.cpu_usage(), it.memory() >> 20)).unwrap_or_default();
        true
    }
}
