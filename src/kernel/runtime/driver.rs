//! Launches CUDA kernels through NVIDIA's driver, on the memory and the streams of a host.

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use libloading::os::unix::Library;

use super::cuda::CudaKernel;
use super::key::{Key, Once};
use crate::error::{Error, Result, bail};
use crate::kernel::{Kernel, Launch, byte_count};

/// A context, a module, a function or a stream.
type Handle = usize;
type Size = c_uint;

/// The functions of cuda.h that are used.
struct Driver {
    error_text: unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int,
    device: unsafe extern "C" fn(*mut c_int, c_int) -> c_int,
    retain_context: unsafe extern "C" fn(*mut Handle, c_int) -> c_int,
    push_context: unsafe extern "C" fn(Handle) -> c_int,
    pop_context: unsafe extern "C" fn(*mut Handle) -> c_int,
    load_module: unsafe extern "C" fn(*mut Handle, *const u8) -> c_int,
    function: unsafe extern "C" fn(*mut Handle, Handle, *const c_char) -> c_int,
    fill: unsafe extern "C" fn(usize, u8, usize, Handle) -> c_int,
    launch: LaunchKernel,
    _library: Library,
}

/// The function; the grid; the block; shared bytes; the stream; two ways to give the parameters.
type LaunchKernel = unsafe extern "C" fn(
    Handle,
    Size,
    Size,
    Size,
    Size,
    Size,
    Size,
    Size,
    Handle,
    *const *const usize,
    *const c_void,
) -> c_int;

impl Driver {
    fn get() -> Result<&'static Driver> {
        // SAFETY: loading the driver has no conditions, and the types are those of cuda.h.
        static DRIVER: LazyLock<Option<Driver>> = LazyLock::new(|| unsafe {
            let library = Library::new("libcuda.so.1").ok()?;
            Some(Driver {
                error_text: *library.get(b"cuGetErrorString").ok()?,
                device: *library.get(b"cuDeviceGet").ok()?,
                retain_context: *library.get(b"cuDevicePrimaryCtxRetain").ok()?,
                push_context: *library.get(b"cuCtxPushCurrent_v2").ok()?,
                pop_context: *library.get(b"cuCtxPopCurrent_v2").ok()?,
                load_module: *library.get(b"cuModuleLoadData").ok()?,
                function: *library.get(b"cuModuleGetFunction").ok()?,
                fill: *library.get(b"cuMemsetD8Async").ok()?,
                launch: *library.get(b"cuLaunchKernel").ok()?,
                _library: library,
            })
        });
        DRIVER.as_ref().ok_or_else(|| Error::new("CUDA's driver was not found, as libcuda.so.1"))
    }

    fn succeeded(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = ptr::null();
        // SAFETY: if the driver knows the status, it gives a static string.
        match unsafe { ((self.error_text)(status, &mut text) == 0).then(|| CStr::from_ptr(text)) } {
            Some(text) => bail!("CUDA failed: {}", text.to_string_lossy()),
            None => bail!("CUDA failed with the status {status}"),
        }
    }

    /// The calling thread may have another context, or none.
    fn within<T>(&self, context: Handle, work: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the context is retained for good.
        self.succeeded(unsafe { (self.push_context)(context) })?;
        let result = work();
        // SAFETY: the context was pushed.
        unsafe { (self.pop_context)(&mut 0) };
        result
    }
}

/// A kernel that is loaded on a GPU, and stays there.
pub struct CudaFunction {
    driver: &'static Driver,
    context: Handle,
    function: Handle,
    launch: Launch,
    /// The position and the bytes of each buffer that must first be filled with zeros.
    cleared: Vec<(usize, usize)>,
}

impl CudaFunction {
    /// Loads a kernel on the GPU with this number. The host must have initialized CUDA.
    pub fn load(kernel: &Kernel, built: &CudaKernel, gpu: i32) -> Result<&'static CudaFunction> {
        static FUNCTIONS: Once<CudaFunction> = Once::new();
        let Kernel { name, operands, results, launch, needs_zeros, .. } = kernel;
        let key = Key::FORMAT.and(format!("{gpu} {name} {launch:?} {results:?}"));
        FUNCTIONS.get(key, || {
            let driver = Driver::get()?;
            let name = CString::new(name.as_str()).unwrap_or_default();
            let (mut device, mut context, mut module, mut function) = (0, 0, 0, 0);
            // SAFETY: each call gets what the one before has made, and the image is NVRTC's.
            unsafe {
                driver.succeeded((driver.device)(&mut device, gpu))?;
                driver.succeeded((driver.retain_context)(&mut context, device))?;
                driver.within(context, || {
                    driver.succeeded((driver.load_module)(&mut module, built.image().as_ptr()))?;
                    driver.succeeded((driver.function)(&mut function, module, name.as_ptr()))
                })?;
            }
            let bytes = results.iter().map(|ty| byte_count(ty) as usize);
            let cleared = (operands.len()..).zip(bytes).filter(|_| *needs_zeros).collect();
            Ok(CudaFunction { driver, context, function, launch: *launch, cleared })
        })
    }

    /// Puts the kernel on a stream, and does not wait for it.
    ///
    /// # Safety
    ///
    /// As for [`CpuKernel::call`](super::CpuKernel::call), with addresses that the GPU can reach
    /// until the kernel has run. The stream must belong to that GPU.
    pub unsafe fn launch(&self, buffers: &[usize], stream: usize) -> Result<()> {
        let &CudaFunction { driver, function, launch: Launch { blocks, threads }, .. } = self;
        let parameters: Vec<*const usize> = buffers.iter().map(ptr::from_ref).collect();
        let (parameters, none) = (parameters.as_ptr(), ptr::null());
        // SAFETY: passed on from the caller. The driver copies the parameters at once.
        driver.within(self.context, || unsafe {
            for &(position, bytes) in &self.cleared {
                driver.succeeded((driver.fill)(buffers[position], 0, bytes, stream))?;
            }
            let launch = driver.launch;
            driver.succeeded(launch(
                function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, none,
            ))
        })
    }
}
