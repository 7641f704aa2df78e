// Kernel values, summed as they are made or kept for a working set.
//
// A work-group computes a tile of TILE left rows against TILE right rows, and work-item (x, y)
// holds the left rows y + SIDE i against the right rows x + SIDE j. Dense rows pass through local
// memory, CHUNK columns at a time, and the next chunk is fetched meanwhile. The RBF distance comes
// from differences, so nothing cancels.

#define OWN (TILE / SIDE)
#define FOR_OWN(i) UNROLLED(i, OWN)

// Dense rows use the first two, and sparse rows all but the pitch, which is 0.
#define ROWS_PARAMETERS \
  global const real *values, long pitch, global const long *starts, global const int *columns
#define ROWS values, pitch, starts, columns

// Neighbouring values of a row, which a GPU loads at once.
typedef struct __attribute__((aligned(16))) {
  real at[PACK];
} Pack;

// Each work-item fetches one pack of each side. The spare pack spreads the rows over the banks.
#define PACKS (CHUNK / PACK)
typedef struct {
  Pack left[TILE][PACKS + 1];
  Pack right[TILE][PACKS + 1];
} Tile;

int item_x(void) { return get_local_id(0) % SIDE; }
int item_y(void) { return get_local_id(0) / SIDE; }

real rbf_value(KernelFunction function, real distance) {
  return real_exp(-real_mul(real_of(function.gamma), distance));
}

// `product` is a squared distance for the RBF kernel, the value itself if it is precomputed, and
// otherwise a dot product.
real kernel_value(KernelFunction function, real product) {
  if (function.kind == RBF) return rbf_value(function, product);
  if (function.kind == LINEAR || function.kind == PRECOMPUTED) return product;
  real base = real_mad(real_of(function.gamma), product, real_of(function.coef0));
  if (function.kind == SIGMOID) return real_tanh(base);
  real power = real_of(wide_of(1));
  for (int degree = function.degree; degree > 0; degree /= 2, base = real_mul(base, base)) {
    if (degree % 2 == 1) power = real_mul(power, base);
  }
  return power;
}

real with_column(real sum, real u, real v, bool distance) {
  const real difference = real_sub(u, v);
  return distance ? real_mad(difference, difference, sum) : real_mad(u, v, sum);
}

real sparse_product(ROWS_PARAMETERS, int left, int right, bool distance) {
  real sum = 0;
  for (long a = starts[left], b = starts[right]; a < starts[left + 1] || b < starts[right + 1];) {
    const int order = a == starts[left + 1]    ? 1
                      : b == starts[right + 1] ? -1
                                               : columns[a] - columns[b];
    const real u = order <= 0 ? values[a++] : (real)0;
    const real v = order >= 0 ? values[b++] : (real)0;
    sum = with_column(sum, u, v, distance);
  }
  return sum;
}

// Takes in the first `packs` packs of the tile's rows.
void add_chunk(local const Tile* tile, int packs, bool distance, real products[OWN][OWN]) {
  for (int p = 0; p < packs; ++p) {
    Pack left[OWN];
    FOR_OWN(i) left[i] = tile->left[item_y() + SIDE * i][p];
    FOR_OWN(j) {
      const Pack right = tile->right[item_x() + SIDE * j][p];
      UNROLLED(c, PACK) FOR_OWN(i) {
        products[i][j] = with_column(products[i][j], left[i].at[c], right.at[c], distance);
      }
    }
  }
}

// Writes the squared distances of dense rows, or their dot products.
void dense_products(global const Pack* left_row, global const Pack* right_row, int packs,
                    bool distance, local Tile* tile, real products[OWN][OWN]) {
  const int row = get_local_id(0) / PACKS;
  const int own = get_local_id(0) % PACKS;
  Pack left = left_row[min(own, max(packs - 1, 0))];
  Pack right = right_row[min(own, max(packs - 1, 0))];
  FOR_OWN(i) FOR_OWN(j) products[i][j] = 0;
  for (int first = 0; first < packs; first += PACKS) {
    barrier(CLK_LOCAL_MEM_FENCE);
    tile->left[row][own] = left;
    tile->right[row][own] = right;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (first + PACKS + own < packs) {
      left = left_row[first + PACKS + own];
      right = right_row[first + PACKS + own];
    }
    if (distance) {
      add_chunk(tile, min(packs - first, PACKS), true, products);
    } else {
      add_chunk(tile, min(packs - first, PACKS), false, products);
    }
  }
}

// Takes the rows from `left` and `right`, the last of each standing in for those that it lacks.
void compute_tile(ROWS_PARAMETERS, KernelFunction function, global const int* left, int left_count,
                  global const int* right, int right_count, local Tile* tile,
                  real results[OWN][OWN]) {
#define LEFT(index) left[min((int)(index), left_count - 1)]
#define RIGHT(index) right[min((int)(index), right_count - 1)]
#if SPARSE
  FOR_OWN(i) FOR_OWN(j) {
    results[i][j] = sparse_product(ROWS, LEFT(item_y() + SIDE * i), RIGHT(item_x() + SIDE * j),
                                   function.kind == RBF);
  }
#else
  dense_products((global const Pack*)(values + LEFT(get_local_id(0) / PACKS) * pitch),
                 (global const Pack*)(values + RIGHT(get_local_id(0) / PACKS) * pitch),
                 function.kind == PRECOMPUTED ? 0 : pitch / PACK, function.kind == RBF, tile,
                 results);
  if (function.kind == PRECOMPUTED) {
    FOR_OWN(j) {
      const int serial = coarsen(values[RIGHT(item_x() + SIDE * j) * pitch]);
      FOR_OWN(i) results[i][j] = values[LEFT(item_y() + SIDE * i) * pitch + serial];
    }
  }
#endif
  // The usual kernel has a loop of its own, which then has no branches.
  if (function.kind == RBF) {
    FOR_OWN(i) FOR_OWN(j) results[i][j] = rbf_value(function, results[i][j]);
  } else {
    FOR_OWN(i) FOR_OWN(j) results[i][j] = kernel_value(function, results[i][j]);
  }
}

// Adds to the sums of up to TILE targets the terms' kernel values against them, weighted.
void add_sums(ROWS_PARAMETERS, KernelFunction function, global const int* targets, int target_count,
              global const int* terms, global const real* weights, int term_count,
              global wide* sums, local Tile* tile, local wide (*parts)[TILE]) {
  wide own[OWN];
  FOR_OWN(i) own[i] = 0;
  for (int first = 0; first < term_count; first += TILE) {
    real factors[OWN];
    FOR_OWN(j) {
      const int term = first + item_x() + SIDE * j;
      factors[j] = term < term_count ? weights[term] : (real)0;
    }
    real results[OWN][OWN];
    compute_tile(ROWS, function, targets, target_count, terms + first, term_count - first, tile,
                 results);
    FOR_OWN(i) {
      real sum = 0;
      FOR_OWN(j) sum = real_mad(factors[j], results[i][j], sum);
      own[i] = wide_add(own[i], widen(sum));
    }
  }
  FOR_OWN(i) parts[item_x()][item_y() + SIDE * i] = own[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int target = get_local_id(0);
  if (target < min(target_count, TILE)) {
    wide sum = 0;
    for (int x = 0; x < SIDE; ++x) sum = wide_add(sum, parts[x][target]);
    sums[target] = wide_add(sums[target], sum);
  }
}

// The Update of kernels/svm/round.h.
kernel void update(ROWS_PARAMETERS, global const DeviceProblem* problems, global const int* active,
                   global const int* rows, global wide* gradients) {
  local Tile tile;
  local wide parts[SIDE][TILE];
  global const DeviceProblem* problem = problems + active[get_group_id(1)];
  const Spec spec = problem->spec;
  const int first = get_group_id(0) * TILE;
  if (first >= spec.size) return;
  add_sums(ROWS, spec.function, rows + spec.start + first, spec.size - first, problem->moved_rows,
           problem->moves, problem->moved, gradients + spec.start + first, &tile, parts);
}

// Fills the sums of one group of an expansion.
kernel void evaluate(ROWS_PARAMETERS, KernelFunction function, global const int* terms,
                     long all_terms, long first_term, int term_count, global const int* targets,
                     long first_target, int target_count, global const real* weights,
                     global wide* sums, long first_sum) {
  local Tile tile;
  local wide parts[SIDE][TILE];
  const long output = get_group_id(1);
  const int first = get_group_id(0) * TILE;
  sums += first_sum + output * target_count + first;
  if (get_local_id(0) < min(target_count - first, TILE)) sums[get_local_id(0)] = 0;
  add_sums(ROWS, function, targets + first_target + first, target_count - first, terms + first_term,
           weights + output * all_terms + first_term, term_count, sums, &tile, parts);
}

kernel void compute_set_kernels(ROWS_PARAMETERS, global const DeviceProblem* problems,
                                global const int* active, global real* set_kernels, int set_pitch) {
  local Tile tile;
  const long index = active[get_group_id(1)];
  global const DeviceProblem* problem = problems + index;
  const int size = problem->set_size;
  const int left = get_group_id(0) / (set_pitch / TILE) * TILE;
  const int right = get_group_id(0) % (set_pitch / TILE) * TILE;
  if (left >= size || right >= size) return;
  real results[OWN][OWN];
  compute_tile(ROWS, problem->spec.function, problem->set_rows + left, size - left,
               problem->set_rows + right, size - right, &tile, results);
  set_kernels += (index * set_pitch + left + item_y()) * set_pitch + right + item_x();
  FOR_OWN(i) FOR_OWN(j) set_kernels[SIDE * (i * set_pitch + j)] = results[i][j];
}
