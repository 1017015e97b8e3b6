//! Damaged files. Files that NumPy writes and reads are in tests/run/.

use super::*;

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

fn header(descr: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n")
}

#[track_caller]
fn assert_refused(bytes: &[u8], reason: &str) {
    let error = read(bytes).expect_err("the file should be refused");
    assert!(error.message().contains(reason), "{error}");
}

#[test]
fn every_dtype_and_rank_reads_back() {
    let values = [-1.5, -0.0, 0.1, 100.0, f64::NAN, f64::INFINITY];
    for dtype in DType::ALL {
        for shape in [&[][..], &[0], &[6], &[2, 0, 3], &[2, 3]] {
            let count = shape.iter().product();
            let tensor = Tensor::new(dtype, shape, values.into_iter().take(count)).unwrap();
            assert_eq!(read(&write(&tensor)[..]), Ok(tensor));
        }
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let whole = write(&Tensor::new(DType::Int16, &[3], [1, 2, 3]).unwrap());
    for length in 0..whole.len() {
        assert_refused(&whole[..length], if length < 8 { "not a .npy" } else { "cut short" });
    }
}

#[test]
fn a_header_that_lies_is_refused() {
    let claim = |shape: &str| file(&header("'<i2'", shape), &[0; 4]);
    assert_refused(&claim("(1,)"), "goes on after");
    assert_refused(&claim("(1000000, 1000000)"), "cut short");
    assert_refused(&claim("(3000000000,)"), "above the limit");
    assert_refused(&claim("(2000000000, 2000000000, 2000000000, 0)"), "above the limit");
    assert_refused(&claim(&format!("({}2)", "1, ".repeat(40))), "32 axes");
    for shape in ["(-2,)", "(2.0,)", "2", "(0xffffffffffffffff, 4)", &"(".repeat(5000)] {
        assert_refused(&claim(shape), "damaged");
    }
    assert_refused(&file("{'shape': (2,)}", &[0; 4]), "damaged");
    assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "claims to be");
}

#[test]
fn other_dtypes_are_refused() {
    for descr in ["'<c16'", "'<U3'", "'|O'", "'<M8[ns]'", "[('a', '<i4')]"] {
        assert_refused(&file(&header(descr, "(0,)"), &[]), "MLX has no");
    }
}

#[test]
fn a_changed_byte_never_panics() {
    let tensor = Tensor::new(DType::Float32, &[2, 3], [1, 2, 3, 4, 5, 6]).unwrap();
    let whole = write(&tensor);
    for position in 0..whole.len() {
        for byte in *b"\0\xff09(,'" {
            let mut bytes = whole.clone();
            bytes[position] = byte;
            if let Ok(changed) = read(&bytes[..]) {
                assert_eq!(changed.shape(), tensor.shape());
            }
        }
    }
}
