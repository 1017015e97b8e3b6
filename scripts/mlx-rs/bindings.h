// What bindgen reads. mlx-c names the half-precision types on Arm only.
typedef unsigned short float16_t;
typedef unsigned short bfloat16_t;

#include "mlx/c/mlx.h"
