; Sorts are stable, and NaN comes last. A part of a sort may put the two zeros in either order.

; sort(x)[w] needs only the places that w spans.
(rule get-of-sort
  (get (sort ?x :axis ?k :start ?a :count ?n :positions ?p) ?w)
  => (get (sort ?x :axis ?k :start (+ ?a (start-along ?w ?k)) :count (span-along ?w ?k) :positions ?p)
          (within-span ?w ?k))
  :if (spans-less ?w ?k ?n) :only partly-used)

; sort(x)[-1] = max(x), which is NaN if any element is.
(rule last-of-sort
  (sort ?x :axis ?k :start ?a :count 1) => (max ?x :axis (only ?k) :keepdims true)
  :if (equal (+ ?a 1) (length ?x ?k)) :unproved "the prover knows no order among the elements of a sort")

; sort(x)[0] = min(x), but NaN only if every element is.
(rule first-of-sort
  (sort ?x :axis ?k :start 0 :count 1) => (min ?x :axis (only ?k) :keepdims true)
  :if (integer ?x) :unproved "the prover knows no order among the elements of a sort")
(rule first-of-float-sort
  (sort ?x :axis ?k :start 0 :count 1)
  => (where (max (== ?x ?x) :axis (only ?k) :keepdims true)
            (min (where (== ?x ?x) ?x inf) :axis (only ?k) :keepdims true)
            nan)
  :if (float ?x) :unproved "the prover knows no order among the elements of a sort")

(rust-rule end-of-argsort
  "argsort(x)[0] => the first position of sort(x)[0]; argsort(x)[-1] => the last position of sort(x)[-1]"
  (argsort ?x :axis ?k :start ?a :count 1)
  :unproved "the prover knows no order among the elements of a sort")

(rust-rule argsort-of-permutation "argsort(p) => set(zeros, p, arange), if p is an argsort"
  (argsort (argsort ?x :axis ?k) :axis ?k)
  (argsort (astype (argsort ?x :axis ?k) :dtype int32) :axis ?k)
  :exact true :unproved "the prover does not know that an argsort names each position once")

(rust-rule permutations-cancel "x[p][argsort(p)] => x, and x[argsort(p)][p] => x, if p is an argsort"
  (gather (gather ?x (argsort (reshape ?y :shape (3))) :axis ?k) (argsort (argsort (reshape ?y :shape (3)))) :axis ?k)
  (gather (argsort (reshape ?y :shape (4))) (argsort (astype (argsort (reshape ?y :shape (4))) :dtype int64)) :axis 0)
  (take_along_axis (take_along_axis ?x (argsort (argsort ?x :axis 0) :axis 0) :axis ?k) (argsort ?x :axis 0) :axis ?k)
  (take_along_axis
    (take_along_axis (reshape ?x :shape (2 3 2)) (expand_dims (argsort (reshape ?y :shape (2 3))) :axis 2) :axis 1)
    (argsort (expand_dims (argsort (reshape ?y :shape (2 3))) :axis 2) :axis 1) :axis 1)
  :exact true :stage simplify :unproved "the prover does not know that an argsort names each position once")

(rust-rule scatter-by-permutation "set(x, p, v) => v[argsort(p)], and inc(x, p, v) => x + v[argsort(p)], if p is an argsort"
  (scatter ?x ?v (argsort (reshape ?y :shape (3))) :axis ?k :mode ?m)
  (scatter ?x ?v (argsort (argsort (reshape ?y :shape (2)))) :axis ?k :mode ?m)
  :exact true :unproved "the prover does not know that an argsort names each position once")
