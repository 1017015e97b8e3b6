// Exponentials, and the functions made from them. None has a branch, so that loops vectorize.
// The polynomials are fits that minimize the largest relative error of the result.

// The whole number n nearest to x / ln 2 is in the low bits of the result.
INLINE float octave_f32(float x) { return fma_f32(x, 1.442695f, 0x1.8p23f); }

// e^x / 2^n - 1. The first product with a part of ln 2 is exact.
INLINE float within_octave_f32(float x) {
  float n = octave_f32(x) - 0x1.8p23f;
  float r = fma_f32(n, -1.4286068e-06f, fma_f32(n, -0.69314575f, x));
  float p = fma_f32(0.0013870646f, r, 0.008366259f);
  p = fma_f32(p, r, 0.041667435f);
  p = fma_f32(p, r, 0.16666546f);
  p = fma_f32(p, r, 0.49999997f);
  return fma_f32(p, r * r, r);
}

// e^x / 2^halvings, for x from -176 to 90. Two factors reach the subnormals and infinity.
INLINE float halved_exp_f32(float x, unsigned halvings) {
  unsigned exponents = bits_f32(octave_f32(x)) - bits_f32(0x1.8p23f) + 254 - halvings;
  float first = from_bits_f32(exponents / 2 << 23);
  float second = from_bits_f32((exponents - exponents / 2) << 23);
  return fma_f32(within_octave_f32(x), first, first) * second;
}

// e^x / 2^halvings - 1, where that power of e is a normal float.
INLINE float halved_expm1_f32(float x, unsigned halvings) {
  float scale = from_bits_f32((bits_f32(octave_f32(x)) + 127 - halvings) << 23);
  return fma_f32(within_octave_f32(x), scale, scale - 1);
}

// At the lower limit a factor is 0, which spares a masked value the slow way through underflow.
INLINE float exp_f32(float x) { return halved_exp_f32(at_most_f32(at_least_f32(x, -176), 90), 0); }

INLINE float expm1_f32(float x) {
  int is_large = x > 32;
  float part = halved_expm1_f32(at_most_f32(at_least_f32(x, -32), 89), 2 * is_large);
  return copysign_f32(part * select_f32(is_large, 4, 1), x);
}

INLINE float sinh_f32(float x) {
  int is_large = abs_f32(x) > 32;
  float e = halved_expm1_f32(at_most_f32(abs_f32(x), 89.5f), 2 * is_large);
  return copysign_f32((e + e / (e + 1)) * select_f32(is_large, 2, 0.5f), x);
}

INLINE float cosh_f32(float x) {
  float half = halved_exp_f32(at_most_f32(abs_f32(x), 90), 1);
  return half + 0.25f / half;
}

INLINE float tanh_f32(float x) {
  float e = halved_expm1_f32(2 * at_most_f32(abs_f32(x), 10), 0);
  return copysign_f32(e / (e + 2), x);
}

// The polynomial is -log(erfc(a)) / a - 1.
INLINE float erf_f32(float x) {
  float a = at_most_f32(abs_f32(x), 4);
  float p = fma_f32(-9.387766e-06f, a, 0.00011886015f);
  p = fma_f32(p, a, -0.0006373609f);
  p = fma_f32(p, a, 0.0016756741f);
  p = fma_f32(p, a, -0.00016950352f);
  p = fma_f32(p, a, -0.019147823f);
  p = fma_f32(p, a, 0.102776304f);
  p = fma_f32(p, a, 0.63661957f);
  p = fma_f32(p, a, 0.12837917f);
  return copysign_f32(halved_expm1_f32(-fma_f32(p, a, a), 0), x);
}

// The whole number n nearest to x / ln 2 is in the low bits of the result.
INLINE double octave_f64(double x) { return fma_f64(x, 1.4426950408889634, 0x1.8p52); }

// e^x / 2^n - 1. The first product with a part of ln 2 is exact.
INLINE double within_octave_f64(double x) {
  double n = octave_f64(x) - 0x1.8p52;
  double r = fma_f64(n, 1.7239444525614835e-13, fma_f64(n, -0.6931471805601177, x));
  double p = fma_f64(2.0914707069612355e-09, r, 2.510524515390137e-08);
  p = fma_f64(p, r, 2.7557273594799413e-07);
  p = fma_f64(p, r, 2.755725533255441e-06);
  p = fma_f64(p, r, 2.480158732558584e-05);
  p = fma_f64(p, r, 0.00019841269874873975);
  p = fma_f64(p, r, 0.0013888888888883737);
  p = fma_f64(p, r, 0.00833333333332612);
  p = fma_f64(p, r, 0.04166666666666667);
  p = fma_f64(p, r, 0.1666666666666667);
  p = fma_f64(p, r, 0.5);
  return fma_f64(p, r * r, r);
}

// e^x / 2^halvings, for x from -1418 to 711. Two factors reach the subnormals and infinity.
INLINE double halved_exp_f64(double x, unsigned long halvings) {
  unsigned long exponents = bits_f64(octave_f64(x)) - bits_f64(0x1.8p52) + 2046 - halvings;
  double first = from_bits_f64(exponents / 2 << 52);
  double second = from_bits_f64((exponents - exponents / 2) << 52);
  return fma_f64(within_octave_f64(x), first, first) * second;
}

// e^x / 2^halvings - 1, where that power of e is a normal double.
INLINE double halved_expm1_f64(double x, unsigned long halvings) {
  double scale = from_bits_f64((bits_f64(octave_f64(x)) + 1023 - halvings) << 52);
  return fma_f64(within_octave_f64(x), scale, scale - 1);
}

INLINE double exp_f64(double x) {
  return halved_exp_f64(at_most_f64(at_least_f64(x, -1418), 711), 0);
}

INLINE double expm1_f64(double x) {
  long is_large = x > 64;
  double part = halved_expm1_f64(at_most_f64(at_least_f64(x, -64), 710), 2 * is_large);
  return copysign_f64(part * select_f64(is_large, 4, 1), x);
}

INLINE double sinh_f64(double x) {
  long is_large = abs_f64(x) > 64;
  double e = halved_expm1_f64(at_most_f64(abs_f64(x), 710.5), 2 * is_large);
  return copysign_f64((e + e / (e + 1)) * select_f64(is_large, 2, 0.5), x);
}

INLINE double cosh_f64(double x) {
  double half = halved_exp_f64(at_most_f64(abs_f64(x), 711), 1);
  return half + 0.25 / half;
}

INLINE double tanh_f64(double x) {
  double e = halved_expm1_f64(2 * at_most_f64(abs_f64(x), 20), 0);
  return copysign_f64(e / (e + 2), x);
}
