; What is not read is not computed: a slice or a gather moves into the op below it, whose operands
; are cut down to what the wanted part needs. src/search/rules/needs.rs says that once for each op.
; An opaque call says it itself. It has no reference meaning, so the samples are core ops.

(rust-rule get-of-lookup "x[i][w] => x[w][i[w]], each with its own axes of w; the same for take_along_axis"
  (get (gather ?x ?i :axis ?k) ?w)
  (get (gather ?x ?i ?j :axis ?k) ?w)
  (get (take_along_axis ?x ?i :axis ?k) ?w)
  :exact true)

; A device may combine the elements of a smaller array in another order.
(rust-rule get-of-combination
  "f(x, ...)[w] => f(the part of x that w needs, ...), for a reduction, scan, sort, product or opaque call"
  (get (reduce ?x :kind ?r :axis ?a :keepdims true) ?w)
  (get (scan ?x :kind ?r :axis ?k :reverse ?b :exclusive ?e) ?w)
  (get (sort ?x :axis ?k :start ?a :count ?n :positions ?p) ?w)
  (get (matmul ?a ?b) ?w))

(rust-rule gather-of-elementwise "f(x, ...)[i, ...] => f(x[i, ...], ...); the same for take_along_axis"
  (gather (?f ?x) ?i :axis ?k)
  (take_along_axis (?f ?x ?y) ?i :axis ?k)
  (gather (?f ?x ?y) ?i ?j :axis ?k)
  :exact true)

(rust-rule gather-of-arrangement
  "f(x, ...)[i, ...] => f(x[i, ...], ...), for an op that only moves elements, and not along the indexed axes"
  (gather (full :value ?v) ?i ?j :axis ?k)
  (gather (broadcast_to ?x :shape ?s) ?i :axis ?k)
  (gather (broadcast_to ?x :shape ?s) ?i ?j :axis ?k)
  (gather (transpose ?x :axes ?p) ?i ?j :axis ?k)
  (gather (concatenate ?x ?y :axis ?a) ?i :axis ?k)
  (gather (take_along_axis ?x ?j :axis ?a) ?i :axis ?k)
  (gather (gather ?x ?j :axis ?a) ?i :axis ?k)
  :tests ((gather (reshape ?x :shape ?s) ?i :axis ?k)
          (gather (reshape ?x :shape ?s) ?i ?j :axis ?k)
          (gather (pad ?x :width ?p :value ?v) ?i :axis ?k))
  :exact true)

(rust-rule gather-of-combination
  "f(x, ...)[i, ...] => f(x[i, ...], ...), for a reduction, scan, sort, product or opaque call along other axes"
  (gather (reduce ?x :kind ?r :axis ?a :keepdims true) ?i :axis ?k)
  (gather (cumsum ?x :axis ?a :reverse ?b) ?i :axis ?k)
  (gather (matmul ?a ?b) ?i :axis ?k)
  :tests ((gather (matmul ?a ?b) ?i ?j :axis ?k)
          (gather (sort ?x :axis ?a :positions ?p) ?i ?j :axis ?k)))

; There is nothing to choose along an axis that repeats one element.
(rule take-along-of-full
  (take_along_axis (full :value ?v :dtype ?d) ?i :axis ?k) => (full :value ?v :shape (shape ?i) :dtype ?d)
  :exact true :stage simplify)
(rule take-along-broadcast
  (take_along_axis (broadcast_to ?x :shape ?s) ?i :axis ?k) => (broadcast_to ?x :shape (shape ?i))
  :if (unit-axes ?x (only ?k)) :exact true :stage simplify)

; Two choices along one axis are one.
(rule take-along-twice
  (take_along_axis (take_along_axis ?x ?i :axis ?k) ?j :axis ?k)
  => (take_along_axis ?x (take_along_axis ?i ?j :axis ?k) :axis ?k)
  :exact true :only unshared)

; Only a gather moves on through a product. It waits until it is known who else reads x.
(rust-rule take-along-as-gather
  "take_along_axis(x, i, k) => x[arange, ..., i], with no index for the outer axes along which i repeats"
  (take_along_axis ?x ?i :axis ?k)
  (take_along_axis ?x (broadcast_to ?i :shape ?s) :axis ?k)
  :exact true :stage regroup)

(rust-rule elements-of-matmul "(a @ b)[..., i, j] => sum(a[..., i, :] * b[..., :, j])"
  (gather (matmul ?a ?b) ?i ?j :axis ?k))

(rust-rule get-of-strided "as_strided(x)[w] => as_strided(the box of x that w reads)"
  (get (as_strided ?x :shape (3 2) :strides (2 1) :offset 1) ?w)
  (get (as_strided (reshape ?x :shape (3 4)) :shape (2 3 2 2) :strides (4 1 4 1)) ?w)
  (get (as_strided (reshape ?x :shape (2 5)) :shape (2 3) :strides (4 -1) :offset 3) ?w)
  :exact true :unproved "it takes strides apart, so they must be numbers")

; The last of a scan is a reduction.
(rule end-of-scan
  (get (scan ?x :kind ?r :axis ?k :reverse ?b) ?w)
  => (reduce (get ?x (widen ?w ?x (only ?k))) :kind ?r :axis (only ?k) :keepdims true)
  :if (and (ends-scan ?w ?x ?k ?b) (reduces ?r ?x)) :only partly-used)

; The same for gradients, where what was not read is a border of zeros. That moves outwards.

(rust-rule cumsum-of-placed "cumsum(set(zeros, w, v)) => set(zeros, u, cumsum(the part u that the sums reach))"
  (cumsum (pad ?v :width ?p) :axis ?k :reverse ?r)
  :tests ((cumsum (update (full :value 0) ?w ?v :mode ?m) :axis ?k :reverse ?r)))

(rust-rule scatter-of-placed "inc(x, i, set(zeros, w, v)) => inc(x, i[w], v)"
  (scatter ?x (set (full :value 0) ?w ?v) ?i :axis ?k :mode inc)
  :unproved "it sums over a part of an index, and the prover compares only sums over all of one")

; It is a simplification so that the values of the forward pass no longer count as needed whole.
(rust-rule linear-of-placed "f(set(zeros, w, v), y) => set(zeros, u, f(v, y[u])), if f is linear in its first operand"
  (* ?y (set (full :value 0) ?w ?v))
  (/ (pad ?v :width ?p) ?y)
  (- (pad ?v :width ?p) (pad ?y :width ?p))
  (where ?c (pad ?v :width ?p) 0)
  (matmul (set (full :value 0) ?w ?v) ?y)
  (matmul ?y (pad ?v :width ?p))
  (sum (set (full :value 0) ?w ?v) :axis ?a :keepdims true)
  (broadcast_to (set (full :value 0) ?w ?v) :shape ?s)
  (transpose (pad ?v :width ?p) :axes ?q)
  (reshape (pad ?v :width ?p) :shape ?s)
  :finite true :stage simplify
  :unproved "it sums over a part of an axis with a step, and the prover compares only sums over all of one")
