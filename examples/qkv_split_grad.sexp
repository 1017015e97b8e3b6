; A fused projection is split into thirds. As written, the gradient adds three arrays that are
; mostly zeros; one concatenation does the same.
(input x float32 (tokens 2304))
(let q (get x "..., :768"))
(let k (get x "..., 768:1536"))
(let v (get x "..., 1536:"))
(output (grad (sum (* (* q k) v)) x))
