; Each rule here is false.

; NaN and the infinities.
(rule cancel-product (/ (* ?x ?y) ?y) => ?x :if (and (float ?x) (same-type ?x ?y)))
(rule cancel-sum (- (+ ?x ?y) ?y) => ?x :if (and (float ?x) (same-type ?x ?y)))
(rule minus-itself (- ?x ?x) => 0)
(rule times-zero (* ?x 0) => 0 :if (float ?x))
(rule exp-of-log (exp (log ?x)) => ?x :if (float ?x))
(rule maximum-by-test (maximum ?x ?y) => (where (> ?x ?y) ?x ?y) :if (and (float ?x) (float ?y)))
(rule distribute (* (+ ?x ?y) ?z) => (+ (* ?x ?z) (* ?y ?z))
  :if (and (float ?x) (same-type ?x ?y) (same-type ?x ?z)))

; Rounding and overflow, where no sum excuses them.
(rule trunc-as-floor (trunc ?x) => (floor ?x))
(rule root-of-square (sqrt (square ?x)) => (abs ?x) :if (float ?x))
(rule through-half (astype (astype ?x :dtype float16) :dtype float32) => ?x :if (has-dtype ?x float32))
(rule tiny-term (+ ?x 1e-7) => ?x :if (float ?x))
(rule near-one (* ?x 1.00001) => ?x :if (float ?x))
(rule lowest-integer (>= (abs ?x) 0) => true :if (integer ?x))

; The numbers at which a dtype runs out of digits.
(rule one-more-is-greater (> (+ ?x 1) ?x) => (< (abs ?x) inf) :if (float ?x))
(rule long-count-in-a-byte
  (astype (astype (arange :start 0 :step 1 :count ?n :dtype ?d) :dtype int8) :dtype ?d)
  => (arange :start 0 :step 1 :count ?n :dtype ?d) :exact true)

; True of real numbers, but much less accurate.
(rule sum-in-float16
  (sum (astype ?x :dtype float32) :axis ?a :keepdims true)
  => (astype (sum ?x :axis ?a :keepdims true) :dtype float32) :if (has-dtype ?x float16))
(rule move-brackets (+ (+ ?x ?y) ?z) => (+ ?x (+ ?y ?z))
  :if (and (same-type ?x ?y) (same-type ?x ?z)))
(rule factor-into-sum (/ (+ ?x ?y) 3) => (+ (/ ?x 3) (/ ?y 3)) :if (and (float ?x) (same-type ?x ?y)))
(rule split-sum (sum (+ ?x ?y)) => (+ (sum ?x) (sum ?y)) :if (and (float ?x) (same-type ?x ?y)))
(rule long-run-of-small-updates
  (+ ?y (scatter (full :value 0 :shape ?s :dtype ?d) ?v ?i :axis ?k :mode inc))
  => (scatter ?y ?v ?i :axis ?k :mode inc :repeats in-order)
  :if (and (has-shape ?y ?s) (has-dtype ?y ?d)))

; True, but not in every bit.
(rule zero-sign (+ ?x 0) => ?x :if (float ?x) :exact true)
(rule reassociate (+ (+ ?x ?y) ?z) => (+ ?x (+ ?y ?z))
  :if (and (same-type ?x ?y) (same-type ?x ?z)) :exact true)

; Shapes and dtypes.
(rule broadcast (- (+ ?x ?y) ?y) => ?x :if (and (integer ?x) (has-dtype ?y (dtype ?x))))
(rule promotion (- (+ ?x ?y) ?y) => ?x :if (and (integer ?x) (integer ?y) (same-shape ?x ?y)))
(rule on-bool (abs ?x) => (abs (negative ?x)))
(rule empty-axis (get (concatenate ?x ?y :axis 0) "0") => (get ?x "0") :if (has-dtype ?x (dtype ?y)))
(rule long-axis (get ?x ":200") => ?x)

; Indices.
(rule read-after-write (get (set ?x "?i" ?v) "?i") => ?v
  :if (and (equal (rank ?x) 1) (has-dtype ?v (dtype ?x)) (same-shape ?v ?i)))
(rule inc-is-once (inc ?x "?i" ?v) => (inc_once ?x "?i" ?v) :if (has-dtype ?v (dtype ?x)))
(rule never-negative (gather ?x ?i :axis ?k) => (gather ?x (abs ?i) :axis ?k))
(rule never-repeated
  (scatter ?x ?v ?i :axis ?k :mode set) => (scatter ?x ?v ?i :axis ?k :mode set :repeats never))
(rule any-order
  (scatter ?x ?v ?i :axis ?k :mode set) => (scatter ?x ?v ?i :axis ?k :mode set :repeats any-order))
(rule never-backward (get ?x ?w) => (get ?x (forward ?w)))
(rule even-length (get (flip ?x :axis 0) "::2") => (flip (get ?x "::2") :axis 0))
