// What an NVIDIA GPU does in an instruction or two.

#define INLINE static __device__ __forceinline__
#define IN_BLOCK
#define await_block __syncthreads
#define shuffle_xor(x, bit) __shfl_xor_sync(~0u, x, bit)
#define add_to(place, x) atomicAdd(&(place), x)
#define raise_to(place, x) atomicMax(&(place), x)
#define INF_F32 __int_as_float(0x7f800000)
#define INF_F64 __longlong_as_double(0x7ff0000000000000l)
#define NAN_F32 __int_as_float(0x7fc00000)
#define NAN_F64 __longlong_as_double(0x7ff8000000000000l)
#define bits_f32 __float_as_uint
#define from_bits_f32 __uint_as_float

#define i32_from_f32 __float2int_rz
#define u32_from_f32 __float2uint_rz
#define i64_from_f32 __float2ll_rz
#define u64_from_f32 __float2ull_rz
#define i32_from_f64 __double2int_rz
#define u32_from_f64 __double2uint_rz
#define i64_from_f64 __double2ll_rz
#define u64_from_f64 __double2ull_rz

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

// All exchanges of one type use the same memory.
template <class T, int THREADS> INLINE T* shared_values() {
  __shared__ T values[THREADS];
  return values;
}
