//! Calls one emitted module for each line of standard input. See test_rust_output.py.
//!
//! A line is the arguments, apart by spaces. An array is `DTYPE:LENGTH,LENGTH:HEX`.

use mlx_rs::{Array, Dtype, error::Result};

type Words<'a> = std::str::SplitWhitespace<'a>;

fn array(words: &mut Words) -> Array {
    let parts: Vec<&str> = words.next().unwrap().split(':').collect();
    let mut dtypes = (0..).map_while(|code| Dtype::try_from(code).ok());
    let dtype = dtypes.find(|dtype| format!("{dtype:?}").to_lowercase() == parts[0]).unwrap();
    let shape: Vec<i32> = parts[1].split_terminator(',').map(|n| n.parse().unwrap()).collect();
    let byte = |at: usize| u8::from_str_radix(&parts[2][at..at + 2], 16).unwrap();
    let bytes: Vec<u8> = (0..parts[2].len()).step_by(2).map(byte).collect();
    // SAFETY: NumPy wrote these bytes for this shape and dtype, and MLX copies them.
    unsafe { Array::from_raw_data(bytes.as_ptr().cast(), &shape, dtype) }
}

fn integer(words: &mut Words) -> i64 {
    words.next().unwrap().parse().unwrap()
}

fn word(array: &Array) -> Result<String> {
    array.eval()?;
    let mut hex = String::new();
    if array.size() > 0 {
        let bytes = array.contiguous()?.reshape(&[-1])?.view::<u8>()?.contiguous()?;
        hex.extend(bytes.as_slice::<u8>().iter().map(|byte| format!("{byte:02x}")));
    }
    let shape: String = array.shape().iter().map(|length| format!("{length},")).collect();
    Ok(format!("{:?}:{shape}:{hex}", array.dtype()).to_lowercase())
}

fn serve(call: &mut dyn FnMut(&mut Words) -> Result<Vec<Array>>) {
    for line in std::io::stdin().lines() {
        let outputs = call(&mut line.unwrap().split_whitespace());
        match outputs.and_then(|outputs| outputs.iter().map(word).collect::<Result<Vec<_>>>()) {
            Ok(words) => println!("{}", words.join(" ")),
            Err(error) => println!("error: {}", error.what().replace('\n', " ")),
        }
    }
}

/// Defines `main`, whose argument names the module. Each comes with readers for its inputs.
macro_rules! modules {
    ($($module:ident($($read:ident),*);)*) => {
        $(mod $module;)*

        fn main() {
            match std::env::args().nth(1).unwrap().as_str() {
                $(stringify!($module) => {
                    let mut program = $module::Program::default();
                    serve(&mut |_words| program.call($(argument!($read, _words)),*).map(Vec::from));
                })*
                other => panic!("no module {other}"),
            }
        }
    };
}

macro_rules! argument {
    (array, $words:ident) => {
        &array($words)
    };
    (integer, $words:ident) => {
        integer($words)
    };
}
