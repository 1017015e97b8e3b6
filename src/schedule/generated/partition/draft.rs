//! A section while it is being made.

use super::space::Space;
use crate::kernel::{Kind, Lengths, Point, Rows, Spread};
use crate::mlx::cost::Work;
use crate::schedule::generated::Section;

/// A kernel that is still growing toward its operands.
pub(super) struct Draft {
    /// Its members, operands and results are in reverse order.
    pub section: Section,
    pub shape: Lengths,
    /// The rows of its section, once it has any, in terms of its counters.
    pub space: Option<Space>,
    pub evaluations: usize,
    /// Its results, its operands, and the values that it reads which have not had their turn.
    pub buffers: usize,
    pub bytes: f64,
    pub instructions: f64,
}

/// Where in a kernel a further result can be stored.
pub(super) struct Berth {
    pub kernel: usize,
    pub at: Point,
    /// The rows that the kernel then has, and how the result lies over them.
    pub rows: Option<(Space, Spread)>,
}

impl Draft {
    pub fn is_scatter(&self) -> bool {
        self.section.kind == Kind::Scatter
    }

    /// Gives it these rows, unless it has them already. Its results so far fill its shape.
    pub fn enter(&mut self, space: Space) -> &mut Rows {
        if self.space.is_none() {
            let results = vec![space.spreads[0].clone(); self.section.results.len()];
            self.section.kind =
                Kind::Rows(Rows { count: space.count, length: space.length, results });
            self.space = Some(space);
        }
        let Kind::Rows(rows) = &mut self.section.kind else { unreachable!("it has a space") };
        rows
    }

    pub fn finish(self) -> Section {
        let mut section = self.section;
        section.members.reverse();
        section.operands.reverse();
        section.results.reverse();
        if let Kind::Rows(rows) = &mut section.kind {
            rows.results.reverse();
        }
        Section { work: Work::generated(self.bytes, self.instructions), ..section }
    }
}
