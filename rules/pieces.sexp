; Concatenations. These rules take any number of pieces, so they are written in Rust.

(rust-rule concatenate-neighbours
  "concatenate(x[a:b], x[b:c], ...) => concatenate(x[a:c], ...); nested and empty pieces go too"
  (concatenate ?a :axis ?k)
  (concatenate ?a (concatenate ?b ?c :axis ?k) :axis ?k)
  (concatenate (get ?x (along ?x ?k ?a ?s ?m)) (get ?x (along ?x ?k ?b ?s ?n)) :axis ?k)
  (concatenate ?y (get ?x (along ?x ?k ?a 1 ?m)) (get ?x (along ?x ?k (+ ?a ?m) 1 ?n)) :axis ?k)
  (concatenate (full :value ?v :dtype ?d) (full :value ?v :dtype ?d) ?y :axis ?k)
  :exact true :stage simplify)

(rust-rule get-of-concatenate "concatenate(a, b, ...)[w] => concatenate(a[part of w], b[part of w], ...)"
  (get (concatenate ?a ?b :axis ?k) ?w)
  (get (concatenate ?a ?b ?c :axis ?k) ?w)
  :exact true)

(rust-rule concatenate-of-fills "concatenate(full(k), full(l), ...) => broadcast([k, l, ...])"
  (concatenate (full :value ?u :dtype ?d) (full :value ?v :dtype ?d) :axis ?k)
  :exact true)

(rust-rule concatenate-of-elementwise
  "concatenate(f(a, b), f(c, d), ...) => f(concatenate(a, c, ...), concatenate(b, d, ...))"
  (concatenate (?f ?a) (?f ?b) (?f ?c) :axis ?k)
  (concatenate (?f ?a ?b) (?f ?c ?d) :axis ?k)
  (concatenate ?a (* ?b 3) :axis ?k)
  :exact true)

(rust-rule elementwise-of-concatenate
  "f(concatenate(a, b, ...), y) => concatenate(f(a, y[:k]), f(b, y[k:]), ...)"
  (?f (concatenate ?a ?b :axis ?k))
  (?f ?y (concatenate ?a ?b :axis ?k))
  :exact true)

(rust-rule concatenate-of-views "concatenate(view(a), view(b), ...) => view(concatenate(a, b, ...))"
  (concatenate ?a ?a ?a :axis ?k)
  (concatenate (broadcast_to ?a :shape ?s) (broadcast_to ?a :shape ?t) :axis ?k)
  (concatenate (broadcast_to ?a :shape ?s) (broadcast_to ?b :shape ?t) :axis ?k)
  (concatenate (transpose ?a :axes ?p) (transpose ?b :axes ?p) :axis ?k)
  (concatenate (reshape ?a :shape ?s) (reshape ?b :shape ?s) :axis ?k)
  (concatenate (flip ?a :axis ?f) (flip ?b :axis ?f) :axis ?k)
  :exact true)

(rust-rule concatenate-of-contractions
  "concatenate(a @ m, b @ m, ...) => concatenate(a, b, ...) @ m; the same for reductions"
  (concatenate (matmul ?a ?m) (matmul ?b ?m) :axis ?k)
  (concatenate
    (reduce ?a :kind ?r :axis ?s :keepdims true) (reduce ?b :kind ?r :axis ?s :keepdims true) :axis ?k))

(rust-rule concatenate-of-siblings
  "stack(f(a, b), f(c, d), ...) => f(stack(a, c, ...), stack(b, d, ...)), for gathers, products, scans and sorts"
  (concatenate (gather ?x ?i :axis ?k) (gather (negative ?x) ?i :axis ?k) (gather (abs ?x) ?i :axis ?k) :axis ?a)
  :tests (
  (concatenate (gather ?x ?i :axis ?k) (gather ?x (flip ?i) :axis ?k) (gather ?x ?i :axis ?k) :axis ?a)
  (stack (matmul ?x ?y) (matmul (abs ?x) (negative ?y)) (matmul ?x (flip ?y)) :axis 1)
  (concatenate (matmul ?x ?y) (matmul (abs ?x) ?y) (matmul (flip ?x) ?y) :axis ?a)
  (stack (cummax ?x :axis 0) (cummax (flip ?x) :axis 0) (cummax (abs ?x) :axis 0) :axis -1)
  (stack (argsort ?x) (argsort (flip ?x)) (argsort (abs ?x)))
  (concatenate (take_along_axis ?x ?i :axis ?k) (take_along_axis (abs ?x) ?i :axis ?k) (take_along_axis ?x (flip ?i) :axis ?k) :axis ?a)))

(rust-rule updates-as-concatenate
  "update(update(x, w, a), u, b) ... => a concatenation or an interleaving of a, b and what is left of x"
  (set (inc ?x (along ?x ?k 0 1 ?n) ?a) (along ?x ?k ?s 1 ?m) ?b)
  (set (set ?x (along ?x ?k 0 2 ?n) ?a) (along ?x ?k 1 2 ?n) ?b)
  :tests ((update (update ?x ?w ?a :mode ?m) ?u ?b :mode ?n)
          (update (set (inc ?x ?w ?a) ?u ?b) ?z ?c :mode ?m))
  :exact true :stage regroup)
