//! A legal, distinct name for everything that needs one; the program's own where it will do.

use std::{cell::RefCell, sync::Arc};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use symbolic_expressions::Sexp;

use super::{line, literal};
use crate::front::text::parse::{is_anonymous, is_identifier, is_name};
use crate::front::text::sexp::{atom, list};
use crate::ir::{Dim, Op, Program, Value};

/// Words with a meaning of their own in a subscript, or at the head of a shape.
const RESERVED: [&str; 4] = ["None", "min", "max", "choose"];

#[derive(Default)]
pub(super) struct Names {
    inputs: Vec<String>,
    values: Vec<Option<String>>,
    /// The values that stand in subscripts, where only a name can.
    is_index: Vec<bool>,
    /// The dimensions and `int` inputs whose own names will not do.
    new_sizes: FxHashMap<Arc<str>, Dim>,
    /// The name of each shared part of the formulas so far, after those of its own parts.
    parts: RefCell<IndexMap<Dim, String, FxBuildHasher>>,
    taken: FxHashSet<String>,
    last_suffix: FxHashMap<String, usize>,
}

impl Names {
    pub fn new(program: &Program) -> Names {
        let graph = &program.graph;
        let mut names = Names { is_index: vec![false; graph.len()], ..Names::default() };
        let mut is_index_input = vec![false; program.inputs.len()];
        for value in graph.values() {
            let indices = match graph[value].op {
                Op::Gather { .. } => &graph[value].operands[1..],
                Op::Scatter { .. } => &graph[value].operands[2..],
                _ => &[],
            };
            for &index in indices {
                names.is_index[index.index()] = true;
                if let Op::Input { position, .. } = graph[index].op {
                    is_index_input[position] = true;
                }
            }
        }
        names.name_signature(program, &is_index_input);
        for value in graph.values() {
            let name = match (&graph[value].op, &graph.origin(value).name) {
                (Op::Input { position, .. }, _) => Some(names.inputs[*position].clone()),
                (_, own) => own.as_ref().map(|own| names.claim(own, names.is_index[value.index()])),
            };
            names.values.push(name);
        }
        names
    }

    fn name_signature(&mut self, program: &Program, is_index: &[bool]) {
        let mut sizes = FxHashSet::default();
        for (input, &is_index) in program.inputs.iter().zip(is_index) {
            let name = self.claim(&input.name, is_index || input.ty.is_none());
            if input.ty.is_none() && sizes.insert(&input.name) && *name != *input.name {
                self.new_sizes.insert(input.name.clone(), Dim::integer(&name));
            }
            self.inputs.push(name);
        }
        let lengths = program.inputs.iter().flat_map(|input| &input.ty).flat_map(|ty| ty.shape());
        for own in lengths.filter_map(Dim::name).filter(|own| sizes.insert(own)) {
            let name = self.claim(own, true);
            if *name != **own {
                self.new_sizes.insert(own.clone(), Dim::named(&name));
            }
        }
    }

    fn claim(&mut self, wanted: &str, in_subscripts: bool) -> String {
        let is_legal = |name: &str| match in_subscripts {
            true => is_identifier(name) && !RESERVED.contains(&name),
            false => is_name(name),
        };
        let mut stem = wanted.to_owned();
        if !is_legal(&stem) {
            stem = wanted.replace(|c: char| !c.is_alphanumeric(), "_");
        }
        if !is_legal(&stem) {
            stem.insert(0, '_');
        }
        // Read back, such a name would be dropped.
        if is_anonymous(&stem) {
            stem.insert(0, '_');
        }
        if self.taken.insert(stem.clone()) { stem } else { self.numbered(&format!("{stem}_")) }
    }

    fn numbered(&mut self, stem: &str) -> String {
        let suffix = self.last_suffix.entry(stem.into()).or_default();
        loop {
            *suffix += 1;
            let name = format!("{stem}{suffix}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    pub fn of_input(&self, position: usize) -> &str {
        &self.inputs[position]
    }

    pub fn of(&self, value: Value) -> Option<&str> {
        self.values[value.index()].as_deref()
    }

    /// Whether the value needs a `let` however short it is.
    pub fn is_wanted_for(&self, value: Value) -> bool {
        self.of(value).is_some() || self.is_index[value.index()]
    }

    /// The value's name, which is made up if it has none.
    pub fn give(&mut self, value: Value) -> &str {
        let name = self.values[value.index()].take().unwrap_or_else(|| self.numbered("t"));
        self.values[value.index()].insert(name)
    }

    /// Gives a value that has no name one that is dropped again when the text is read.
    pub fn give_anonymous(&mut self, value: Value) {
        if self.of(value).is_none() {
            self.values[value.index()] = Some(self.numbered("_"));
        }
    }

    /// The value's expression if that is waiting in `inline`, and otherwise its name.
    pub fn mention(&self, value: Value, inline: &mut [Option<Sexp>]) -> Sexp {
        let name = || atom(self.of(value).expect("a value that is not inline has a name"));
        inline[value.index()].take().unwrap_or_else(name)
    }

    /// The same formula in the printed names.
    pub fn renamed(&self, dim: &Dim) -> Dim {
        if self.new_sizes.is_empty() {
            return dim.clone();
        }
        dim.substitute(&|name| self.new_sizes.get(name).cloned())
    }

    pub fn integer(&self, dim: &Dim) -> Sexp {
        let (dim, parts) = (self.renamed(dim), &mut *self.parts.borrow_mut());
        for part in dim.shared_parts(|part| parts.contains_key(part)) {
            let mut name = format!("size{}", parts.len() + 1);
            while self.taken.contains(&name) {
                name.push('_');
            }
            parts.insert(part.clone(), name);
        }
        literal::formula(&dim.expr(), &|part| atom(&parts[part]))
    }

    /// The `let` of each part that [`Names::integer`] has named.
    pub fn part_definitions(&self) -> String {
        let parts = self.parts.borrow();
        let define = |(part, name): (&Dim, &String)| {
            let formula = literal::formula(&part.expr(), &|inner| atom(&parts[inner]));
            line("let", [atom(name), literal::call("int", [formula])])
        };
        parts.iter().map(define).collect()
    }

    /// An input's shape, which comes before any `let`.
    pub fn spelled_out(&self, shape: &[Dim]) -> Sexp {
        fn spell(dim: &Dim) -> Sexp {
            literal::formula(&dim.expr(), &spell)
        }
        list(shape.iter().map(|length| spell(&self.renamed(length))))
    }

    pub fn integers<'a>(&self, dims: impl IntoIterator<Item = &'a Dim>) -> Sexp {
        list(dims.into_iter().map(|dim| self.integer(dim)))
    }
}
