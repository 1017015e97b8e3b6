//! Integer polynomials over SMT terms. In this normal form most identities of positions are plain.

use std::{collections::BTreeMap, ops};

/// The factor of each sorted product of terms. None is zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Poly(BTreeMap<Vec<String>, i128>);

impl Poly {
    pub fn of(term: String) -> Poly {
        Poly::product(&[term])
    }

    /// The product of sorted terms.
    pub fn product(terms: &[String]) -> Poly {
        Poly([(terms.to_vec(), 1)].into())
    }

    pub fn known(&self) -> Option<i128> {
        self.0.keys().all(Vec::is_empty).then(|| self.0.values().sum())
    }

    pub fn products(&self) -> impl Iterator<Item = (&[String], i128)> {
        self.0.iter().map(|(product, &factor)| (&product[..], factor))
    }

    pub fn is_linear(&self) -> bool {
        self.0.keys().all(|product| product.len() < 2)
    }

    /// The `a` for which this is `term * a + b`, with no `term` in `b`.
    pub fn cofactor(&self, term: &str) -> Poly {
        let divided = self.0.iter().filter_map(|(product, &factor)| {
            let mut product = product.clone();
            product.remove(product.iter().position(|own| own == term)?);
            Some((product, factor))
        });
        Poly(divided.collect())
    }

    /// This or its negative: the same one for both.
    pub fn upright(self) -> Poly {
        if self.0.values().next_back().is_some_and(|&factor| factor < 0) { self * -1 } else { self }
    }

    pub fn without_constant(&self) -> Poly {
        self - self.0.get(&[][..]).copied().unwrap_or(0)
    }

    fn add_product(&mut self, product: Vec<String>, factor: i128) {
        let sum = self.0.remove(&product).unwrap_or(0).saturating_add(factor);
        if sum != 0 {
            self.0.insert(product, sum);
        }
    }

    fn plus_times(mut self, other: Poly, times: i128) -> Poly {
        other.0.into_iter().for_each(|(product, factor)| self.add_product(product, factor * times));
        self
    }

    fn times(&self, other: &Poly) -> Poly {
        let mut result = Poly::default();
        for (left, first) in self.products() {
            for (right, second) in other.products() {
                let mut product = [left, right].concat();
                product.sort();
                result.add_product(product, first.saturating_mul(second));
            }
        }
        result
    }
}

impl From<i128> for Poly {
    fn from(value: i128) -> Poly {
        Poly((value != 0).then(|| (Vec::new(), value)).into_iter().collect())
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Poly {
        poly.clone()
    }
}

macro_rules! arithmetic {
    ($($left:ty),*) => {$(
        impl<T: Into<Poly>> ops::Add<T> for $left {
            type Output = Poly;
            fn add(self, other: T) -> Poly {
                Into::<Poly>::into(self).plus_times(other.into(), 1)
            }
        }

        impl<T: Into<Poly>> ops::Sub<T> for $left {
            type Output = Poly;
            fn sub(self, other: T) -> Poly {
                Into::<Poly>::into(self).plus_times(other.into(), -1)
            }
        }

        impl<T: Into<Poly>> ops::Mul<T> for $left {
            type Output = Poly;
            fn mul(self, other: T) -> Poly {
                self.times(&other.into())
            }
        }
    )*};
}

arithmetic!(Poly, &Poly);
