; Slices move inwards, towards the inputs, so that what they leave out is never computed.

; x[:] = x
(rule get-all (get ?x ?w) => ?x :if (whole ?w ?x) :exact true :stage simplify)

; An empty slice needs nothing of x.
(rule get-nothing
  (get ?x ?w) => (full :value 0 :shape (window-shape ?w) :dtype (dtype ?x))
  :if (nothing ?w) :exact true :stage simplify)

; k[w] = k
(rule get-of-full
  (get (full :value ?k :dtype ?d) ?w) => (full :value ?k :shape (window-shape ?w) :dtype ?d)
  :exact true :stage simplify)

; x[w][u] is one slice.
(rule get-of-get (get (get ?x ?w) ?u) => (get ?x (compose ?w ?u)) :exact true :stage simplify)

; broadcast(x)[w] = broadcast(x[w]), on the axes that x really has.
(rule get-of-broadcast
  (get (broadcast_to ?x :shape ?s) ?w)
  => (broadcast_to (get ?x (before-broadcast ?w ?x ?s)) :shape (window-shape ?w))
  :exact true :stage simplify)

; transpose(x)[w] = transpose(x[w])
(rule get-of-transpose
  (get (transpose ?x :axes ?p) ?w) => (transpose (get ?x (before-transpose ?w ?p)) :axes ?p)
  :exact true)

; reshape(x)[w] = reshape(x[u]), if the same elements form a window u of x.
(rule get-of-reshape
  (get (reshape ?x :shape ?s) ?w)
  => (reshape (get ?x (reshaped-window ?w ?s (shape ?x))) :shape (window-shape ?w))
  :exact true)

; f(x, y)[w] = f(x[w], y[w])
(rule get-of-elementwise
  (get (?f ?x ?y ...) ?w) => (?f (get ?x ?w) (get ?y ?w) ...)
  :if (and (same-shape ?x ?y) ...) :exact true :only partly-used)
