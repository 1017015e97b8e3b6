//! The passes over the rows of a tile.

use super::{STYLE, Writer};
use crate::ir::{DType, Reduction};
use crate::kernel::body::{Id, Index, Node};
use crate::kernel::loops::{Nest, Pass, Passes, RowTiling, Store};
use crate::kernel::render::statements::{self, Style, addition, indices, picked_part};
use crate::kernel::render::{Code, combined, total_of};
use crate::kernel::scalar::{literal, value_type};

/// A partial sum that takes more terms than this is held in `float64`.
const LONGEST_SINGLE: i64 = 256;

struct RowWriter<'a> {
    loops: Writer<'a>,
    rows: &'a RowTiling,
    bounds: Vec<(String, String)>,
    /// The loops along the row, outermost first.
    in_row: Vec<usize>,
}

pub(super) fn write<'a>(mut loops: Writer<'a>, rows: &'a RowTiling, passes: &Passes) {
    let (nest, depth) = (loops.nest, loops.code.depth);
    loops.code.open("");
    let bounds: Vec<_> = (0..nest.loops.len()).map(|number| loops.bounds(number)).collect();
    // A nest may have one step of a loop, and that step belongs to one tile.
    let rolled = (0..nest.loops.len()).filter(|&k| !nest.loops[k].is_unrolled);
    let (in_row, outer): (Vec<_>, Vec<_>) =
        rolled.filter(|&k| rows.tiling.counts[k] > 1).partition(|&k| nest.loops[k].is_in_row);
    for number in outer.into_iter().filter(|&number| Some(number) != rows.columns) {
        loops.open_loop(number, &bounds);
    }
    let mut writer = RowWriter { loops, rows, bounds, in_row };
    writer.once(&passes.at_start);
    passes.along_row.iter().for_each(|pass| writer.pass(pass));
    writer.once(&passes.at_end);
    writer.loops.code.close_to(depth);
}

impl RowWriter<'_> {
    /// A pass that has no loop along the row.
    fn once(&mut self, pass: &Pass) {
        if !pass.nest.stores.is_empty() {
            let depth = self.loops.code.depth;
            self.open_columns(pass);
            self.statements(pass, &[]);
            self.loops.code.close_to(depth);
        }
    }

    fn pass(&mut self, pass: &Pass) {
        let (nest, lanes, depth) = (&pass.nest, self.rows.lanes, self.loops.code.depth);
        for &total in &pass.totals {
            let (name, dtype) = (partials(total), self.held_as(total));
            let first = literal(total_of(nest, total).identity(dtype), dtype);
            self.line(&format!("{} {name}[{lanes}];", value_type(dtype)));
            self.line(&format!("for (int l = 0; l < {lanes}; l++) {name}[l] = {first};"));
        }
        for &id in &pass.keeps {
            let ty = value_type(nest.body.dtype(id));
            self.line(&format!("{ty} kept{}[{}];", id.index(), nest.steps(true)));
        }

        let mut outer = self.in_row.clone();
        let inner = if self.rows.columns.is_none() { outer.pop() } else { None };
        self.loops.code.open("");
        for number in outer {
            self.line("#pragma GCC unroll 1");
            self.loops.open_loop(number, &self.bounds);
        }
        match inner {
            Some(inner) => self.in_chunks(pass, inner),
            None => {
                self.open_columns(pass);
                self.statements(pass, &[]);
            }
        }
        self.loops.code.close_to(depth);
        if self.rows.columns.is_none() {
            pass.totals.iter().for_each(|&total| self.join_lanes(total));
        }
    }

    /// Opens the loop over the tile's adjacent rows, if it has one.
    fn open_columns(&mut self, pass: &Pass) {
        let Some(inner) = self.rows.columns else { return };
        self.before_inner_loop(pass);
        self.loops.open_loop(inner, &self.bounds);
        self.line(&format!("const long l = i{inner} - {};", self.bounds[inner].0));
    }

    /// Steps that add to a result may depend on each other.
    fn before_inner_loop(&mut self, pass: &Pass) {
        if self.rows.defers_additions || pass.nest.additions().next().is_none() {
            self.loops.before_vector_loop();
        }
    }

    fn deferred<'a>(&self, pass: &'a Pass) -> Vec<&'a Store> {
        pass.nest.additions().filter(|_| self.rows.defers_additions).collect()
    }

    /// The inner loop along the row, with a lane for each step of a chunk.
    fn in_chunks(&mut self, pass: &Pass, inner: usize) {
        let (count, depth) = (pass.nest.loops[inner].count(), self.loops.code.depth);
        let deferred = self.deferred(pass);
        let needs_lanes = !pass.totals.is_empty() || !deferred.is_empty();
        let lanes = if needs_lanes { self.rows.lanes } else { count };
        let (body, mut picks) = (&pass.nest.body, Vec::<(Index, String)>::new());
        for (k, store) in deferred.iter().enumerate() {
            self.line(&format!("{} term{k}[{lanes}];", value_type(body.dtype(store.element))));
            let part = picked_part(body, &store.offset);
            if part.known().is_none() && picks.iter().all(|pick| pick.0 != part) {
                let ty = if body.is_within(&part, 1 << 31) { "int" } else { "long" };
                self.line(&format!("{ty} pick{}[{lanes}];", picks.len()));
                picks.push((part, format!("(long)pick{}[l]", picks.len())));
            }
        }
        let whole = count / lanes * lanes;
        for (start, end, width) in [(0, whole, lanes), (whole, count, count - whole)] {
            if start < end {
                let steps = format!("base = {start}; base < {end}; base += {width}");
                self.line("#pragma GCC unroll 1");
                self.loops.code.open(&format!("for (long {steps})"));
                self.chunk(pass, inner, width, &picks);
                self.loops.code.close_to(depth);
            }
        }
    }

    /// The places of a chunk's additions come first, since its gathers often read the same ones.
    fn chunk(&mut self, pass: &Pass, inner: usize, width: i64, picks: &[(Index, String)]) {
        let (depth, given, deferred) =
            (self.loops.code.depth, self.given(pass), self.deferred(pass));
        let open_lanes = |code: &mut Code| {
            code.open(&format!("for (long l = 0; l < {width}; l++)"));
            code.line(&format!("const long i{inner} = base + l;"));
        };
        let kernel = (&pass.nest, self.loops.buffers);
        if !picks.is_empty() {
            self.loops.before_vector_loop();
            open_lanes(self.loops.code);
            let (style, parts) = (Style { given: &given, ..STYLE }, picks.iter().map(|x| &x.0));
            for (k, part) in indices(self.loops.code, kernel, style, parts).iter().enumerate() {
                self.line(&format!("pick{k}[l] = {part};"));
            }
            self.loops.code.close_to(depth);
        }
        self.before_inner_loop(pass);
        open_lanes(self.loops.code);
        self.statements(pass, picks);
        self.loops.code.close_to(depth);
        if !deferred.is_empty() {
            self.line("#pragma GCC unroll 4");
            open_lanes(self.loops.code);
            let (style, offsets) = (Style { picks, ..STYLE }, deferred.iter().map(|x| &x.offset));
            for (k, at) in indices(self.loops.code, kernel, style, offsets).iter().enumerate() {
                self.line(&addition(deferred[k], at, &format!("term{k}[l]")));
            }
        }
    }

    /// Where an element is kept between passes.
    fn kept(&self, nest: &Nest, id: Id) -> String {
        let place = self.in_row.iter().fold("0".to_owned(), |outer, &number| {
            format!("({outer}) * {} + i{number}", nest.loops[number].count())
        });
        format!("kept{}[{place}]", id.index())
    }

    fn given(&self, pass: &Pass) -> Vec<(Id, String)> {
        let lane = if self.rows.columns.is_some() { "l" } else { "0" };
        let source = |&id: &Id| match pass.nest.body[id] {
            Node::Total(..) => (id, format!("{}[{lane}]", partials(id))),
            _ => (id, self.kept(&pass.nest, id)),
        };
        pass.given.iter().map(source).collect()
    }

    fn statements(&mut self, pass: &Pass, picks: &[(Index, String)]) {
        let (nest, given, wanted) = (&pass.nest, &self.given(pass), &pass.wanted());
        let defers_additions = self.rows.defers_additions;
        let style = Style { given, wanted, picks, defers_additions, ..STYLE };
        let written = statements::write(self.loops.code, nest, self.loops.buffers, style);
        for (k, term) in written.terms.iter().enumerate().filter(|_| defers_additions) {
            self.line(&format!("term{k}[l] = {term};"));
        }
        let mut names = written.wanted.into_iter();
        for (&total, term) in pass.totals.iter().zip(&mut names) {
            let partial = format!("{}[l]", partials(total));
            let sum = combined(total_of(nest, total), self.held_as(total), &partial, &term);
            self.line(&format!("{partial} = {sum};"));
        }
        for (&id, element) in pass.keeps.iter().zip(names) {
            self.line(&format!("{} = {element};", self.kept(nest, id)));
        }
    }

    /// Leaves the total in its first lane.
    fn join_lanes(&mut self, total: Id) {
        let (name, kind) = (partials(total), total_of(self.loops.nest, total));
        for half in (0..self.rows.lanes.ilog2()).rev().map(|power| 1 << power) {
            let (low, high) = (format!("{name}[l]"), format!("{name}[l + {half}]"));
            let sum = combined(kind, self.held_as(total), &low, &high);
            self.line("#pragma GCC unroll 1");
            self.line(&format!("for (int l = 0; l < {half}; l++) {low} = {sum};"));
        }
    }

    fn held_as(&self, total: Id) -> DType {
        let (nest, dtype) = (self.loops.nest, self.loops.nest.body.dtype(total));
        let terms =
            nest.steps(true) / if self.rows.columns.is_some() { 1 } else { self.rows.lanes };
        let is_float_sum = dtype.is_float() && total_of(nest, total) == Reduction::Sum;
        if is_float_sum && terms > LONGEST_SINGLE { DType::Float64 } else { dtype }
    }

    fn line(&mut self, line: &str) {
        self.loops.code.line(line);
    }
}

fn partials(total: Id) -> String {
    format!("total{}", total.index())
}
