; Rolls. MLX makes one by concatenating two slices, so each is a copy.

; A roll by a multiple of the length.
(rule roll-nothing
  (roll ?x :shift ?n :axis ?k) => ?x
  :if (full-turns ?n ?x ?k) :exact true :stage simplify)

; roll(k) = k
(rule roll-of-full
  (roll (full :value ?v :shape ?s :dtype ?d) :shift ?n :axis ?k) => (full :value ?v :shape ?s :dtype ?d)
  :exact true :stage simplify)

; roll(roll(x, m), n) = roll(x, m + n)
(rule roll-of-roll
  (roll (roll ?x :shift ?m :axis ?k) :shift ?n :axis ?k) => (roll ?x :shift (+ ?m ?n) :axis ?k)
  :exact true)

; f(roll(x, n), y) = roll(f(x, y'), n), where y' is y rolled back. It pays where that cancels.
(rule unary-of-roll
  (?f (roll ?x :shift ?n :axis ?k)) => (roll (?f ?x) :shift ?n :axis ?k)
  :exact true :only unshared)
(rule binary-of-roll-and-full
  (?f (roll ?x :shift ?n :axis ?k) (full :value ?v :shape ?s :dtype ?d))
  => (roll (?f ?x (full :value ?v :shape ?s :dtype ?d)) :shift ?n :axis ?k)
  :if (has-shape ?x ?s) :exact true :only unshared)
(rule binary-of-rolls
  (?f (roll ?x :shift ?n :axis ?k) (roll ?y :shift ?n :axis ?k)) => (roll (?f ?x ?y) :shift ?n :axis ?k)
  :if (same-shape ?x ?y) :exact true)

; roll(x, n) = concatenate(x[-n:], x[:-n]), which slices can pass through.
(rule roll-as-concatenate
  (roll ?x :shift ?n :axis ?k)
  => (concatenate (get ?x (rolled-tail ?x ?n ?k)) (get ?x (rolled-head ?x ?n ?k)) :axis ?k)
  :exact true)
