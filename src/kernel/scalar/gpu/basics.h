// What is the same on every GPU.

#define quotient_i32(a, b) ((a) / (b))
#define quotient_u32(a, b) ((a) / (b))

INLINE int select_i32(int test, int yes, int no) { return test ? yes : no; }

INLINE unsigned select_u32(int test, unsigned yes, unsigned no) { return test ? yes : no; }

INLINE long select_i64(int test, long yes, long no) { return test ? yes : no; }

INLINE unsigned long select_u64(int test, unsigned long yes, unsigned long no) {
  return test ? yes : no;
}

INLINE float select_f32(int test, float yes, float no) { return test ? yes : no; }

INLINE float round_float16(float x) { return load_float16(store_float16(x)); }

// Joins the values of the threads of a warp whose numbers differ only in the bits from `low` up to
// `high`. Each of them gets the result.
template <class Join, class T> INLINE T exchange_in_warp(T x, int low, int high) {
#pragma unroll
  for (int bit = low; bit < high; bit *= 2) x = Join::of(x, (T)shuffle_xor(+x, bit));
  return x;
}

// Joins, in a fixed order, the values of COUNT threads of a block that lie DISTANCE apart.
template <int DISTANCE, int COUNT, class Join, class T> INLINE T exchange_in_block(
    T x, unsigned seat, IN_BLOCK T* shared) {
  const int span = DISTANCE * COUNT;
  x = exchange_in_warp<Join>(x, DISTANCE, span < 32 ? span : 32);
  if (span <= 32) return x;
  shared[seat] = x;
  await_block();
  // The threads that agree by now divide the other warps among them.
  const int step = DISTANCE < 32 ? 32 : DISTANCE, parts = span / step;
  const int agreeing = step / DISTANCE, readers = agreeing < parts ? agreeing : parts;
  const int first = seat / span * span + seat % step;
  const int reader = seat / DISTANCE % readers;
  x = shared[first + reader * step];
#pragma unroll
  for (int part = readers; part < parts; part += readers)
    x = Join::of(x, shared[first + (part + reader) * step]);
  await_block();
  return exchange_in_warp<Join>(x, DISTANCE, DISTANCE * readers);
}
