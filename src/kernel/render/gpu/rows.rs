//! The passes of a block's threads over their rows.

use std::collections::BTreeSet;

use super::{index_type, routine, style, vector_bytes, write_counters};
use crate::kernel::Dialect;
use crate::kernel::body::{Id, Node};
use crate::kernel::loops::{MAX_SIZE, Pass, RowGrid};
use crate::kernel::render::statements::{self, Style};
use crate::kernel::render::{Buffers, Code, Routine, combined, total_of};
use crate::kernel::scalar::{literal, value_type};

pub(in crate::kernel) fn gpu_rows(grid: &RowGrid, buffers: &Buffers, dialect: Dialect) -> Routine {
    let threads = grid.sharers * grid.rows;
    let index_type = index_type(&grid.nest, grid.nest.volume() + 2 * threads);
    let write = |code: &mut Code, is_main| {
        let style = style(index_type, if is_main { vector_bytes(dialect) } else { 0 });
        let aligned = BTreeSet::new();
        let mut writer = RowWriter { code, grid, buffers, dialect, style, is_main, aligned };
        writer.write();
        writer.aligned
    };
    let main = |code: &mut Code| write(code, true);
    routine(buffers, dialect, (grid.blocks(), threads), main, |code| _ = write(code, false))
}

struct RowWriter<'a> {
    code: &'a mut Code,
    grid: &'a RowGrid,
    buffers: &'a Buffers,
    dialect: Dialect,
    style: Style<'static>,
    /// Otherwise it writes the code for operands that are not aligned.
    is_main: bool,
    aligned: BTreeSet<usize>,
}

impl RowWriter<'_> {
    fn write(&mut self) {
        let RowGrid { nest, passes, sharers, rows, has_columns } = self.grid;
        let (ty, count) = (format!("unsigned {}", self.style.index_type), nest.steps(false));
        let (row, sharer) = match has_columns {
            true => (format!("% {rows}"), format!("/ {rows}")),
            false => (format!("/ {sharers}"), format!("% {sharers}")),
        };
        self.code.line(&format!("const {ty} sharer = seat {sharer};"));
        self.code.line(&format!("{ty} t = ({ty})block * {rows} + seat {row};"));
        if count % rows != 0 {
            // Spare threads repeat the last row, because all must take part in an exchange.
            self.code.line(&format!("t = t < {count}u ? t : {}u;", count - 1));
        }
        write_counters(self.code, nest, false, "t", self.style);
        passes.along_row.iter().for_each(|pass| self.pass(pass));
        if !passes.at_end.nest.stores.is_empty() {
            self.code.open("if (sharer == 0)");
            self.statements(&passes.at_end);
            self.code.close_to(self.code.depth - 1);
        }
    }

    fn pass(&mut self, pass: &Pass) {
        let (nest, depth) = (&pass.nest, self.code.depth);
        let (sharers, steps, places) = (self.grid.sharers, self.grid.steps(), nest.steps(true));
        for &total in &pass.totals {
            let dtype = nest.body.dtype(total);
            let first = literal(total_of(nest, total).identity(dtype), dtype);
            self.code.line(&format!("{} total{} = {first};", value_type(dtype), total.index()));
        }
        for &id in &pass.keeps {
            let ty = value_type(nest.body.dtype(id));
            self.code.line(&format!("{ty} kept{}[{steps}];", id.index()));
        }

        // Only an unrolled loop keeps its elements in registers.
        let unrolled = match self.grid.passes.kept() {
            _ if !self.is_main => 1,
            0 => (MAX_SIZE / nest.size()).clamp(1, 4) as i64,
            _ => steps,
        };
        let ty = format!("unsigned {}", self.style.index_type);
        self.code.line(&format!("#pragma unroll {unrolled}"));
        self.code.open(&format!("for ({ty} step = 0; step < {steps}u; step++)"));
        self.code.line(&format!("const {ty} place = step * {sharers} + sharer;"));
        if places % sharers != 0 {
            self.code.open(&format!("if (place < {places}u)"));
        }
        write_counters(self.code, nest, true, "place", self.style);
        self.statements(pass);
        self.code.close_to(depth);
        pass.totals.iter().filter(|_| sharers > 1).for_each(|&total| self.exchange(total));
    }

    fn statements(&mut self, pass: &Pass) {
        let nest = &pass.nest;
        let place = |id: Id| match nest.body[id] {
            Node::Total(..) => format!("total{}", id.index()),
            _ => format!("kept{}[step]", id.index()),
        };
        let given: Vec<_> = pass.given.iter().map(|&id| (id, place(id))).collect();
        let style = Style { given: &given, wanted: &pass.wanted(), ..self.style };
        let written = statements::write(self.code, nest, self.buffers, style);
        self.aligned.extend(written.aligned);
        let mut names = written.wanted.into_iter();
        for (&total, term) in pass.totals.iter().zip(&mut names) {
            let sum = combined(total_of(nest, total), nest.body.dtype(total), &place(total), &term);
            self.code.line(&format!("{} = {sum};", place(total)));
        }
        for (&id, element) in pass.keeps.iter().zip(names) {
            self.code.line(&format!("{} = {element};", place(id)));
        }
    }

    /// Gives each thread of a row the total of them all.
    fn exchange(&mut self, total: Id) {
        let RowGrid { nest, sharers, rows, has_columns, .. } = self.grid;
        let (name, dtype) = (format!("total{}", total.index()), nest.body.dtype(total));
        let (ty, sum) = (value_type(dtype), combined(total_of(nest, total), dtype, "a", "b"));
        let (distance, threads) = (if *has_columns { *rows } else { 1 }, sharers * rows);
        let shared = match self.dialect {
            Dialect::Metal => format!("(threadgroup {ty}*)shared"),
            Dialect::C | Dialect::Cuda => format!("shared_values<{ty}, {threads}>()"),
        };
        // Older versions of Metal have no lambdas.
        let join = format!("Join{}", total.index());
        self.code.line(&format!(
            "struct {join} {{ INLINE {ty} of({ty} a, {ty} b) {{ return {sum}; }} }};"
        ));
        self.code.line(&format!(
            "{name} = exchange_in_block<{distance}, {sharers}, {join}>({name}, seat, {shared});"
        ));
    }
}
