; A choice of rows moves through an op that works row by row. Nothing else moves through an opaque op.
; The samples are the core ops of that kind, since an opaque op has no reference meaning.

(rust-rule get-of-row-wise "f(x)[rows] => f(x[rows]), if f works row by row"
  (get (cumsum ?x :axis ?k :reverse ?r) ?w)
  (get (reduce ?x :kind ?r :axis ?a :keepdims true) ?w)
  (get (matmul ?a ?b) ?w)
  :only partly-used)

(rust-rule gather-of-row-wise "f(x)[i, ...] => f(x[i, ...]), if f works row by row and the indices pick rows"
  (gather (cumsum ?x :axis ?a :reverse ?r) ?i :axis ?k)
  (gather (reduce ?x :kind ?r :axis ?a :keepdims true) ?i ?j :axis ?k)
  (gather (matmul ?a ?b) ?i ?j :axis ?k)
  :only partly-used)
