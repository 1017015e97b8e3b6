; Each kind of form, with names that later releases may want for themselves.
(input x float32 (n 4))
(input round int32 (3))
(input real int)
(let tan (get x "real:, ::-1"))
(let int (// (+ n 1) 2))
(let as_strided (inc x "round, 1:3" 0.5))
(let size1 (set (zeros_like x) "[0,1,0], 0" (array :values (1 2 3) :dtype float32)))
(let log2 (reshape (pad (get x ":int") :width ((0 0) (1 1)) :value -1) :shape (-1 2)))
(let invert (where (> x 5) (roll x :shift real :axis 0) (flip x :axis -1)))
(output
  tan as_strided size1 log2 invert
  (+ (get x "1:") (get x ":-1"))
  (cumsum (concatenate x (transpose (stack (get x "0") (get x "-1") :axis 1))) :axis 0 :reverse true)
  (matmul (transpose x) (inc_once x "round" 1))
  (take_along_axis x (expand_dims (% (arange :stop n) 4) :axis 1) :axis 1)
  (astype (max x :axis 1 :keepdims true) :dtype int8)
  (grad (mean (* tan tan)) x))
