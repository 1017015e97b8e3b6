// Metal's own functions. It lacks expm1, log1p, erf and erfinv, so those are the shared ones.
// Each takes floats, where Metal's overloads would find an integer literal ambiguous.

INLINE float abs_f32(float x) { return metal::abs(x); }

INLINE float copysign_f32(float a, float b) { return metal::copysign(a, b); }

INLINE float floor_f32(float x) { return metal::floor(x); }

INLINE float ceil_f32(float x) { return metal::ceil(x); }

INLINE float trunc_f32(float x) { return metal::trunc(x); }

INLINE float round_f32(float x) { return metal::rint(x); }

INLINE float sqrt_f32(float x) { return metal::precise::sqrt(x); }

INLINE float rsqrt_f32(float x) { return metal::precise::rsqrt(x); }

INLINE float exp_f32(float x) { return metal::precise::exp(x); }

INLINE float log_f32(float x) { return metal::precise::log(x); }

INLINE float log2_f32(float x) { return metal::precise::log2(x); }

INLINE float log10_f32(float x) { return metal::precise::log10(x); }

INLINE float sin_f32(float x) { return metal::precise::sin(x); }

INLINE float cos_f32(float x) { return metal::precise::cos(x); }

INLINE float tan_f32(float x) { return metal::precise::tan(x); }

INLINE float sinh_f32(float x) { return metal::precise::sinh(x); }

INLINE float cosh_f32(float x) { return metal::precise::cosh(x); }

INLINE float tanh_f32(float x) { return metal::precise::tanh(x); }

INLINE float fmod_f32(float a, float b) { return metal::precise::fmod(a, b); }

INLINE float arcsin_f32(float x) { return metal::precise::asin(x); }

INLINE float arccos_f32(float x) { return metal::precise::acos(x); }

INLINE float arctan_f32(float x) { return metal::precise::atan(x); }

INLINE float arctan2_f32(float a, float b) { return metal::precise::atan2(a, b); }

INLINE float arcsinh_f32(float x) { return metal::precise::asinh(x); }

INLINE float arccosh_f32(float x) { return metal::precise::acosh(x); }

INLINE float arctanh_f32(float x) { return metal::precise::atanh(x); }

INLINE float power_f32(float a, float b) { return metal::precise::pow(a, b); }
