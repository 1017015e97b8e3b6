// Functions that the C library computes, one element at a time.

#define log2_f64 __builtin_log2
#define log10_f64 __builtin_log10
#define sin_f64 __builtin_sin
#define cos_f64 __builtin_cos
#define tan_f64 __builtin_tan
#define arcsin_f64 __builtin_asin
#define arccos_f64 __builtin_acos
#define arctan_f64 __builtin_atan
#define arctan2_f64 __builtin_atan2
#define arcsinh_f64 __builtin_asinh
#define arccosh_f64 __builtin_acosh
#define arctanh_f64 __builtin_atanh
#define erf_f64 __builtin_erf
#define erfc_f64 __builtin_erfc
#define power_f64 __builtin_pow
#define fmod_f64 __builtin_fmod

// Newton's method, which in the tails works on the logarithm of erfc.
static double erfinv_f64(double x) {
  double a = abs_f64(x), y = 0.9 * sqrt_f64(-log1p_f64(-a * a));
  if (a == 1) return x * INF_F64;
  for (int step = 0; step < 5; step++) {
    double miss = a < 0.5 ? a - erf_f64(y) : erfc_f64(y) * log_f64(erfc_f64(y) / (1 - a));
    y += miss * 0.886226925452758 * exp_f64(y * y);
  }
  return copysign_f64(y, x);
}
