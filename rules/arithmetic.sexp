; Elementwise identities and constant folding. Gradients are full of both.

; k + x = x + k and k * x = x * k, so that later rules need only one order.
(rule add-constant-last
  (+ (full :value ?k :shape ?s :dtype ?d) ?x) => (+ ?x (full :value ?k :shape ?s :dtype ?d))
  :exact true :stage simplify)
(rule multiply-constant-last
  (* (full :value ?k :shape ?s :dtype ?d) ?x) => (* ?x (full :value ?k :shape ?s :dtype ?d))
  :exact true :stage simplify)

; f(k) and f(k, l) are constants, for an f that every device rounds alike.
(rule fold-unary
  (?f (full :value ?k :shape ?s :dtype ?d))
  => (full :value (apply ?f ?k ?d) :shape ?s :dtype (result-dtype ?f ?d))
  :exact true :stage simplify)
(rule fold-binary
  (?f (full :value ?k :shape ?s :dtype ?d) (full :value ?l :shape ?s :dtype ?d))
  => (full :value (apply-pair ?f ?k ?l ?d) :shape ?s :dtype (result-dtype ?f ?d))
  :exact true :stage simplify)
(rust-rule fold-small-array "f(constants) => a literal array, if it is small"
  (+ (arange :start ?a :step ?b :count ?n) (arange :start ?c :step ?d :count ?n))
  (astype (arange :start ?a :step ?b :count ?n) :dtype ?t)
  :exact true :unproved "it evaluates constant arrays, whose lengths are fixed")

; x * 1 = x / 1 = x - 0 = x ** 1 = x. A complex product turns an infinity into NaN.
(rule times-one (* ?x 1) => ?x :if (or (integer ?x) (float ?x)) :exact true :stage simplify)
(rule over-one (/ ?x 1) => ?x :if (float ?x) :exact true :stage simplify)
(rule minus-zero (- ?x 0) => ?x :if (not (boolean ?x)) :exact true :stage simplify)
(rule power-one (** ?x 1) => ?x :if (or (integer ?x) (float ?x)) :exact true :stage simplify)

; x + 0 = x, except that -0 + 0 is +0.
(rule plus-zero
  (+ ?x (full :value ?k :shape ?s :dtype ?d)) => ?x
  :if (and (zero ?k) (has-shape ?x ?s) (has-dtype ?x ?d)) :stage simplify)

; x * 0 = 0, for integers only: NaN * 0 is NaN.
(rule integer-times-zero (* ?x 0) => 0 :if (integer ?x) :exact true :stage simplify)

; x ** 0 = 1, even for NaN.
(rule power-zero (** ?x 0) => 1 :if (or (integer ?x) (float ?x)) :exact true :stage simplify)

; x ** 2 = x * x, at a fraction of the cost of pow.
(rule power-two
  (** ?x 2) => (square ?x)
  :if (or (integer ?x) (float ?x)) :exact true :stage simplify)

; x * -1 = -x, which can then cancel.
(rule times-minus-one (* ?x -1) => (negative ?x) :if (float ?x) :exact true)

; -(-x) = x
(rule negative-of-negative (negative (negative ?x)) => ?x :exact true :stage simplify)

; x + (-y) = x - y
(rule plus-negative (+ ?x (negative ?y)) => (- ?x ?y) :if (same-type ?x ?y) :exact true)

; An integer is its own floor, ceiling and truncation.
(rule round-integer
  (?f ?x) => ?x
  :if (and (rounds ?f) (not (inexact ?x))) :exact true :stage (simplify lower))

; A cast to the dtype that x has already.
(rule cast-to-own (astype ?x :dtype ?d) => ?x :if (has-dtype ?x ?d) :exact true :stage simplify)

; where(true, x, y) = where(false, y, x) = where(c, x, x) = x
(rule where-true (where true ?x ?y) => ?x :if (same-type ?x ?y) :exact true :stage simplify)
(rule where-false (where false ?y ?x) => ?x :if (same-type ?x ?y) :exact true :stage simplify)
(rule where-same (where ?c ?x ?x) => ?x :if (same-shape ?c ?x) :exact true :stage simplify)
