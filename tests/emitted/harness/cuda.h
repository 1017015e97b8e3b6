// What a generated CUDA kernel takes from its compiler, for g++.

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)

#define __shared__ static

static struct { unsigned x; } blockIdx, threadIdx;

// Returns once every thread of the block has called it. See sanitized.c.
static void __syncthreads();

// All threads of a generated kernel shuffle together, so a warp can wait for the whole block.
template <class T> T __shfl_xor_sync(unsigned, T x, int bits) {
  static T offered[1024];
  if (bits >= 32) __builtin_trap();
  offered[threadIdx.x] = x;
  __syncthreads();
  x = offered[threadIdx.x ^ bits];
  __syncthreads();
  return x;
}

template <class T, class U> void atomicAdd(T* place, U x) { *place += x; }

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

static double erfinv(double y) {
  if (!(fabs(y) < 1)) return fabs(y) == 1 ? y / 0.0 : 0.0 / 0.0;
  double x = y * 0;
  for (int step = 0; step < 40 && y != 0; step++) x -= (erf(x) - y) * exp(x * x) * 0.886226925452758;
  return x;
}
static float erfinvf(float y) { return erfinv(y); }

#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __uint_as_float(x) __builtin_bit_cast(float, (unsigned)(x))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))

// These saturate, and make 0 of NaN.
template <class T> T truncated(double x) {
  const bool is_signed = (T)-1 < 0;
  const T greatest = ~0ull >> (64 - 8 * sizeof(T) + is_signed), least = is_signed ? ~greatest : 0;
  return x != x ? 0 : x >= greatest ? greatest : x <= least ? least : (T)x;
}
#define __float2int_rz truncated<int>
#define __float2uint_rz truncated<unsigned>
#define __float2ll_rz truncated<long long>
#define __float2ull_rz truncated<unsigned long long>
#define __double2int_rz truncated<int>
#define __double2uint_rz truncated<unsigned>
#define __double2ll_rz truncated<long long>
#define __double2ull_rz truncated<unsigned long long>
