// Products of matrices and vectors in wide numbers, which `real` stands for here.
//
// LANES neighbouring work-items take the dot product of one row. A product of two matrices is made
// in the tiles of kernel_values.cl. A block of a matrix is given by its array, its start and its
// pitch.

#define TEAMS (GROUP / LANES)

// Sets each product to `factor` times the dot product of its row with `weights`, or with `adds`
// adds that. The rows are those of `list`, or the first ones if it is null.
kernel void dot_rows(ROWS_PARAMETERS, long first_value, long width, global const int* list,
                     long count, global const real* weights, long first_weight, real factor,
                     int adds, global real* products, long first_product) {
  local real parts[GROUP];
  const int item = get_local_id(0);
  const long i = get_global_id(0) / LANES;
  real sum = 0;
  if (i < count) {
    const long row = list ? list[i] : i;
#if SPARSE
    for (long at = starts[row] + item % LANES; at < starts[row + 1]; at += LANES) {
      sum = real_mad(values[at], weights[columns[at]], sum);
    }
#else
    for (long c = item % LANES; c < width; c += LANES) {
      sum = real_mad(values[first_value + row * pitch + c], weights[first_weight + c], sum);
    }
#endif
  }
  parts[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item % LANES == 0 && i < count) {
    for (int lane = 1; lane < LANES; ++lane) sum = real_add(sum, parts[item + lane]);
    global real* to = products + first_product + i;
    *to = real_mad(factor, sum, adds ? *to : (real)0);
  }
}

// Sums the listed dense rows, times their coefficients, in segments. A work-group has one segment
// and LANES columns. The sums are written column by column.
kernel void sum_dense_segments(ROWS_PARAMETERS, long width, global const int* list, long count,
                               long segment_rows, global const real* coefficients,
                               global real* segment_sums) {
  local real parts[GROUP];
  const int item = get_local_id(0);
  const long column = get_group_id(0) * LANES + item % LANES;
  const long first = get_group_id(1) * segment_rows;
  const long end = column < width ? min(first + segment_rows, count) : 0;
  real sum = 0;
  for (long i = first + item / LANES; i < end; i += TEAMS) {
    sum = real_mad(values[list[i] * pitch + column], coefficients[i], sum);
  }
  parts[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < LANES && column < width) {
    for (int team = 1; team < TEAMS; ++team) sum = real_add(sum, parts[team * LANES + item]);
    segment_sums[column * get_num_groups(1) + get_group_id(1)] = sum;
  }
}

// Adds up each column's segments. If `first_segments` is null, each column has `segments_each`.
kernel void add_up_segments(global const real* segment_sums, global const long* first_segments,
                            long segments_each, long width, global real* sums) {
  const long column = get_global_id(0);
  if (column >= width) return;
  const long first = first_segments ? first_segments[column] : column * segments_each;
  const long end = first_segments ? first_segments[column + 1] : first + segments_each;
  real sum = 0;
  for (long segment = first; segment < end; ++segment) sum = real_add(sum, segment_sums[segment]);
  sums[column] = sum;
}

kernel void clear(global real* numbers, long count) {
  if (get_global_id(0) < count) numbers[get_global_id(0)] = 0;
}

// Adds some of the numbers to the places that `list` gives for them. No place is listed twice.
kernel void scatter(global const int* list, long begin, long end, global const real* numbers,
                    global real* to) {
  const long i = begin + get_global_id(0);
  if (i < end) to[list[i]] = real_add(to[list[i]], numbers[i]);
}

kernel void copy_block(global const real* from, long from_start, long from_pitch, long width,
                       global real* to, long to_start, long to_pitch) {
  const long row = get_group_id(0);
  for (long c = get_local_id(0); c < width; c += GROUP) {
    to[to_start + row * to_pitch + c] = from[from_start + row * from_pitch + c];
  }
}

// A work-item makes one value of DataMatrix::KernelValues.
kernel void fill_kernel_values(ROWS_PARAMETERS, KernelFunction function, long first_right,
                               global const real* scales, global real* result, long result_start,
                               long result_pitch, long height, long width) {
  const long i = get_group_id(1) * SIDE + item_y();
  const long j = get_group_id(0) * SIDE + item_x();
  if (i >= height || j >= width) return;
#if SPARSE
  const real product = sparse_product(ROWS, i, first_right + j, function.kind == RBF);
#else
  real product = 0;
  for (long c = 0; c < pitch; ++c) {
    product = with_column(product, values[i * pitch + c], values[(first_right + j) * pitch + c],
                          function.kind == RBF);
  }
#endif
  result[result_start + i * result_pitch + j] =
      real_mul(scales[j], kernel_value(function, product));
}

// A work-group makes one tile of Algebra::Multiply.
kernel void multiply_blocks(global const real* left, long left_start, long left_pitch,
                            global const real* right, long right_start, long right_pitch,
                            long depth, real factor, int adds, int lower_only, global real* result,
                            long result_start, long result_pitch, long height, long width) {
  local Tile tile;
  const long top = get_group_id(1) * TILE;
  const long side = get_group_id(0) * TILE;
  const bool wanted = !lower_only || side <= top;
  real sums[OWN][OWN];
  FOR_OWN(i) FOR_OWN(j) sums[i][j] = 0;
  for (long first = 0; first < (wanted ? depth : 0); first += CHUNK) {
    for (int at = get_local_id(0); at < TILE * CHUNK; at += GROUP) {
      const int row = at / CHUNK;
      const long k = first + at % CHUNK;
      const bool has_left = top + row < height && k < depth;
      const bool has_right = side + row < width && k < depth;
      tile.left[row][at % CHUNK / PACK].at[at % PACK] =
          has_left ? left[left_start + (top + row) * left_pitch + k] : (real)0;
      tile.right[row][at % CHUNK / PACK].at[at % PACK] =
          has_right ? right[right_start + (side + row) * right_pitch + k] : (real)0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    add_chunk(&tile, PACKS, false, sums);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  FOR_OWN(i) FOR_OWN(j) {
    const long row = top + item_y() + SIDE * i;
    const long column = side + item_x() + SIDE * j;
    if (wanted && row < height && column < width) {
      global real* to = result + result_start + row * result_pitch + column;
      *to = real_mad(factor, sums[i][j], adds ? *to : (real)0);
    }
  }
}
