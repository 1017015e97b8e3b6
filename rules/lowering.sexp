; Ops that a target may lack, in terms of ops that every target has. Where it has both, cost decides.

; trunc(x) = where(x >= 0, floor(x), ceil(x)). NaN fails the test and ceil keeps it; floor keeps -0.
(rule trunc-by-sign
  (trunc ?x) => (where (>= ?x 0) (floor ?x) (ceil ?x))
  :if (float ?x) :exact true :stage lower)

; flip(x) = x[::-1][:, ::-1]..., one slice for each axis.
(rule flip-as-slice
  (flip ?x :axis ?a) => (get ?x (reversal ?x (first ?a)))
  :if (no-axes (rest ?a)) :exact true :stage lower)
(rule flip-as-slices
  (flip ?x :axis ?a) => (flip (get ?x (reversal ?x (first ?a))) :axis (rest ?a))
  :if (not (no-axes (rest ?a))) :exact true :stage lower)
(rule flip-no-axis (flip ?x :axis ?a) => ?x :if (no-axes ?a) :exact true :stage lower)

; The gradient of x[w] is the cotangent, added into zeros at w.
(rule slice-grad-as-inc
  (slice_grad ?g ?w :shape ?s) => (inc (full :value 0 :shape ?s :dtype (dtype ?g)) ?w ?g)
  :exact true :stage (simplify lower))
