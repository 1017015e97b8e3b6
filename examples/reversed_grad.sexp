; The gradient of a loss on a reversed array. The two reversals cancel, which leaves 2 * x.
(input x float32 (n))
(let loss (sum (** (get x "::-1") 2)))
(output (grad loss x))
