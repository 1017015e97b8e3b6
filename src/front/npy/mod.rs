//! NumPy's `.npy` files. npyz reads and writes the header; the elements are plain bytes.
//!
//! NumPy has no bfloat16. It is stored as two-byte void (`V2`), as MLX and ml_dtypes store it.

use std::io::{self, Read};

use half::{bf16, f16};
use npyz::{Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

use crate::{
    error::{Error, Result, bail, ensure},
    ir::{
        DType, Scalar, Tensor,
        limits::{MAX_ELEMENTS, MAX_LENGTH, MAX_RANK},
    },
};

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// NumPy's code for the dtype, less the byte order.
fn code(dtype: DType) -> String {
    let kind = match dtype {
        DType::Bool => 'b',
        DType::Bfloat16 => 'V',
        DType::Complex64 => 'c',
        _ if dtype.is_float() => 'f',
        _ if dtype.is_signed() => 'i',
        _ => 'u',
    };
    format!("{kind}{}", dtype.bytes())
}

/// Reads one array. It allocates for the bytes that are there, not those that the header claims.
pub(crate) fn read(mut source: impl Read) -> Result<Tensor> {
    let header = read_header(&mut source)?;
    let npyz::DType::Plain(stored) = header.dtype() else { bail!("{COMPOUND}") };
    let stored_code = format!("{}{}", stored.type_char().to_str(), stored.size_field());
    let Some(dtype) = DType::ALL.into_iter().find(|&dtype| code(dtype) == stored_code) else {
        bail!("MLX has no dtype for NumPy's `{stored}`");
    };
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    ensure!(shape.len() <= MAX_RANK, "the array is above the limit of {MAX_RANK} axes");

    let expected = header.len() * dtype.bytes() as u64;
    let bytes = read_up_to(&mut source, expected + 1)?;
    let found = bytes.len() as u64;
    ensure!(found >= expected, "the file is cut short: it has {found} of {expected} bytes of data");
    ensure!(found == expected, "the file goes on after the {expected} bytes of its array");

    let big_endian = stored.endianness() == Endianness::Big;
    let stride_in_file = |axis: usize| header.strides()[axis] as usize;
    let position_in_file = |mut position: usize| {
        if header.order() == Order::C {
            return position;
        }
        shape.iter().enumerate().rev().fold(0, |sum, (axis, &length)| {
            let index = position % length;
            position /= length;
            sum + index * stride_in_file(axis)
        })
    };
    let elements = (0..header.len() as usize).map(|position| {
        let element = &bytes[position_in_file(position) * dtype.bytes()..][..dtype.bytes()];
        decode(element, dtype, big_endian)
    });
    Tensor::new(dtype, &shape, elements)
}

const COMPOUND: &str = "MLX has no dtype for records or times";

fn read_up_to(source: &mut impl Read, count: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(count).read_to_end(&mut bytes).map_err(|error| Error::new(error.to_string()))?;
    Ok(bytes)
}

fn read_header(source: &mut impl Read) -> Result<NpyHeader> {
    let magic = read_up_to(source, 8)?;
    ensure!(!magic.starts_with(b"PK"), "this is an .npz archive; give one .npy file");
    ensure!(magic.len() == 8 && magic.starts_with(b"\x93NUMPY"), "this is not a .npy file");
    let length_bytes = read_up_to(source, if magic[6] == 1 { 2 } else { 4 })?;
    let length = unsigned(&length_bytes, false);
    ensure!(length <= MAX_HEADER_BYTES as u64, "the header claims to be {length} bytes long");
    let text = read_up_to(source, length)?;
    ensure!(length > 0 && text.len() as u64 == length, "the file is cut short in its header");
    screen_header(&String::from_utf8_lossy(&text))?;
    NpyHeader::from_reader(io::Cursor::new([magic, length_bytes, text].concat())).map_err(|error| {
        let reason = error.to_string();
        let first_line = reason.lines().next().unwrap_or_default();
        Error::new(format!("the header is damaged: {}", first_line.escape_debug()))
    })
}

/// Refuses what npyz does not survive: deep nesting, and lengths whose product overflows.
fn screen_header(text: &str) -> Result<()> {
    ensure!(!text.contains('['), "{COMPOUND}");
    let damaged = || Error::new("the header is damaged: it has no plain shape");
    let (_, rest) = text.split_once('(').ok_or_else(damaged)?;
    let (lengths, _) = rest.split_once(')').ok_or_else(damaged)?;
    if text.matches(['(', '{']).count() != 2 {
        return Err(damaged());
    }
    let mut elements = 1i64;
    for length in lengths.split(',').map(str::trim).filter(|length| !length.is_empty()) {
        let length = i64::from(length.parse::<u32>().map_err(|_| damaged())?);
        elements = elements.saturating_mul(length.max(1));
        ensure!(length <= MAX_LENGTH, "an axis is above the limit of {MAX_LENGTH} elements");
    }
    ensure!(elements <= MAX_ELEMENTS, "the array is above the limit of {MAX_ELEMENTS} elements");
    Ok(())
}

fn unsigned(bytes: &[u8], big_endian: bool) -> u64 {
    let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
    if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
}

/// One element. A signed integer comes back as its bits, which a cast to its dtype wraps.
pub(crate) fn decode(bytes: &[u8], dtype: DType, big_endian: bool) -> Scalar {
    let single = |bytes: &[u8]| f32::from_bits(unsigned(bytes, big_endian) as u32);
    let bits = unsigned(bytes, big_endian);
    match dtype {
        DType::Float16 => f16::from_bits(bits as u16).to_f64().into(),
        DType::Bfloat16 => bf16::from_bits(bits as u16).to_f64().into(),
        DType::Float32 => single(bytes).into(),
        DType::Float64 => f64::from_bits(bits).into(),
        DType::Complex64 => Scalar::Complex(single(&bytes[..4]), single(&bytes[4..])),
        _ => bits.into(),
    }
}

/// The bytes of a file that holds `tensor`, little-endian and in row-major order.
pub(crate) fn write(tensor: &Tensor) -> Vec<u8> {
    let dtype = tensor.dtype();
    let order = if dtype.bytes() == 1 { '|' } else { '<' };
    let stored = format!("{order}{}", code(dtype)).parse().expect("NumPy has this code");
    let shape: Vec<u64> = tensor.shape().iter().map(|&length| length as u64).collect();
    let mut bytes = WriteOptions::new_header_only()
        .dtype(npyz::DType::Plain(stored))
        .shape(&shape)
        .writer(Vec::new())
        .write_header_only()
        .expect("writing to memory succeeds");
    bytes.extend(tensor.to_bytes());
    bytes
}

#[cfg(test)]
mod tests;
