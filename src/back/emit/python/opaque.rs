//! Calls that the optimizer does not know.

use super::helpers::Helper;
use super::names::is_keyword;
use super::{Writer, literals};
use crate::ir::{Callee, DType, Literal, Opaque};

/// Whether the call gives a sequence, and not one array.
pub(super) fn gives_sequence(call: &Opaque) -> bool {
    call.results.len() > 1 || matches!(call.callee, Callee::Pullback { .. })
}

impl Writer<'_> {
    pub(super) fn opaque(&mut self, call: &Opaque, operands: &[String]) -> String {
        match &call.callee {
            Callee::Host(name) => {
                self.helpers.insert(Helper::Host);
                format!("HOST[{}]({})", literals::string(name), operands.join(", "))
            }
            Callee::Mlx { path, positional, keywords } => {
                let function =
                    path.split('.').fold("mx".to_string(), |owner, word| match is_keyword(word) {
                        true => format!("getattr({owner}, {})", literals::string(word)),
                        false => format!("{owner}.{word}"),
                    });
                let mut arguments = operands.to_vec();
                arguments.extend(positional.iter().map(|literal| self.literal(literal)));
                for (position, (name, literal)) in keywords.iter().enumerate() {
                    let value = self.literal(literal);
                    let repeated = keywords[..position].iter().any(|(earlier, _)| earlier == name);
                    arguments.push(match is_keyword(name) || repeated {
                        true => format!("**{{{}: {value}}}", literals::string(name)),
                        false => format!("{name}={value}"),
                    });
                }
                format!("{function}({})", arguments.join(", "))
            }
            Callee::Pullback { of, wrt } => {
                let (primals, cotangents) = operands.split_at(operands.len() - of.results.len());
                let varied: Vec<&str> = wrt.iter().map(|&k| primals[k].as_str()).collect();
                let parameters: Vec<String> =
                    wrt.iter().map(|_| self.names.numbered("p")).collect();
                let mut inner = primals.to_vec();
                for (&position, parameter) in wrt.iter().zip(&parameters) {
                    inner[position].clone_from(parameter);
                }
                let function =
                    format!("lambda {}: {}", parameters.join(", "), self.opaque(of, &inner));
                format!(
                    "mx.vjp({function}, [{}], [{}])[1]",
                    varied.join(", "),
                    cotangents.join(", ")
                )
            }
        }
    }

    fn literal(&mut self, literal: &Literal) -> String {
        match literal {
            Literal::None => "None".into(),
            Literal::Number(value) => literals::number(*value, DType::Float64),
            Literal::Dim(dim) => self.dim(dim),
            Literal::DType(dtype) => literals::dtype(*dtype),
            Literal::Text(text) => literals::string(text),
            Literal::Tuple(items) => {
                literals::tuple(&items.iter().map(|item| self.literal(item)).collect::<Vec<_>>())
            }
        }
    }
}
