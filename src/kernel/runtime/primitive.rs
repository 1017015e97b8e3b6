//! Builds and loads primitive.cpp for the MLX that this process has loaded.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LAZY};

use super::compiler::Compiler;
use super::host;
use super::key::Once;
use super::lazy::Description;
use crate::error::{Error, Result, bail, ensure};

const SOURCE: &str = include_str!("primitive.cpp");
/// `NDEBUG` decides the layout of some of MLX's classes, and its releases are built with it.
const FLAGS: &str = "-std=c++20 -O1 -DNDEBUG -w -fvisibility=hidden -s -xc++ - -xnone";
/// `mlx::core::version()`.
const VERSION: &CStr = c"_ZN3mlx4core7versionEv";

type Text = unsafe extern "C" fn() -> *const c_char;
type Arrays = *const *mut c_void;
type Apply = unsafe extern "C" fn(&Description, Arrays, usize, Arrays) -> *const c_char;
type RunHere = unsafe extern "C" fn(Arrays, usize) -> *const c_char;
type Chain = unsafe extern "C" fn(&Description, &Description, *mut i32, usize) -> *const c_char;

/// A loaded MLX.
pub(super) struct Mlx {
    version: String,
    library: PathBuf,
    headers: PathBuf,
}

impl Mlx {
    /// The MLX that the loaded library `module` links, or that the program does.
    pub fn find(module: Option<&Path>) -> Result<Mlx> {
        let missing = || Error::new("MLX is not loaded as a shared library");
        // SAFETY: nothing new is loaded, and the function has this type in every release.
        let (version, address) = unsafe {
            let module =
                Library::open(module, RTLD_LAZY | libc::RTLD_NOLOAD).map_err(|_| missing())?;
            let version = *module.get::<Text>(VERSION.to_bytes()).map_err(|_| missing())?;
            (text(version()), version as *const c_void)
        };
        let library = host::library_of(address).ok_or_else(missing)?;
        let headers = library.with_file_name("../include");
        ensure!(
            headers.join("mlx/primitives.h").is_file(),
            "MLX's headers are not installed beside {}",
            library.display()
        );
        Ok(Mlx { version, library, headers })
    }

    /// The primitive for this MLX, which has passed `test`.
    pub fn primitive(&self, test: fn(&Primitive) -> Result<()>) -> Result<&'static Primitive> {
        static PRIMITIVES: Once<Primitive> = Once::new();
        // It needs no search path for MLX, which is loaded before it.
        let paths = ["-I".as_ref(), self.headers.as_os_str(), self.library.as_os_str()];
        let flags = FLAGS.split(' ').map(OsStr::new).chain(paths);
        let context = format!("{} {}", self.version, host::stamp(&self.library));
        let compiler = Compiler::find("CXX", "c++", flags, &context)?;
        PRIMITIVES.get(compiler.key(SOURCE), || {
            let library = compiler.load(SOURCE)?;
            let tested = self.bind(library).and_then(|bound| test(&bound).map(|()| bound));
            tested.map_err(|cause| {
                Error::new(format!("kernels cannot run in MLX {}: {cause}", self.version))
            })
        })
    }

    fn bind(&self, library: Library) -> Result<Primitive> {
        // MLX may hold one of its objects even after a test that failed.
        let library = std::mem::ManuallyDrop::new(library);
        let lacking = |error: libloading::Error| Error::new(error.to_string());
        // SAFETY: the types are those of primitive.cpp.
        unsafe {
            let headers = text(library.get::<Text>(b"restride_headers").map_err(lacking)?());
            let release: Vec<_> = self.version.split('.').take(3).collect();
            ensure!(release.join(".") == headers, "its headers are those of {headers}");
            Ok(Primitive {
                apply: *library.get(b"restride_apply").map_err(lacking)?,
                run_here: *library.get(b"restride_run_here").map_err(lacking)?,
                chain: *library.get(b"restride_chain").map_err(lacking)?,
            })
        }
    }
}

/// The functions of primitive.cpp, which says what each does and needs.
pub(super) struct Primitive {
    apply: Apply,
    run_here: RunHere,
    chain: Chain,
}

impl Primitive {
    pub unsafe fn apply(
        &self,
        kernel: &'static Description,
        operands: &[*mut c_void],
        results: &[*mut c_void],
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe {
            outcome((self.apply)(kernel, operands.as_ptr(), operands.len(), results.as_ptr()))
        }
    }

    pub unsafe fn run_here(&self, arrays: &[*mut c_void]) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { outcome((self.run_here)(arrays.as_ptr(), arrays.len())) }
    }

    pub unsafe fn chain(
        &self,
        first: &'static Description,
        second: &'static Description,
        answer: &mut [i32],
    ) -> Result<()> {
        // SAFETY: passed on from the caller.
        unsafe { outcome((self.chain)(first, second, answer.as_mut_ptr(), answer.len())) }
    }
}

unsafe fn outcome(message: *const c_char) -> Result<()> {
    if !message.is_null() {
        // SAFETY: passed on from the caller.
        bail!("MLX failed: {}", unsafe { text(message) });
    }
    Ok(())
}

unsafe fn text(text: *const c_char) -> String {
    // SAFETY: passed on from the caller.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
