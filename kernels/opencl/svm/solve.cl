// Solves each working set in one work-group, whose items each keep the gradients of a few
// neighbouring members. A step is two searches. In each, the items enter their best members in a
// few slots by an atomic maximum, and after one barrier every item reads all the slots.

#define MEMBERS (SET / SOLVE_GROUP)
#define FOR_MEMBERS(e) UNROLLED(e, MEMBERS)
#define NO_TAG INT_MIN

// How far a coefficient is from its bounds.
typedef struct {
  wide to_rise;
  wide to_fall;
} Room;

// The searches of one step. Steps take turns, so that one's can be cleared during the other.
typedef struct __attribute__((aligned(16))) {
  int rising[SLOTS];
  int falling[SLOTS];
  int violated;
} Searches;

// A number for each of an item's members.
typedef struct __attribute__((aligned(16))) {
  real at[MEMBERS];
} Row;

typedef struct __attribute__((aligned(16))) {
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

int best_tag(local const int* slots) {
  int best = NO_TAG;
  UNROLLED(slot, SLOTS) best = max(best, slots[slot]);
  return best;
}

void clear_searches(local Searches* searches) {
  const int item = get_local_id(0);
  if (item < SLOTS) searches->rising[item] = searches->falling[item] = NO_TAG;
  if (item == 0) searches->violated = false;
}

// Has a bit for each of this item's members that can rise in x, and for each that can fall in y.
int2 with_room(int2 freedom, int member, Room room) {
  const int bit = member / MEMBERS == get_local_id(0) ? 1 << member % MEMBERS : 0;
  return (int2)(head_of(room.to_rise) > 0 ? freedom.x | bit : freedom.x & ~bit,
                head_of(room.to_fall) > 0 ? freedom.y | bit : freedom.y & ~bit);
}

// Relaxation() of kernels/svm/round.h. fmax drops a NaN.
float relaxation(local const Set* set, int i, int j, real value) {
  const float likeness =
      2 * coarsen(value) / (coarsen(set->diagonal[i]) + coarsen(set->diagonal[j]));
  return 1 + fmin(fmax((float)OVERSHOOT_PER_LIKENESS * likeness, 0.0f), (float)MOST_OVERSHOOT);
}

// Returns the number of steps. `values` is the set's kernel matrix, and `second_side` has a bit for
// each of this item's members.
int minimize(local Set* set, int size, global const real* values, int pitch, int sides,
             int second_side, bool relaxed, coarse early_tolerance, coarse late_tolerance) {
  const int first = get_local_id(0) * MEMBERS;
  const int slot = get_local_id(0) % SLOTS;
  global const real* own_values = values + (first < size ? first : 0);
  real gradients[MEMBERS];
  real diagonal[MEMBERS];
  int2 freedom = 0;
  FOR_MEMBERS(e) {
    gradients[e] = set->gradients[first + e];
    diagonal[e] = set->diagonal[first + e];
    freedom = with_room(freedom, first + e, set->rooms[first + e]);
  }
  int2 pair = 0;  // The members of the last step, and their rooms after it.
  Room risen = set->rooms[0];
  Room fallen = risen;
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
      const int tag = tag_of(-coarsen(gradients[e]), first + e);
      best = max(best, (in_turn & freedom.x) >> e & 1 ? tag : NO_TAG);
    }
    atomic_max(&searches->rising[slot], best);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int rising = best_tag(searches->rising);
    const int i = rising & (SET - 1);
    const int partners = rising == NO_TAG ? 0 : in_turn & freedom.y;
    const Row row_i = *(global const Row*)(own_values + i * pitch);
    clear_searches(&set->searches[turn]);
    // Only now has every item read the rooms that the last step changes.
    if (first == 0) {
      set->rooms[pair.x] = risen;
      set->rooms[pair.y] = fallen;
    }
    const real lowest = set->gradients[i];
    const real own = set->diagonal[i];
    best = NO_TAG;
    coarse steepest = -1;
    FOR_MEMBERS(e) {
      const coarse slope = coarsen(real_sub(gradients[e], lowest));
      const coarse curvature = coarsen(real_sub(real_add(own, diagonal[e]), 2.0f * row_i.at[e]));
      // UsableCurvature() of kernels/svm/round.h.
      const coarse least = LEAST_CURVATURE;
      const coarse free_step =
          slope / (curvature > (sizeof(coarse) == 8 ? 0 : least) ? curvature : least);
      set->free_steps[first + e] = free_step;
      const bool candidate = (partners >> e & 1) && slope > 0;
      best = max(best, candidate ? tag_of(slope * free_step, first + e) : NO_TAG);
      steepest = fmax(steepest, candidate ? slope : -1);
    }
    atomic_max(&searches->falling[slot], best);
    if (steepest >= (steps < EARLY_STEPS ? early_tolerance : late_tolerance)) {
      searches->violated = true;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int j = best_tag(searches->falling) & (SET - 1);
    const Row row_j = *(global const Row*)(own_values + j * pitch);
    const bool violated = searches->violated && steps < MOST_STEPS;
    steps += violated;
    idle = violated ? 0 : idle + 1;
    const float factor = relaxed ? relaxation(set, i, j, values[i * pitch + j]) : 1;
    risen = set->rooms[i];
    fallen = set->rooms[j];
    const wide step = wide_min(wide_min(risen.to_rise, fallen.to_fall),
                               wide_of(violated ? factor * set->free_steps[j] : 0));
    pair = (int2)(i, j);
    risen = (Room){wide_sub(risen.to_rise, step), wide_add(risen.to_fall, step)};
    fallen = (Room){wide_add(fallen.to_rise, step), wide_sub(fallen.to_fall, step)};
    freedom = with_room(with_room(freedom, i, risen), j, fallen);
    FOR_MEMBERS(e) {
      gradients[e] = real_mad(real_of(step), real_sub(row_i.at[e], row_j.at[e]), gradients[e]);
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
  clear_searches(&set.searches[0]);
  barrier(CLK_LOCAL_MEM_FENCE);
  const bool relaxed = problem->spec.size >= LEAST_RELAXED_SIZE && problem->spec.plain_steps == 0;
  const int steps = minimize(&set, size, values, set_pitch, split != 0 ? 2 : 1, second_side,
                             relaxed, problem->early_tolerance, problem->late_tolerance);
  store(&set, size, steps, problem, variables + start, coefficients + start, eligible + start);
}
