; Flips move outwards, towards the outputs, where they meet and cancel. That also keeps negative
; strides out of fused kernels.

; An axis with one element or none is its own mirror image.
(rule flip-nothing (flip ?x :axis ?a) => ?x :if (short-axes ?x ?a) :exact true :stage simplify)

; x[b:a:-s] = flip(x[a:b:s]), so that other rules need only know of forward windows.
(rule get-backward
  (get ?x ?w) => (flip (get ?x (forward ?w)) :axis (backward-axes ?w))
  :if (backward ?w) :exact true :stage simplify)

; x[b:a:-s] = v is x[a:b:s] = flip(v), and the same for inc.
(rule update-backward
  (update ?x ?w ?v :mode ?m)
  => (update ?x (forward ?w) (flip ?v :axis (backward-axes ?w)) :mode ?m)
  :if (backward ?w) :exact true :stage simplify)

; flip(flip(x)) = x, axis by axis.
(rule flip-of-flip
  (flip (flip ?x :axis ?a) :axis ?b) => (flip ?x :axis (toggle ?a ?b))
  :exact true :stage simplify)

; flip(k) = k
(rule flip-of-full
  (flip (full :value ?k :shape ?s :dtype ?d) :axis ?a) => (full :value ?k :shape ?s :dtype ?d)
  :exact true :stage simplify)

; flip(broadcast(x)) = broadcast(flip(x)), which is often no flip at all.
(rule flip-of-broadcast
  (flip (broadcast_to ?x :shape ?s) :axis ?a) => (broadcast_to (flip ?x :axis ?a) :shape ?s)
  :exact true)

; f(flip(x), y) = flip(f(x, flip(y)))
(rule elementwise-of-flip
  (?f (flip ?x :axis ?a) ?y ...) => (flip (?f ?x (flip ?y :axis ?a) ...) :axis ?a)
  :if (and (same-shape ?x ?y) ...) :exact true)

; flip(x)[w] = flip(x[mirrored w])
(rule get-of-flip
  (get (flip ?x :axis ?a) ?w) => (flip (get ?x (mirror ?w ?x ?a)) :axis ?a)
  :exact true :stage simplify)

; transpose(flip(x)) = flip(transpose(x))
(rule transpose-of-flip
  (transpose (flip ?x :axis ?a) :axes ?p) => (flip (transpose ?x :axes ?p) :axis (transposed-axes ?a ?p))
  :exact true)

; reshape(flip(x)) = flip(reshape(x)), if the reshape mixes no flipped axis with another.
(rule reshape-of-flip
  (reshape (flip ?x :axis ?a) :shape ?s) => (flip (reshape ?x :shape ?s) :axis (reshaped-axes ?a ?x ?s))
  :exact true)

; sum(flip(x)) = flip(sum(x)), in another order; the same for max and min.
; Complex NaNs differ in which part is NaN, and max gives the first that it meets.
(rule reduce-of-flip
  (reduce (flip ?x :axis ?a) :kind ?r :axis ?b :keepdims true)
  => (flip (reduce ?x :kind ?r :axis ?b :keepdims true) :axis (without ?a ?b))
  :if (or (float ?x) (not (inexact ?x))) :stage simplify)

; scan(flip(x)) = flip(scan(x)), from the other end if its own axis is flipped.
(rule scan-of-flip
  (scan (flip ?x :axis ?a) :kind ?r :axis ?k :reverse ?b :exclusive ?e)
  => (flip (scan ?x :kind ?r :axis ?k :reverse (differ ?b (among ?k ?a)) :exclusive ?e) :axis ?a))

; flip(a) @ m = flip(a @ m), for a matrix m, if the flip spares the axis that is summed.
(rule matmul-of-flip
  (matmul (flip ?a :axis ?f) ?m) => (flip (matmul ?a ?m) :axis ?f)
  :if (and (equal (rank ?m) 2) (not (among (last ?a) ?f))))

; An update of flip(x), or by flip(v), is the flip of a mirrored update.
(rule update-of-flip
  (update (flip ?x :axis ?a) ?w ?v :mode ?m)
  => (flip (update ?x (mirror ?w ?x ?a) (flip ?v :axis ?a) :mode ?m) :axis ?a)
  :exact true)
(rule update-by-flip
  (update ?x ?w (flip ?v :axis ?a) :mode ?m)
  => (flip (update (flip ?x :axis ?a) (mirror ?w ?x ?a) ?v :mode ?m) :axis ?a)
  :exact true)

; pad(flip(x)) = flip(pad(x)), with the sides swapped.
(rule pad-of-flip
  (pad (flip ?x :axis ?a) :width ?p :value ?k)
  => (flip (pad ?x :width (mirror-widths ?p ?a) :value ?k) :axis ?a)
  :exact true)
