; Pads. A pad and a slice are adjoint, so gradients turn each into the other.

; A pad of no width.
(rule pad-nothing (pad ?x :width ?p :value ?k) => ?x :if (no-width ?p) :exact true :stage simplify)

; Padding k with k.
(rule pad-of-full
  (pad (full :value ?k :shape ?s :dtype ?d) :width ?p :value ?k)
  => (full :value ?k :shape (padded-shape ?s ?p) :dtype ?d)
  :exact true :stage simplify)

; Two pads with one value are one.
(rule pad-of-pad
  (pad (pad ?x :width ?p :value ?k) :width ?q :value ?k) => (pad ?x :width (add-widths ?p ?q) :value ?k)
  :exact true :stage simplify)

; Writing a block into a filled array is padding the block.
(rule set-as-pad
  (set (full :value ?k :shape ?s) ?w ?v) => (pad ?v :width (margins ?w ?s) :value ?k)
  :if (block ?w) :exact true)

; A pad along one axis is a concatenation, which fills only the border. With a wide border that saves little.
(rule pad-as-concatenate
  (pad ?x :width ?p :value ?k)
  => (concatenate (full :value ?k :shape (border-before ?x ?p (padded-axis ?p)) :dtype (dtype ?x))
                  ?x
                  (full :value ?k :shape (border-after ?x ?p (padded-axis ?p)) :dtype (dtype ?x))
                  :axis (padded-axis ?p))
  :if (at-least (* 2 (length ?x (padded-axis ?p))) (length-in (padded-shape (shape ?x) ?p) (padded-axis ?p)))
  :exact true)

; pad(x)[w] is a part of x, with what is left of the border.
(rule get-of-pad
  (get (pad ?x :width ?p :value ?k) ?w)
  => (pad (get ?x (before-pad ?w ?x ?p)) :width (widths-in ?w ?x ?p) :value ?k)
  :if (ascending ?w) :exact true)

; f(pad(x, k)) = pad(f(x), f(k))
(rule unary-of-pad
  (?f (pad ?x :width ?p :value ?k)) => (pad (?f ?x) :width ?p :value (apply ?f ?k (dtype ?x)))
  :exact true :only unshared)

; f(pad(x, k), l) = pad(f(x, l), f(k, l))
(rule binary-of-pad-and-full
  (?f (pad ?x :width ?p :value ?k) (full :value ?l :shape ?s :dtype ?d))
  => (pad (?f ?x (full :value ?l :shape (shape ?x) :dtype ?d)) :width ?p :value (apply-pair ?f ?k ?l ?d))
  :if (and (has-dtype ?x ?d) (equal-shapes ?s (padded-shape (shape ?x) ?p)))
  :exact true :only unshared)

; f(pad(x, k), pad(y, l)) = pad(f(x, y), f(k, l))
(rule binary-of-pads
  (?f (pad ?x :width ?p :value ?k) (pad ?y :width ?p :value ?l))
  => (pad (?f ?x ?y) :width ?p :value (apply-pair ?f ?k ?l (dtype ?x)))
  :if (same-type ?x ?y) :exact true :only unshared)

; A border of zeros adds nothing to a sum.
(rule sum-of-pad
  (sum (pad ?x :width ?p :value ?k) :axis ?a :keepdims true)
  => (pad (sum ?x :axis ?a :keepdims true) :width (widths-off ?p ?a) :value 0)
  :if (zero ?k))
