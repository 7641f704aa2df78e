// Sums of RBF kernel values over short rows of halves, on Hopper's warpgroup product.
//
// One block stays on each multiprocessor and takes the targets of the tasks in turn. Each of its
// summing warpgroups keeps 64 targets in registers, while one more gathers the terms, 128 at a
// time, into a ring of slots in shared memory. A warpgroup waits for its products and then takes
// their exponentials, so the others keep the tensor cores busy meanwhile.
//
// The rows are those of half_tile.cuh, taken 16 columns at a step. The last four columns of the
// last step are padding, and here they carry the norms: a target has (-a, -b, 1024, 1) and a term
// (1024, 1, -a, -b), where 1024 a + b is half of its squared length. The products of the high parts
// come first, and give minus half of their squared distance exactly. So nothing large is left to
// cancel when the three products with a low part join the same sum.

#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <numbers>

#include "base/arithmetic.h"
#include "kernels/cuda/hopper.cuh"
#include "kernels/cuda/svm/block.cuh"
#include "kernels/cuda/svm/early_start.cuh"
#include "kernels/cuda/svm/launch.h"

namespace ballast::kernels::cuda::svm {
namespace {

constexpr int kStep = 16;
constexpr int kNormColumns = 4;
constexpr int kGroupWarps = 4;
constexpr int kSummingGroups = 3;
constexpr int kSummingWarps = kSummingGroups * kGroupWarps;
constexpr int kThreads = (kSummingWarps + kGroupWarps) * kWarp;
constexpr int kBlockTargets = kSummingGroups * kWarpgroupRows;
constexpr int kSlots = 4;

template <int kSteps>
struct Slot {
  uint4 parts[2][2 * kSteps][kOperandRows];  // High and low, each as OperandAt describes.
  // A lane's weights for 16 terms lie together.
  float4 weights[kOperandRows / 16][4];
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

constexpr int kHigh = 0;
constexpr int kLow = 1;
constexpr float kNormFactor = 1024;

// What one lane of a quad holds of a row: four halves of each part and step.
template <int kSteps>
struct Quarter {
  uint2 parts[2][kSteps];
};

__device__ uint32_t TwoHalves(float first, float second) {
  const half2 both = __floats2half2_rn(first, second);
  return reinterpret_cast<const uint32_t&>(both);
}

// The -a and -b of a norm. They are exact for a multiple of 1/2 up to 2^21.
__device__ uint32_t SplitNorm(float norm) {
  const float a = __half2float(__float2half(norm / kNormFactor));
  return TwoHalves(-a, kNormFactor * a - norm);
}

template <int kSteps, bool kTerm>
__device__ __forceinline__ Quarter<kSteps> LoadQuarter(const DeviceRows& rows, int32_t row) {
  constexpr int kLoadsPerPart = 4;
  const uint4* from = static_cast<const uint4*>(rows.values) + row * (rows.pitch / 4) + Lane() % 4;
  Quarter<kSteps> quarter;
#pragma unroll
  for (int step = 0; step < kSteps; step += 2) {
#pragma unroll
    for (int part = 0; part < 2; ++part) {
      const bool stored = step + 1 < kSteps || step * kStep < rows.pitch;
      const uint4 both = stored ? __ldg(from + (step + part) * kLoadsPerPart) : uint4{};
      quarter.parts[part][step] = {both.x, both.y};
      if (step + 1 < kSteps) quarter.parts[part][step + 1] = {both.z, both.w};
    }
  }
  const float2 norm = __ldg(rows.half_norms + row);
  if (Lane() % 4 == 3) {
    const uint32_t factors = TwoHalves(kNormFactor, 1);
    const uint32_t high = SplitNorm(norm.x);
    const uint32_t low = SplitNorm(norm.y);
    quarter.parts[kHigh][kSteps - 1] = kTerm ? uint2{factors, high} : uint2{high, factors};
    quarter.parts[kLow][kSteps - 1] = kTerm ? uint2{0, low} : uint2{low, 0};
  }
  return quarter;
}

// Calls `function(task, first_target)` for each share of the work that falls to this block.
template <typename Function>
__device__ __forceinline__ void ForEachShare(const SumTasks& tasks, const Function& function) {
  const uint32_t shares = (tasks.most_targets + kBlockTargets - 1) / kBlockTargets;
  uint32_t share = blockIdx.x;
  for (uint32_t index = share / shares; index < tasks.count; index += share / shares) {
    share %= shares;
    const SumTask& task = tasks[index];
    const int first = share * kBlockTargets;
    if (first < task.target_count && task.term_count > 0) function(task, first);
    share += gridDim.x;
  }
}

template <int kSteps>
struct Ring {
  Slot<kSteps>* slots;
  AsyncBarrier* filled;
  AsyncBarrier* emptied;
  unsigned turn = 0;
};

// The gathering runs ahead of the sums, so it also brings their targets into the cache.
__device__ __forceinline__ void Prefetch(const DeviceRows& rows, const SumTask& task, int first) {
#pragma unroll
  for (int at = 0; at < kBlockTargets; at += kOperandRows) {
    const int own = min(at + static_cast<int>(threadIdx.x % kOperandRows), kBlockTargets - 1);
    const int32_t row = __ldg(task.targets + min(first + own, task.target_count - 1));
    const float* values = static_cast<const float*>(rows.values) + row * rows.pitch;
    for (int c = 0; c < rows.pitch; c += kChunk) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(values + c));
    }
    asm volatile("prefetch.global.L2 [%0];" ::"l"(rows.half_norms + row));
  }
}

// Each warp gathers 32 of a slot's terms. The last term stands in, with no weight, for any beyond.
template <int kSteps>
__device__ __forceinline__ void Gather(const DeviceRows& rows, const SumTask& task,
                                       Ring<kSteps>& ring) {
  const int own = threadIdx.x % kOperandRows;
  const int count = task.term_count;
  const int32_t* terms = task.terms;
  const float* weights = static_cast<const float*>(task.weights);
  int32_t next = __ldg(terms + min(own, count - 1));
  for (int term = own; term - own < count; term += kOperandRows, ++ring.turn) {
    Quarter<kSteps> quarters[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      quarters[i] = LoadQuarter<kSteps, true>(rows, FromLane(next, 8 * i + Lane() / 4));
    }
    const float weight = term < count ? __ldg(weights + term) : 0;
    next = __ldg(terms + min(term + kOperandRows, count - 1));

    const unsigned index = ring.turn % kSlots;
    if (ring.turn >= kSlots) ring.emptied[index].Wait(ring.turn / kSlots - 1);
    Slot<kSteps>& slot = ring.slots[index];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int part = 0; part < 2; ++part) {
#pragma unroll
        for (int vector = 0; vector < 2 * kSteps; ++vector) {
          const uint2 words = quarters[i].parts[part][vector / 2];
          uint4* eight_rows = &slot.parts[part][vector][own - Lane() + 8 * i];
          reinterpret_cast<uint32_t*>(eight_rows)[Lane()] = vector % 2 == 0 ? words.x : words.y;
        }
      }
    }
    reinterpret_cast<float*>(&slot.weights[own / 16][own % 8 / 2])[own / 8 % 2 * 2 + own % 2] =
        weight;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    ring.filled[index].Arrive();
  }
}

// The summing warpgroups take turns at the tensor cores. If they shared them, they would all finish
// at once, and leave them idle. Barrier 0 is the block's.
__device__ __forceinline__ void AwaitTurn(int group) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(2 * kGroupWarps * kWarp) : "memory");
}
__device__ __forceinline__ void PassTurn(int group) {
  const int next = group + 1 == kSummingGroups ? 0 : group + 1;
  asm volatile("bar.arrive %0, %1;" ::"r"(1 + next), "n"(2 * kGroupWarps * kWarp) : "memory");
}

// Leaves minus half of the squared distances from a lane's two targets to a slot's terms.
template <int kSteps>
__device__ __forceinline__ void Multiply(const Quarter<kSteps> (&targets)[2], uint64_t terms,
                                         int group, float (&results)[64]) {
  AwaitTurn(group);
  BeginProducts();
#pragma unroll
  for (int product = 0; product < 4 * kSteps; ++product) {
    const int step = product % kSteps;
    const uint2 upper = targets[0].parts[product / kSteps % 2][step];
    const uint2 lower = targets[1].parts[product / kSteps % 2][step];
    const int vector = 2 * (product / kSteps / 2 * kSteps + step);
    asm volatile("{\n.reg .pred add;\nsetp.ne.b32 add, %69, 0;\n" BALLAST_PRODUCT_INTO_RESULTS
                 ", {%64, %65, %66, %67}, %68, add, 1, 1, 0;\n}"
                 : BALLAST_RESULTS(results)
                 : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y),
                   "l"(terms + vector * kOperandRows), "r"(product));
  }
  AwaitProducts(results);
  PassTurn(group);
}

__device__ __forceinline__ float PowerOf2(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

// A sum and what its rounding has lost. A double would wait for the tensor cores, whose queue it
// shares.
struct CompensatedSum {
  __device__ void Add(float term) {
    const float sum = rounded + term;
    const float part = sum - rounded;
    lost += (rounded - (sum - part)) + (term - part);
    rounded = sum;
  }

  float rounded = 0;
  float lost = 0;
};

// A lane adds 16 products in a float, and then two of those. All longer sums are compensated.
template <int kSteps>
__device__ __forceinline__ void Sum(const DeviceRows& rows, const SumTask& task, int first,
                                    int group, Ring<kSteps>& ring) {
  const int own = first + Warp() * 16 + Lane() / 4;
  const int count = task.target_count;
  double* const totals = task.sums;
  Quarter<kSteps> targets[2];
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    targets[i] =
        LoadQuarter<kSteps, false>(rows, __ldg(task.targets + min(own + 8 * i, count - 1)));
  }
  const float scale = 2 * std::numbers::log2e * task.kernel.gamma * rows.unit * rows.unit;
  CompensatedSum sums[2];
  for (int left = FromLane(task.term_count, 0); left > 0; left -= kOperandRows, ++ring.turn) {
    const unsigned index = ring.turn % kSlots;
    const Slot<kSteps>& slot = ring.slots[index];
    ring.filled[index].Wait(ring.turn / kSlots);
    float results[64];
    Multiply(targets, OperandAt(slot.parts[kHigh][0]), group, results);
    float products[2][2] = {};
#pragma unroll
    for (int at = 0; at < 64; at += 8) {
      const float4 four = slot.weights[at / 8][Lane() % 4];
      const float weights[2][2] = {{four.x, four.y}, {four.z, four.w}};
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        float& product = products[i / 2 % 2][i % 2];
        product = fmaf(weights[i / 4][i % 2], PowerOf2(scale * results[at + i]), product);
      }
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) sums[i].Add(products[i][0] + products[i][1]);
    __syncwarp();
    if (Lane() == 0) ring.emptied[index].Arrive();
  }
  __builtin_assume(__isGlobal(totals));
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const double sum = SumOfLanes<4>(double{sums[i].rounded} + sums[i].lost);
    // No other thread adds here, but this need not wait.
    if (Lane() % 4 == 0 && own + 8 * i < count) atomicAdd(totals + own + 8 * i, sum);
  }
}

#endif

template <int kSteps>
__global__ void __launch_bounds__(kThreads, 1)
    HopperSumKernel(const __grid_constant__ DeviceRows rows,
                    const __grid_constant__ SumTasks tasks) {
  AwaitPreviousKernel();
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  extern __shared__ __align__(128) uint4 memory[];
  __shared__ AsyncBarrier filled[kSlots], emptied[kSlots];
  if (threadIdx.x < kSlots) {
    filled[threadIdx.x].Start(kOperandRows);
    emptied[threadIdx.x].Start(kSummingWarps);
  }
  __syncthreads();
  Ring<kSteps> ring = {reinterpret_cast<Slot<kSteps>*>(memory), filled, emptied};
  // The shuffle lets the compiler see that a warp agrees, and keep operands in uniform registers.
  const int group = FromLane(Warp(), 0) / kGroupWarps;
  if (group == kSummingGroups) {
    ForEachShare(tasks, [&](const SumTask& task, int first) {
      Prefetch(rows, task, first);
      Gather(rows, task, ring);
    });
  } else {
    if (group == kSummingGroups - 1) PassTurn(group);
    ForEachShare(tasks,
                 [&](const SumTask& task, int first) { Sum(rows, task, first, group, ring); });
  }
#endif
}

template <int kSteps>
bool Launch(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks) {
  constexpr int kBytes = kSlots * sizeof(Slot<kSteps>);
  cudaFuncAttributes attributes;
  // The kernel is empty, and so has no barriers, in the code for every other target.
  if (cudaFuncGetAttributes(&attributes, HopperSumKernel<kSteps>) != cudaSuccess ||
      attributes.sharedSizeBytes == 0) {
    return false;
  }
  cudaFuncSetAttribute(HopperSumKernel<kSteps>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                       kBytes);
  const int64_t shares = tasks.count * CeilDiv(tasks.most_targets, kBlockTargets);
  LaunchEarly(HopperSumKernel<kSteps>, std::min<int64_t>(shares, launcher.processors), kThreads,
              kBytes, launcher, rows, tasks);
  return true;
}

}  // namespace

bool AddSumsOnHopper(const Launcher& launcher, const DeviceRows& rows, const SumTasks& tasks) {
  constexpr std::array kLaunchers = {Launch<1>, Launch<2>, Launch<3>, Launch<4>};
  const int64_t steps = CeilDiv(rows.columns + kNormColumns, kStep);
  return UsesFloats(rows.layout) && rows.distances && steps <= kLaunchers.size() &&
         kLaunchers[steps - 1](launcher, rows, tasks);
}

}  // namespace ballast::kernels::cuda::svm
