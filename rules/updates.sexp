; Updates of windows. An update copies its base unless nothing else needs it, so fewer is better.

; An update of no element.
(rule update-nothing (update ?x ?w ?v :mode ?m) => ?x :if (nothing ?w) :exact true :stage simplify)

; An update that covers its base.
(rule set-all (set ?x ?w ?v) => ?v :if (whole ?w ?x) :exact true :stage simplify)
(rule inc-all (inc ?x ?w ?v) => (+ ?x ?v) :if (whole ?w ?x) :exact true :stage simplify)

; x[w] = x[w] changes nothing.
(rule set-to-own (set ?x ?w (get ?x ?w)) => ?x :exact true :stage simplify)

; Writing k into an array of k changes nothing.
(rule set-to-fill
  (set (full :value ?k :shape ?s :dtype ?d) ?w (full :value ?k :dtype ?d))
  => (full :value ?k :shape ?s :dtype ?d)
  :exact true :stage simplify)

; Adding zero changes nothing, and adding to zero is writing, but for the sign of zero.
(rule inc-by-zero (inc ?x ?w (full :value ?k)) => ?x :if (zero ?k) :stage simplify)
(rule inc-of-zeros
  (inc (full :value ?k :shape ?s :dtype ?d) ?w ?v) => (set (full :value 0 :shape ?s :dtype ?d) ?w ?v)
  :if (zero ?k) :stage simplify)

; Adding to a filled array is writing into it.
(rule inc-of-full
  (inc (full :value ?k :shape ?s :dtype ?d) ?w ?v)
  => (set (full :value ?k :shape ?s :dtype ?d) ?w (+ (full :value ?k :shape (shape ?v) :dtype ?d) ?v))
  :exact true)

; x[w] = x[w] + v is x[w] += v.
(rule set-to-sum
  (set ?x ?w (+ (get ?x ?w) ?v)) => (inc ?x ?w ?v)
  :if (and (has-shape ?v (window-shape ?w)) (has-dtype ?v (dtype ?x))) :exact true)
(rule set-to-swapped-sum
  (set ?x ?w (+ ?v (get ?x ?w))) => (inc ?x ?w ?v)
  :if (and (has-shape ?v (window-shape ?w)) (has-dtype ?v (dtype ?x))) :exact true)

; Taking a window out, updating it and putting it back is one update.
(rule set-to-updated-window
  (set ?x ?w (update (get ?x ?w) ?u ?v :mode ?m)) => (update ?x (compose ?w ?u) ?v :mode ?m)
  :exact true :stage simplify)

; Read after write: the read lies inside what was written.
(rule get-of-set
  (get (set ?x ?w ?v) ?u) => (get ?v (relative ?u ?w))
  :if (inside ?u ?w) :exact true :stage simplify)
(rule get-of-inc
  (get (inc ?x ?w ?v) ?u) => (+ (get ?x ?u) (get ?v (relative ?u ?w)))
  :if (inside ?u ?w) :exact true :only partly-used)

; A read around a write is a write into the read.
(rule get-around-update
  (get (update ?x ?w ?v :mode ?m) ?u) => (update (get ?x ?u) (relative ?w ?u) ?v :mode ?m)
  :if (inside ?w ?u) :exact true :only partly-used)

(rust-rule get-past-updates "update(... update(x, w, v) ...)[u] => x[u], if no update touches u"
  (get (update ?x ?w ?v :mode ?m) ?u)
  (get (update (update ?x ?w ?v :mode ?m) ?z ?y :mode ?n) ?u)
  :exact true :stage simplify)

; Write after write: the second hides the first, or adds to it.
(rule set-over-update
  (set (update ?x ?w ?v :mode ?m) ?u ?y) => (set ?x ?u ?y)
  :if (inside ?w ?u) :exact true)
(rule inc-after-set (inc (set ?x ?w ?v) ?w ?y) => (set ?x ?w (+ ?v ?y)) :exact true :only unshared)

; Not for floats: v may cancel x, and y would then be rounded away against v.
(rule inc-after-inc
  (inc (inc ?x ?w ?v) ?w ?y) => (inc ?x ?w (+ ?v ?y))
  :if (not (inexact ?x)) :only unshared)

; reshape(update(x, w, v)) = update(reshape(x), u, reshape(v)), if the elements of w form a window u.
(rule reshape-of-update
  (reshape (update ?x ?w ?v :mode ?m) :shape ?s)
  => (update
       (reshape ?x :shape ?s)
       (reshaped-window ?w (shape ?x) ?s)
       (reshape ?v :shape (window-shape (reshaped-window ?w (shape ?x) ?s)))
       :mode ?m)
  :if (ascending ?w) :exact true :only unshared)

; transpose(update(x, w, v)) = update(transpose(x), w, transpose(v))
(rule transpose-of-update
  (transpose (update ?x ?w ?v :mode ?m) :axes ?p)
  => (update (transpose ?x :axes ?p) (after-transpose ?w ?p) (transpose ?v :axes ?p) :mode ?m)
  :exact true :only unshared)

(rust-rule where-as-update "where(m, v, x) => set(x, w, v[w]), if the constant mask m is a window w"
  (where (== (arange :start ?a :step ?b :count ?n) 1) ?v ?x)
  (where (broadcast_to (> (arange :start ?a :step ?b :count ?n) 1) :shape (shape ?x)) ?v ?x)
  :exact true :unproved "it evaluates constant arrays, whose lengths are fixed")
