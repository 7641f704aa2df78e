// What the solver's kernels share.

// Loops over private arrays are unrolled, and few kernels return before a barrier: PoCL
// miscompiles some of the other forms.
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)

// As in kernels/svm/kernel_function.h and ops.h.
typedef struct {
  int kind;
  wide gamma;
  wide coef0;
  int degree;
  int padding;  // Rusticl 22.3 leaves implicit padding out of the size of an argument.
} KernelFunction;

typedef struct {
  wide lower;
  wide upper;
  wide linear;
  int row;
} Variable;

typedef struct {
  wide gap;
  long steps;
  wide shift;
} State;

typedef struct {
  KernelFunction function;
  long start;
  int size;
  int split;
  int plain_steps;
} Spec;

typedef struct {
  Spec spec;
  long steps;
  wide shift;
  wide middle;  // Of the gradients that define the gap.
  coarse early_tolerance;
  coarse late_tolerance;
  int kept;      // These start `set`.
  int set_size;  // 0 in a round that finds the problem solved.
  int moved;
  int set[SET];
  int set_rows[SET];
  int moved_rows[SET];
  real moves[SET];
  int candidates[4][SET];  // These two are for each list and bucket.
  long merits[4][SET];
} DeviceProblem;

typedef char ProblemFitsItsMemory[sizeof(DeviceProblem) <= PROBLEM_BYTES ? 1 : -1];

uchar freedom_of(wide coefficient, wide lower, wide upper) {
  return (wide_less(coefficient, upper) ? CAN_RISE : 0) |
         (wide_less(lower, coefficient) ? CAN_FALL : 0);
}
