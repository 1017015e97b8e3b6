; Gathers and scatters. An index may repeat, and -1 and n - 1 name one element.

; A sequence, shifted or scaled, is a sequence.
(rule arange-plus
  (+ (arange :start ?a :step ?b :count ?n :dtype ?d) (full :value ?k :shape ?s :dtype ?d))
  => (arange :start (+ ?a (as-integer ?k)) :step ?b :count ?n :dtype ?d)
  :if (and (equal-shapes ?s (vector ?n)) (small (+ ?a (as-integer ?k)) ?b ?n)) :exact true)
(rule arange-times
  (* (arange :start ?a :step ?b :count ?n :dtype ?d) (full :value ?k :shape ?s :dtype ?d))
  => (arange :start (* ?a (as-integer ?k)) :step (* ?b (as-integer ?k)) :count ?n :dtype ?d)
  :if (and (equal-shapes ?s (vector ?n)) (not (zero ?k))
           (small (* ?a (as-integer ?k)) (* ?b (as-integer ?k)) ?n))
  :exact true)

; x[arange(a, b, s)] = x[a:b:s], if no index is negative. The same for an update.
(rule gather-by-arange
  (gather ?x (arange :start ?a :step ?b :count ?n) :axis ?k) => (get ?x (along ?x ?k ?a ?b ?n))
  :if (never-negative ?a ?b ?n) :exact true :stage simplify)
(rule scatter-by-arange
  (scatter ?x ?v (arange :start ?a :step ?b :count ?n) :axis ?k :mode ?m)
  => (update ?x (along ?x ?k ?a ?b ?n) ?v :mode ?m)
  :if (never-negative ?a ?b ?n) :exact true :stage simplify)

(rust-rule gather-as-slices "x[constant index] => concatenate(x[run], ...), if the index is a few even runs"
  (gather ?x (concatenate (arange :start ?a :step ?b :count ?n) (arange :start ?c :step ?d :count ?m) :axis ?j) :axis ?k)
  :tests ((gather ?x (full :value ?v :dtype int32) :axis ?k)
          (gather ?x (astype (arange :start ?a :step ?b :count ?n) :dtype uint32) :axis ?k)
          (gather ?x (% (arange :start ?a :step ?b :count ?n) 3) :axis ?k)
          (gather ?x (abs (arange :start ?a :step ?b :count ?n)) :axis ?k))
  :exact true)

(rust-rule scatter-as-update "scatter(x, v, constant index) => update(x, run, v), if the index is one even run"
  (scatter ?x ?v (arange :start ?a :step ?b :count ?n) :axis ?k :mode ?m :repeats in-order)
  :tests ((scatter ?x ?v (full :value ?c :dtype int32) :axis ?k :mode ?m)
          (scatter ?x ?v (negative (arange :start ?a :step ?b :count ?n)) :axis ?k :mode ?m))
  :exact true)

(rust-rule scatter-without-repeats "scatter(x, v, constant indices) => the same, known to repeat no element"
  (scatter ?x ?v (% (arange :start ?a :step ?b :count ?n) 3) :axis ?k :mode ?m :repeats in-order)
  (scatter ?x ?v ?i (% (arange :start ?a :step ?b :count ?n) 3) :axis ?k :mode ?m :repeats in-order)
  :exact true :stage simplify :unproved "it evaluates constant arrays, whose lengths are fixed")

; x[arange(n), j] names each row once, whatever n is.
(rule scatter-once-in-each-row
  (scatter ?x ?v (arange :start ?a :step ?b :count ?n :dtype ?d) ?j :axis ?k :mode ?m :repeats in-order)
  => (scatter ?x ?v (arange :start ?a :step ?b :count ?n :dtype ?d) ?j :axis ?k :mode ?m :repeats never)
  :if (never-negative ?a ?b ?n) :exact true :stage simplify)

; One index cannot repeat.
(rule scatter-one-index
  (scatter ?x ?v ?i :axis ?k :mode set :repeats in-order)
  => (scatter ?x ?v ?i :axis ?k :mode set :repeats never)
  :if (single ?i) :exact true :stage simplify)

; k[i] = k
(rule gather-of-full
  (gather (full :value ?v :shape ?s :dtype ?d) ?i :axis ?k)
  => (full :value ?v :shape (gathered-shape ?s ?i ?k) :dtype ?d)
  :exact true :stage simplify)

; broadcast(x)[i] = broadcast(x), along a repeated axis.
(rule gather-along-broadcast
  (gather (broadcast_to ?x :shape ?s) ?i :axis ?k)
  => (broadcast_to (reshape ?x :shape (ungathered-shape ?x ?i ?k)) :shape (gathered-shape ?s ?i ?k))
  :if (unit-axes ?x (only ?k)) :exact true :stage simplify)

; Read after write, and x[i] = x[i] + v as an inc. Both are false if an index repeats.
(rule gather-of-scatter
  (gather (scatter ?x ?v ?i :axis ?k :mode set :repeats never) ?i :axis ?k) => ?v
  :exact true :stage simplify)
(rule scatter-of-sum
  (scatter ?x (+ (gather ?x ?i :axis ?k) ?v) ?i :axis ?k :mode set :repeats never)
  => (scatter ?x ?v ?i :axis ?k :mode inc :repeats never)
  :if (and (has-shape ?v (gathered-shape (shape ?x) ?i ?k)) (has-dtype ?v (dtype ?x))) :exact true)

; Write after write, through the same indices.
(rule scatter-over-scatter
  (scatter (scatter ?x ?v ?i ?j ... :axis ?k :mode ?m) ?y ?i ?j ... :axis ?k :mode set :repeats ?r)
  => (scatter ?x ?y ?i ?j ... :axis ?k :mode set :repeats ?r)
  :exact true)

; y + inc(x, i, v) = inc(y + x, i, v). Where x is zeros, a whole array disappears.
; Not for floats, where many small terms would each be rounded away against y.
(rule plus-scatter
  (+ ?y (scatter ?x ?v ?i ?j ... :axis ?k :mode inc :repeats ?r))
  => (scatter (+ ?y ?x) ?v ?i ?j ... :axis ?k :mode inc :repeats ?r)
  :if (and (same-type ?x ?y) (not (inexact ?x))) :only unshared)
(rule scatter-plus
  (+ (scatter ?x ?v ?i ?j ... :axis ?k :mode inc :repeats ?r) ?y)
  => (scatter (+ ?x ?y) ?v ?i ?j ... :axis ?k :mode inc :repeats ?r)
  :if (and (same-type ?x ?y) (not (inexact ?x))) :only unshared)
(rule minus-scatter
  (- ?y (scatter ?x ?v ?i ?j ... :axis ?k :mode inc :repeats ?r))
  => (scatter (- ?y ?x) (negative ?v) ?i ?j ... :axis ?k :mode inc :repeats ?r)
  :if (and (same-type ?x ?y) (not (inexact ?x))) :only unshared)
(rule scatter-minus
  (- (scatter ?x ?v ?i ?j ... :axis ?k :mode inc :repeats ?r) ?y)
  => (scatter (- ?x ?y) ?v ?i ?j ... :axis ?k :mode inc :repeats ?r)
  :if (and (same-type ?x ?y) (not (inexact ?x))) :only unshared)

; inc(x, i, v) * c = inc(x * c, i, v * c). Not for floats, where terms that cancel would each be
; rounded first, or overflow. The prover moves only a factor that is said to be finite.
(rule scatter-times
  (* (scatter ?x ?v ?i ?j ... :axis ?k :mode inc :repeats ?r) (full :value ?c :shape ?s :dtype ?d))
  => (scatter (* ?x ?c) (* ?v ?c) ?i ?j ... :axis ?k :mode inc :repeats ?r)
  :if (and (has-shape ?x ?s) (has-dtype ?x ?d) (integer ?x) (finite ?c)) :only unshared)

; -inc(x, i, v) = inc(-x, i, -v)
(rule negative-of-scatter
  (negative (scatter ?x ?v ?i ?j ... :axis ?k :mode inc :repeats ?r))
  => (scatter (negative ?x) (negative ?v) ?i ?j ... :axis ?k :mode inc :repeats ?r)
  :only unshared)

; For floats, the values of a repeated index are first summed in a buffer as small as v. Each
; element is then scaled once and added once, as it is written.
(rust-rule scatter-into-sum "y + k * inc(zeros, i, v) => inc(y, i, k * (v, with repeats summed))"
  (+ ?y (scatter (zeros_like ?y) ?v ?i :axis ?k :mode inc :repeats ?r))
  (- ?y (* (scatter (zeros_like ?y) ?v ?i :axis ?k :mode inc :repeats ?r) 0.1))
  (- (scatter (zeros_like ?y) ?v ?i ?j :axis ?k :mode inc :repeats ?r) ?y))
(rust-rule factor-into-scatter "k * inc(zeros, i, v) => inc(zeros, i, k * (v, with repeats summed))"
  (* (scatter (full :value 0) ?v ?i :axis ?k :mode inc :repeats ?r) 3.3)
  (/ (negative (scatter (full :value 0) ?v ?i ?j :axis ?k :mode inc :repeats ?r)) 3))
