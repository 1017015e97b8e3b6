// Circular functions of floats. None has a branch, so that loops vectorize.
// The polynomials are fits that minimize the largest relative error of the result.

INLINE double by_size_f64(double a, double usual, double large, double huge) {
  return select_f64(a < 0x1p58, usual, select_f64(a < 0x1p93, large, huge));
}

// sin(|x| + phase * pi). The angle is taken in turns, by three pieces of 1 / (2 pi), of which the
// first two have so few bits that their products are exact. For a large angle they leave out the
// leading bits, which would only add whole turns.
INLINE double wave_f32(float x, double phase) {
  double a = abs_f32(x);
  double high = a * by_size_f64(a, 0x1.45f306ep-3, -0x1.8ddf56bp-37, -0x1.ec5417p-73);
  double middle = a * by_size_f64(a, -0x1.b1bbeadp-34, -0x1.ec5417p-73, -0x1.596447ep-103);
  double low =
      a * by_size_f64(a, -0x1.80f62a0b82b2dp-64, -0x1.596447e493ad5p-103, -0x1.24eb53361de38p-133);
  high -= round_f64(high);
  double shifted = fma_f64(high + middle + low, 2, phase) + 0x1.8p52;
  double r = fma_f64(shifted - 0x1.8p52 - phase, -0.5, high) + middle + low, z = r * r;
  double p = fma_f64(39.71091839672, z, -76.57499222021);
  p = fma_f64(p, z, 81.60223124469);
  p = fma_f64(p, z, -41.34167747843);
  p = fma_f64(p, z, 6.283185273791);
  // An odd number of half turns changes the sign.
  return from_bits_f64(bits_f64(p * r) ^ bits_f64(shifted) << 63);
}

INLINE float sin_f32(float x) { return (float)wave_f32(x, 0) * copysign_f32(1, x); }

INLINE float cos_f32(float x) { return wave_f32(x, 0.5); }

INLINE float tan_f32(float x) {
  return (float)(wave_f32(x, 0) / wave_f32(x, 0.5)) * copysign_f32(1, x);
}

// The angle of a slope t from 0 to 1, or with `is_steep`, of its reciprocal.
INLINE float slope_angle_f32(float t, int is_steep) {
  float z = t * t;
  float p = fma_f32(0.0029203598f, z, -0.01636652f);
  p = fma_f32(p, z, 0.043209426f);
  p = fma_f32(p, z, -0.075519934f);
  p = fma_f32(p, z, 0.10665893f);
  p = fma_f32(p, z, -0.14211024f);
  p = fma_f32(p, z, 0.19993769f);
  p = fma_f32(p, z, -0.33333153f);
  float angle = fma_f32(p * z, t, t);
  return select_f32(is_steep, 1.5707964f - angle, angle);
}

INLINE float arctan_f32(float x) {
  float a = abs_f32(x);
  return copysign_f32(slope_angle_f32(select_f32(a > 1, 1 / a, a), a > 1), x);
}

INLINE float arctan2_f32(float y, float x) {
  float rise = abs_f32(y), run = abs_f32(x);
  float t = select_f32(rise > run, run, rise) / select_f32(rise > run, rise, run);
  // Two zeros, or two infinities, have no quotient.
  float angle = slope_angle_f32(select_f32(rise == run, select_f32(run == 0, 0, 1), t), rise > run);
  return copysign_f32(select_f32((int)bits_f32(x) < 0, 3.1415927f - angle, angle), y);
}

// The arcsine of an a up to 1/2. Of a larger one it is the arccosine.
INLINE float small_arc_f32(float a) {
  float z = select_f32(a > 0.5f, 0.5f - 0.5f * a, a * a);
  float s = select_f32(a > 0.5f, 2 * sqrt_f32(z), a);
  float p = fma_f32(0.042211797f, z, 0.024152093f);
  p = fma_f32(p, z, 0.04547604f);
  p = fma_f32(p, z, 0.07495252f);
  p = fma_f32(p, z, 0.16666754f);
  return fma_f32(p * z, s, s);
}

INLINE float arcsin_f32(float x) {
  float arc = small_arc_f32(abs_f32(x));
  return copysign_f32(select_f32(abs_f32(x) > 0.5f, 1.5707964f - arc - 4.371139e-8f, arc), x);
}

INLINE float arccos_f32(float x) {
  float arc = copysign_f32(small_arc_f32(abs_f32(x)), x);
  return select_f32(abs_f32(x) > 0.5f, select_f32(x < 0, 3.1415927f, 0) + arc, 1.5707964f - arc);
}
