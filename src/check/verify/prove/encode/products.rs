//! What z3 is told about products of unknowns.
//!
//! An unknown step makes positions nonlinear, where z3 is hard to predict. So such a product is a
//! call of `mul`, of which a script needs to know only the facts that are added here. That is
//! linear arithmetic, and what follows from it holds for the real product too.

use indexmap::{IndexMap, IndexSet};

use super::integers::{Integers, written, written_product};
use super::poly::Poly;
use super::script::{equal, implies, ite};
use super::{Detail, Encoder};

/// The most multiples of one unknown that are compared with each other.
const MAX_MULTIPLES: usize = 12;

/// What is true of `product = scale * times`.
pub(in super::super) const PRODUCT_FACTS: &str = "\
(define-fun scaled ((scale Int) (times Int) (product Int)) Bool (and
  (=> (= times 0) (= product 0))
  (=> (= times 1) (= product scale))
  (=> (= times (- 1)) (= product (- scale)))
  (=> (>= times 1) (ite (>= scale 0) (>= product scale) (<= product scale)))
  (=> (<= times (- 1)) (ite (>= scale 0) (<= product (- scale)) (>= product (- scale))))))
(define-fun small ((scale Int) (times Int) (product Int)) Bool (and
  (=> (= scale 0) (= product 0))
  (=> (= scale 1) (= product times))
  (=> (= scale (- 1)) (= product (- times)))
  (=> (>= scale 1) (ite (>= times 0) (>= product times) (<= product times)))))
";

impl Encoder<'_> {
    /// Says that multiples of this are worth comparing.
    pub(super) fn note_scale(&mut self, poly: &Poly) {
        self.integers.scales.extend(poly.products().flat_map(|(product, _)| product).cloned());
    }

    /// Adds the products inside the products so far: the sides of a scale that is an `ite`, and
    /// what is left of a longer product without one of its scales.
    fn unfold_products(&mut self) {
        let mut next = 0;
        while let Some(poly) = self.integers.nonlinear.get_index(next).cloned() {
            next += 1;
            for scale in self.integers.scales.clone() {
                let times = poly.cofactor(&scale);
                if times.known().is_some() {
                    continue;
                }
                self.term(&times);
                if let Some((test, yes, no)) = self.integers.choices.get(&scale).cloned() {
                    let [whole, yes, no] = [Poly::of(scale), yes, no].map(|side| &times * side);
                    let sides = ite(&test, &self.term(&yes), &self.term(&no));
                    self.script.assert(equal(&written(&whole), &sides));
                }
            }
        }
    }

    /// States how the multiples of each scale compare, with zero and with each other.
    pub(super) fn relate_products(&mut self, detail: Detail) {
        if detail == Detail::Thorough {
            self.multiply_comparisons();
        }
        self.unfold_products();

        let Integers { scales, nonlinear, sizes, .. } = &mut self.integers;
        for (product, _) in nonlinear.iter().flat_map(Poly::products) {
            if let [first, rest @ ..] = product
                && !rest.is_empty()
            {
                if !product.iter().any(|term| scales.contains(term)) {
                    scales.insert(first.clone());
                }
                let swapped = format!("(mul {} {first})", written_product(rest));
                self.script.assert(format!("(= {} {swapped})", written_product(product)));
            }
        }
        for scale in scales.iter() {
            let mut state = |name, times: &Poly| self.script.assert(fact(name, scale, times));
            // Multiples that differ only by a number are compared with others just once.
            let mut multiples: IndexMap<Poly, Poly> = IndexMap::new();
            let cofactors = nonlinear.iter().map(|poly| poly.cofactor(scale).upright());
            for times in cofactors.filter(|times| times.known().is_none()) {
                state("scaled", &times);
                multiples.entry(times.without_constant()).or_insert(times);
            }
            if detail == Detail::Thorough {
                multiples.sort_by_cached_key(|core, _| core.products().count());
            }
            multiples.truncate(MAX_MULTIPLES);
            multiples.values().for_each(|times| state("small", times));
            let combinations = match detail {
                Detail::Thorough => thorough_combinations(&multiples, sizes),
                Detail::Lean | Detail::Whole => in_pairs(&multiples.values().collect::<Vec<_>>()),
            };
            combinations.into_iter().for_each(|times| state("scaled", &times.upright()));
        }
    }

    /// Every product of unknowns that the script has.
    fn products(&self) -> IndexSet<Vec<String>> {
        let products = self.integers.nonlinear.iter().flat_map(Poly::products);
        products.filter(|(product, _)| product.len() > 1).map(|(own, _)| own.to_vec()).collect()
    }

    fn multiply_equations<'p>(&mut self, equations: impl Iterator<Item = &'p Poly>) {
        let products = self.products();
        for equation in equations {
            for (part, _) in equation.products().filter(|(part, _)| !part.is_empty()) {
                let without =
                    |own| part.iter().fold(Poly::product(own), |rest, x| rest.cofactor(x));
                for factor in
                    products.iter().map(|own| without(own)).filter(|f| f.known().is_none())
                {
                    let multiple = self.term(&(equation * factor));
                    self.script
                        .assert(implies(&equal(&written(equation), "0"), equal(&multiple, "0")));
                }
            }
        }
    }

    /// Multiplies equations and inequalities by whatever turns them into facts about the script's
    /// products. Reshapes need that, since their strides are products too.
    fn multiply_comparisons(&mut self) {
        let equations = self.integers.equations.iter().filter(|poly| !poly.is_linear());
        let equations: Vec<Poly> = equations.cloned().collect();
        // An equation between products applies to what the others have made, too.
        let between_products = |poly: &&Poly| poly.products().all(|(own, _)| own.len() > 1);
        self.multiply_equations(equations.iter());
        self.multiply_equations(equations.iter().filter(between_products));
        let products = self.products();
        for product in &products {
            self.term(&Poly::product(product));
            for factor in product {
                let rest = Poly::product(product).cofactor(factor);
                self.script.assert(fact("small", factor, &rest));
                self.script.assert(fact("scaled", factor, &rest));
            }
        }
        let is_known =
            |(product, _): (&[String], i128)| product.len() < 2 || products.contains(product);
        for factor in products.iter().flatten().collect::<IndexSet<_>>() {
            for margin in self.integers.inequalities.iter().filter(|poly| poly.known().is_none()) {
                if (margin * Poly::of(factor.clone())).products().all(is_known) {
                    self.script.assert(fact("scaled", factor, margin));
                }
            }
        }
    }
}

/// The sum and the difference of each two.
fn in_pairs(multiples: &[&Poly]) -> Vec<Poly> {
    let pairs = multiples
        .iter()
        .enumerate()
        .flat_map(|(at, &a)| multiples[..at].iter().map(move |&b| (a, b)));
    pairs.flat_map(|(a, b)| [a - b, a + b]).collect()
}

/// Pairs with a margin of one either way, and the form of a flattened position: `a - n * b - c`.
fn thorough_combinations(multiples: &IndexMap<Poly, Poly>, sizes: &IndexSet<String>) -> Vec<Poly> {
    let linear: Vec<&Poly> = multiples.values().filter(|times| times.is_linear()).collect();
    let mut found: Vec<Poly> =
        in_pairs(&linear).iter().flat_map(|pair| [pair - 1, pair + 1]).collect();
    let single = multiples.keys().filter(|core| core.products().count() == 1);
    let (unknowns, products): (Vec<&Poly>, Vec<&Poly>) = single.partition(|core| core.is_linear());
    let has_position =
        |poly: &&Poly| poly.products().flat_map(|(own, _)| own).any(|x| !sizes.contains(x));
    for product in products.into_iter().filter(has_position) {
        for a in unknowns.iter().copied().filter(has_position) {
            found.extend(unknowns.iter().filter(|&&c| c != a).map(|&c| a - product - c));
        }
    }
    found
}

/// One of [`PRODUCT_FACTS`], about `scale * times`.
fn fact(name: &str, scale: &str, times: &Poly) -> String {
    format!("({name} {scale} {} {})", written(times), written(&(times * Poly::of(scale.into()))))
}
