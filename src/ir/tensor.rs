//! Arrays with known elements: constants, and what the interpreter works on.

use super::{DType, Dim, Scalar, Type};
use crate::error::{Result, ensure};

/// An array in memory, in row-major order. Equality is by bits, as for [`Scalar`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    words: Vec<u64>,
}

impl Tensor {
    /// An array of these elements, each converted to `dtype`.
    ///
    /// Fails if their number does not fit the shape.
    pub fn new(
        dtype: DType,
        shape: &[usize],
        elements: impl IntoIterator<Item = impl Into<Scalar>>,
    ) -> Result<Tensor> {
        let words: Vec<u64> =
            elements.into_iter().map(|element| element.into().cast(dtype).to_word()).collect();
        ensure!(
            words.len() == size(shape),
            "{} elements do not fill the shape {shape:?}",
            words.len()
        );
        Ok(Tensor { dtype, shape: shape.to_vec(), words })
    }

    /// An array of elements that are already encoded; see [`Scalar::to_word`].
    pub(crate) fn from_words(dtype: DType, shape: Vec<usize>, words: Vec<u64>) -> Tensor {
        debug_assert_eq!(shape.iter().product::<usize>(), words.len());
        Tensor { dtype, shape, words }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements in row-major order.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        self.words.iter().map(|&word| Scalar::from_word(word, self.dtype))
    }

    pub(crate) fn element(&self, position: usize) -> Scalar {
        Scalar::from_word(self.words[position], self.dtype)
    }

    /// The elements as they lie in a little-endian machine's memory.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let bits = self.elements().map(|element| element.to_bits(self.dtype));
        bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.dtype.bytes())).collect()
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    pub(crate) fn ty(&self) -> Type {
        Type::new(self.dtype, self.shape.iter().map(|&length| Dim::from(length)))
    }
}

/// The number of elements in an array of this shape. It saturates.
pub(crate) fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}
