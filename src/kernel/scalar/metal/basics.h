// What an Apple GPU does in an instruction or two. Metal has no double.

#define INLINE static inline
#define IN_BLOCK threadgroup
#define await_block() threadgroup_barrier(mem_flags::mem_threadgroup)
#define add_to(place, x) atomic_fetch_add_explicit(&(place), x, memory_order_relaxed)
#define raise_to(place, x) atomic_fetch_max_explicit(&(place), x, memory_order_relaxed)
#define INF_F32 metal::numeric_limits<float>::infinity()
#define NAN_F32 metal::numeric_limits<float>::quiet_NaN()

INLINE unsigned bits_f32(float x) { return as_type<unsigned>(x); }

INLINE float from_bits_f32(unsigned bits) { return as_type<float>(bits); }

INLINE float fma_f32(float a, float b, float c) { return metal::fma(a, b, c); }

INLINE float load_float16(unsigned short stored) { return (float)as_type<half>(stored); }

INLINE unsigned short store_float16(float x) { return as_type<unsigned short>((half)x); }

// A shuffle moves no 64-bit number, but it moves a pair of 32-bit ones.
template <class T> INLINE T shuffle_xor(T x, int bit) {
  return metal::simd_shuffle_xor(x, (unsigned short)bit);
}
INLINE long shuffle_xor(long x, int bit) {
  return as_type<long>(shuffle_xor(as_type<uint2>(x), bit));
}
INLINE unsigned long shuffle_xor(unsigned long x, int bit) {
  return as_type<unsigned long>(shuffle_xor(as_type<uint2>(x), bit));
}

INLINE complex64 multiply_c64(complex64 a, complex64 b) {
  return make_c64(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
