; One step of gradient descent on an embedding table. A token may come more than once, and each
; time counts. Only the rows that `ids` names have to change, which pays if the table is known to
; be much longer than `ids`.
(input table float32 (50257 768))
(input ids int32 (tokens))
(input upstream float32 (tokens 768))
(let loss (sum (* (get table "ids") upstream)))
(output (- table (* 0.1 (grad loss table))))
