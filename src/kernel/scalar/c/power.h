// Powers and remainders of floats, computed in doubles and without a branch.

INLINE double wide_log2_f32(float x) {
  parts_f32 parts = split_f32(x);
  double s = parts.rest / (2.0 + parts.rest), z = s * s;
  double p = fma_f64(0.3407347833227, z, 0.4116724833808);
  p = fma_f64(p, z, 0.5770835879678);
  p = fma_f64(p, z, 0.9617966733426);
  p = fma_f64(p, z, 2.88539008179);
  return fma_f64(p, s, finish_log_f32(x, parts.exponent));
}

// Good to a float's precision, and over its range.
INLINE float narrow_exp2_f64(double x) {
  double limited = at_most_f64(at_least_f64(x, -200), 200), shifted = limited + 0x1.8p52;
  double r = limited - (shifted - 0x1.8p52);
  double p = fma_f64(0.0001535336303098, r, 0.001339887450475);
  p = fma_f64(p, r, 0.009618437353717);
  p = fma_f64(p, r, 0.05550332470815);
  p = fma_f64(p, r, 0.2402264791366);
  p = fma_f64(p, r, 0.6931472028553);
  return fma_f64(p, r, 1) * from_bits_f64((bits_f64(shifted) + 1023) << 52);
}

INLINE float power_f32(float x, float y) {
  float usual = narrow_exp2_f64(y * wide_log2_f32(abs_f32(x)));
  float magnitude = select_f32((abs_f32(x) == 1) | (y == 0), 1, usual);
  int is_whole = trunc_f32(y) == y, is_odd = is_whole & (trunc_f32(y / 2) != y / 2);
  float power = copysign_f32(magnitude, select_f32(is_odd, x, 1));
  return select_f32((x < 0) & (x > -INF_F32) & (trunc_f32(y) != y), NAN_F32, power);
}

// A whole number less the nearest multiple of m. Below 2^52 it is exact.
INLINE double residue_f64(double x, double m) { return fma_f64(round_f64(x * (1 / m)), -m, x); }

// A float's magnitude is significand * 2^(scale - 150).
INLINE int scale_f32(float x) {
  int field = bits_f32(x) >> 23 & 255;
  return field > 1 ? field : 1;
}

INLINE int significand_f32(float x) { return bits_f32(abs_f32(x)) - ((scale_f32(x) - 1) << 23); }

// Exact. It finds 2^gap modulo the significand of b by squaring.
INLINE float fmod_f32(float a, float b) {
  unsigned gap = (scale_f32(a) - scale_f32(b)) & 255;
  double m = significand_f32(b);
  double r = residue_f64(from_bits_f32((127 + (gap >> 3)) << 23), m);
  r = residue_f64(r * r * from_bits_f32((127 + (gap >> 2 & 1)) << 23), m);
  r = residue_f64(r * r, m);
  r = residue_f64(r * r * from_bits_f32((127 + (gap & 3)) << 23), m);
  float rest = residue_f64(r * significand_f32(a), m);
  rest += select_f32(rest < 0, significand_f32(b), 0);
  rest = copysign_f32(rest * 0x1p-23f * from_bits_f32((unsigned)scale_f32(b) << 23), a);
  return select_f32(abs_f32(a) < abs_f32(b), a, select_f32((a - a == 0) & (b == b), rest, NAN_F32));
}
