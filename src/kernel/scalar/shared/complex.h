// Complex ops in every dialect. They compute in doubles, where no square of a part overflows.

typedef struct { float re, im; } complex64;

typedef struct { double re, im; } complex128;

INLINE complex64 make_c64(float re, float im) {
  complex64 z = {re, im};
  return z;
}

INLINE complex128 make_c128(double re, double im) {
  complex128 z = {re, im};
  return z;
}

INLINE complex128 widen_c64(complex64 z) { return make_c128(z.re, z.im); }

INLINE complex64 narrow_c128(complex128 z) { return make_c64(z.re, z.im); }

INLINE complex64 select_c64(int test, complex64 yes, complex64 no) {
  return make_c64(select_f32(test, yes.re, no.re), select_f32(test, yes.im, no.im));
}

INLINE int is_nan_c64(complex64 z) { return (z.re != z.re) | (z.im != z.im); }

INLINE int equal_c64(complex64 a, complex64 b) { return (a.re == b.re) & (a.im == b.im); }

INLINE int not_equal_c64(complex64 a, complex64 b) { return equal_c64(a, b) ^ 1; }

// By real part, then imaginary part. A NaN in either part is unordered.
INLINE int less_c64(complex64 a, complex64 b) {
  return ((a.re < b.re) & (a.im == a.im) & (b.im == b.im)) | ((a.re == b.re) & (a.im < b.im));
}

INLINE int less_equal_c64(complex64 a, complex64 b) { return less_c64(a, b) | equal_c64(a, b); }

INLINE int greater_c64(complex64 a, complex64 b) { return less_c64(b, a); }

INLINE int greater_equal_c64(complex64 a, complex64 b) { return less_equal_c64(b, a); }

INLINE complex64 maximum_c64(complex64 a, complex64 b) {
  return select_c64(is_nan_c64(a) | less_c64(b, a), a, b);
}

INLINE complex64 minimum_c64(complex64 a, complex64 b) {
  return select_c64(is_nan_c64(a) | less_c64(a, b), a, b);
}

INLINE complex64 negative_c64(complex64 z) { return make_c64(-z.re, -z.im); }

INLINE complex64 conjugate_c64(complex64 z) { return make_c64(z.re, -z.im); }

INLINE complex64 add_c64(complex64 a, complex64 b) { return make_c64(a.re + b.re, a.im + b.im); }

INLINE complex64 subtract_c64(complex64 a, complex64 b) {
  return make_c64(a.re - b.re, a.im - b.im);
}

INLINE complex128 multiply_c128(complex128 a, complex128 b) {
  return make_c128(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE complex64 multiply_c64(complex64 a, complex64 b) {
  return narrow_c128(multiply_c128(widen_c64(a), widen_c64(b)));
}

// Smith's method, which decides NumPy's results for zero and infinite divisors.
INLINE complex128 divide_c128(complex128 a, complex128 b) {
  int is_flat = abs_f64(b.re) >= abs_f64(b.im);
  double large = is_flat ? b.re : b.im, small = is_flat ? b.im : b.re;
  double ratio = small / large, scale = large + small * ratio;
  double re = is_flat ? a.re + a.im * ratio : a.re * ratio + a.im;
  double im = is_flat ? a.im - a.re * ratio : a.im * ratio - a.re;
  int by_zero = (b.re == 0) & (b.im == 0);
  return make_c128(by_zero ? a.re * INF_F64 : re / scale, by_zero ? a.im * INF_F64 : im / scale);
}

INLINE complex64 divide_c64(complex64 a, complex64 b) {
  return narrow_c128(divide_c128(widen_c64(a), widen_c64(b)));
}

INLINE double modulus_c64(complex64 z) {
  double modulus = sqrt_f64((double)z.re * z.re + (double)z.im * z.im);
  return select_f64((abs_f32(z.re) == INF_F32) | (abs_f32(z.im) == INF_F32), INF_F64, modulus);
}

INLINE float abs_c64(complex64 z) { return modulus_c64(z); }

INLINE complex64 sign_c64(complex64 z) {
  int is_far_re = abs_f32(z.re) == INF_F32, is_far_im = abs_f32(z.im) == INF_F32;
  if (is_far_re != is_far_im) {
    return is_far_re ? make_c64(sign_f32(z.re), 0) : make_c64(0, sign_f32(z.im));
  }
  double modulus = modulus_c64(z);
  return modulus == 0 ? make_c64(0, 0) : make_c64(z.re / modulus, z.im / modulus);
}

INLINE complex64 sqrt_c64(complex64 z) {
  if (abs_f32(z.im) == INF_F32) return make_c64(INF_F32, z.im);
  double large = sqrt_f64((modulus_c64(z) + abs_f32(z.re)) / 2);
  double small = large == 0 ? 0 : abs_f32(z.im) / (2 * large);
  return make_c64(z.re < 0 ? small : large, copysign_f64(z.re < 0 ? large : small, z.im));
}

INLINE complex128 exp_c128(complex128 z) {
  double modulus = exp_f64(z.re);
  if (z.im == 0) return make_c128(modulus, z.im);
  if (abs_f64(z.re) == INF_F64 && !(abs_f64(z.im) < INF_F64)) {
    return make_c128(modulus, z.re < 0 ? 0 : NAN_F64);
  }
  return make_c128(modulus * cos_f64(z.im), modulus * sin_f64(z.im));
}

INLINE complex64 exp_c64(complex64 z) { return narrow_c128(exp_c128(widen_c64(z))); }

INLINE complex128 wide_log_c64(complex64 z) {
  return make_c128(log_f64(modulus_c64(z)), arctan2_f64(z.im, z.re));
}

INLINE complex64 log_c64(complex64 z) { return narrow_c128(wide_log_c64(z)); }

INLINE complex64 power_c64(complex64 base, complex64 exponent) {
  if (exponent.re == 0 && exponent.im == 0) return make_c64(1, 0);
  if (base.re == 0 && base.im == 0) {
    return exponent.re > 0 ? make_c64(0, 0) : make_c64(NAN_F32, NAN_F32);
  }
  if (exponent.im != 0 || exponent.re != trunc_f32(exponent.re) || abs_f32(exponent.re) >= 100) {
    return narrow_c128(exp_c128(multiply_c128(widen_c64(exponent), wide_log_c64(base))));
  }
  int count = (int)abs_f32(exponent.re);
  complex128 square = widen_c64(base);
  for (; count % 2 == 0; count /= 2) square = multiply_c128(square, square);
  complex128 power = square;
  while (count /= 2) {
    square = multiply_c128(square, square);
    if (count % 2) power = multiply_c128(power, square);
  }
  return narrow_c128(exponent.re < 0 ? divide_c128(make_c128(1, 0), power) : power);
}

INLINE complex64 sinh_c64(complex64 z) {
  return make_c64(sinh_f64(z.re) * cos_f64(z.im), cosh_f64(z.re) * sin_f64(z.im));
}

INLINE complex64 cosh_c64(complex64 z) {
  return make_c64(cosh_f64(z.re) * cos_f64(z.im), sinh_f64(z.re) * sin_f64(z.im));
}

INLINE complex64 tanh_c64(complex64 z) {
  if (abs_f32(z.re) > 100) return make_c64(sign_f32(z.re), 0);
  double rise = sinh_f64(z.re), wave = cos_f64(z.im), scale = rise * rise + wave * wave;
  return make_c64(rise * cosh_f64(z.re) / scale, wave * sin_f64(z.im) / scale);
}

// Swapping the parts turns a hyperbolic function that is odd into its circular one.
INLINE complex64 swap_c64(complex64 z) { return make_c64(z.im, z.re); }

INLINE complex64 sin_c64(complex64 z) { return swap_c64(sinh_c64(swap_c64(z))); }

INLINE complex64 tan_c64(complex64 z) { return swap_c64(tanh_c64(swap_c64(z))); }

INLINE complex64 cos_c64(complex64 z) { return cosh_c64(make_c64(-z.im, z.re)); }
