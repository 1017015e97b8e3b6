; False rules. Each must be refuted.

(rule plus-as-minus (+ ?x ?y) => (- ?x ?y))
(rule flip-does-nothing (flip ?x) => ?x)
(rule swapped-pieces (concatenate ?a ?b :axis ?k) => (concatenate ?b ?a :axis ?k))
(rule ops-commute (?f (?g ?x)) => (?g (?f ?x)))
(rule fill-is-one-number (full :value ?k :shape ?s :dtype ?d) => (full :value 37 :shape ?s :dtype ?d))

; Off by one.
(rule two-tails (get (get ?x "1:") "1:") => (get ?x "3:"))
(rule roll-of-roll
  (roll (roll ?x :shift ?m :axis ?k) :shift ?n :axis ?k) => (roll ?x :shift (+ (+ ?m ?n) 1) :axis ?k))
(rule flip-of-short (flip ?x :axis ?a) => ?x :if (and (equal (rank ?x) 1) (at-least 2 (length ?x 0))))

; False only for long axes, or at one rank, or in one dtype.
(rule at-most-forty (get ?x ":40") => ?x)
(rule transpose-undoes-itself (transpose (transpose ?x :axes ?p) :axes ?p) => ?x)
(rule wrapping (> (+ ?x 1) ?x) => true :if (integer ?x))

; A dropped guard, or a dropped function.
(rule get-all (get ?x ?w) => ?x :if (has-shape ?x (window-shape ?w)))
(rule set-over-update (set (set ?x ?w ?v) ?u ?y) => (set ?x ?u ?y))
(rule get-of-flip (get (flip ?x :axis ?a) ?w) => (flip (get ?x ?w) :axis ?a))
(rule pad-of-flip
  (pad (flip ?x :axis ?a) :width ?p :value ?k) => (flip (pad ?x :width ?p :value ?k) :axis ?a))
(rule sum-of-pad
  (sum (pad ?x :width ?p :value ?k) :axis ?a :keepdims true)
  => (pad (sum ?x :axis ?a :keepdims true) :width (widths-off ?p ?a) :value ?k))
(rule cumsum-of-flip
  (cumsum (flip ?x :axis ?a) :axis ?k :reverse ?r) => (flip (cumsum ?x :axis ?k :reverse ?r) :axis ?a))
(rule reshape-of-flip
  (reshape (flip ?x :axis ?a) :shape ?s) => (flip (reshape ?x :shape ?s) :axis ?a)
  :if (and (equal (rank ?x) 2) (equal (length-in ?s 1) 2)))

; A repeated index, and -1 beside n - 1.
(rule gather-of-scatter
  (gather (scatter ?x ?v ?i :axis ?k :mode set :repeats in-order) ?i :axis ?k) => ?v)
(rule set-of-sum-as-inc
  (scatter ?x (+ (gather ?x ?i :axis ?k) ?v) ?i :axis ?k :mode set :repeats in-order)
  => (scatter ?x ?v ?i :axis ?k :mode inc :repeats in-order))
(rule false-promise
  (scatter ?x ?v ?i :axis ?k :mode set :repeats in-order)
  => (scatter ?x ?v ?i :axis ?k :mode set :repeats never))
(rule negative-index
  (gather ?x (arange :start ?a :step ?b :count ?n) :axis ?k) => (get ?x (along ?x ?k ?a ?b ?n)))

; NaN and infinities.
(rule times-zero (* ?x 0) => 0 :if (float ?x))
(rule minus-itself (- ?x ?x) => 0 :if (float ?x))
(rule fill-minus-itself
  (- (full :value ?k :shape ?s :dtype ?d) (full :value ?k :shape ?s :dtype ?d)) => 0)
(rule scatter-times-anything
  (* (scatter ?x ?v ?i :axis ?k :mode inc :repeats ?r) (full :value ?c :shape ?s :dtype ?d))
  => (scatter (* ?x ?c) (* ?v ?c) ?i :axis ?k :mode inc :repeats ?r)
  :if (float ?x))

; The sign of zero and rounding, which count against a bit-exact rule.
(rule exact-plus-zero (+ ?x 0) => ?x :if (float ?x) :exact true)
(rule exact-zero-minus (- 0 ?x) => (negative ?x) :if (float ?x) :exact true)
(rule exact-association (+ (+ ?x ?y) ?z) => (+ ?x (+ ?y ?z)) :exact true)
