(input x float32 (8)) (output (+ (exp (get x "::-1")) 1) (set x "[0,1,0]" (get x ":3")))
