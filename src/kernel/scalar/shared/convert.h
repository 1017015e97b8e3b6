// Conversions, in forms that compilers vectorize. That rules out `_Float16`.

INLINE float load_bfloat16(unsigned short stored) { return from_bits_f32((unsigned)stored << 16); }

// The nearest bfloat16 is in the upper half of the result.
INLINE unsigned carry_bfloat16(float x) {
  unsigned bits = bits_f32(x);
  return select_u32(x != x, 0x7fc00000, bits + 0x7fff + (bits >> 16 & 1));
}

INLINE unsigned short store_bfloat16(float x) { return carry_bfloat16(x) >> 16; }

INLINE float round_bfloat16(float x) { return from_bits_f32(carry_bfloat16(x) & 0xffff0000); }

// No step makes a subnormal float, on which some processors are slow.
INLINE float load_float16(unsigned short stored) {
  unsigned extended = (unsigned)(short)stored << 13;
  int magnitude = extended & 0x0fffe000;
  unsigned normal = magnitude + (112 << 23) + (-(magnitude >= 31 << 23) & 112 << 23);
  unsigned subnormal = bits_f32((float)magnitude * 0x1p-37f);
  unsigned sign = extended & 0x80000000;
  return from_bits_f32(sign | select_u32(magnitude < 1 << 23, subnormal, normal));
}

// The power of two whose last place is that of the float16s around a magnitude.
INLINE float shifter_float16(float magnitude) {
  int exponent = bits_f32(magnitude) & 0x7f800000;
  exponent = exponent > 113 << 23 ? exponent : 113 << 23;
  exponent = exponent < 143 << 23 ? exponent : 143 << 23;
  return from_bits_f32(exponent + (13 << 23));
}

INLINE unsigned short store_float16(float x) {
  float shifter = shifter_float16(x);
  int steps = bits_f32(abs_f32(x) + shifter) - bits_f32(shifter);
  int magnitude = (bits_f32(shifter) >> 13) - (126 << 10) + steps;
  magnitude = magnitude < 0x7c00 ? magnitude : 0x7c00;
  return (bits_f32(x) >> 16 & 0x8000) | magnitude | (-(x != x) & 0x200);
}

INLINE float round_float16(float x) {
  float shifter = shifter_float16(x);
  float rounded = abs_f32(x) + shifter - shifter;
  // The first product overflows from 2^16 on.
  return copysign_f32(rounded * 0x1p112f * 0x1p-112f, x);
}

// C leaves the conversion of a float outside the integer's range undefined.

INLINE int i32_from_f32(float x) {
  return (int)select_f32(abs_f32(x) < 0x1p31f, x, -0x1p31f);
}

INLINE unsigned u32_from_f32(float x) {
  return (unsigned)select_f32((x > 0) & (x < 0x1p32f), x, 0);
}

INLINE long i64_from_f32(float x) {
  return (long)select_f32(abs_f32(x) < 0x1p63f, x, -0x1p63f);
}

INLINE unsigned long u64_from_f32(float x) {
  return (unsigned long)select_f32((x > 0) & (x < 0x1p64f), x, 0);
}

INLINE int i32_from_f64(double x) {
  return (int)select_f64(abs_f64(x) < 0x1p31, x, -0x1p31);
}

INLINE unsigned u32_from_f64(double x) {
  return (unsigned)select_f64((x > 0) & (x < 0x1p32), x, 0);
}

INLINE long i64_from_f64(double x) {
  return (long)select_f64(abs_f64(x) < 0x1p63, x, -0x1p63);
}

INLINE unsigned long u64_from_f64(double x) {
  return (unsigned long)select_f64((x > 0) & (x < 0x1p64), x, 0);
}
