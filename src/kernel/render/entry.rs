//! The entry point, which hands each block to its routine.

use super::cuda::VECTORS;
use super::{Buffers, Code, ENTRY};
use crate::kernel::{Dialect, Launch};

/// The code for one region: a function of its buffers and of the number of a `block`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Routine {
    pub(super) parameters: String,
    pub(super) body: Code,
    pub(super) blocks: i64,
    pub(super) threads: i64,
}

/// Each routine comes with its uses. A use has the position of each of its buffers in `buffers`.
pub(in crate::kernel) fn entry(
    routines: &[(Routine, Vec<Vec<usize>>)],
    buffers: &Buffers,
    dialect: Dialect,
) -> (String, Launch) {
    let (mut code, threads) = (Code::default(), routines[0].0.threads);
    let (qualifiers, index_type) = match dialect {
        Dialect::C => ("static", "long long"),
        Dialect::Cuda => ("static __device__ __forceinline__", "unsigned"),
    };
    if routines.iter().any(|(routine, _)| routine.body.text.contains("Vector<")) {
        code.text += VECTORS;
    }
    for (number, (Routine { parameters, body, .. }, _)) in routines.iter().enumerate() {
        code.open(&format!("{qualifiers} void routine{number}({parameters}, {index_type} block)"));
        code.text += &body.text;
        code.close_to(0);
        code.line("");
    }

    match dialect {
        Dialect::C => code.open(&format!("void {ENTRY}(void* const* buffers, long long block)")),
        Dialect::Cuda => {
            let head = format!("extern \"C\" __global__ void __launch_bounds__({threads})");
            code.open(&format!("{head} {ENTRY}({})", buffers.parameters()));
            code.line("const unsigned block = blockIdx.x;");
        }
    }
    let pointer = |position: usize| match (dialect, position.checked_sub(buffers.operands.len())) {
        (Dialect::C, _) => format!("buffers[{position}]"),
        (Dialect::Cuda, None) => format!("x{position}"),
        (Dialect::Cuda, Some(result)) => format!("y{result}"),
    };
    let mut first = 0;
    for (number, (Routine { blocks, .. }, uses)) in routines.iter().enumerate() {
        let end = first + blocks * uses.len() as i64;
        let mut block = if first == 0 { "block".to_owned() } else { format!("(block - {first})") };
        if routines.len() > 1 {
            code.open(&format!("{}if (block < {end})", if first == 0 { "" } else { "else " }));
        }
        if uses.len() > 1 {
            code.line(&format!("const {index_type} use = {block} / {blocks};"));
            block = format!("{block} % {blocks}");
        }
        let argument = |k: usize| chosen(uses.iter().map(|each| pointer(each[k])).collect());
        let arguments: Vec<String> = (0..uses[0].len()).map(argument).collect();
        code.line(&format!("routine{number}({}, {block});", arguments.join(", ")));
        code.close_to(1);
        first = end;
    }
    code.close_to(0);
    (
        code.text,
        Launch { blocks: u32::try_from(first).unwrap_or(u32::MAX), threads: threads as u32 },
    )
}

/// The pointer that belongs to the `use`.
fn chosen(mut pointers: Vec<String>) -> String {
    let last = pointers.pop().expect("a routine has a use");
    let others = pointers.iter().enumerate().filter(|(_, pointer)| **pointer != last);
    others.map(|(k, pointer)| format!("use == {k} ? {pointer} : ")).collect::<String>() + &last
}
