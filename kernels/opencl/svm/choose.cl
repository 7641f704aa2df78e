// Starts problems, aligns their sides and chooses their working sets. Candidates come in four
// lists: random ones to rise and to fall, then the best to rise and to fall. A layer is one
// variable of every bucket, and a slice is a run of layers.

#define LISTS 4
#define RANDOM_LISTS 2
#define NOBODY (-1)
#define NO_MERIT (LONG_MIN + 1)

kernel void start(global const Spec* specs, global DeviceProblem* problems,
                  global const Variable* variables, global int* rows, global wide* coefficients,
                  global wide* gradients, global uchar* eligible, int from_zero) {
  const Spec spec = specs[get_group_id(1)];
  if (get_global_id(0) >= spec.size) return;
  const long v = spec.start + get_global_id(0);
  rows[v] = variables[v].row;
  if (from_zero) {
    coefficients[v] = 0;
    gradients[v] = variables[v].linear;
  }
  eligible[v] = freedom_of(coefficients[v], variables[v].lower, variables[v].upper);
  if (get_global_id(0) != 0) return;
  global DeviceProblem* problem = problems + get_group_id(1);
  problem->spec = spec;
  problem->steps = 0;
  problem->shift = 0;
  problem->middle = 0;
  problem->kept = 0;
}

// The keys of the highest scores to rise and to fall, side by side.
#define NO_SCORES ((long2)key_of(wide_of(-INFINITY)))

long2 with_scores(long2 best, uchar freedom, wide gradient) {
  if (freedom & CAN_RISE) best.x = max(best.x, key_of(-gradient));
  if (freedom & CAN_FALL) best.y = max(best.y, key_of(gradient));
  return best;
}

// Every item of the group, whose size is a power of 4, calls it, with room for two keys each.
long2 best_of_group(long2 own, local long* keys) {
  vstore2(own, get_local_id(0), keys);
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int step = GROUP / 4; step > 0; step /= 4) {
    if (get_local_id(0) < step) {
      UNROLLED(i, 4) own = max(own, vload2(get_local_id(0) + i * step, keys));
      vstore2(own, get_local_id(0), keys);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return vload2(0, keys);
}

// Extremes::middle() of kernels/svm/round.h.
wide middle_of(long2 best) {
  if (best.x == NO_SCORES.x) return number_of(best.y);
  if (best.y == NO_SCORES.y) return -number_of(best.x);
  return wide_sub(number_of(best.y), number_of(best.x)) * 0.5f;
}

kernel void align(global DeviceProblem* problems, global const int* active, global wide* gradients,
                  global const uchar* eligible) {
  local long keys[2][2 * GROUP];
  global DeviceProblem* problem = problems + active[get_group_id(1)];
  const Spec spec = problem->spec;
  long2 first = NO_SCORES;
  long2 second = NO_SCORES;
  for (int v = get_local_id(0); v < spec.size; v += GROUP) {
    const uchar freedom = eligible[spec.start + v] ? eligible[spec.start + v] : CAN_RISE | CAN_FALL;
    first = with_scores(first, v < spec.split ? freedom : 0, gradients[spec.start + v]);
    second = with_scores(second, v < spec.split ? 0 : freedom, gradients[spec.start + v]);
  }
  first = best_of_group(first, keys[0]);
  second = best_of_group(second, keys[1]);
  const wide shift = wide_sub(middle_of(first), middle_of(second));
  for (int v = get_local_id(0); v < spec.size; v += GROUP) {
    if (v >= spec.split) gradients[spec.start + v] = wide_add(gradients[spec.start + v], shift);
  }
  if (get_local_id(0) == 0) problem->shift = wide_add(problem->shift, shift);
}

// The higher, the better a variable is for that list. Draw() of kernels/svm/round.h.
long merit_of(global const DeviceProblem* problem, global const wide* gradients, int v, int list) {
  const float sign = list % 2 == 0 ? -1 : 1;
  const wide gradient = gradients[problem->spec.start + v];
  if (list >= RANDOM_LISTS) return key_of(sign * gradient);
  const uint draw = (v * 0x9E3779B1u ^ (uint)problem->steps * 0x85EBCA6Bu) * 0xC2B2AE35u;
  return sign * head_of(wide_sub(gradient, problem->middle)) > 0 ? draw : NO_MERIT;
}

// A work-item scans one slice of one bucket, and a work-group has all the slices of some buckets.
kernel void find_candidates(global DeviceProblem* problems, global const int* active,
                            global const wide* gradients, global const uchar* eligible, int slices,
                            int layers) {
  local int candidates[LISTS][GROUP];
  local long merits[LISTS][GROUP];
  global DeviceProblem* problem = problems + active[get_group_id(1)];
  const int item = get_local_id(0);
  const int buckets = GROUP / slices;
  const int slice = item / buckets;
  const int bucket = get_group_id(0) * buckets + item % buckets;
  const int end = min((long)problem->spec.size, (slice + 1L) * layers * SET);
  int candidate[LISTS] = {NOBODY, NOBODY, NOBODY, NOBODY};
  long most[LISTS] = {NO_MERIT, NO_MERIT, NO_MERIT, NO_MERIT};
  for (int v = slice * layers * SET + bucket; v < end; v += SET) {
    const uchar freedom = eligible[problem->spec.start + v];
    UNROLLED(list, LISTS) {
      const long merit = merit_of(problem, gradients, v, list);
      if ((freedom & (list % 2 == 0 ? CAN_RISE : CAN_FALL)) && merit > most[list]) {
        most[list] = merit;
        candidate[list] = v;
      }
    }
  }
  UNROLLED(list, LISTS) {
    candidates[list][item] = candidate[list];
    merits[list][item] = most[list];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int list = slice; list < LISTS; list += slices) {
    int best = item % buckets;
    for (int other = best + buckets; other < GROUP; other += buckets) {
      best = merits[list][other] > merits[list][best] ? other : best;
    }
    problem->candidates[list][bucket] = candidates[list][best];
    problem->merits[list][bucket] = merits[list][best];
  }
}

typedef struct {
  long merits[SET];  // These two are of one list, and are sorted together.
  ushort buckets[SET];
  uchar joined[SET];     // For each bucket, a bit for each list whose candidate has joined the set.
  int sizes[LISTS + 1];  // Of the set, before each list and at the end.
} Choice;

// Lists the buckets' merits. A candidate that has joined already has none.
void gather(global const DeviceProblem* problem, int list, local Choice* choice) {
  UNROLLED(i, SET / GROUP) {
    const int bucket = i * GROUP + get_local_id(0);
    const int joined = list == 0 ? 0 : choice->joined[bucket];
    bool is_new = true;
    for (int earlier = 0; earlier < list; ++earlier) {
      const bool same = problem->candidates[earlier][bucket] == problem->candidates[list][bucket];
      is_new = is_new && !(same && (joined >> earlier & 1));
    }
    choice->joined[bucket] = joined;
    choice->merits[bucket] = is_new ? problem->merits[list][bucket] : NO_MERIT;
    choice->buckets[bucket] = bucket;
  }
}

// A bitonic sort, by falling merit and then by bucket. It does nothing unless it is `wanted`.
void sort_merits(local Choice* choice, bool wanted) {
  int run = wanted ? 2 : 2 * SET;
  int stride = 1;
  while (run <= SET) {
    UNROLLED(i, SET / 2 / GROUP) {
      const int pair = i * GROUP + get_local_id(0);
      const int low = 2 * pair - (pair & (stride - 1));
      const int high = low + stride;
      const long a = choice->merits[low];
      const long b = choice->merits[high];
      const ushort a_bucket = choice->buckets[low];
      const ushort b_bucket = choice->buckets[high];
      const bool swaps = (a > b || (a == b && a_bucket < b_bucket)) != ((low & run) == 0);
      choice->merits[low] = swaps ? b : a;
      choice->merits[high] = swaps ? a : b;
      choice->buckets[low] = swaps ? b_bucket : a_bucket;
      choice->buckets[high] = swaps ? a_bucket : b_bucket;
    }
    run = stride == 1 ? 2 * run : run;
    stride = stride == 1 ? run / 2 : stride / 2;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// Appends the first `quota` of a list's candidates to the set.
void admit(global DeviceProblem* problem, int list, int quota, local Choice* choice) {
  const int size = choice->sizes[list];
  int new_size = size;
  UNROLLED(i, SET / GROUP) {
    const int rank = i * GROUP + get_local_id(0);
    if (rank < quota && choice->merits[rank] != NO_MERIT) {
      const int bucket = choice->buckets[rank];
      problem->set[size + rank] = problem->candidates[list][bucket];
      choice->joined[bucket] |= 1 << list;
      new_size = size + rank + 1;
    }
  }
  atomic_max(&choice->sizes[list + 1], new_size);
}

// SampleQuota() of kernels/svm/round.h, then half of the room, then all of it.
int quota_of(global const DeviceProblem* problem, int list, int size) {
  if (problem->spec.size <= SET) return list < RANDOM_LISTS ? 0 : SET;
  if (list < RANDOM_LISTS) return (SET / 2 - problem->kept) * 3 / 4;
  return list == RANDOM_LISTS ? (SET - size) / 2 : SET - size;
}

kernel void choose(global DeviceProblem* problems, global const int* active,
                   global const Variable* variables, global const int* rows,
                   global const wide* coefficients, global const wide* gradients, wide tolerance,
                   global State* found) {
  local Choice choice;
  global DeviceProblem* problem = problems + active[get_group_id(1)];
  const int item = get_local_id(0);
  if (item <= LISTS) choice.sizes[item] = problem->kept;
  for (int list = 0; list < LISTS; ++list) {
    gather(problem, list, &choice);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int quota = quota_of(problem, list, choice.sizes[list]);
    sort_merits(&choice, quota > 0);
    admit(problem, list, quota, &choice);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  }

  long2 best = NO_SCORES;
  UNROLLED(i, SET / GROUP) {
    const int member = i * GROUP + item;
    if (member >= choice.sizes[LISTS]) continue;
    const long v = problem->spec.start + problem->set[member];
    problem->set_rows[member] = rows[v];
    best = with_scores(best, freedom_of(coefficients[v], variables[v].lower, variables[v].upper),
                       gradients[v]);
  }
  best = best_of_group(best, choice.merits);
  if (item == 0) {
    const wide gap = wide_add(number_of(best.x), number_of(best.y));
    found[get_group_id(1)] = (State){gap, problem->steps, problem->shift};
    problem->set_size = wide_less(gap, tolerance) || isnan(head_of(gap)) ? 0 : choice.sizes[LISTS];
    problem->middle = middle_of(best);
    const coarse least = SHARE_OF_TOLERANCE * head_of(tolerance);
    problem->early_tolerance = fmax((coarse)(EARLY_SHARE_OF_GAP * head_of(gap)), least);
    problem->late_tolerance = fmax((coarse)(LATE_SHARE_OF_GAP * head_of(gap)), least);
  }
}
