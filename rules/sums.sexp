; Sums of placed terms. The gradient of a slice is a value placed in an array of zeros, and each
; such term costs a fill, a copy and an add of the whole array. These rules read a sum of any
; length, through subtraction and finite constant factors, so they are written in Rust. Each element
; keeps its additions in the order written, and a factor moves only to terms that meet no other.

(rust-rule sum-as-updates "x + inc(zeros, w, a) + inc(zeros, u, b) ... => inc(inc(x, w, a), u, b) ..."
  (+ ?x (inc (zeros_like ?x) ?w ?a))
  (- (pad ?a :width ?p) (* (inc ?x ?u ?b) 2))
  (+ (set (zeros_like ?x) ?w (pad ?a :width ?p)) (negative (inc ?x ?u ?b)))
  (+ ?x (inc (inc (zeros_like ?x) ?w ?a) ?u ?b))
  (+ (* (inc (pad ?a :width ?p) ?w ?b) 3) (inc ?x ?u ?c))
  :stage regroup)

(rust-rule sum-beside-updates
  "x + inc(zeros, w, a) + inc(zeros, u, b) ... => x + set(set(zeros, w, a), u, b) ..., if w and u are apart"
  (+ (+ (inc (zeros_like ?x) ?w ?a) ?x) (inc (zeros_like ?x) ?u ?b))
  (- (inc ?x ?w ?a) (inc (zeros_like ?x) ?u ?b))
  :stage regroup)

(rust-rule sum-as-shifts "inc(zeros, w, a) + inc(zeros, u, k * a) ... => p[w'] + k * p[u'] ..., with p = pad(a)"
  (+ (pad ?a :width ?p) (pad ?a :width ?q))
  (inc (inc ?x ?w ?a) ?u (* ?a -4))
  (+ ?x (* (- (pad ?a :width ?p) (pad ?a :width ?q)) 3))
  :stage regroup)

; The terms of an unrolled loop. Once they are stacked, the rules for pieces roll the loop up.
(rust-rule sum-as-reduction "f(a) + f(b) + f(c) + f(d) ... => sum(stack(f(a), f(b), f(c), f(d), ...))"
  (+ (+ (+ (square ?a) (square ?b)) (square ?c)) (square ?d))
  :tests ((+ (+ (+ (?f ?a) (?f ?b)) (?f ?c)) (?f ?d)))
  :stage regroup)
