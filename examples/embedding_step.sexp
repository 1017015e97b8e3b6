; One step of gradient descent on an embedding table. A token may come more than once, and each
; time counts. Only the rows that `ids` names have to change.
(input table float32 (vocabulary width))
(input ids int32 (tokens))
(input upstream float32 (tokens width))
(let loss (sum (* (get table "ids") upstream)))
(output (- table (* 0.1 (grad loss table))))
