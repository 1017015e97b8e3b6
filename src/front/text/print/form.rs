//! How each core op is written: in NumPy's terms where they give the same node back, and otherwise
//! in the form that spells the core op.

use symbolic_expressions::Sexp;

use super::operands::{elementwise, fill, is_plain_broadcast, shortest};
use super::{literal, names::Names, slices};
use crate::front::text::sexp::{atom, list, text};
use crate::ir::{
    Axes, DType, Dim, Graph, Mode, Op, Range, Repeats, Scalar, Type, Value, Window, element_count,
};

/// A call, with gaps for the values that it uses.
pub(super) struct Form {
    pub items: Vec<Item>,
}

pub(super) enum Item {
    Fixed(Sexp),
    Value(Value),
    /// A subscript of index arrays, the first of them at `axis`.
    Indices {
        axis: usize,
        arrays: Vec<Value>,
    },
}

impl Form {
    fn new(head: &str, operands: &[Value]) -> Form {
        Form { items: vec![Item::Fixed(atom(head))] }.and(operands.iter().copied().map(Item::Value))
    }

    fn and(mut self, items: impl IntoIterator<Item = Item>) -> Form {
        self.items.extend(items);
        self
    }

    fn with(self, attribute: &str, value: Sexp) -> Form {
        self.and([atom(format!(":{attribute}")), value].map(Item::Fixed))
    }

    fn with_if(self, wanted: bool, attribute: &str, value: Sexp) -> Form {
        if wanted { self.with(attribute, value) } else { self }
    }

    fn flag(self, attribute: &str, is_set: bool) -> Form {
        self.with_if(is_set, attribute, atom(true))
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.items
            .iter()
            .flat_map(|item| match item {
                Item::Fixed(_) => &[][..],
                Item::Value(value) => std::slice::from_ref(value),
                Item::Indices { arrays, .. } => arrays,
            })
            .copied()
    }

    /// The call, with what `mention` gives for each operand.
    pub fn into_tree(self, names: &Names, mut mention: impl FnMut(Value) -> Sexp) -> Sexp {
        list(self.items.into_iter().map(|item| match item {
            Item::Fixed(tree) => tree,
            Item::Value(operand) => mention(operand),
            Item::Indices { axis, arrays } => {
                subscript(axis, arrays.iter().map(|&array| names.of(array).unwrap_or_default()))
            }
        }))
    }

    pub fn of(graph: &Graph, value: Value, names: &Names) -> Form {
        let (op, operands, ty) = (&graph[value].op, &graph[value].operands[..], graph.ty(value));
        let shape_of = |position: usize| graph.ty(operands[position]).shape();
        // Lengths that are equal but spelled apart would be broadcast when they are read.
        let are_alike = |from: usize| (from..operands.len()).all(|k| shape_of(k) == shape_of(from));
        let plain = || Form::new(op.name(), operands);
        let shape = || names.integers(ty.shape());
        let indices = |axis, from: usize| Item::Indices { axis, arrays: operands[from..].to_vec() };
        match op {
            Op::Input { .. } => unreachable!("an input is declared, not computed"),
            Op::Full { value, .. } => filled(*value, ty, names),
            Op::Constant(tensor) => match fill(op) {
                Some(zero) => filled(zero, ty, names),
                None => {
                    plain().with("values", literal::values(tensor)).with("dtype", atom(ty.dtype))
                }
            },
            Op::Size { value, dtype } => match value.known() {
                Some(number) => filled(Scalar::from(number).cast(*dtype), ty, names),
                None if value.name().is_some() => Form::new("astype", &[])
                    .and([Item::Fixed(names.integer(value))])
                    .with("dtype", atom(dtype)),
                None => full(names.integer(value), ty, names),
            },
            Op::Arange { start, step, count, dtype } => arange(start, step, count, *dtype, names),

            Op::Unary(_) => plain(),
            Op::Binary(_) | Op::Where if are_alike(0) => {
                Form::new(op.name(), &[]).and(elementwise(graph, value, names))
            }
            Op::Binary(_) | Op::Where => plain().flag("core", true),
            Op::Cast(dtype) => plain().with("dtype", atom(dtype)),

            Op::Broadcast(to) => plain()
                .with("shape", shape())
                .flag("core", !is_plain_broadcast(graph, operands[0], to)),
            Op::Reshape(_) => dropping_reduction(graph, value, names)
                .unwrap_or_else(|| plain().with("shape", shape())),
            Op::Transpose(order) => plain().with("axes", list(order.iter().map(atom))),
            Op::Flip(axes) => plain().with("axis", axis_list(*axes)),
            Op::Slice(window) => match slices::subscript(window, shape_of(0), names) {
                Some(subscript) => plain().and([Item::Fixed(text(&subscript))]),
                None => plain().with("window", ranges(window, shape_of(0), names)),
            },
            Op::Strided { strides, offset, .. } => plain()
                .with("shape", shape())
                .with("strides", names.integers(&strides[..]))
                .with_if(!offset.is(0), "offset", names.integer(offset)),

            Op::SliceGrad { window, .. } => {
                plain().with("shape", shape()).with("window", ranges(window, ty.shape(), names))
            }
            Op::Update { window, .. } => match slices::subscript(window, ty.shape(), names) {
                Some(subscript) if *window.shape() == *shape_of(1) => {
                    Form::new(op.name(), &operands[..1])
                        .and([Item::Fixed(text(&subscript)), shortest(graph, operands[1], names)])
                }
                _ => plain().with("window", ranges(window, ty.shape(), names)),
            },
            Op::Gather { axis } if are_alike(1) => {
                Form::new("get", &operands[..1]).and([indices(*axis, 1)])
            }
            Op::Gather { axis } => plain().with("axis", atom(axis)),
            Op::Scatter { axis, mode, repeats } => {
                let after = &ty.shape[axis + operands.len() - 2..];
                let fits = [&ty.shape[..*axis], shape_of(2), after].concat() == shape_of(1);
                let any_order = (*mode, *repeats) == (Mode::Set, Repeats::AnyOrder);
                // A subscript that names one element is read as `:unique`.
                let gains_unique = *repeats != Repeats::Never && element_count(shape_of(2)).is(1);
                let form = if fits && are_alike(2) && !any_order && !gains_unique {
                    Form::new(if *mode == Mode::Set { "set" } else { "inc" }, &operands[..1])
                        .and([indices(*axis, 2), shortest(graph, operands[1], names)])
                } else {
                    plain().with("axis", atom(axis)).flag("any_order", any_order)
                };
                form.flag("unique", *repeats == Repeats::Never)
            }
            Op::TakeAlong { axis } => {
                let differs = |k: usize| k != *axis && shape_of(0)[k] != shape_of(1)[k];
                plain().with("axis", atom(axis)).flag("core", (0..ty.rank()).any(differs))
            }

            Op::Pad { widths, value } => {
                let widths = widths.iter().map(|(before, after)| names.integers([before, after]));
                let is_default = *value == Scalar::Int(0).cast(ty.dtype);
                let value = literal::number(*value, ty.dtype);
                plain().with("width", list(widths)).with_if(!is_default, "value", value)
            }
            Op::Concatenate { axis } => plain().with("axis", atom(axis)),
            Op::Roll { axis, shift } => {
                plain().with("shift", names.integer(shift)).with("axis", atom(axis))
            }

            Op::Reduce { axes, .. } => {
                plain().with("axis", axis_list(*axes)).flag("keepdims", !axes.is_empty())
            }
            Op::Scan(scan) => plain()
                .with("axis", atom(scan.axis))
                .flag("reverse", scan.reverse)
                .flag("exclusive", scan.exclusive),
            Op::Sort(sort) if sort.start.is(0) && sort.count == shape_of(0)[sort.axis] => {
                plain().with("axis", atom(sort.axis))
            }
            Op::Sort(sort) => plain()
                .with("axis", atom(sort.axis))
                .with("start", names.integer(&sort.start))
                .with("count", names.integer(&sort.count)),
            Op::Matmul => {
                let (left, (batch, matrix)) =
                    (shape_of(0), shape_of(1).split_at(shape_of(1).len() - 2));
                plain().flag("core", !left.starts_with(batch) || left.last() != matrix.first())
            }

            Op::Opaque { call, result } => plain()
                .and(literal::opaque(call, names).into_iter().map(Item::Fixed))
                .with_if(call.results.len() > 1, "result", atom(result)),
        }
    }
}

/// The subscript that has these index arrays, the first of them at `axis`.
pub(super) fn subscript<'a>(axis: usize, arrays: impl Iterator<Item = &'a str>) -> Sexp {
    text(&std::iter::repeat_n(":", axis).chain(arrays).collect::<Vec<_>>().join(", "))
}

fn filled(value: Scalar, ty: &Type, names: &Names) -> Form {
    let is = |number| value == Scalar::Int(number).cast(ty.dtype);
    if !is(0) && !is(1) {
        return full(literal::number(value, ty.dtype), ty, names);
    }
    let form = Form::new(if is(0) { "zeros" } else { "ones" }, &[]);
    form.with("shape", names.integers(ty.shape())).with("dtype", atom(ty.dtype))
}

fn full(value: Sexp, ty: &Type, names: &Names) -> Form {
    let form = Form::new("full", &[]).with("shape", names.integers(ty.shape()));
    form.with("value", value).with("dtype", atom(ty.dtype))
}

fn arange(start: &Dim, step: &Dim, count: &Dim, dtype: DType, names: &Names) -> Form {
    let all_known = [start, step, count].iter().all(|part| part.known().is_some());
    let is_simple =
        (all_known && !step.is(0)) || (start.is(0) && step.is(1) && count.at_least(0).proved());
    let form = Form::new("arange", &[]).with_if(!start.is(0), "start", names.integer(start));
    let stop = start + step * count;
    let form = match is_simple && !stop.overflows() {
        true => form.with("stop", names.integer(&stop)),
        false => form.with("count", names.integer(count)),
    };
    form.with_if(!step.is(1), "step", names.integer(step)).with("dtype", atom(dtype))
}

/// A reshape that drops the axes of the reduction under it, as one reduction without `:keepdims`.
fn dropping_reduction(graph: &Graph, reshape: Value, names: &Names) -> Option<Form> {
    let reduction = Some(graph[reshape].operands[0]).filter(|&x| !names.is_wanted_for(x))?;
    let Op::Reduce { kind, axes } = graph[reduction].op else { return None };
    let lengths = graph.ty(reduction).shape.iter().enumerate();
    let kept = lengths.filter(|(axis, _)| !axes.contains(*axis)).map(|(_, length)| length);
    let shape = graph.ty(reshape).shape();
    kept.eq(shape).then(|| {
        let form = Form::new(kind.name(), &graph[reduction].operands);
        form.with_if(!shape.is_empty(), "axis", axis_list(axes))
    })
}

fn axis_list(axes: Axes) -> Sexp {
    match axes.iter().collect::<Vec<_>>()[..] {
        [only] => atom(only),
        _ => list(axes.iter().map(atom)),
    }
}

fn ranges(window: &Window, shape: &[Dim], names: &Names) -> Sexp {
    list(window.iter().zip(shape).map(|(range, length)| match *range == Range::whole(length) {
        true => atom("all"),
        false => names.integers([&range.start, &range.step, &range.count]),
    }))
}
