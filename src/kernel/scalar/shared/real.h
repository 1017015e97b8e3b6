// Ops on real floats that are the same in every dialect.

INLINE float maximum_f32(float a, float b) { return select_f32((a > b) | (a != a), a, b); }

INLINE float minimum_f32(float a, float b) { return select_f32((a < b) | (a != a), a, b); }

INLINE float at_least_f32(float x, float low) { return select_f32(x < low, low, x); }

INLINE float at_most_f32(float x, float high) { return select_f32(x > high, high, x); }

// Adding 0 keeps NaN, and turns -0 into 0.
INLINE float sign_f32(float x) { return select_f32(abs_f32(x) > 0, copysign_f32(1, x), x + 0.0f); }

INLINE float sigmoid_f32(float x) {
  float small = exp_f32(-abs_f32(x));
  return select_f32(x < 0, small, 1) / (1 + small);
}

INLINE float logaddexp_f32(float a, float b) {
  float gap = select_f32(a == b, 0, abs_f32(a - b));  // Equal infinities have no difference.
  return select_f32(a > b, a, b) + log1p_f32(exp_f32(-gap));
}

INLINE int opposes_f32(float rest, float b) { return rest * copysign_f32(1, b) < 0; }

INLINE float remainder_f32(float a, float b) {
  float rest = fmod_f32(a, b);
  return copysign_f32(select_f32(opposes_f32(rest, b), rest + b, rest), b);
}

// Going by the remainder, which is exact, keeps the two consistent: 1 // 0.1 is 9.
INLINE float floor_divide_f32(float a, float b) {
  float rest = fmod_f32(a, b), ratio = a / b;
  float nearly_whole = (a - rest) / b - select_f32(opposes_f32(rest, b), 1, 0);
  float below = floor_f32(nearly_whole);
  float whole = select_f32(nearly_whole - below > 0.5f, below + 1, below);
  return select_f32(b == 0, ratio, copysign_f32(whole, ratio));
}

INLINE double maximum_f64(double a, double b) { return select_f64((a > b) | (a != a), a, b); }

INLINE double minimum_f64(double a, double b) { return select_f64((a < b) | (a != a), a, b); }

// Adding 0 keeps NaN, and turns -0 into 0.
INLINE double sign_f64(double x) { return select_f64(abs_f64(x) > 0, copysign_f64(1, x), x + 0.0); }

INLINE double sigmoid_f64(double x) { return 1 / (1 + exp_f64(-x)); }

INLINE double logaddexp_f64(double a, double b) {
  double gap = select_f64(a == b, 0, abs_f64(a - b));  // Equal infinities have no difference.
  return select_f64(a > b, a, b) + log1p_f64(exp_f64(-gap));
}

INLINE int opposes_f64(double rest, double b) { return rest * copysign_f64(1, b) < 0; }

INLINE double remainder_f64(double a, double b) {
  double rest = fmod_f64(a, b);
  return copysign_f64(select_f64(opposes_f64(rest, b), rest + b, rest), b);
}

// Going by the remainder, which is exact, keeps the two consistent: 1 // 0.1 is 9.
INLINE double floor_divide_f64(double a, double b) {
  double rest = fmod_f64(a, b), ratio = a / b;
  double nearly_whole = (a - rest) / b - select_f64(opposes_f64(rest, b), 1, 0);
  double below = floor_f64(nearly_whole);
  double whole = select_f64(nearly_whole - below > 0.5, below + 1, below);
  return select_f64(b == 0, ratio, copysign_f64(whole, ratio));
}

// Rounds an inexact value to the neighbour whose last bit is set. Rounding that to fewer bits
// gives what rounding the value itself would.
INLINE float narrow_to_odd_f64(double x) {
  float nearest = (float)x;
  double excess = abs_f64(nearest) - abs_f64(x);
  return from_bits_f32((bits_f32(nearest) - (excess > 0)) | (abs_f64(excess) > 0));
}

// How many low bits of a whole number near this must go, for the rest to fit a float.
INLINE int excess_bits_f32(float near) {
  int excess = (int)(bits_f32(near) >> 23) - 149;
  return excess > 0 ? excess : 0;
}

INLINE float narrow_to_odd_u32(unsigned x) {
  int excess = excess_bits_f32((float)x);
  int kept = x >> excess | (x >> excess << excess != x);
  return kept * from_bits_f32((127 + excess) << 23);
}

INLINE float narrow_to_odd_u64(unsigned long x) {
  int excess = excess_bits_f32((float)x);
  int kept = (int)(x >> excess) | (x >> excess << excess != x);
  return kept * from_bits_f32((127 + excess) << 23);
}

INLINE float narrow_to_odd_i32(int x) { return copysign_f32(narrow_to_odd_u32(abs_i32(x)), x); }

INLINE float narrow_to_odd_i64(long x) { return copysign_f32(narrow_to_odd_u64(abs_i64(x)), x); }
