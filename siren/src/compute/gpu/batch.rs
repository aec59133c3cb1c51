//! Commands that wait to go to the device in one submission.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wgpu::{BindGroupEntry, BindingResource, Buffer, BufferDescriptor, BufferUsages};

use super::Array;
use super::device::{Device, Program, TOO_MUCH};
use super::print::GROUP;
use super::trace::Trace;
use crate::base::error::{Error, Result};

/// A submission is sized to take about this long, so that a run stays responsive and no driver watchdog ends it.
const WANTED: Range<Duration> = Duration::from_millis(20)..Duration::from_millis(200);
pub(super) const FEWEST_COMMANDS: usize = 8;
const MOST_COMMANDS: usize = 1024;

pub(super) enum Command {
    Dispatch { program: Arc<Program>, arrays: Vec<Array>, givens: Range<usize>, groups: [u32; 2] },
    Clear(Array),
    Copy { from: Buffer, to: Buffer },
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) commands: Vec<Command>,
    /// The uniforms of every dispatch.
    givens: Vec<u8>,
    /// How many commands are worth sending.
    size: usize,
    under_way: Option<(wgpu::SubmissionIndex, Instant)>,
    pub(super) submissions: u64,
    /// A counter on the device. Each compute pass ends by adding 1 to it, and `passes` is how many were sent.
    ///
    /// On Metal, wgpu reports a submission that failed as complete. Its results would then be read as they were, or as
    /// zeros.
    pub(super) tally: Array,
    pub(super) passes: u32,
}

impl Batch {
    /// Queues a shader, with at most `widest` workgroups in each row of its dispatch.
    pub(super) fn dispatch(&mut self, device: &Device, program: Arc<Program>, trace: &Trace, widest: u32) {
        let start = self.givens.len().next_multiple_of(device.limits.min_uniform_buffer_offset_alignment as usize);
        self.givens.resize(start, 0);
        for &number in &program.shader.givens {
            let size = if trace.shape.givens[number].1.is_wide() { 8 } else { 4 };
            self.givens.extend(&trace.values[number].to_le_bytes()[..size]);
        }
        self.givens.resize(self.givens.len().next_multiple_of(16), 0);
        let arrays = program.shader.bindings.iter().map(|&number| trace.arrays[number].clone()).collect();
        let groups = (trace.values[0] as u32).div_ceil(GROUP).max(1);
        let rows = groups.div_ceil(widest);
        let (givens, groups) = (start..self.givens.len(), [groups.div_ceil(rows), rows]);
        self.commands.push(Command::Dispatch { program, arrays, givens, groups });
    }

    pub(super) fn is_full(&self) -> bool {
        self.commands.len() >= self.size.max(FEWEST_COMMANDS)
    }

    /// Sends the commands, and waits for those that were sent before.
    pub(super) fn submit(&mut self, device: &Device) -> Result {
        device.check()?;
        let was_full = self.is_full();
        let mut encoder = device.gpu.create_command_encoder(&Default::default());
        // `create_buffer_init` would panic if the device has been lost.
        let (size, usage) = (self.givens.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST);
        let buffer =
            &device.gpu.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        device.queue.write_buffer(buffer, 0, &self.givens);
        let is_dispatch = |command: &Command| matches!(command, Command::Dispatch { .. });
        let entries = [BindGroupEntry { binding: 0, resource: self.tally.pieces()[0].as_entire_binding() }];
        let layout = &device.tally.get_bind_group_layout(0);
        let tally = device.gpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
        let mut compute = |encoder: &mut wgpu::CommandEncoder, commands: &[Command]| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            commands.iter().for_each(|command| command.encode(device, buffer, &mut pass));
            pass.set_pipeline(&device.tally);
            pass.set_bind_group(0, &tally, &[]);
            pass.dispatch_workgroups(1, 1, 1);
            self.passes = self.passes.wrapping_add(1);
        };
        if !self.commands.iter().any(is_dispatch) {
            compute(&mut encoder, &[]);
        }
        for commands in self.commands.chunk_by(|a, b| is_dispatch(a) && is_dispatch(b)) {
            match &commands[0] {
                Command::Clear(array) => array.pieces().iter().for_each(|piece| encoder.clear_buffer(piece, 0, None)),
                Command::Copy { from, to } => encoder.copy_buffer_to_buffer(from, 0, to, 0, from.size()),
                Command::Dispatch { .. } => compute(&mut encoder, commands),
            }
        }
        self.commands.clear();
        self.givens.clear();
        self.submissions += 1;
        let (sent, earlier) = (device.queue.submit([encoder.finish()]), self.under_way.take());
        if let Some((earlier, started)) = earlier {
            device.wait(earlier)?;
            match started.elapsed() {
                time if time < WANTED.start && was_full => {
                    self.size = (2 * self.size).clamp(2 * FEWEST_COMMANDS, MOST_COMMANDS)
                }
                time if time > WANTED.end => self.size /= 2,
                _ => {}
            }
        }
        self.under_way = Some((sent, Instant::now()));
        device.check()
    }

    /// Carries out every command, and then returns the words of some arrays, one after another.
    pub(super) fn read(&mut self, device: &Device, arrays: &[&Array]) -> Result<Vec<u32>> {
        let (usage, tally) = (BufferUsages::MAP_READ | BufferUsages::COPY_DST, self.tally.clone());
        let arrays = [arrays, &[&tally]].concat();
        let stage = |from: &Buffer| {
            let request = BufferDescriptor { label: None, size: from.size(), usage, mapped_at_creation: false };
            let to = device.gpu.create_buffer(&request);
            self.commands.push(Command::Copy { from: from.clone(), to: to.clone() });
            to
        };
        let pieces = arrays.iter().flat_map(|array| array.pieces());
        let staged: Vec<_> = device.attempt("a copy to read", || pieces.map(stage).collect())?;
        self.submit(device)?;
        let (sender, mapped) = std::sync::mpsc::channel();
        for (buffer, sender) in staged.iter().zip(std::iter::repeat(sender)) {
            buffer.map_async(wgpu::MapMode::Read, .., move |outcome| drop(sender.send(outcome)));
        }
        self.under_way.take().into_iter().try_for_each(|(sent, _)| device.wait(sent))?;
        let unreadable =
            |error: &dyn std::fmt::Display| Error::new(format!("cannot read from the GPU `{}`: {error}", device.name));
        // Another thread's wait may be what finishes the mapping.
        mapped.iter().take(staged.len()).try_for_each(|outcome| outcome.map_err(|error| unreadable(&error)))?;
        let (mut words, mut staged) = (Vec::with_capacity(arrays.iter().map(|it| it.len() + 3).sum()), staged.iter());
        for array in arrays {
            let end = words.len() + array.len();
            for buffer in staged.by_ref().take(array.pieces().len()) {
                let bytes = buffer.get_mapped_range(..).map_err(|error| unreadable(&error))?;
                words.extend(bytemuck::cast_slice::<_, u32>(&bytes));
            }
            words.truncate(end);
        }
        if words.pop() != Some(self.passes) {
            return Err(Error::new(format!("the GPU `{}` did not complete some of its work; {TOO_MUCH}", device.name)));
        }
        Ok(words)
    }
}

impl Command {
    fn encode(&self, device: &Device, buffer: &Buffer, pass: &mut wgpu::ComputePass<'_>) {
        let Self::Dispatch { program, arrays, givens, groups } = self else { return };
        let uniform =
            wgpu::BufferBinding { buffer, offset: givens.start as u64, size: NonZeroU64::new(givens.len() as u64) };
        let pieces = arrays.iter().flat_map(Array::pieces).map(Buffer::as_entire_binding);
        let resources = std::iter::once(BindingResource::Buffer(uniform)).chain(pieces);
        let entries: Vec<_> =
            resources.zip(0..).map(|(resource, binding)| BindGroupEntry { binding, resource }).collect();
        let group = wgpu::BindGroupDescriptor { label: None, layout: &program.layout, entries: &entries };
        pass.set_pipeline(&program.pipeline);
        pass.set_bind_group(0, &device.gpu.create_bind_group(&group), &[]);
        pass.dispatch_workgroups(groups[0], groups[1], 1);
    }
}
