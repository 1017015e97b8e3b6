// Logarithms, and the functions made from them. None has a branch, so that loops vectorize.
// The polynomials are fits that minimize the largest relative error of the result.

// A number as 2^exponent * (1 + rest), where 1 + rest is between the roots of 1/2 and 2.
typedef struct { float exponent, rest; } parts_f32;

INLINE parts_f32 split_f32(float x) {
  int is_subnormal = x < 0x1p-126f;
  unsigned bits = bits_f32(x * select_f32(is_subnormal, 0x1p23f, 1));
  int exponent = (int)(bits - bits_f32(0.70710677f)) >> 23;
  float rest = from_bits_f32(bits - ((unsigned)exponent << 23)) - 1;
  return (parts_f32){exponent - (-is_subnormal & 23), rest};
}

// (log(1 + f) - f) / f^2
INLINE float log_curve_f32(float f) {
  float p = fma_f32(0.08739753f, f, -0.1431008f);
  p = fma_f32(p, f, 0.14917144f);
  p = fma_f32(p, f, -0.16570063f);
  p = fma_f32(p, f, 0.19962135f);
  p = fma_f32(p, f, -0.25001782f);
  p = fma_f32(p, f, 0.33333948f);
  p = fma_f32(p, f, -0.4999999f);
  return p;
}

INLINE float log_of_parts_f32(float exponent, float f) {
  return fma_f32(exponent, 0.6931472f, fma_f32(log_curve_f32(f), f * f, f));
}

// The logarithm of x, given what it is where x is positive and finite.
INLINE float finish_log_f32(float x, float usual) {
  float unusual = select_f32(x == 0, -INF_F32, NAN_F32);
  return select_f32(x > 0, select_f32(x == INF_F32, x, usual), unusual);
}

INLINE float log_f32(float x) {
  parts_f32 parts = split_f32(x);
  return finish_log_f32(x, log_of_parts_f32(parts.exponent, parts.rest));
}

INLINE float log2_f32(float x) {
  parts_f32 parts = split_f32(x);
  float f = parts.rest, small = f * fma_f32(log_curve_f32(f) * f, 1.442695f, 0.44269505f);
  return finish_log_f32(x, parts.exponent + (f + small));
}

INLINE float log10_f32(float x) {
  parts_f32 parts = split_f32(x);
  float f = parts.rest, small = f * fma_f32(log_curve_f32(f) * f, 0.4342945f, -0.06570552f);
  float fraction = fma_f32(f, 0.5f, fma_f32(parts.exponent, 4.605039e-06f, small));
  return finish_log_f32(x, fma_f32(parts.exponent, 0.3010254f, fraction));
}

// The rest comes from x itself, since 1 + x is rounded.
INLINE float log1p_f32(float x) {
  unsigned shift = (bits_f32(1 + x) - bits_f32(0.70710677f)) & 0xff800000;
  float offset = fma_f32(from_bits_f32(bits_f32(4) - shift), 0.25f, -1);
  float usual = log_of_parts_f32((int)shift >> 23, from_bits_f32(bits_f32(x) - shift) + offset);
  return finish_log_f32(1 + x, copysign_f32(usual, x));
}

INLINE float arcsinh_f32(float x) {
  float a = abs_f32(x), near = a + a * a / (1 + sqrt_f32(fma_f32(a, a, 1)));
  int is_far = a > 0x1p24f;
  float size = log1p_f32(select_f32(is_far, a, near)) + select_f32(is_far, 0.6931472f, 0);
  return copysign_f32(size, x);
}

INLINE float arccosh_f32(float x) {
  float t = x - 1, near = t + sqrt_f32(fma_f32(t, t, 2 * t));
  int is_far = abs_f32(x) > 0x1p24f;
  float usual = log1p_f32(select_f32(is_far, x, near)) + select_f32(is_far, 0.6931472f, 0);
  return select_f32(x < 1, NAN_F32, usual);
}

INLINE float arctanh_f32(float x) {
  float a = abs_f32(x), ratio = 2 * a / (1 - a);
  return copysign_f32(0.5f * log1p_f32(select_f32(a < 0.5f, fma_f32(ratio, a, 2 * a), ratio)), x);
}

// erfinv(x) / x is smooth in w = -log(1 - x^2), and in the tails in the root of w.
INLINE float erfinv_f32(float x) {
  float w = -log_f32((1 - x) * (1 + x)), t = sqrt_f32(w) - 3;
  float middle = fma_f32(4.8403624e-08f, w, -5.7368464e-07f);
  middle = fma_f32(middle, w, -2.1215715e-06f);
  middle = fma_f32(middle, w, 5.9936505e-05f);
  middle = fma_f32(middle, w, -0.00015003097f);
  middle = fma_f32(middle, w, -0.002315895f);
  middle = fma_f32(middle, w, 0.011541224f);
  middle = fma_f32(middle, w, 0.23201495f);
  middle = fma_f32(middle, w, 0.8862269f);
  float tail = fma_f32(-3.342368e-05f, t, -2.747524e-06f);
  tail = fma_f32(tail, t, 0.00021716215f);
  tail = fma_f32(tail, t, -0.00031388708f);
  tail = fma_f32(tail, t, -0.00015547255f);
  tail = fma_f32(tail, t, 0.0014891736f);
  tail = fma_f32(tail, t, -0.0035574473f);
  tail = fma_f32(tail, t, 0.0056871437f);
  tail = fma_f32(tail, t, -0.007643731f);
  tail = fma_f32(tail, t, 0.009444934f);
  tail = fma_f32(tail, t, 1.0016752f);
  tail = fma_f32(tail, t, 2.8329768f);
  return x * select_f32(w < 4, middle, select_f32(w == INF_F32, w, tail));
}

// The exponent that leaves a factor between the roots of 1/2 and 2, in its place among the bits.
INLINE unsigned long exponent_bits_f64(double x) {
  return (bits_f64(x) - bits_f64(0.7071067811865476)) & 0xffful << 52;
}

// Not every vector unit converts 64-bit integers.
INLINE double exponent_value_f64(unsigned long bits) {
  return from_bits_f64(bits >> 52 ^ bits_f64(0x1p52 + 2048)) - (0x1p52 + 2048);
}

// With s = f / (2 + f), log(1 + f) is 2 atanh(s), and 2 s is f - s f.
INLINE double log_of_parts_f64(double exponent, double f) {
  double s = f / (2 + f), z = s * s;
  double p = fma_f64(0.14616576421644387, z, 0.15331711346672997);
  p = fma_f64(p, z, 0.18182889433757515);
  p = fma_f64(p, z, 0.22222211130560726);
  p = fma_f64(p, z, 0.28571428626001427);
  p = fma_f64(p, z, 0.3999999999989945);
  p = fma_f64(p, z, 0.666666666666667);
  double small = fma_f64(s, fma_f64(p, z, -f), exponent * -1.7239444525614835e-13);
  return fma_f64(exponent, 0.6931471805601177, f + small);
}

// The logarithm of x, given what it is where x is positive and finite.
INLINE double finish_log_f64(double x, double usual) {
  double unusual = select_f64(x == 0, -INF_F64, NAN_F64);
  return select_f64(x > 0, select_f64(x == INF_F64, x, usual), unusual);
}

INLINE double log_f64(double x) {
  double normal = x * select_f64(x < 0x1p-1022, 0x1p52, 1);
  unsigned long shift = exponent_bits_f64(normal);
  double exponent = exponent_value_f64(shift) - select_f64(x < 0x1p-1022, 52, 0);
  return finish_log_f64(x, log_of_parts_f64(exponent, from_bits_f64(bits_f64(normal) - shift) - 1));
}

// The rest comes from x itself, since 1 + x is rounded.
INLINE double log1p_f64(double x) {
  unsigned long shift = exponent_bits_f64(1 + x);
  double offset = fma_f64(from_bits_f64(bits_f64(4) - shift), 0.25, -1);
  double rest = from_bits_f64(bits_f64(x) - shift) + offset;
  return finish_log_f64(1 + x, copysign_f64(log_of_parts_f64(exponent_value_f64(shift), rest), x));
}
