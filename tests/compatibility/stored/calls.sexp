(input x float32 (n))
(input ids int32 (m))
(let ordered (opaque (get x "ids") :mlx "sort" :keywords (("axis" 0)) :results ((float32 (m)))))
(output (opaque (flip ordered) :host "running" :results ((float32 (m)))))
