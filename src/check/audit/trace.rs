//! The graph of primitives that MLX builds for a plan at given sizes.

use smallvec::SmallVec;

use super::Auditor;
use crate::back::plan::{Bounds, Call, Instead, Plan, Step, StepId};
use crate::ir::{Binary, DType, Dim, Mode, Reduction, Scalar, Scan, Sizes, Unary};
use crate::mlx::Hazard;
use crate::mlx::limits::longest_sum;

type Shape = SmallVec<[i64; 4]>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Data of rank 0, which a fused kernel gets as text.
    Literal(Scalar),
    Broadcast,
    /// An elementwise op whose result has the dtype of its last operand.
    Arithmetic,
    /// A cast or a comparison.
    Conversion,
    Unfusable,
}

#[derive(Clone)]
pub(super) struct Array {
    pub kind: Kind,
    pub inputs: SmallVec<[usize; 3]>,
    pub shape: Shape,
    pub dtype: DType,
    pub step: StepId,
    pub may_be_reversed: bool,
    is_row_major: bool,
    /// Whether its elements come straight from a reduction.
    is_partial_sum: bool,
}

#[derive(Default)]
pub(super) struct Trace {
    pub arrays: Vec<Array>,
    pub outputs: Vec<usize>,
}

fn evaluate(shape: &[Dim], sizes: &Sizes) -> Option<Shape> {
    shape.iter().map(|length| length.eval(sizes).filter(|&length| length >= 0)).collect()
}

/// How many elements a slice selects, and whether it runs backward.
fn select(slice: &Bounds, length: i64, sizes: &Sizes) -> Option<(i64, bool)> {
    let [start, stop, step] = slice.explicit(&length.into()).map(|dim| dim.eval(sizes));
    let step = step.filter(|&step| step != 0)?;
    let (low, high) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let clamp = |at: i64| if at < 0 { at + length } else { at }.clamp(low, high);
    let span = (clamp(stop?) - clamp(start?)) * step.signum();
    Some(((span + step.abs() - 1).max(0) / step.abs(), step < 0))
}

/// Whether a sum has too many terms. The later stages of a named length grow with it.
fn is_long_sum(terms: &Array, sum: &Array) -> bool {
    let lengths = terms.shape.iter().zip(&sum.shape).filter(|(from, to)| from != to);
    let count = lengths.fold(1i64, |count, (&length, _)| count.saturating_mul(length));
    !terms.is_partial_sum && longest_sum(sum.dtype).is_some_and(|longest| count > longest)
}

impl Trace {
    /// Tells the auditor the hazards of calls that are not fused. `None` if the sizes make no sense.
    pub fn record(plan: &Plan, sizes: &Sizes, mut auditor: Option<&mut Auditor>) -> Option<Trace> {
        let mut trace = Trace::default();
        let mut arrays: Vec<usize> = Vec::with_capacity(plan.steps.len());
        for (id, step) in plan.steps.iter().enumerate() {
            let new = Array {
                kind: Kind::Unfusable,
                inputs: step.operands.iter().map(|&operand| arrays[operand]).collect(),
                shape: evaluate(&step.ty.shape, sizes)?,
                dtype: step.ty.dtype,
                step: id,
                may_be_reversed: false,
                is_row_major: false,
                is_partial_sum: step.operands.first().is_some_and(|&operand| {
                    let source = &trace.arrays[arrays[operand]];
                    let is_sum = matches!(step.call, Call::Reduce { .. });
                    is_sum || (source.is_partial_sum && !step.is_elementwise())
                }),
            };
            let bypass = step.bypass.as_ref().filter(|bypass| bypass.when.holds_for(sizes));
            arrays.push(match bypass.map(|bypass| bypass.result) {
                Some(Instead::FirstOperand) => new.inputs[0],
                Some(Instead::Zeros) => trace.push(Array { inputs: SmallVec::new(), ..new }),
                None => {
                    if let Some(auditor) = &mut auditor {
                        trace
                            .hazards(step, &new)
                            .iter()
                            .for_each(|&hazard| auditor.meets(id, hazard));
                    }
                    trace.call(step, new, sizes)?
                }
            });
        }
        trace.outputs = plan.roots().map(|root| arrays[root]).collect();
        Some(trace)
    }

    fn push(&mut self, mut array: Array) -> usize {
        array.may_be_reversed &= !array.shape.contains(&0) && array.shape.iter().any(|&n| n > 1);
        self.arrays.push(array);
        self.arrays.len() - 1
    }

    fn broadcast(&mut self, input: usize, shape: &Shape, step: StepId) -> usize {
        let from = &self.arrays[input];
        if from.shape == *shape {
            return input;
        }
        let (inputs, shape) = ([input].into_iter().collect(), shape.clone());
        self.push(Array {
            kind: Kind::Broadcast,
            inputs,
            shape,
            step,
            is_row_major: false,
            ..*from
        })
    }

    fn elementwise(&mut self, kind: Kind, new: Array) -> usize {
        let inputs = new.inputs.iter().map(|&x| self.broadcast(x, &new.shape, new.step)).collect();
        self.push(Array { kind, inputs, ..new })
    }

    fn call(&mut self, step: &Step, new: Array, sizes: &Sizes) -> Option<usize> {
        let first = new.inputs.first().map(|&first| &self.arrays[first]);
        let inherited = first.is_some_and(|first| first.may_be_reversed);
        let keeps_shape = first.is_some_and(|first| first.shape == new.shape);
        let selected = |slices: &[Bounds]| -> Option<(Shape, bool)> {
            let axes = slices.iter().zip(&first?.shape).map(|(slice, &n)| select(slice, n, sizes));
            let axes: Vec<(i64, bool)> = axes.collect::<Option<_>>()?;
            let backward = axes.iter().any(|&(count, backward)| backward && count > 1);
            Some((axes.iter().map(|axis| axis.0).collect(), backward))
        };
        let is_forward = |slices: &[Bounds]| slices.iter().all(|s| s.step.eval(sizes) > Some(0));
        Some(match &step.call {
            Call::Input(_) | Call::Opaque { .. } => {
                self.push(Array { may_be_reversed: true, ..new })
            }
            Call::Scalar(value) => self.push(Array { kind: Kind::Literal(*value), ..new }),
            Call::Size(size) => {
                let value = Scalar::from(size.eval(sizes)?).cast(new.dtype);
                self.push(Array { kind: Kind::Literal(value), ..new })
            }
            Call::Unary(Unary::Trunc) => {
                let zero = Kind::Literal(Scalar::from(0).cast(new.dtype));
                let zero =
                    Array { kind: zero, inputs: SmallVec::new(), shape: Shape::new(), ..new };
                let inputs = [new.inputs[0], self.push(zero)].into_iter().collect();
                self.elementwise(Kind::Arithmetic, Array { inputs, ..new })
            }
            Call::AsType => self.elementwise(Kind::Conversion, new),
            Call::Binary(op) if Binary::is_comparison(*op) => {
                self.elementwise(Kind::Conversion, new)
            }
            Call::Unary(_) | Call::Binary(_) | Call::Where => {
                self.elementwise(Kind::Arithmetic, new)
            }
            Call::Broadcast => self.broadcast(new.inputs[0], &new.shape, new.step),
            Call::Reshape | Call::Reduce { .. } if keeps_shape => new.inputs[0],
            Call::Slice(slices) if keeps_shape && is_forward(slices) => new.inputs[0],
            Call::Slice(slices) => {
                let may_be_reversed = inherited || selected(slices)?.1;
                self.push(Array { may_be_reversed, ..new })
            }
            Call::Reshape | Call::Squeeze(_) | Call::ExpandDims(_) | Call::Transpose(_) => {
                self.push(Array { may_be_reversed: inherited, ..new })
            }
            Call::SliceUpdate { slices, mode } => match (selected(slices)?.0, mode) {
                (window, _) if window != new.shape || !is_forward(slices) => {
                    self.push(Array { may_be_reversed: inherited && window.contains(&0), ..new })
                }
                (_, Mode::Set) => self.broadcast(new.inputs[1], &new.shape, new.step),
                (_, Mode::Inc) => self.elementwise(Kind::Arithmetic, new),
            },
            Call::Depends | Call::EndBatch => {
                self.push(Array { may_be_reversed: inherited, ..new })
            }
            Call::Contiguous { allow_col_major } => {
                self.push(Array { is_row_major: !allow_col_major, ..new })
            }
            Call::Constant(_) | Call::Pad(_) | Call::Concatenate { .. } | Call::Matmul => {
                self.push(Array { is_row_major: true, ..new })
            }
            Call::Full
            | Call::Arange { .. }
            | Call::Scatter(_)
            | Call::Gather
            | Call::Generated { .. } => self.push(Array { is_row_major: true, ..new }),
            Call::Take { .. } | Call::TakeAlong { .. } | Call::Roll { .. } => self.push(new),
            Call::Reduce { .. } | Call::Scan(_) | Call::Strided { .. } => self.push(new),
            Call::Sort { .. } => self.push(new),
        })
    }

    /// The hazards that depend on the shapes and layouts of one call's operands.
    fn hazards(&self, step: &Step, new: &Array) -> Vec<Hazard> {
        let inputs: SmallVec<[&Array; 3]> = new.inputs.iter().map(|&x| &self.arrays[x]).collect();
        let reversed = inputs.iter().any(|input| input.may_be_reversed);
        let is_empty = |array: &Array| array.shape.contains(&0);
        let transposes = |gathered: std::ops::Range<usize>| {
            let long = (0..inputs[0].shape.len()).filter(|&axis| inputs[0].shape[axis] > 1);
            let (picked, kept): (Vec<usize>, Vec<usize>) = long.partition(|k| gathered.contains(k));
            let trails = picked.iter().all(|axis| Some(axis) > kept.last());
            kept.len() > 1 && trails && !inputs[0].is_row_major && !is_empty(new)
        };
        let candidates: &[(Hazard, bool)] = match step.call {
            Call::SliceUpdate { .. } => &[(Hazard::FusedFlip, reversed)],
            Call::Scatter(_) => &[
                (Hazard::FusedFlip, reversed),
                (Hazard::EmptyOperand, inputs.iter().any(|x| is_empty(x))),
            ],
            Call::Opaque { .. } => {
                &[(Hazard::FusedFlip, reversed), (Hazard::SortFlippedRows, reversed)]
            }
            Call::Sort { .. } => {
                &[(Hazard::SortFlippedRows, reversed), (Hazard::EmptyOperand, is_empty(new))]
            }
            Call::Reduce { kind, .. } => &[
                (Hazard::RowSumFlipped, reversed && new.shape.len() > 1),
                (Hazard::ColumnSumFlipped, reversed && new.shape.len() > 1),
                (Hazard::EmptySum, is_empty(inputs[0]) && !is_empty(new) && new.shape.len() > 1),
                (Hazard::LongSum, kind == Reduction::Sum && is_long_sum(inputs[0], new)),
                (Hazard::EmptyExtreme, kind.is_extreme() && is_empty(new)),
            ],
            Call::Matmul => {
                let is_batch = inputs[1].shape.iter().rev().skip(2).any(|&length| length > 1);
                &[(Hazard::MatmulFlippedBatch, reversed && is_batch)]
            }
            Call::Scan(Scan { axis, .. }) => &[
                (Hazard::CumsumUnitAxis, new.shape[axis] == 1),
                (Hazard::EmptyScan, is_empty(new)),
            ],
            Call::Take { axis } => &[
                (Hazard::TakeOfTranspose, transposes(axis..axis + 1)),
                (
                    Hazard::EmptyOperand,
                    inputs[0].shape[axis] == 0 && !is_empty(inputs[1]) && is_empty(new),
                ),
            ],
            Call::Gather => &[(Hazard::TakeOfTranspose, transposes(0..inputs.len() - 1))],
            Call::Input(_) | Call::Scalar(_) | Call::Size(_) | Call::Constant(_) => &[],
            Call::Full | Call::Arange { .. } | Call::Unary(_) | Call::Binary(_) => &[],
            Call::Where | Call::AsType | Call::Broadcast | Call::Reshape | Call::Squeeze(_) => &[],
            Call::ExpandDims(_) | Call::Transpose(_) | Call::Slice(_) | Call::Strided { .. } => &[],
            Call::Contiguous { .. } | Call::TakeAlong { .. } | Call::Pad(_) => &[],
            Call::Depends | Call::EndBatch => &[],
            Call::Concatenate { .. } | Call::Roll { .. } | Call::Generated { .. } => &[],
        };
        candidates.iter().filter(|(_, met)| *met).map(|(hazard, _)| *hazard).collect()
    }
}
