// What the processor does in an instruction or two.

#define INLINE static inline __attribute__((always_inline))
#define add_to(place, x) ((place) += (x))
#define raise_to(place, x) ((place) = (place) > (x) ? (place) : (x))
#define INF_F32 __builtin_inff()
#define INF_F64 __builtin_inf()
#define NAN_F32 __builtin_nanf("")
#define NAN_F64 __builtin_nan("")

#define abs_f32 __builtin_fabsf
#define copysign_f32 __builtin_copysignf
#define floor_f32 __builtin_floorf
#define ceil_f32 __builtin_ceilf
#define trunc_f32 __builtin_truncf
#define round_f32 __builtin_rintf
#define sqrt_f32 __builtin_sqrtf

#define abs_f64 __builtin_fabs
#define copysign_f64 __builtin_copysign
#define floor_f64 __builtin_floor
#define ceil_f64 __builtin_ceil
#define trunc_f64 __builtin_trunc
#define round_f64 __builtin_rint
#define sqrt_f64 __builtin_sqrt

INLINE float rsqrt_f32(float x) { return 1 / sqrt_f32(x); }

INLINE double rsqrt_f64(double x) { return 1 / sqrt_f64(x); }

INLINE unsigned bits_f32(float x) { return (union { float x; unsigned bits; }){x}.bits; }

INLINE float from_bits_f32(unsigned bits) { return (union { unsigned bits; float x; }){bits}.x; }

INLINE unsigned long bits_f64(double x) {
  return (union { double x; unsigned long bits; }){x}.bits;
}

INLINE double from_bits_f64(unsigned long bits) {
  return (union { unsigned long bits; double x; }){bits}.x;
}

// Vector units divide no integers, but they multiply in place of dividing by a constant.
INLINE int quotient_i32(int a, int b) {
  return __builtin_constant_p(b) ? a / b : (int)((double)a / b);
}

INLINE unsigned quotient_u32(unsigned a, unsigned b) {
  return __builtin_constant_p(b) ? a / b : (unsigned)((double)a / b);
}

// a * b + c. Nothing relies on its being rounded only once.
INLINE float fma_f32(float a, float b, float c) {
#if defined __FP_FAST_FMAF || defined __FMA__ || defined __ARM_FEATURE_FMA
  return __builtin_fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

// a * b + c. Nothing relies on its being rounded only once.
INLINE double fma_f64(double a, double b, double c) {
#if defined __FP_FAST_FMA || defined __FMA__ || defined __ARM_FEATURE_FMA
  return __builtin_fma(a, b, c);
#else
  return a * b + c;
#endif
}

INLINE double at_least_f64(double x, double low) { return select_f64(x < low, low, x); }

INLINE double at_most_f64(double x, double high) { return select_f64(x > high, high, x); }

// A choice by a test that is 0 or 1. With `?:`, gcc moves the code that follows into the two
// branches, and then often fails to vectorize the loop.
INLINE unsigned select_u32(unsigned test, unsigned yes, unsigned no) {
  return no ^ ((yes ^ no) & -test);
}

INLINE unsigned long select_u64(
    long test, unsigned long yes, unsigned long no) {
  return no ^ ((yes ^ no) & -test);
}

INLINE int select_i32(int test, int yes, int no) { return select_u32(test, yes, no); }

INLINE long select_i64(long test, long yes, long no) {
  return select_u64(test, yes, no);
}

INLINE float select_f32(int test, float yes, float no) {
  return from_bits_f32(select_u32(test, bits_f32(yes), bits_f32(no)));
}

INLINE double select_f64(long test, double yes, double no) {
  return from_bits_f64(select_u64(test, bits_f64(yes), bits_f64(no)));
}
