// The solver's numbers. program.cc defines the constants in capitals.
//
//   wide    Coefficients and gradients: a double, or on a device without them a pair of floats.
//   real    Kernel values and their weights: a float, or with WIDE_VALUES a wide.
//   coarse  The one hardware number that comes nearest to a real.
//
// A pair stands for x + y, and x is that sum rounded. Sums and products of pairs are those of
// Dekker (1971), good to about 2^-46. The operators give only negation and scaling by a power of 2.

#if PAIRS

#pragma OPENCL FP_CONTRACT OFF
#define double this_device_has_no_float64  // So that a device which has it can test the program.

typedef float2 wide;

wide wide_of(float number) { return (wide)(number, 0); }
float head_of(wide number) { return number.x; }
bool wide_less(wide a, wide b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }

wide exact_sum(float a, float b) {
  const float sum = a + b;
  const float part = sum - a;
  return (wide)(sum, (a - (sum - part)) + (b - part));
}

// The same where `b` is the smaller.
wide carry(float a, float b) { return (wide)(a + b, b - ((a + b) - a)); }

wide wide_add(wide a, wide b) {
  const wide high = exact_sum(a.x, b.x);
  const wide low = exact_sum(a.y, b.y);
  const wide most = carry(high.x, high.y + low.x);
  return isfinite(high.x) ? carry(most.x, most.y + low.y) : wide_of(high.x);
}

wide wide_mul(wide a, wide b) {
  const float high = fma(a.x, b.x, 0.0f);  // Unlike a product, no compiler fuses this into a sum.
  const float low = fma(a.x, b.y, fma(a.y, b.x, fma(a.x, b.x, -high)));
  return isfinite(high) ? carry(high, low) : wide_of(high);
}

wide wide_div(wide a, wide b) {
  const float first = a.x / b.x;
  return carry(first, wide_add(a, -wide_mul(b, wide_of(first))).x / b.x);
}

// For an argument that is at most about 0. With the powers of 2 taken out, it is within 0.35, where
// 12 terms of the series are enough. Their coefficients are scaled by 11!, so floats hold them.
wide wide_exp(wide x) {
  if (!(x.x > -80.0f)) return (wide)0;
  const wide ln2 = (wide)(0x1.62e43p-1f, -0x1.05c61p-29f);
  const float twos = rint(x.x * M_LOG2E_F);
  const wide rest = wide_add(x, wide_mul(ln2, wide_of(-twos)));
  wide sum = wide_of(1);
  float coefficient = 1;
  for (int n = 11; n > 0; --n) sum = wide_add(wide_mul(sum, rest), wide_of(coefficient *= n));
  return wide_div(sum, wide_of(coefficient)) * ldexp(1.0f, (int)twos);
}

wide wide_tanh(wide x) {
  const float sign = copysign(1.0f, x.x);
  const wide power = wide_exp(x * (-2 * sign));
  return wide_div(wide_add(wide_of(1), -power), wide_add(wide_of(1), power)) * sign;
}

// An integer that orders as the number does, and the way back.
int reorder(int bits) { return bits ^ (bits >> 31 & INT_MAX); }
long key_of(wide number) {
  return upsample(reorder(as_int(number.x)), (uint)(reorder(as_int(number.y)) ^ INT_MIN));
}
wide number_of(long key) {
  return (wide)(as_float(reorder((int)(key >> 32))), as_float(reorder((int)key ^ INT_MIN)));
}

#else

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

typedef double wide;

#define wide_of(number) ((double)(number))
#define head_of(number) (number)
#define wide_less(a, b) ((a) < (b))
#define wide_add(a, b) ((a) + (b))
#define wide_mul(a, b) ((a) * (b))
#define wide_exp exp
#define wide_tanh tanh

// Many GPUs compare doubles slowly.
long key_of(wide number) { return as_long(number) ^ (as_long(number) >> 63 & LONG_MAX); }
wide number_of(long key) { return as_double(key ^ (key >> 63 & LONG_MAX)); }

#endif

#define wide_sub(a, b) wide_add(a, -(b))
wide wide_min(wide a, wide b) { return wide_less(b, a) ? b : a; }

#if WIDE_VALUES && !PAIRS
typedef double coarse;
int leading_bits(coarse number) { return as_long(number) >> 32; }
#else
typedef float coarse;
int leading_bits(coarse number) { return as_int(number); }
#endif

#if WIDE_VALUES
typedef wide real;
#define real_of(wide_number) (wide_number)
#define widen(real_number) (real_number)
#define coarsen(real_number) head_of(real_number)
#define real_add wide_add
#define real_mul wide_mul
#define real_exp wide_exp
#define real_tanh wide_tanh
#else
typedef float real;
#define real_of(wide_number) ((float)head_of(wide_number))
#define widen(real_number) wide_of(real_number)
#define coarsen(real_number) (real_number)
#define real_add(a, b) ((a) + (b))
#define real_mul(a, b) ((a) * (b))
#define real_exp exp
#define real_tanh tanh
#endif

#define real_sub(a, b) real_add(a, -(b))
#if PAIRS && !WIDE_VALUES
#define real_mad fma
#else
#define real_mad(a, b, c) real_add(real_mul(a, b), c)
#endif
