// What a generated Metal kernel takes from Metal's library and from MLX, for g++.
// It follows gpu.h. The address spaces mean nothing here, so metal.py checks those.

#define device
#define constant
#define threadgroup

typedef _Float16 half;
typedef half float16_t;
typedef unsigned uint, uint32_t;
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;
struct bfloat16_t { unsigned short bits; };
struct complex64_t { float real, imag; };
struct uint2 { uint x, y; };
struct uint3 { uint x, y, z; };

template <class To, class From> To as_type(From x) { return __builtin_bit_cast(To, x); }

namespace metal {

enum class mem_flags { mem_threadgroup };
static void threadgroup_barrier(mem_flags) { await_all(); }

#define SHUFFLE(T) static T simd_shuffle_xor(T x, unsigned short bits) { return shuffled(x, bits); }
SHUFFLE(int) SHUFFLE(uint) SHUFFLE(float) SHUFFLE(uint2)

enum memory_order { memory_order_relaxed };
template <class T> struct atomic { T value; };
#define ADD(T) static void atomic_fetch_add_explicit(atomic<T>* at, T x, memory_order) { at->value += x; }
ADD(int) ADD(uint) ADD(float)
static void atomic_fetch_max_explicit(atomic<int>* at, int x, memory_order) {
  if (x > at->value) at->value = x;
}

template <class T> struct numeric_limits {
  static T infinity() { return __builtin_inff(); }
  static T quiet_NaN() { return __builtin_nanf(""); }
};

#define FLOAT(name) static float name(float x) { return name##f(x); }
#define FLOATS(name) static float name(float a, float b) { return name##f(a, b); }
FLOAT(floor) FLOAT(ceil) FLOAT(trunc) FLOAT(rint) FLOATS(copysign)
static float abs(float x) { return fabsf(x); }
static float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }

namespace precise {
FLOAT(sqrt) FLOAT(rsqrt) FLOAT(exp) FLOAT(log) FLOAT(log2) FLOAT(log10) FLOAT(sin) FLOAT(cos)
FLOAT(tan) FLOAT(sinh) FLOAT(cosh) FLOAT(tanh) FLOAT(asin) FLOAT(acos) FLOAT(atan) FLOAT(asinh)
FLOAT(acosh) FLOAT(atanh) FLOATS(atan2) FLOATS(pow) FLOATS(fmod)
}

}  // namespace metal

using namespace metal;
