//! Visits every way through a function that makes choices, by running it again and again.

/// The choices of one run: for each, what was picked and out of how many.
#[derive(Clone, Default)]
pub(super) struct Choices {
    trail: Vec<(usize, usize)>,
    next: usize,
}

impl Choices {
    /// A number below `count`, if there is one.
    pub fn below(&mut self, count: usize) -> Option<usize> {
        (count > 0).then_some(())?;
        if self.next == self.trail.len() {
            self.trail.push((0, count));
        }
        self.next += 1;
        Some(self.trail[self.next - 1].0).filter(|&picked| picked < count)
    }

    pub fn among<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        self.below(options.len()).map(|picked| options[picked].clone())
    }

    pub fn either(&mut self) -> bool {
        self.below(2) == Some(1)
    }

    /// The same choices, to be made again.
    pub fn rewound(&self) -> Choices {
        Choices { trail: self.trail.clone(), next: 0 }
    }

    /// Moves on to the next run. Returns whether there is one.
    pub fn advance(&mut self) -> bool {
        self.next = 0;
        while let Some((picked, count)) = self.trail.pop() {
            if picked + 1 < count {
                self.trail.push((picked + 1, count));
                return true;
            }
        }
        false
    }
}
