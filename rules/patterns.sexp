; Indices with a pattern.

; arange[i] is arithmetic on i.
(rule gather-of-arange
  (gather (arange :start ?a :step 1 :count ?n :dtype ?d) ?i :axis 0)
  => (+ (astype ?i :dtype ?d)
        (where (< ?i 0) (reshape (arange :start (+ ?a ?n) :step 1 :count 1 :dtype ?d) :shape ())
                        (reshape (arange :start ?a :step 1 :count 1 :dtype ?d) :shape ())))
  :exact true :unproved "it adds positions as int32, and the prover has no bound on a length")

(rust-rule gather-as-strided "x[a + s * arange(m)[:, None] + t * arange(n), ...] => as_strided(x)"
  (gather ?x (arange :start ?a :step ?b :count ?n) (arange :start ?c :step ?d :count ?n) :axis ?k)
  (gather ?x (- (* (reshape (arange :start 1 :stop 3) :shape (2 1)) 2) (arange :stop 3)) :axis ?k)
  (gather ?x (transpose (get (reshape (arange :stop 6) :shape (2 3)) ":, ::2")) :axis ?k)
  (gather ?x (array :values ((1 2) (0 1)) :dtype int32) :axis ?k)
  :exact true :unproved "a position in a strided view has products of three unknowns, which are beyond z3")

; MLX makes `eye` and `diag` by such a scatter. Rows can be picked from a comparison.
(rust-rule diagonal-as-comparison "set(x, (arange, arange), v) => where(row + offset == column, v, x)"
  (scatter ?x ?v (arange :start 0 :step 1 :count ?n) (arange :start ?a :step 1 :count ?n) :axis ?k :mode ?m)
  (scatter ?x ?v (arange :start ?a :step 1 :count ?n) (arange :start 0 :step 1 :count ?n) :axis ?k :mode ?m)
  :exact true :unproved "it compares positions as int32, and the prover has no bound on a length")

; A label that is outside the range picks nothing, and gives 0.
(rust-rule sum-of-one-hot "sum(where(i == arange, x, 0)) => x[i]"
  (sum (where (== (% (reshape (astype ?i :dtype int32) :shape (2 1)) 5) (arange :start 1 :stop 4))
              (reshape ?x :shape (2 3)) 0)
       :axis 1 :keepdims true)
  (sum (transpose (* (reshape (astype ?x :dtype int32) :shape (2 3))
                     (== (arange :start -1 :stop 2) (% (reshape (astype ?i :dtype int32) :shape (2 1)) 3))))
       :keepdims true)
  :unproved "the prover has no law for a sum with one term that is not zero")

; These need finite numbers, because 0 * inf is NaN.
(rust-rule sum-of-one-hot-product "sum((i == arange) * x) => x[i]"
  (sum (* (== (% (reshape (astype ?i :dtype int32) :shape (2 1 1)) 4) (arange :stop 3)) (reshape ?x :shape (2 2 3)))
       :axis 2 :keepdims true)
  :finite true :unproved "the prover has no law for a sum with one term that is not zero")

(rust-rule one-hot-matmul "(i == arange) @ m => m[i], diag(d) @ m => d * m, and transpose(i == arange) @ m => inc(zeros, i, m)"
  (matmul (where (== (% (reshape (astype ?i :dtype int32) :shape (2 2 1)) 4) (arange :stop 3)) (reshape ?x :shape (3)) 0) ?m)
  (matmul ?m (where (== (% (reshape (astype ?i :dtype int32) :shape (2)) 4) (reshape (arange :stop 3) :shape (3 1))) (reshape ?x :shape (3 2)) 0))
  (matmul (where (== (% (reshape (astype ?i :dtype int32) :shape (4)) 4) (reshape (arange :stop 3) :shape (3 1))) (reshape ?x :shape (3 4)) 0) ?m)
  (matmul (reshape ?m :shape (2 1 4)) (where (== (% (reshape (astype ?i :dtype int32) :shape (4 1)) 4) (arange :stop 3)) (reshape ?x :shape (4 3)) 0))
  (matmul (reshape ?m :shape (2 1 3)) (where (== (% (reshape (astype ?i :dtype int32) :shape (2 1 2)) 4) (reshape (arange :stop 3) :shape (3 1))) (reshape ?x :shape (3 2)) 0))
  :finite true :unproved "the prover has no law for a sum with one term that is not zero")
