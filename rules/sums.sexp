; Sums of placed terms. The gradient of a slice is a value placed in an array of zeros, and each
; such term costs a fill, a copy and an add of the whole array. These rules read a sum of any
; length, through subtraction and finite constant factors, so they are written in Rust.

(rust-rule sum-as-updates "x + inc(zeros, w, a) + inc(zeros, u, b) ... => inc(inc(x, w, a), u, b) ..."
  (+ ?x (inc (zeros_like ?x) ?w ?a))
  (- (pad ?a :width ?p) (* (inc ?x ?u ?b) 2))
  (+ (set (zeros_like ?x) ?w (pad ?a :width ?p)) (negative (inc ?x ?u ?b)))
  :stage regroup)

(rust-rule sum-beside-updates
  "x + inc(zeros, w, a) + inc(zeros, u, b) ... => x + inc(inc(zeros, w, a), u, b) ..."
  (+ (+ (inc (zeros_like ?x) ?w ?a) ?x) (inc (zeros_like ?x) ?u ?b))
  (- (inc ?x ?w ?a) (pad ?b :width ?p))
  :stage regroup)

(rust-rule sum-as-shifts "inc(zeros, w, a) + inc(zeros, u, k * a) ... => p[w'] + k * p[u'] ..., with p = pad(a)"
  (+ (pad ?a :width ?p) (pad ?a :width ?q))
  (inc (inc ?x ?w ?a) ?u (* ?a -4))
  :stage regroup)

; The terms of an unrolled loop. Once they are stacked, the rules for pieces roll the loop up.
(rust-rule sum-as-reduction "f(a) + f(b) + f(c) + f(d) ... => sum(stack(f(a), f(b), f(c), f(d), ...))"
  (+ (+ (+ (?f ?a) (?f ?b)) (?f ?c)) (?f ?d))
  :stage regroup)
