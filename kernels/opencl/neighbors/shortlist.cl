// Shortlists neighbours in float32 alone, so that any OpenCL device can.
//
// For each query a kernel keeps the `length` references with the smallest lower bounds on their
// distance, in a heap whose root is the largest. Every other reference is then at least as far as
// the root says, which lets the host prove its ranking of the shortlist complete.
//
// A coordinate is FilterCoordinate's, as the sum of a high and a low float. That is off by 2^-46 of
// the coordinate, which moves a squared distance by under u of itself plus FAR_ERROR times the
// squared length of the origin (u = 2^-24). geometry.h bounds the rest. Dense tiles are
// column-major. A work-item owns its queries' heaps.
//
// A symmetric join of a block with itself bounds each pair once. A work-group's queries are then a
// band, which meets the bands that follow it, wrapping round, up to half of them. A pair that may
// belong in the reference's heap too is put in that row's inbox, which Collect empties between
// launches. A row whose inbox overflows is left with a shortlist that proves nothing.
//
// The host defines TILE_ROWS, GROUP_TILES and FLOOR, and either SPARSE, WIDE or WIDTH and QUERIES.
// With those last, it may define INBOX, the places in an inbox, to make the join symmetric.

#define FAR_ERROR 0x1p-60f

typedef struct {
  float bound;
  int reference;
} Entry;

typedef struct {
  int queries;  // In the list.
  int references;
  int width;
  int code_columns;
  float penalty;  // Rounded down.
  float share;    // FloatNormShare(width)
  int length;
  int first_step;
  int last_step;
} Task;

#define KERNEL_PARAMETERS                                                                \
  const Task task, global const int *list, global const int *homes, global Entry *heaps, \
      global const float *query_high, global const float *query_low,                     \
      global const int *query_codes, global const float *high, global const float *low,  \
      global const int *codes

// Completes the bound of a pair whose numeric columns are at least `bound` apart.
float WithPenalties(const Task* task, global const int* own_codes, global const int* codes,
                    int reference, float bound) {
  int differing = 0;
  for (int code = 0; code < task->code_columns; ++code) {
    differing += own_codes[code] != codes[(long)reference * task->code_columns + code];
  }
  return bound + differing * task->penalty;
}

// Returns the heap's new root.
float Push(const Task* task, global Entry* heap, Entry entry) {
  if (entry.bound >= heap[0].bound) return heap[0].bound;
  int hole = 0;
  for (int child = 1; child < task->length; child = 2 * hole + 1) {
    if (child + 1 < task->length && heap[child].bound < heap[child + 1].bound) ++child;
    if (heap[child].bound <= entry.bound) break;
    heap[hole] = heap[child];
    hole = child;
  }
  heap[hole] = entry;
  return heap[0].bound;
}

// Offers a reference whose numeric columns are at least `bound` away. Returns the heap's new root.
float Offer(const Task* task, global Entry* heap, global const int* own_codes,
            global const int* codes, int reference, float bound) {
  if (reference >= task->references) return heap[0].bound;
  const Entry entry = {WithPenalties(task, own_codes, codes, reference, bound), reference};
  return Push(task, heap, entry);
}

float Least8(float8 values) {
  const float4 four = fmin(values.lo, values.hi);
  return fmin(fmin(four.x, four.y), fmin(four.z, four.w));
}

float Least(float16 values) { return Least8(fmin(values.lo, values.hi)); }

// The tile visited as the `index`th from that query's home: GroupAtStep's order.
int TileAt(const Task* task, global const int* homes, int query, int index) {
  const int group_rows = GROUP_TILES * TILE_ROWS;
  const int groups = (task->references + group_rows - 1) / group_rows;
  const int step = index / GROUP_TILES;
  const int offset = step % 2 == 1 ? (step + 1) / 2 : groups - step / 2;
  return (homes[query / group_rows] + offset) % groups * GROUP_TILES + index % GROUP_TILES;
}

long Cell(const Task* task, int row, int column) {
  return ((long)(row / TILE_ROWS) * task->width + column) * TILE_ROWS + row % TILE_ROWS;
}

#if defined(SPARSE)

// Merges the columns of two rows and sums their squared differences.
kernel void Shortlist(KERNEL_PARAMETERS, global const long* query_starts,
                      global const int* query_columns, global const long* starts,
                      global const int* columns) {
  const Task own = task;
  const int slot = get_global_id(0);
  if (slot >= task.queries) return;
  const int query = list[slot];
  global Entry* heap = heaps + (long)slot * task.length;
  const long query_end = query_starts[query + 1];
  float root = heap[0].bound;
  const int end = min(task.last_step * GROUP_TILES * TILE_ROWS, task.references);
  for (int reference = task.first_step * GROUP_TILES * TILE_ROWS; reference < end; ++reference) {
    long i = query_starts[query];
    long j = starts[reference];
    const long j_end = starts[reference + 1];
    const float share = fmax(1 - 0x1p-22f * (query_end - i + j_end - j + 16), 0.0f);
    float sum = 0;
    float norm = 0;
    while (i < query_end || j < j_end) {
      const bool take_i = j == j_end || (i < query_end && query_columns[i] <= columns[j]);
      const bool take_j = i == query_end || (j < j_end && columns[j] <= query_columns[i]);
      const float2 a = take_i ? (float2)(query_high[i], query_low[i]) : (float2)(0);
      const float2 b = take_j ? (float2)(high[j], low[j]) : (float2)(0);
      const float difference = (a.x - b.x) + (a.y - b.y);
      sum += difference * difference;
      norm += a.x * a.x;
      i += take_i;
      j += take_j;
    }
    const float bound = share * sum - FAR_ERROR * norm - FLOOR;
    if (bound < root) {
      root =
          Offer(&own, heap, query_codes + (long)query * task.code_columns, codes, reference, bound);
    }
  }
}

#elif defined(WIDE)

float OfferRun(const Task* task, global Entry* heap, global const int* own_codes,
               global const int* codes, int first, float16 bounds) {
  float each[16];
  vstore16(bounds, 0, each);
  float root = heap[0].bound;
#pragma unroll 1
  for (int i = 0; i < 16; ++i) {
    if (each[i] < root) root = Offer(task, heap, own_codes, codes, first + i, each[i]);
  }
  return root;
}

// Rows too wide for registers: sums squared differences, for 16 references at a time.
kernel void Shortlist(KERNEL_PARAMETERS, global const float2* boxes) {
  const Task own = task;
  const int slot = get_global_id(0);
  if (slot >= task.queries) return;
  const int query = list[slot];
  global Entry* heap = heaps + (long)slot * task.length;
  float root = heap[0].bound;
  for (int index = task.first_step * GROUP_TILES; index < task.last_step * GROUP_TILES; ++index) {
    const int tile = TileAt(&own, homes, query, index);
    for (int first = tile * TILE_ROWS; first < min((tile + 1) * TILE_ROWS, task.references);
         first += 16) {
      float16 sums = 0;
      float norm = 0;
      for (int column = 0; column < task.width; ++column) {
        const long a = Cell(&own, query, column);
        const long b = Cell(&own, first, column);
        const float16 differences =
            (query_high[a] - vload16(0, high + b)) + (query_low[a] - vload16(0, low + b));
        sums += differences * differences;
        norm += query_high[a] * query_high[a];
      }
      const float16 bounds = task.share * sums - (FAR_ERROR * norm + FLOOR);
      if (Least(bounds) < root) {
        root = OfferRun(&own, heap, query_codes + (long)query * task.code_columns, codes, first,
                        bounds);
      }
    }
  }
}

#else

// A work-item keeps QUERIES rows in registers. The work-group moves its origin to one of them, so
// that the norm expansion cancels little, and stages RUN references at a time in local memory,
// unless every query is out of reach of the tile's bounding box. It bounds 8 of them at once,
// which is faster on a GPU than 16.
#define RUN (TILE_ROWS * QUERIES / 4)

#ifdef INBOX
#define SYMMETRIC_PARAMETERS                                                      \
  , global float *all_roots, global float *widest_roots, global int *inbox_sizes, \
      global Entry *inboxes
#define SYMMETRIC_ARGUMENTS , all_roots, widest_roots, inbox_sizes, inboxes

// Moves each row's inbox into its heap, and notes the heap's root. An inbox has more places than a
// heap, so one that overflows leaves the heap full, and its root can then be marked as no bound.
// It also notes the largest root of each 16 rows. Rows of padding have minus infinity.
kernel __attribute__((reqd_work_group_size(TILE_ROWS, 1, 1))) void Collect(
    const Task task, global Entry* heaps SYMMETRIC_PARAMETERS) {
  local float16 roots[TILE_ROWS / 16];
  const Task own = task;
  const int row = get_global_id(0);
  const int item = get_local_id(0);
  float root = -INFINITY;
  if (row < task.queries) {
    global Entry* heap = heaps + (long)row * task.length;
    const int size = inbox_sizes[row];
    for (int i = 0; i < min(size, INBOX); ++i) Push(&own, heap, inboxes[(long)row * INBOX + i]);
    if (size > INBOX) heap[0].bound = -INFINITY;
    inbox_sizes[row] = 0;
    root = heap[0].bound;
  }
  all_roots[row] = ((local float*)roots)[item] = root;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item % 16 == 0) widest_roots[row / 16] = -Least(-roots[item / 16]);
}
#else
#define SYMMETRIC_PARAMETERS
#define SYMMETRIC_ARGUMENTS
#endif

// A pair that has passed the filter. A heap is slow to reach, and holds up the work-items that run
// in step with its own. They therefore keep such pairs, and all hand them over at the same time.
typedef struct {
  Entry entry;
  int slot;  // It is complemented if the pair must not be posted.
} Pending;

#define MOST_PENDING 8
#define TILES_PER_HANDOVER 64

void HandOver(const Task* task, const Pending* pending, int count, global const int* list,
              global Entry* heaps, global const int* query_codes,
              global const int* codes SYMMETRIC_PARAMETERS) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const int slot = max(pending[i].slot, ~pending[i].slot);
    Entry entry = pending[i].entry;
    if (slot >= task->queries || entry.reference >= task->references) continue;
    entry.bound = WithPenalties(task, query_codes + (long)list[slot] * task->code_columns, codes,
                                entry.reference, entry.bound);
#ifdef INBOX
    if (pending[i].slot >= 0 && entry.bound < all_roots[entry.reference]) {
      const int place = atomic_inc(inbox_sizes + entry.reference);
      const Entry posted = {entry.bound, slot};
      if (place < INBOX) inboxes[(long)entry.reference * INBOX + place] = posted;
    }
#endif
    Push(task, heaps + (long)slot * task->length, entry);
  }
}

kernel __attribute__((reqd_work_group_size(TILE_ROWS, 1, 1))) void Shortlist(
    KERNEL_PARAMETERS, global const float2* boxes SYMMETRIC_PARAMETERS) {
  local float origin[WIDTH];
  local float8 staged[WIDTH + 1][RUN / 8];  // Times -2; the last row holds the norms.
  local float8 staged_roots[RUN / 8];       // Minus infinity where nothing is posted.
  local int near_index;
  const Task own = task;
  heaps += (long)get_group_id(1) * task.queries * task.length;
  const int item = get_local_id(0);
  const int first_slot = get_group_id(0) * TILE_ROWS * QUERIES;
  const int middle = list[(first_slot + min(first_slot + TILE_ROWS * QUERIES, task.queries)) / 2];
  if (item < WIDTH) origin[item] = query_high[Cell(&own, middle, item)];
  if (item == 0) near_index = -1;
  barrier(CLK_LOCAL_MEM_FENCE);

  float slack = 0;
  for (int column = 0; column < WIDTH; ++column) slack += origin[column] * origin[column];
  slack = FAR_ERROR * slack + FLOOR;
  float rows[QUERIES][WIDTH];
  float norms[QUERIES];
  float roots[QUERIES];
#pragma unroll
  for (int q = 0; q < QUERIES; ++q) {
    const int slot = first_slot + q * TILE_ROWS + item;
    const long cell = Cell(&own, list[min(slot, task.queries - 1)], 0);
    norms[q] = 0;
    roots[q] = slot < task.queries ? heaps[(long)slot * task.length].bound : -INFINITY;
#pragma unroll
    for (int column = 0; column < WIDTH; ++column) {
      const long at = cell + column * TILE_ROWS;
      rows[q][column] = (query_high[at] - origin[column]) + query_low[at];
      norms[q] += rows[q][column] * rows[q][column];
    }
  }
  Pending pending[MOST_PENDING + 8 * QUERIES];
  int pending_count = 0;

#ifdef INBOX
  const int bands = get_num_groups(0);
  for (int index = task.first_step * QUERIES; index < task.last_step * QUERIES; ++index) {
    const int step = index / QUERIES;
    const int tile = (get_group_id(0) + step) % bands * QUERIES + index % QUERIES;
    // A band meets itself, and the one that is half way round, from both sides.
    const bool posts = step > 0 && 2 * step != bands && tile * TILE_ROWS < task.references;
    const float widest_root = posts ? -Least8(-vload8(tile, widest_roots)) : -INFINITY;
#else
  // The work-groups along the second dimension take the tiles in turn, and have heaps of their own.
  for (int index = task.first_step * GROUP_TILES + get_group_id(1);
       index < task.last_step * GROUP_TILES; index += get_num_groups(1)) {
    const int tile = TileAt(&own, homes, middle, index);
    const bool posts = false;
    const float widest_root = -INFINITY;
#endif
    if (tile * TILE_ROWS < task.references) {
      float gaps[QUERIES] = {0};
#pragma unroll
      for (int column = 0; column < WIDTH; ++column) {
        const float2 box = boxes[(long)tile * WIDTH + column] - origin[column];
#pragma unroll
        for (int q = 0; q < QUERIES; ++q) {
          const float gap = rows[q][column] - fmin(fmax(rows[q][column], box.x), box.y);
          gaps[q] += gap * gap;
        }
      }
      bool is_near = false;
#pragma unroll
      for (int q = 0; q < QUERIES; ++q) {
        is_near |= task.share * gaps[q] - (1 - task.share) * norms[q] - slack <
                   fmax(roots[q], widest_root);
      }
      if (is_near) near_index = index;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const bool visit = near_index == index;

    for (int first = tile * TILE_ROWS; first < (tile + 1) * TILE_ROWS; first += RUN) {
      if (RUN < TILE_ROWS) barrier(CLK_LOCAL_MEM_FENCE);
      if (visit && item < RUN) {
        const long cell = Cell(&own, first + item, 0);
        float norm = 0;
#pragma unroll 16
        for (int column = 0; column < WIDTH; ++column) {
          const long at = cell + column * TILE_ROWS;
          const float value = (high[at] - origin[column]) + low[at];
          ((local float*)staged[column])[item] = -2 * value;
          norm += value * value;
        }
        ((local float*)staged[WIDTH])[item] = task.share * norm;
#ifdef INBOX
        ((local float*)staged_roots)[item] = posts ? all_roots[first + item] : -INFINITY;
#else
        ((local float*)staged_roots)[item] = -INFINITY;
#endif
      }
      barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll 1
      for (int run = 0; visit && run < RUN / 8; ++run) {
#ifdef INBOX
        const float widest_in_run = posts ? widest_roots[first / 16 + run / 2] : -INFINITY;
#else
        const float widest_in_run = -INFINITY;
#endif
        float8 sums[QUERIES];
#pragma unroll
        for (int q = 0; q < QUERIES; ++q) sums[q] = staged[WIDTH][run];
#pragma unroll
        for (int column = 0; column < WIDTH; ++column) {
          const float8 references = staged[column][run];
#pragma unroll
          for (int q = 0; q < QUERIES; ++q) sums[q] += rows[q][column] * references;
        }
#pragma unroll
        for (int q = 0; q < QUERIES; ++q) {
          const float own_part = task.share * norms[q] - slack;
          if (!(Least8(sums[q]) + own_part < fmax(roots[q], widest_in_run))) continue;
          const float8 bounds = sums[q] + own_part;
          const float8 limits = fmax(staged_roots[run], roots[q]);
          if (!any(bounds < limits)) continue;
          const int slot = first_slot + q * TILE_ROWS + item;
          float each[2][8];
          vstore8(bounds, 0, each[0]);
          vstore8(limits, 0, each[1]);
#pragma unroll
          for (int i = 0; i < 8; ++i) {
            if (!(each[0][i] < each[1][i])) continue;
            pending[pending_count++] =
                (Pending){{each[0][i], first + 8 * run + i}, posts ? slot : ~slot};
          }
        }
        const bool is_due = run == 0 && index % TILES_PER_HANDOVER == 0;
        if (pending_count < (is_due ? 1 : MOST_PENDING)) continue;
        HandOver(&own, pending, pending_count, list, heaps, query_codes, codes SYMMETRIC_ARGUMENTS);
        pending_count = 0;
#pragma unroll
        for (int q = 0; q < QUERIES; ++q) {
          const int slot = first_slot + q * TILE_ROWS + item;
          if (slot < task.queries) roots[q] = heaps[(long)slot * task.length].bound;
        }
      }
    }
  }
  HandOver(&own, pending, pending_count, list, heaps, query_codes, codes SYMMETRIC_ARGUMENTS);
}

#endif
