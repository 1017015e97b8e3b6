//! NVIDIA's compiler for CUDA C++, loaded at run time.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::compiler::first_error;
use super::host;
use crate::error::{Error, Result, bail};

const NAMES: [&str; 2] = ["libnvrtc.so.13", "libnvrtc.so.12"];

type Program = *mut c_void;
type Text = *const c_char;
type Create =
    unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> c_int;
type Compile = unsafe extern "C" fn(Program, c_int, *const Text) -> c_int;
type Destroy = unsafe extern "C" fn(*mut Program) -> c_int;
type Get<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
type Query = unsafe extern "C" fn(*mut c_int) -> c_int;

/// What is compiled for. Each holds a compute capability, such as 90.
#[derive(Clone, Copy, Debug)]
pub(super) enum Output {
    Cubin(u32),
    /// The driver compiles it further, for this capability or a later one.
    Ptx(u32),
}

impl Output {
    pub fn options(self) -> [String; 2] {
        let architecture = match self {
            Output::Cubin(capability) => format!("--gpu-architecture=sm_{capability}"),
            Output::Ptx(capability) => format!("--gpu-architecture=compute_{capability}"),
        };
        [architecture, "--fmad=false".to_owned()]
    }
}

pub(super) struct Nvrtc(Library);

impl Nvrtc {
    /// The release that the process has loaded, as MLX's wheel does, or else the newest installed.
    pub fn load() -> Result<&'static Nvrtc> {
        static NVRTC: OnceLock<Nvrtc> = OnceLock::new();
        if let Some(nvrtc) = NVRTC.get() {
            return Ok(nvrtc);
        }
        // SAFETY: loading NVRTC has no conditions.
        let open =
            |flags| NAMES.iter().find_map(|name| unsafe { Library::open(Some(name), flags) }.ok());
        match open(RTLD_NOW | libc::RTLD_NOLOAD).or_else(|| open(RTLD_NOW | RTLD_LOCAL)) {
            Some(library) => Ok(NVRTC.get_or_init(|| Nvrtc(library))),
            None => bail!("NVRTC was not found, as {}", NAMES.join(" or ")),
        }
    }

    /// Text that tells this release from others.
    pub fn identity(&self) -> Result<String> {
        // SAFETY: the function is not called.
        let address: *const c_void = unsafe { self.function("nvrtcCompileProgram") }?;
        let file = host::library_of(address).ok_or(Error::new("NVRTC's file was not found"))?;
        Ok(host::stamp(&file))
    }

    /// A cubin if this release knows the device, and otherwise the newest PTX that the device runs.
    pub fn output_for(&self, capability: u32) -> Result<Output> {
        // SAFETY: the types are those of nvrtc.h, and the list has the length that NVRTC gave.
        let known = unsafe {
            let mut count = 0;
            succeeded(self.function::<Query>("nvrtcGetNumSupportedArchs")?(&mut count))?;
            let mut known = vec![0; count as usize];
            succeeded(self.function::<Query>("nvrtcGetSupportedArchs")?(known.as_mut_ptr()))?;
            known
        };
        match known.iter().map(|&known| known as u32).filter(|&known| known <= capability).max() {
            Some(known) if known == capability => Ok(Output::Cubin(known)),
            Some(older) => Ok(Output::Ptx(older)),
            None => bail!("this release of NVRTC is too new for sm_{capability}"),
        }
    }

    pub fn compile(&self, source: &str, output: Output) -> Result<Vec<u8>> {
        let text = |text: &str| CString::new(text).map_err(|_| Error::new("a kernel holds a NUL"));
        let source = text(source)?;
        let options = output.options().iter().map(|o| text(o)).collect::<Result<Vec<_>>>()?;
        let options: Vec<Text> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the types are those of nvrtc.h, and the program lives from `create` to `destroy`.
        unsafe {
            let create: Create = self.function("nvrtcCreateProgram")?;
            let compile: Compile = self.function("nvrtcCompileProgram")?;
            let destroy: Destroy = self.function("nvrtcDestroyProgram")?;
            let (mut program, name, none) = (ptr::null_mut(), c"kernel.cu".as_ptr(), ptr::null());
            succeeded(create(&mut program, source.as_ptr(), name, 0, none, none))?;
            let code = match (compile(program, options.len() as c_int, options.as_ptr()), output) {
                (0, Output::Cubin(_)) => self.read(program, "CUBIN"),
                (0, Output::Ptx(_)) => self.read(program, "PTX"),
                (status, _) => {
                    let log = self.read(program, "ProgramLog").unwrap_or_default();
                    match first_error(String::from_utf8_lossy(&log).trim_end_matches('\0')) {
                        Some(line) => Err(Error::new(format!("NVRTC failed: {line}"))),
                        None => Err(failure(status)),
                    }
                }
            };
            destroy(&mut program);
            code
        }
    }

    /// The bytes of `nvrtcGet{what}`. Text ends in a NUL.
    unsafe fn read(&self, program: Program, what: &str) -> Result<Vec<u8>> {
        // SAFETY: the types are those of nvrtc.h, and the buffer has the size that NVRTC gave.
        unsafe {
            let get_size: Get<usize> = self.function(&format!("nvrtcGet{what}Size"))?;
            let get: Get<u8> = self.function(&format!("nvrtcGet{what}"))?;
            let mut size = 0;
            succeeded(get_size(program, &mut size))?;
            let mut bytes = vec![0; size];
            succeeded(get(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }

    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller gives the type, and the library is never unloaded.
        let symbol = unsafe { self.0.get::<F>(name.as_bytes()) };
        symbol.map(|function| *function).map_err(|_| Error::new(format!("NVRTC lacks {name}")))
    }
}

fn succeeded(status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failure(status)) }
}

fn failure(status: c_int) -> Error {
    Error::new(format!("NVRTC failed with the status {status}"))
}
