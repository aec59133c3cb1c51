//! The adapter that a process uses, and the pipelines that it has compiled.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use wgpu::{ErrorFilter, Features, PollType};

use super::print::{Shader, print};
use super::trace::{Shape, Ty};
use crate::base::error::{Error, Result, guarded};

/// With more pipelines than this, as in a sweep over sizes, the whole cache is cleared.
const MOST_PIPELINES: usize = 512;
/// The usual reasons for a device to give up.
pub(super) const TOO_MUCH: &str =
    "it may be out of memory, or a pass may have taken longer than the system allows, which is 2 s on Windows";
const TALLY: &str = "@group(0) @binding(0) var<storage, read_write> passes: u32;
@compute @workgroup_size(1) fn tally() { passes += 1u; }";

pub(super) struct Device {
    pub(super) gpu: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) limits: wgpu::Limits,
    pub(super) name: String,
    pub(super) is_software: bool,
    /// A pipeline that adds 1 to a counter, which shows that a pass was completed.
    pub(super) tally: wgpu::ComputePipeline,
    /// Why the device can do no more: the message that it was lost, and in `failed` the first error that nothing
    /// caught.
    lost: Arc<OnceLock<String>>,
    failed: Arc<OnceLock<String>>,
    programs: Mutex<FxHashMap<Shape, Arc<Program>>>,
}

pub(super) struct Program {
    pub(super) shader: Shader,
    pub(super) pipeline: wgpu::ComputePipeline,
    pub(super) layout: wgpu::BindGroupLayout,
}

/// The adapter whose name has `WGPU_ADAPTER_NAME` in it, or else the most powerful.
fn adapter() -> Result<wgpu::Adapter> {
    let settings = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance =
        wgpu::Instance::new(wgpu::InstanceDescriptor { flags: wgpu::InstanceFlags::empty(), ..settings }.with_env());
    let Ok(wanted) = std::env::var("WGPU_ADAPTER_NAME") else {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        return pollster::block_on(instance.request_adapter(&options))
            .map_err(|_| Error::new("there is no GPU adapter; it needs a driver for Vulkan, Metal or Direct3D 12"));
    };
    let all = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    let names: Vec<_> = all.iter().map(|adapter| adapter.get_info().name).collect();
    let found = names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase()));
    found.map(|at| all[at].clone()).ok_or_else(|| {
        Error::usage(format!(
            "there is no GPU adapter like `{wanted}`, which `WGPU_ADAPTER_NAME` asks for, among {names:?}"
        ))
    })
}

fn pipeline(gpu: &wgpu::Device, name: &str, wgsl: &str) -> wgpu::ComputePipeline {
    let (label, source) = (Some(name), wgpu::ShaderSource::Wgsl(wgsl.into()));
    gpu.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: None,
        module: &gpu.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

impl Device {
    /// The process's device, which is opened again if it has been lost.
    pub(super) fn shared() -> Result<Arc<Self>> {
        static SHARED: Mutex<Option<Arc<Device>>> = Mutex::new(None);
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        match &*shared {
            Some(device) if device.check().is_ok() => Ok(Arc::clone(device)),
            _ => Ok(Arc::clone(shared.insert(Arc::new(Self::open(Features::SHADER_F64 | Features::SHADER_INT64)?)))),
        }
    }

    /// Opens a device, with those of the `wanted` features that the adapter has.
    pub(super) fn open(wanted: Features) -> Result<Self> {
        let adapter = adapter()?;
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let is_software = info.device_type == wgpu::DeviceType::Cpu;
        let name = format!("{}, {}{:?}", info.name, if is_software { "in software, on " } else { "on " }, info.backend);
        let request = wgpu::DeviceDescriptor {
            required_features: wanted & adapter.features(),
            required_limits: limits.clone(),
            ..Default::default()
        };
        let (gpu, queue) = pollster::block_on(adapter.request_device(&request))
            .map_err(|error| Error::new(format!("cannot open `{name}`: {error}")))?;
        let (lost, failed) = (Arc::new(OnceLock::new()), Arc::new(OnceLock::new()));
        let (on_loss, on_error) = (Arc::clone(&lost), Arc::clone(&failed));
        gpu.set_device_lost_callback(move |_, message| drop(on_loss.set(format!("was lost; {TOO_MUCH}. {message}"))));
        gpu.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(format!("has failed. {error}")))));
        let tally = pipeline(&gpu, "tally", TALLY);
        Ok(Self { gpu, queue, limits, name, is_software, tally, lost, failed, programs: Mutex::default() })
    }

    pub(super) fn check(&self) -> Result {
        // The errors that follow from losing the device can arrive before the report of the loss.
        if self.failed.get().is_some() && self.lost.get().is_none() {
            self.poll(PollType::Poll).ok();
        }
        let trouble = self.lost.get().or(self.failed.get());
        trouble.map_or(Ok(()), |trouble| Err(Error::new(format!("the GPU `{}` {}", self.name, trouble.trim_end()))))
    }

    /// Polls the device, catching the panic that wgpu raises if the poll is what finds the device lost.
    fn poll(&self, how: PollType) -> Result {
        let polled = guarded(|| self.gpu.poll(how).map(drop).map_err(Error::new));
        polled.map_err(|error| error.within(format!("the GPU `{}` does not answer", self.name)))
    }

    pub(super) fn wait(&self, submission: wgpu::SubmissionIndex) -> Result {
        let outcome = self.poll(PollType::Wait { submission_index: Some(submission), timeout: None });
        self.check().and(outcome)
    }

    /// Creates a resource inside error scopes, so that a failure is returned and leaves the device usable.
    pub(super) fn attempt<T>(&self, what: &str, make: impl FnOnce() -> T) -> Result<T> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let (scopes, made) = (filters.map(|filter| self.gpu.push_error_scope(filter)), make());
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        self.check()?;
        match errors.first() {
            None => Ok(made),
            Some(wgpu::Error::OutOfMemory { .. }) => {
                Err(Error::new(format!("the GPU `{}` has too little memory for {what}", self.name)))
            }
            Some(error) => Err(Error::new(format!("the GPU `{}` cannot take {what}: {error}", self.name))),
        }
    }

    pub(super) fn program(&self, shape: &Shape) -> Result<Arc<Program>> {
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs().get(shape) {
            return Ok(Arc::clone(program));
        }
        let (program, mut programs) = (Arc::new(self.compile(shape)?), programs());
        if programs.len() >= MOST_PIPELINES {
            programs.clear();
        }
        programs.insert(shape.clone(), Arc::clone(&program));
        Ok(program)
    }

    fn compile(&self, shape: &Shape) -> Result<Program> {
        let (shader, kernel, gpu) = (print(shape), shape.name, &self.name);
        for (types, feature, what, advice) in [
            (&[Ty::F64][..], Features::SHADER_F64, "`f64`", "use `f32`"),
            (&[Ty::I64, Ty::U64], Features::SHADER_INT64, "64-bit integers, as `usize` and `below` do", "do without"),
        ] {
            if types.iter().any(|ty| shader.types.contains(ty)) && !self.gpu.features().contains(feature) {
                let message = format!(
                    "`{kernel}` computes with {what}, which the GPU `{gpu}` lacks; {advice}, or run on the CPU"
                );
                return Err(Error::usage(message));
            }
        }
        let pieces: usize = shader.bindings.iter().map(|&number| shape.bindings[number].pieces).sum();
        let most = self.limits.max_storage_buffers_per_shader_stage as usize;
        if pieces > most {
            let size = self.limits.max_storage_buffer_binding_size >> 20;
            return Err(Error::usage(format!(
                "`{kernel}` needs {pieces} buffers, and the GPU `{gpu}` allows {most} of {size} MiB"
            )));
        }
        let pipeline =
            self.attempt(&format!("the shader of `{kernel}`"), || pipeline(&self.gpu, kernel, &shader.wgsl))?;
        Ok(Program { shader, layout: pipeline.get_bind_group_layout(0), pipeline })
    }
}
