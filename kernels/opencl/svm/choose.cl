// Starts problems and chooses their working sets. Nominees come in four lists: random ones to rise
// and to fall, then the best to rise and to fall. A layer is one variable of every bucket, and a
// slice is a run of layers.

#define LISTS 4
#define RANDOM_LISTS 2
#define NOBODY (-1)
#define NO_MERIT (LONG_MIN + 1)

kernel void start(global const Spec* specs, global Problem* problems,
                  global const Variable* variables, global int* rows, global double* coefficients,
                  global double* gradients, global uchar* eligible) {
  const Spec spec = specs[get_group_id(1)];
  if (get_global_id(0) >= spec.size) return;
  const long v = spec.start + get_global_id(0);
  rows[v] = variables[v].row;
  coefficients[v] = 0;
  gradients[v] = variables[v].linear;
  eligible[v] = freedom_of(0, variables[v].lower, variables[v].upper);
  if (get_global_id(0) != 0) return;
  global Problem* problem = problems + get_group_id(1);
  problem->spec = spec;
  problem->steps = 0;
  problem->middle = 0;
  problem->kept = 0;
}

// An integer that orders as the number does. Many GPUs compare doubles slowly.
long key_of(double number) { return as_long(number) ^ (as_long(number) >> 63 & LONG_MAX); }
double number_of(long key) { return as_double(key ^ (key >> 63 & LONG_MAX)); }

// The higher, the better a variable is for that list. Draw() of kernels/svm/round.h.
long merit_of(global const Problem* problem, global const double* gradients, int v, int list) {
  if (v == NOBODY) return NO_MERIT;
  const double sign = list % 2 == 0 ? -1 : 1;
  const double gradient = gradients[problem->spec.start + v];
  if (list >= RANDOM_LISTS) return key_of(sign * gradient);
  const uint draw = (v * 0x9E3779B1u ^ (uint)problem->steps * 0x85EBCA6Bu) * 0xC2B2AE35u;
  return sign * (gradient - problem->middle) > 0 ? draw : NO_MERIT;
}

// A work-item for each bucket of each slice.
kernel void nominate(global Problem* problems, global const int* active,
                     global const double* gradients, global const uchar* eligible, int layers) {
  global Problem* problem = problems + active[get_group_id(1)];
  const int slice = get_global_id(0) / SET;
  const int bucket = get_global_id(0) % SET;
  const int end = min(problem->spec.size, (slice + 1) * layers * SET);
  int nominees[LISTS] = {NOBODY, NOBODY, NOBODY, NOBODY};
  long merits[LISTS] = {NO_MERIT, NO_MERIT, NO_MERIT, NO_MERIT};
  for (int v = slice * layers * SET + bucket; v < end; v += SET) {
    const uchar freedom = eligible[problem->spec.start + v];
    UNROLLED(list, LISTS) {
      const long merit = merit_of(problem, gradients, v, list);
      if ((freedom & (list % 2 == 0 ? CAN_RISE : CAN_FALL)) && merit > merits[list]) {
        merits[list] = merit;
        nominees[list] = v;
      }
    }
  }
  UNROLLED(list, LISTS) problem->nominees[slice][list][bucket] = nominees[list];
}

typedef struct {
  long merits[SET];
  int members[LISTS][SET];  // Each bucket's nominee, until it is known not to join.
  int sizes[LISTS + 1];     // Of the set, before each list and at the end.
} Choice;

// Finds each bucket's nominee among those of its slices, unless it has joined already.
void gather(global const Problem* problem, global const double* gradients, int slices, int list,
            local Choice* choice) {
  UNROLLED(i, SET / GROUP) {
    const int bucket = i * GROUP + get_local_id(0);
    int best = NOBODY;
    long best_merit = NO_MERIT;
    for (int slice = 0; slice < slices; ++slice) {
      const int v = problem->nominees[slice][list][bucket];
      const long merit = merit_of(problem, gradients, v, list);
      best = merit > best_merit ? v : best;
      best_merit = max(merit, best_merit);
    }
    UNROLLED(earlier, list) best = best == choice->members[earlier][bucket] ? NOBODY : best;
    choice->members[list][bucket] = best;
    choice->merits[bucket] = best == NOBODY ? NO_MERIT : best_merit;
  }
}

// Appends up to `quota` of a list's nominees to the set, each at its rank.
void admit(global Problem* problem, int list, int quota, local Choice* choice) {
  const int size = choice->sizes[list];
  int new_size = size;
  UNROLLED(i, SET / GROUP) {
    const int bucket = i * GROUP + get_local_id(0);
    const int v = choice->members[list][bucket];
    const long merit = choice->merits[bucket];
    int rank = 0;
    for (int other = 0; other < (quota > 0 ? SET : 0); ++other) {
      rank += choice->merits[other] > merit - (other < bucket);
    }
    if (v != NOBODY && rank < quota) {
      problem->set[size + rank] = v;
      new_size = max(new_size, size + rank + 1);
    } else {
      choice->members[list][bucket] = NOBODY;
    }
  }
  atomic_max(&choice->sizes[list + 1], new_size);
}

// SampleQuota() of kernels/svm/round.h, then half of the room, then all of it.
int quota_of(global const Problem* problem, int list, int size) {
  if (problem->spec.size <= SET) return list < RANDOM_LISTS ? 0 : SET;
  if (list < RANDOM_LISTS) return (SET / 2 - problem->kept) * 3 / 4;
  return list == RANDOM_LISTS ? (SET - size) / 2 : SET - size;
}

kernel void choose(global Problem* problems, global const int* active,
                   global const Variable* variables, global const int* rows,
                   global const double* coefficients, global const double* gradients, int slices,
                   double tolerance, global State* found) {
  local Choice choice;
  global Problem* problem = problems + active[get_group_id(1)];
  const int item = get_local_id(0);
  if (item <= LISTS) choice.sizes[item] = problem->kept;
  UNROLLED(list, LISTS) {
    gather(problem, gradients, slices, list, &choice);
    barrier(CLK_LOCAL_MEM_FENCE);
    admit(problem, list, quota_of(problem, list, choice.sizes[list]), &choice);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }

  // The highest scores to rise and to fall, side by side.
  long2 best = key_of(-INFINITY);
  UNROLLED(i, SET / GROUP) {
    const int member = i * GROUP + item;
    if (member >= choice.sizes[LISTS]) continue;
    const long v = problem->spec.start + problem->set[member];
    problem->set_rows[member] = rows[v];
    if (coefficients[v] < variables[v].upper) best.x = max(best.x, key_of(-gradients[v]));
    if (coefficients[v] > variables[v].lower) best.y = max(best.y, key_of(gradients[v]));
  }
  vstore2(best, item, choice.merits);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) {
    for (int other = 1; other < GROUP; ++other) best = max(best, vload2(other, choice.merits));
    const double gap = number_of(best.x) + number_of(best.y);
    found[get_group_id(1)] = (State){gap, problem->steps};
    problem->set_size = gap >= tolerance ? choice.sizes[LISTS] : 0;
    problem->middle = (number_of(best.y) - number_of(best.x)) / 2;
    problem->early_tolerance = fmax(EARLY_SHARE_OF_GAP * gap, SHARE_OF_TOLERANCE * tolerance);
    problem->late_tolerance = fmax(LATE_SHARE_OF_GAP * gap, SHARE_OF_TOLERANCE * tolerance);
  }
}
