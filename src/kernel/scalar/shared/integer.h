// Integer ops in every dialect. They wrap, and no operand makes them trap or overflow.

INLINE int abs_i32(int x) { return (int)(x < 0 ? 0 - (unsigned)x : (unsigned)x); }

INLINE unsigned floor_divide_u32(unsigned a, unsigned b) {
  unsigned quotient = quotient_u32(a, b | (b == 0));
  return select_u32(b == 0, 0, quotient);
}

INLINE unsigned remainder_u32(unsigned a, unsigned b) {
  return select_u32(b == 0, 0, a - floor_divide_u32(a, b) * b);
}

INLINE int floor_divide_i32(int a, int b) {
  int could_trap = (b == 0) | (b == -1);
  int divisor = select_i32(could_trap, 1, b);
  int quotient = quotient_i32(a, divisor);
  int rest = a - quotient * divisor;
  quotient += select_i32(divisor < 0, -rest, rest) >> 31;
  return select_i32(could_trap, (unsigned)a * b, quotient);
}

INLINE int remainder_i32(int a, int b) {
  return select_i32(b == 0, 0, a - (unsigned)floor_divide_i32(a, b) * b);
}

INLINE unsigned power_u32(unsigned base, unsigned exponent) {
  unsigned power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) power *= exponent & 1 ? base : 1;
  return power;
}

INLINE int power_i32(int base, int exponent) {
  return exponent < 0 ? 0 : (int)power_u32(base, exponent);
}

INLINE unsigned left_shift_u32(unsigned a, unsigned count) {
  return select_u32(count < 32, a << (count & 31), 0);
}

INLINE int left_shift_i32(int a, int count) {
  return (int)left_shift_u32(a, count);
}

INLINE unsigned right_shift_u32(unsigned a, unsigned count) {
  return select_u32(count < 32, a >> (count & 31), 0);
}

INLINE int right_shift_i32(int a, unsigned count) {
  return a >> (count < 31 ? count : 31);
}

INLINE long abs_i64(long x) {
  return (long)(x < 0 ? 0 - (unsigned long)x : (unsigned long)x);
}

INLINE unsigned long floor_divide_u64(unsigned long a, unsigned long b) {
  unsigned long quotient = a / (b | (b == 0));
  return select_u64(b == 0, 0, quotient);
}

INLINE unsigned long remainder_u64(unsigned long a, unsigned long b) {
  return select_u64(b == 0, 0, a - floor_divide_u64(a, b) * b);
}

INLINE long floor_divide_i64(long a, long b) {
  int could_trap = (b == 0) | (b == -1);
  long divisor = select_i64(could_trap, 1, b);
  long quotient = a / divisor;
  long rest = a - quotient * divisor;
  quotient += select_i64(divisor < 0, -rest, rest) >> 63;
  return select_i64(could_trap, (unsigned long)a * b, quotient);
}

INLINE long remainder_i64(long a, long b) {
  return select_i64(b == 0, 0, a - (unsigned long)floor_divide_i64(a, b) * b);
}

INLINE unsigned long power_u64(unsigned long base, unsigned long exponent) {
  unsigned long power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) power *= exponent & 1 ? base : 1;
  return power;
}

INLINE long power_i64(long base, long exponent) {
  return exponent < 0 ? 0 : (long)power_u64(base, exponent);
}

INLINE unsigned long left_shift_u64(unsigned long a, unsigned long count) {
  return select_u64(count < 64, a << (count & 63), 0);
}

INLINE long left_shift_i64(long a, long count) {
  return (long)left_shift_u64(a, count);
}

INLINE unsigned long right_shift_u64(unsigned long a, unsigned long count) {
  return select_u64(count < 64, a >> (count & 63), 0);
}

INLINE long right_shift_i64(long a, unsigned long count) {
  return a >> (count < 63 ? count : 63);
}
