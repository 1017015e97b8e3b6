// What a GPU does in an instruction or two.

#define INLINE static __device__ __forceinline__
#define add_to(place, x) atomicAdd(&(place), x)
#define INF_F32 __int_as_float(0x7f800000)
#define INF_F64 __longlong_as_double(0x7ff0000000000000ll)
#define NAN_F32 __int_as_float(0x7fc00000)
#define NAN_F64 __longlong_as_double(0x7ff8000000000000ll)
#define bits_f32 __float_as_uint
#define from_bits_f32 __uint_as_float
#define quotient_i32(a, b) ((a) / (b))
#define quotient_u32(a, b) ((a) / (b))

#define i32_from_f32 __float2int_rz
#define u32_from_f32 __float2uint_rz
#define i64_from_f32 __float2ll_rz
#define u64_from_f32 __float2ull_rz
#define i32_from_f64 __double2int_rz
#define u32_from_f64 __double2uint_rz
#define i64_from_f64 __double2ll_rz
#define u64_from_f64 __double2ull_rz

INLINE int select_i32(int test, int yes, int no) { return test ? yes : no; }

INLINE unsigned select_u32(int test, unsigned yes, unsigned no) { return test ? yes : no; }

INLINE long long select_i64(int test, long long yes, long long no) { return test ? yes : no; }

INLINE unsigned long long select_u64(int test, unsigned long long yes, unsigned long long no) {
  return test ? yes : no;
}

INLINE float select_f32(int test, float yes, float no) { return test ? yes : no; }

INLINE double select_f64(int test, double yes, double no) { return test ? yes : no; }

INLINE float load_float16(unsigned short stored) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(stored));
  return x;
}

INLINE unsigned short store_float16(float x) {
  unsigned short stored;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(stored) : "f"(x));
  return stored;
}

INLINE float round_float16(float x) { return load_float16(store_float16(x)); }

INLINE float load_bfloat16(unsigned short stored) { return from_bits_f32((unsigned)stored << 16); }

INLINE unsigned short store_bfloat16(float x) {
#if __CUDA_ARCH__ >= 800
  unsigned short stored;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(stored) : "f"(x));
  return stored;
#else
  unsigned bits = bits_f32(x);
  return x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

INLINE float round_bfloat16(float x) { return load_bfloat16(store_bfloat16(x)); }

// Joins the values of the threads of a warp whose numbers differ only in the bits from `low` up to
// `high`. Each of them gets the result.
template <class T, class Join> INLINE T exchange_in_warp(T x, int low, int high, Join join) {
#pragma unroll
  for (int bit = low; bit < high; bit *= 2) x = join(x, (T)__shfl_xor_sync(~0u, +x, bit));
  return x;
}

// All exchanges of one type use the same memory.
template <class T, int THREADS> INLINE T* shared_values() {
  __shared__ T values[THREADS];
  return values;
}

// Joins, in a fixed order, the values of COUNT threads of a block that lie DISTANCE apart.
template <int DISTANCE, int COUNT, int THREADS, class T, class Join> INLINE T exchange(
    T x, Join join) {
  const int span = DISTANCE * COUNT;
  x = exchange_in_warp(x, DISTANCE, span < 32 ? span : 32, join);
  if (span <= 32) return x;
  T* shared = shared_values<T, THREADS>();
  shared[threadIdx.x] = x;
  __syncthreads();
  // The threads that agree by now divide the other warps among them.
  const int step = DISTANCE < 32 ? 32 : DISTANCE, parts = span / step;
  const int agreeing = step / DISTANCE, readers = agreeing < parts ? agreeing : parts;
  const int first = threadIdx.x / span * span + threadIdx.x % step;
  const int reader = threadIdx.x / DISTANCE % readers;
  x = shared[first + reader * step];
#pragma unroll
  for (int part = readers; part < parts; part += readers)
    x = join(x, shared[first + (part + reader) * step]);
  __syncthreads();
  return exchange_in_warp(x, DISTANCE, DISTANCE * readers, join);
}
