; Reshapes, transposes and broadcasts. They are free, but each one splits a fused kernel in two
; and hides the op below it from other rules.

; A view that changes nothing.
(rule reshape-to-own (reshape ?x :shape ?s) => ?x :if (has-shape ?x ?s) :exact true :stage simplify)
(rule broadcast-to-own
  (broadcast_to ?x :shape ?s) => ?x
  :if (has-shape ?x ?s) :exact true :stage simplify)
(rule transpose-in-order (transpose ?x :axes ?p) => ?x :if (in-order ?p) :exact true :stage simplify)

; A view of a filled array is a filled array.
(rule reshape-of-full
  (reshape (full :value ?k :dtype ?d) :shape ?s) => (full :value ?k :shape ?s :dtype ?d)
  :exact true :stage simplify)
(rule broadcast-of-full
  (broadcast_to (full :value ?k :dtype ?d) :shape ?s) => (full :value ?k :shape ?s :dtype ?d)
  :exact true :stage simplify)
(rule transpose-of-full
  (transpose (full :value ?k :shape ?s :dtype ?d) :axes ?p)
  => (full :value ?k :shape (transposed-shape ?s ?p) :dtype ?d)
  :exact true :stage simplify)

; Two views of a kind are one.
(rule reshape-of-reshape
  (reshape (reshape ?x :shape ?s) :shape ?t) => (reshape ?x :shape ?t)
  :exact true :stage simplify)
(rule broadcast-of-broadcast
  (broadcast_to (broadcast_to ?x :shape ?s) :shape ?t) => (broadcast_to ?x :shape ?t)
  :exact true :stage simplify)
(rule transpose-of-transpose
  (transpose (transpose ?x :axes ?p) :axes ?q) => (transpose ?x :axes (compose-orders ?p ?q))
  :exact true :stage simplify)

; reshape(broadcast(x)) = broadcast(reshape(x)), if the reshape mixes no repeated axis with a real one.
(rule reshape-of-broadcast
  (reshape (broadcast_to ?x :shape ?s) :shape ?t)
  => (broadcast_to (reshape ?x :shape (unbroadcast-shape ?x ?s ?t)) :shape ?t)
  :exact true :stage simplify)

; reshape(f(x, y)) = f(reshape(x), reshape(y))
(rule reshape-of-elementwise
  (reshape (?f ?x ?y ...) :shape ?s) => (?f (reshape ?x :shape ?s) (reshape ?y :shape ?s) ...)
  :if (and (same-shape ?x ?y) ...) :exact true :only reshaped)

; reshape(a @ m) = reshape(a) @ m, for a matrix m and a reshape that keeps the last axis.
(rule reshape-of-matmul
  (reshape (matmul ?a ?m) :shape ?s) => (matmul (reshape ?a :shape (rows-shape ?s ?a ?m)) ?m)
  :only unshared)

; A reduction or a scan over axes of length 1 has nothing to combine. A sum adds to +0.
(rule reduce-nothing
  (reduce ?x :kind ?r :axis ?a :keepdims true) => ?x
  :if (unit-axes ?x ?a) :stage simplify)
(rule scan-nothing
  (scan ?x :kind ?c :axis ?k :reverse ?r) => ?x
  :if (unit-axes ?x (only ?k)) :stage simplify)
