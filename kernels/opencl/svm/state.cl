// What the solver's kernels share. program.cc defines `real`, the precision of kernel values, and
// the constants in capitals.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// Loops over private arrays are unrolled, and few kernels return before a barrier: PoCL
// miscompiles some of the other forms.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// As in kernels/svm/kernel_function.h and ops.h.
typedef struct {
  int kind;
  double gamma;
  double coef0;
  int degree;
} KernelFunction;

typedef struct {
  double lower;
  double upper;
  double linear;
  int row;
} Variable;

typedef struct {
  double gap;
  long steps;
} State;

typedef struct {
  KernelFunction function;
  long start;
  int size;
} Spec;

typedef struct {
  Spec spec;
  long steps;
  double middle;  // Of the gradients that define the gap.
  double early_tolerance;
  double late_tolerance;
  int kept;      // These start `set`.
  int set_size;  // 0 in a round that finds the problem solved.
  int moved;
  int set[SET];
  int set_rows[SET];
  int moved_rows[SET];
  real moves[SET];
  int nominees[MOST_SLICES][4][SET];  // For each slice, list and bucket.
} Problem;

typedef char ProblemFitsItsMemory[sizeof(Problem) <= PROBLEM_BYTES ? 1 : -1];

uchar freedom_of(double coefficient, double lower, double upper) {
  return (coefficient < upper ? CAN_RISE : 0) | (coefficient > lower ? CAN_FALL : 0);
}
