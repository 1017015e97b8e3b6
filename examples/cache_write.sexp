; Writes new keys into a cache, at a position that the caller passes, and reads all the keys so far.
(input cache float16 (heads capacity 64))
(input keys float16 (heads new 64))
(input position int)
(let written (set cache ":, position:position+new" keys))
(output written (get written ":, :position+new"))
