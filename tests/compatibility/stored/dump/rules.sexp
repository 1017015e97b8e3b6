(rule cancel (- (+ ?x ?y) ?y) => ?x :if (and (integer ?x) (same-type ?x ?y)) :exact true)
(rule reverse-twice (get (get ?x "::-1") "::-1") => ?x :exact true :stage simplify)
(rule roll-of-unary (roll (?f ?x) :shift ?s :axis ?a) => (?f (roll ?x :shift ?s :axis ?a)) :exact true :only unshared)
(rule read-of-write (get (update ?x ?w ?v :mode set) ?w) => ?v :exact true)
