// CUDA's own device functions, which NVRTC knows without a header.

#define abs_f32 fabsf
#define copysign_f32 copysignf
#define floor_f32 floorf
#define ceil_f32 ceilf
#define trunc_f32 truncf
#define round_f32 rintf
#define sqrt_f32 sqrtf
#define rsqrt_f32 rsqrtf
#define exp_f32 expf
#define expm1_f32 expm1f
#define log_f32 logf
#define log1p_f32 log1pf
#define log2_f32 log2f
#define log10_f32 log10f
#define sin_f32 sinf
#define cos_f32 cosf
#define tan_f32 tanf
#define sinh_f32 sinhf
#define cosh_f32 coshf
#define tanh_f32 tanhf
#define arcsin_f32 asinf
#define arccos_f32 acosf
#define arctan_f32 atanf
#define arctan2_f32 atan2f
#define arcsinh_f32 asinhf
#define arccosh_f32 acoshf
#define arctanh_f32 atanhf
#define erf_f32 erff
#define power_f32 powf
#define fmod_f32 fmodf
#define erfinv_f32 erfinvf

// These are overloaded, and would compute a float's in single precision.

#define abs_f64(x) fabs((double)(x))
#define copysign_f64(a, b) copysign((double)(a), (double)(b))
#define floor_f64(x) floor((double)(x))
#define ceil_f64(x) ceil((double)(x))
#define trunc_f64(x) trunc((double)(x))
#define round_f64(x) rint((double)(x))
#define sqrt_f64(x) sqrt((double)(x))
#define rsqrt_f64(x) rsqrt((double)(x))
#define exp_f64(x) exp((double)(x))
#define expm1_f64(x) expm1((double)(x))
#define log_f64(x) log((double)(x))
#define log1p_f64(x) log1p((double)(x))
#define log2_f64(x) log2((double)(x))
#define log10_f64(x) log10((double)(x))
#define sin_f64(x) sin((double)(x))
#define cos_f64(x) cos((double)(x))
#define tan_f64(x) tan((double)(x))
#define sinh_f64(x) sinh((double)(x))
#define cosh_f64(x) cosh((double)(x))
#define tanh_f64(x) tanh((double)(x))
#define arcsin_f64(x) asin((double)(x))
#define arccos_f64(x) acos((double)(x))
#define arctan_f64(x) atan((double)(x))
#define arctan2_f64(a, b) atan2((double)(a), (double)(b))
#define arcsinh_f64(x) asinh((double)(x))
#define arccosh_f64(x) acosh((double)(x))
#define arctanh_f64(x) atanh((double)(x))
#define erf_f64(x) erf((double)(x))
#define power_f64(a, b) pow((double)(a), (double)(b))
#define fmod_f64(a, b) fmod((double)(a), (double)(b))
#define erfinv_f64(x) erfinv((double)(x))
