// What a generated CUDA kernel takes from its compiler, for g++. It follows gpu.h.

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)

#define __shared__ static

static struct { unsigned x; } blockIdx;
static struct { const int& x = current; } threadIdx;

static void __syncthreads() { await_all(); }

template <class T> T __shfl_xor_sync(unsigned, T x, int bits) { return shuffled(x, bits); }

template <class T, class U> void atomicAdd(T* place, U x) { *place += x; }
static void atomicMax(int* place, int x) { *place = x > *place ? x : *place; }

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
