// What the stand-ins for CUDA and for Metal have in common.

// The number of the thread that is running, in its block.
static int current;

// Returns once every thread of the block has called it. See sanitized.c.
static void await_all();

// All threads of a generated kernel shuffle together, so a warp can wait for the whole block.
template <class T> T shuffled(T x, int bits) {
  static T offered[1024];
  if (bits >= 32) __builtin_trap();
  offered[current] = x;
  await_all();
  x = offered[current ^ bits];
  await_all();
  return x;
}

struct Pointer {
  void* address;
  template <class T> operator T*() { return (T*)address; }
};

// Without <math.h>, which takes longer to read than a kernel does to build.
#define ONE(name) extern "C" float name##f(float) noexcept; extern "C" double name(double) noexcept;
#define TWO(name) extern "C" float name##f(float, float) noexcept; extern "C" double name(double, double) noexcept;
ONE(fabs) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(sqrt) ONE(exp) ONE(expm1) ONE(log)
ONE(log1p) ONE(log2) ONE(log10) ONE(sin) ONE(cos) ONE(tan) ONE(sinh) ONE(cosh) ONE(tanh)
ONE(asin) ONE(acos) ONE(atan) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf)
TWO(copysign) TWO(atan2) TWO(pow) TWO(fmod)

static double rsqrt(double x) { return 1 / sqrt(x); }
static float rsqrtf(float x) { return rsqrt(x); }
