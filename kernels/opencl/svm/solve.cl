// Solves each working set in one work-group, whose items each keep the gradients of a few
// neighbouring members. A step is two searches, each an atomic maximum and one barrier.

#define MEMBERS (SET / SOLVE_GROUP)
#define FOR_MEMBERS(e) UNROLLED(e, MEMBERS)
#define NO_TAG INT_MIN

// How far a coefficient is from its bounds.
typedef struct {
  wide to_rise;
  wide to_fall;
} Room;

// The searches of one step. Steps take turns, so that one's can be cleared during the other.
typedef struct {
  int rising;
  int falling;
  int violated;
} Searches;

typedef struct {
  Room rooms[SET];
  real gradients[SET];
  real diagonal[SET];
  // With each member as the rising one's partner, the step if there were no bounds.
  coarse free_steps[SET];
  Searches searches[2];
  int2 counts[SOLVE_GROUP];
} Set;

// An integer that orders about as the score does, and names a member in its last bits.
int tag_of(coarse score, int member) {
  const int bits = leading_bits(score);
  return ((bits ^ (bits >> 31 & INT_MAX)) & -SET) | member;
}

// Returns the number of steps. `values` is the set's kernel matrix, and `second_side` has a bit for
// each of this item's members.
int minimize(local Set* set, int size, global const real* values, int pitch, int sides,
             int second_side, bool relaxed, coarse early_tolerance, coarse late_tolerance) {
  const int first = get_local_id(0) * MEMBERS;
  values += first < size ? first : 0;
  real gradients[MEMBERS];
  Room rooms[MEMBERS];
  FOR_MEMBERS(e) {
    gradients[e] = set->gradients[first + e];
    rooms[e] = set->rooms[first + e];
  }
  int steps = 0;
  int turn = 0;
  int idle = 0;
  while (idle < sides) {
    local Searches* searches = &set->searches[turn];
    const int in_turn = turn & (sides - 1) ? second_side : ~second_side;
    turn = 1 - turn;
    int best = NO_TAG;
    FOR_MEMBERS(e) {
      set->gradients[first + e] = gradients[e];
      if ((in_turn >> e & 1) && head_of(rooms[e].to_rise) > 0) {
        best = max(best, tag_of(-coarsen(gradients[e]), first + e));
      }
    }
    atomic_max(&searches->rising, best);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int i = searches->rising & (SET - 1);
    const int partners = searches->rising == NO_TAG ? 0 : in_turn;
    real row_i[MEMBERS];
    FOR_MEMBERS(e) row_i[e] = values[i * pitch + e];
    if (first == 0) set->searches[turn] = (Searches){NO_TAG, NO_TAG, false};
    best = NO_TAG;
    coarse steepest = -1;
    FOR_MEMBERS(e) {
      const coarse slope = coarsen(real_sub(gradients[e], set->gradients[i]));
      const coarse curvature =
          coarsen(real_sub(real_add(set->diagonal[i], set->diagonal[first + e]), 2.0f * row_i[e]));
      // UsableCurvature() of kernels/svm/round.h.
      const coarse least = LEAST_CURVATURE;
      const coarse free_step =
          slope / (curvature > (sizeof(coarse) == 8 ? 0 : least) ? curvature : least);
      // Relaxation() of the same. fmax drops a NaN.
      const float likeness =
          2 * coarsen(row_i[e]) / (coarsen(set->diagonal[i]) + coarsen(set->diagonal[first + e]));
      const float overshoot =
          fmin(fmax((float)OVERSHOOT_PER_LIKENESS * likeness, 0.0f), (float)MOST_OVERSHOOT);
      set->free_steps[first + e] = relaxed ? (1 + overshoot) * free_step : free_step;
      set->rooms[first + e] = rooms[e];
      if ((partners >> e & 1) && head_of(rooms[e].to_fall) > 0 && slope > 0) {
        best = max(best, tag_of(slope * free_step, first + e));
        steepest = fmax(steepest, slope);
      }
    }
    atomic_max(&searches->falling, best);
    if (steepest >= (steps < EARLY_STEPS ? early_tolerance : late_tolerance))
      searches->violated = true;
    barrier(CLK_LOCAL_MEM_FENCE);

    const bool violated = searches->violated && steps < MOST_STEPS;
    steps += violated;
    idle = violated ? 0 : idle + 1;
    const int j = searches->falling & (SET - 1);
    const wide step = wide_min(wide_min(set->rooms[i].to_rise, set->rooms[j].to_fall),
                               wide_of(violated ? set->free_steps[j] : 0));
    FOR_MEMBERS(e) {
      gradients[e] =
          real_mad(real_of(step), real_sub(row_i[e], values[j * pitch + e]), gradients[e]);
      const wide change = first + e == i ? step : first + e == j ? -step : (wide)0;
      rooms[e] = (Room){wide_sub(rooms[e].to_rise, change), wide_add(rooms[e].to_fall, change)};
    }
  }
  return steps;
}

// Writes back the coefficients, lists those that moved, and keeps the newest that are free.
void store(local Set* set, int size, int steps, global DeviceProblem* problem,
           global const Variable* variables, global wide* coefficients, global uchar* eligible) {
  const int first = get_local_id(0) * MEMBERS;
  int members[MEMBERS];
  wide moves[MEMBERS];
  uchar freedom[MEMBERS];
  int2 count = 0;  // Of those that moved, and those that are free.
  FOR_MEMBERS(e) {
    if (first + e >= size) continue;
    const int v = members[e] = problem->set[first + e];
    const Room room = set->rooms[first + e];
    const wide now = wide_less(room.to_fall, room.to_rise)
                         ? wide_add(variables[v].lower, room.to_fall)
                         : wide_sub(variables[v].upper, room.to_rise);
    moves[e] = wide_sub(now, coefficients[v]);
    coefficients[v] = now;
    freedom[e] = freedom_of(now, variables[v].lower, variables[v].upper);
    count += (int2)(head_of(moves[e]) != 0, freedom[e] == (CAN_RISE | CAN_FALL));
  }
  set->counts[get_local_id(0)] = count;
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  int2 before = 0;
  int2 total = 0;
  for (int item = 0; item < SOLVE_GROUP; ++item) {
    if (item == get_local_id(0)) before = total;
    total += set->counts[item];
  }
  const int kept = problem->spec.size > SET ? min(total.y, SET / 2) : 0;
  int place = before.y - (total.y - kept);  // Negative for those too old to keep.
  FOR_MEMBERS(e) {
    if (first + e >= size) continue;
    const bool keep = freedom[e] == (CAN_RISE | CAN_FALL) && place++ >= 0;
    if (keep) problem->set[place - 1] = members[e];
    eligible[members[e]] = keep ? 0 : freedom[e];
    if (head_of(moves[e]) == 0) continue;
    problem->moved_rows[before.x] = problem->set_rows[first + e];
    problem->moves[before.x++] = real_of(moves[e]);
  }
  if (first == 0 && size > 0) problem->kept = kept;
  if (first == 0) {
    problem->moved = total.x;
    problem->steps += total.x > 0 ? steps : 0;
  }
}

kernel void solve(global DeviceProblem* problems, global const int* active,
                  global const Variable* variables, global wide* coefficients,
                  global const wide* gradients, global uchar* eligible,
                  global const real* set_kernels, int set_pitch) {
  local Set set;
  const long index = active[get_group_id(1)];
  global DeviceProblem* problem = problems + index;
  const long start = problem->spec.start;
  const int size = problem->set_size;
  global const real* values = set_kernels + index * set_pitch * set_pitch;
  const int split = problem->spec.split;
  int second_side = 0;
  FOR_MEMBERS(e) {
    const int member = get_local_id(0) * MEMBERS + e;
    const bool present = member < size;
    const long v = start + (present ? problem->set[member] : 0);
    const Room room = {wide_sub(variables[v].upper, coefficients[v]),
                       wide_sub(coefficients[v], variables[v].lower)};
    second_side |= (split != 0 && v - start >= split) << e;
    set.rooms[member] = present ? room : (Room){(wide)0, (wide)0};
    set.gradients[member] = real_of(wide_sub(gradients[v], problem->middle));
    set.diagonal[member] = present ? values[member * (set_pitch + 1)] : (real)0;
  }
  if (get_local_id(0) == 0) set.searches[0] = (Searches){NO_TAG, NO_TAG, false};
  barrier(CLK_LOCAL_MEM_FENCE);
  const bool relaxed = problem->spec.size >= LEAST_RELAXED_SIZE && problem->spec.plain_steps == 0;
  const int steps = minimize(&set, size, values, set_pitch, split != 0 ? 2 : 1, second_side,
                             relaxed, problem->early_tolerance, problem->late_tolerance);
  store(&set, size, steps, problem, variables + start, coefficients + start, eligible + start);
}
