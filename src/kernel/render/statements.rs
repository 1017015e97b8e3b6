//! One iteration as C statements, which are the same in every dialect.

use super::guards::{Guard, guards, narrow};
use super::vectors::{Vector, group};
use super::{Buffers, Code};
use crate::ir::DType;
use crate::kernel::body::{Body, Id, Index, Node};
use crate::kernel::element::element_count;
use crate::kernel::loops::{Nest, Store, StoreKind};
use crate::kernel::scalar;

/// What a dialect decides of the statements.
#[derive(Clone, Copy)]
pub(super) struct Style<'a> {
    /// The signed type of the counters, which are called `i0`, `i1` and so on.
    pub index_type: &'static str,
    /// The type in which an index of up to 32 bits is brought into range.
    pub narrow_type: &'static str,
    /// The widest load or store, as a `Vector<T, N>`. With 0, each moves one element.
    pub vector_bytes: i64,
    /// Whether a load is left out where its element is not used. Otherwise it is made all the
    /// same, of the operand's first element if its own lies outside.
    pub skips_loads: bool,
    /// Whether additions are left to the caller.
    pub defers_additions: bool,
    /// Loads that the dialect has made already, each with the place that has the element.
    pub copies: &'a [(Id, String)],
    /// Parts of offsets that are worked out already, each with its place. See [`picked_part`].
    pub picks: &'a [(Index, String)],
    /// Elements that an earlier pass has computed, each with the place that has it.
    pub given: &'a [(Id, String)],
    /// Elements to compute besides those that are stored.
    pub wanted: &'a [Id],
}

pub(super) struct Written {
    /// The operands that are loaded as vectors.
    pub aligned: Vec<usize>,
    /// The variable or the literal of each wanted element.
    pub wanted: Vec<String>,
    /// The element of each addition.
    pub terms: Vec<String>,
}

pub(super) fn write(code: &mut Code, nest: &Nest, buffers: &Buffers, style: Style) -> Written {
    let loads = loads(nest, buffers, style);
    let mut writer = Writer::new(code, nest, buffers, style, &loads);
    let wanted = style.wanted.iter().map(|&id| writer.name(id)).collect();
    let stores = nest.stores.iter().filter(|store| !store.is_scattered());
    let stores = stores.map(|store| (store, store.result, &store.offset));
    let stores = group(stores, &buffers.results, style.vector_bytes);
    // All loads come first, so that none waits for a store.
    let mut lines: Vec<String> = stores.iter().flat_map(|vector| writer.store(vector)).collect();
    let mut terms = Vec::new();
    for store in nest.additions() {
        let at = (!style.defers_additions).then(|| writer.index(&store.offset));
        let term = writer.name(store.element);
        lines.extend(at.map(|at| addition(store, &at, &term)));
        terms.push(term);
    }
    lines.iter().for_each(|line| code.line(line));
    let wide = loads.iter().filter(|vector| vector.width > 1);
    Written { aligned: wide.map(|vector| vector.buffer).collect(), wanted, terms }
}

/// Writes only what these indices need, and gives the text of each.
pub(super) fn indices<'a>(
    code: &mut Code,
    (nest, buffers): (&Nest, &Buffers),
    style: Style,
    indices: impl Iterator<Item = &'a Index>,
) -> Vec<String> {
    let loads = loads(nest, buffers, style);
    let mut writer = Writer::new(code, nest, buffers, style, &loads);
    indices.map(|index| writer.index(index)).collect()
}

/// An offset without its constant and its counters: what index arrays decide of it.
pub(super) fn picked_part(body: &Body, offset: &Index) -> Index {
    let terms = offset.terms.iter().filter(|term| !matches!(body[term.0], Node::Counter { .. }));
    Index { terms: terms.copied().collect(), constant: 0 }
}

fn loads(nest: &Nest, buffers: &Buffers, style: Style) -> Vec<Vector<Id>> {
    let loads = nest.nodes.iter().filter_map(|&id| match &nest.body[id] {
        Node::Load { operand, offset, .. } => Some((id, *operand, offset)),
        _ => None,
    });
    group(loads, &buffers.operands, style.vector_bytes)
}

pub(super) fn addition(store: &Store, at: &str, element: &str) -> String {
    let join = if store.kind == StoreKind::Maximum { "raise_to" } else { "add_to" };
    format!("{join}(y{}[{at}], {element});", store.result)
}

struct Writer<'a> {
    code: &'a mut Code,
    nest: &'a Nest,
    buffers: &'a Buffers,
    style: Style<'a>,
    guards: Vec<Guard>,
    vector_of: Vec<Option<&'a Vector<Id>>>,
    /// The variable or the literal of each node that has been written.
    names: Vec<Option<String>>,
    loaded: Vec<Option<String>>,
    count: usize,
}

impl<'a> Writer<'a> {
    fn new(
        code: &'a mut Code,
        nest: &'a Nest,
        buffers: &'a Buffers,
        style: Style<'a>,
        loads: &'a [Vector<Id>],
    ) -> Writer<'a> {
        let mut vector_of = vec![None; nest.body.len()];
        for vector in loads {
            vector.members.iter().for_each(|(id, _)| vector_of[id.index()] = Some(vector));
        }
        let guards = if style.skips_loads { guards(nest, style.wanted) } else { Vec::new() };
        let (names, loaded) = (vec![None; nest.body.len()], vec![None; nest.body.len()]);
        let mut writer =
            Writer { code, nest, buffers, style, guards, vector_of, names, loaded, count: 0 };
        for (id, place) in style.given {
            writer.names[id.index()] = Some(writer.element(*id, place));
        }
        writer
    }

    fn fresh(&mut self, prefix: char) -> String {
        self.count += 1;
        format!("{prefix}{}", self.count)
    }

    fn define(&mut self, ty: &str, prefix: char, value: &str) -> String {
        let name = self.fresh(prefix);
        self.code.line(&format!("const {ty} {name} = {value};"));
        name
    }

    fn index(&mut self, index: &Index) -> String {
        let is_part = |pick: &&(Index, String)| pick.0 == picked_part(&self.nest.body, index);
        let (mut text, index) = match self.style.picks.iter().find(is_part) {
            Some((part, place)) => (place.clone(), &(-part.clone() + index)),
            None => (String::new(), index),
        };
        let terms = index.terms.iter().map(|&(node, times)| (self.name(node), times));
        let constant = (index.constant != 0).then(|| (String::new(), index.constant));
        for (name, times) in terms.chain(constant) {
            text += match (text.is_empty(), times < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &match times.abs() {
                size if name.is_empty() => size.to_string(),
                1 => name,
                size => format!("{name} * {size}"),
            };
        }
        if text.is_empty() { "0".into() } else { text }
    }

    fn all(&mut self, conditions: impl IntoIterator<Item = (Id, bool)>) -> Vec<String> {
        let text = |(id, value)| format!("{}{}", if value { "" } else { "!" }, self.name(id));
        conditions.into_iter().map(text).collect()
    }

    /// Writes a node, after those that it needs, unless that has been done.
    fn name(&mut self, id: Id) -> String {
        if let Some(name) = &self.names[id.index()] {
            return name.clone();
        }
        let body = &self.nest.body;
        let name = match &body[id] {
            Node::Counter { number, .. } => format!("i{number}"),
            Node::Quotient(x, by) => self.division(x, '/', *by),
            Node::Remainder(x, by) => self.division(x, '%', *by),
            &Node::Position { element, length } => self.position(element, length),
            Node::NotNegative(x) => {
                let rising = x.terms[0].1 > 0;
                let (sign, relation) = if rising { (1, ">=") } else { (-1, "<=") };
                let left = self.index(&((x.clone() - x.constant) * sign));
                self.define("int", 'c', &format!("{left} {relation} {}", -x.constant * sign))
            }
            Node::Literal(value, dtype) => scalar::literal(*value, *dtype),
            &Node::Load { dtype, .. } => {
                let text = scalar::load(dtype, &self.load(id));
                self.element(id, &text)
            }
            Node::Integer(x, _) => {
                let x = self.index(x);
                self.element(id, &x)
            }
            &Node::Unary(op, x) => {
                let text = scalar::unary(op, body.dtype(x), &self.name(x));
                self.element(id, &text)
            }
            &Node::Binary(op, a, b) => {
                let text = scalar::binary(op, body.dtype(a), &self.name(a), &self.name(b));
                self.element(id, &text)
            }
            &Node::Where(test, yes, no) => {
                let [test, yes, no] = [test, yes, no].map(|x| self.name(x));
                self.element(id, &scalar::select(body.dtype(id), &test, &yes, &no))
            }
            &Node::Cast(dtype, x) => {
                let text = scalar::cast(body.dtype(x), dtype, &self.name(x));
                self.element(id, &text)
            }
            &Node::Round(x) => {
                let text = scalar::round(body.dtype(x), &self.name(x));
                self.element(id, &text)
            }
            Node::Total(..) => unreachable!("a total is given"),
            Node::Choice { when, yes, no } => {
                let test = self.test(when);
                let [yes, no] = [*yes, *no].map(|x| self.name(x));
                self.element(id, &scalar::select(body.dtype(id), &test, &yes, &no))
            }
        };
        self.names[id.index()] = Some(name.clone());
        name
    }

    fn element(&mut self, id: Id, value: &str) -> String {
        self.define(scalar::value_type(self.nest.body.dtype(id)), 'v', value)
    }

    /// In steps that need no branch, which would keep the loop around them from being vectorized.
    fn position(&mut self, element: Id, length: i64) -> String {
        let (mut k, dtype) = (self.name(element), self.nest.body.dtype(element));
        if dtype.is_signed() {
            let ty = if dtype.bytes() > 4 { "long" } else { self.style.narrow_type };
            k = self.define(ty, 'k', &format!("{k} + ({length} & -({k} < 0))"));
            k = self.define(ty, 'k', &format!("{k} > 0 ? {k} : 0"));
        }
        let last = length - 1;
        self.define(self.style.index_type, 'k', &format!("{k} < {last} ? {k} : {last}"))
    }

    /// A narrow, unsigned division by a constant is one multiplication.
    fn division(&mut self, x: &Index, operator: char, by: i64) -> String {
        let is_narrow = u32::try_from(self.nest.body.bounds(x).1).is_ok();
        let ty = if is_narrow { "unsigned" } else { "unsigned long" };
        let text = format!("({ty})({}) {operator} {by}u", self.index(x));
        self.define(self.style.index_type, 'k', &text)
    }

    /// The element as its operand holds it. Writes the load of its vector, unless that is done.
    fn load(&mut self, id: Id) -> String {
        if let Some(loaded) = &self.loaded[id.index()] {
            return loaded.clone();
        }
        let vector = self.vector_of[id.index()].expect("each load is in a vector");
        let Vector { buffer, offset, width, members } = vector;
        let (ty, index_type) = (&self.buffers.operands[*buffer], self.style.index_type);
        let (mut at, mut tests) = (self.index(offset), Vec::new());
        // Whatever the guard leaves open, no load reaches outside its operand.
        let size = element_count(ty);
        if !self.nest.body.is_within(offset, size) {
            at = self.define(index_type, 'k', &at);
            tests.push(format!("((unsigned {index_type}){at} < {size}u)"));
        }
        if self.style.skips_loads {
            let mut guard = None;
            members.iter().for_each(|(member, _)| narrow(&mut guard, &self.guards[member.index()]));
            tests.extend(self.all(guard.unwrap_or_default()));
        } else if let Some(inside) = tests.pop() {
            at = format!("{at} & -({index_type}){inside}");
        }

        let (mut held, mut place) =
            (scalar::storage_type(ty.dtype).to_owned(), format!("x{buffer}[{at}]"));
        if *width > 1 {
            held = format!("Vector<{held}, {width}>");
            place = format!("*(const {held}*)&{place}");
        } else if let Some((_, copy)) = self.style.copies.iter().find(|copy| copy.0 == id) {
            place.clone_from(copy);
        }
        let loaded = if !tests.is_empty() {
            let name = self.fresh('m');
            self.code.line(&format!("{held} {name} = {{0}};"));
            self.code.line(&format!("if ({}) {name} = {place};", tests.join(" & ")));
            name
        } else if *width > 1 {
            self.define(&held, 'm', &place)
        } else {
            place
        };
        for &(member, lane) in members {
            let stored = if *width > 1 { format!("{loaded}.at[{lane}]") } else { loaded.clone() };
            self.loaded[member.index()] = Some(stored);
        }
        self.load(id)
    }

    fn is_given(&self, id: Id) -> bool {
        self.style.given.iter().any(|given| given.0 == id)
    }

    /// Whether the element is only moved, or is a constant.
    fn is_moved(&self, id: Id) -> bool {
        match self.nest.body[id] {
            _ if self.is_given(id) => false,
            Node::Choice { yes, no, .. } => {
                self.nest.body.dtype(id).is_half() && self.is_moved(yes) && self.is_moved(no)
            }
            ref node => matches!(node, Node::Load { .. } | Node::Literal(..)),
        }
    }

    /// The element as a buffer holds it. A 16-bit float that is only moved is never converted.
    fn stored(&mut self, id: Id) -> String {
        let body = &self.nest.body;
        match &body[id] {
            _ if self.is_given(id) => scalar::store(body.dtype(id), &self.name(id)),
            &Node::Round(x) => self.stored(x),
            Node::Load { .. } => {
                let loaded = self.load(id);
                self.define(scalar::storage_type(body.dtype(id)), 'v', &loaded)
            }
            Node::Choice { when, yes, no } if self.is_moved(id) => {
                let (test, yes, no) = (self.test(when), self.stored(*yes), self.stored(*no));
                self.define("unsigned short", 'v', &scalar::select(DType::Uint16, &test, &yes, &no))
            }
            _ => scalar::store(body.dtype(id), &self.name(id)),
        }
    }

    fn test(&mut self, conditions: &[Id]) -> String {
        match &self.all(conditions.iter().map(|&condition| (condition, true)))[..] {
            [only] => only.clone(),
            all => self.define("int", 'c', &all.join(" & ")),
        }
    }

    /// The statements that make these stores. What they need is written at once.
    fn store(&mut self, vector: &Vector<&Store>) -> Vec<String> {
        let Vector { buffer, offset, width, members } = vector;
        let dtype = self.buffers.results[*buffer].dtype;
        if let [(&Store { kind: StoreKind::Fill(count), element, .. }, _)] = members[..] {
            let (at, element) = (self.index(offset), self.name(element));
            let steps = format!("long k = 0; k < {count}; k++");
            return vec![format!("for ({steps}) y{buffer}[{at} + k] = {element};")];
        }
        let mut lanes = Vec::new();
        for (store, lane) in members {
            let when = self.all(store.when.iter().map(|&condition| (condition, true))).join(" & ");
            let when = if when.is_empty() { when } else { format!("if ({when}) ") };
            lanes.push((*lane, when, self.stored(store.element)));
        }
        lanes.sort();
        if *width > 1
            && lanes.len() as i64 == *width
            && lanes.iter().all(|lane| lane.1 == lanes[0].1)
        {
            let ty = format!("Vector<{}, {width}>", scalar::storage_type(dtype));
            let values: Vec<&str> = lanes.iter().map(|lane| lane.2.as_str()).collect();
            let (when, at, values) = (&lanes[0].1, self.index(offset), values.join(", "));
            return vec![format!("{when}*({ty}*)&y{buffer}[{at}] = pack<{ty}>({values});")];
        }
        let line = |(lane, when, value)| {
            format!("{when}y{buffer}[{}] = {value};", self.index(&(offset.clone() + lane)))
        };
        lanes.into_iter().map(line).collect()
    }
}
