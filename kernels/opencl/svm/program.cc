#include "kernels/opencl/svm/program.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

#include "kernels/svm/kernel_function.h"
#include "kernels/svm/round.h"

namespace ballast::kernels::opencl::svm {
namespace {

static_assert(kSide * kSide == kGroup && kTile * kChunk == kGroup * kPack);

// clang-format off
constexpr std::string_view kSource =
#include "kernels/opencl/svm/numbers.cl.inc"
#include "kernels/opencl/svm/state.cl.inc"
#include "kernels/opencl/svm/kernel_values.cl.inc"
#include "kernels/opencl/svm/choose.cl.inc"
#include "kernels/opencl/svm/solve.cl.inc"
    ;
// NOLINTBEGIN(readability-duplicate-include): both programs begin with the same text.
constexpr std::string_view kAlgebraSource =
#include "kernels/opencl/svm/numbers.cl.inc"
#include "kernels/opencl/svm/state.cl.inc"
#include "kernels/opencl/svm/kernel_values.cl.inc"
#include "kernels/opencl/svm/algebra.cl.inc"
    ;
// NOLINTEND(readability-duplicate-include)
// clang-format on

std::string Options(Layout layout, bool pairs) {
  const std::initializer_list<std::pair<const char*, double>> constants = {
      {"PAIRS", pairs},
      {"WIDE_VALUES", layout != Layout::kFloats},
      {"SPARSE", layout == Layout::kSparse},
      {"SET", SetCapacity(layout)},
      {"GROUP", kGroup},
      {"SOLVE_GROUP", SolveGroup(layout)},
      {"SLOTS", kSlots},
      {"TILE", kTile},
      {"SIDE", kSide},
      {"LANES", kLanes},
      {"CHUNK", kChunk},
      {"PACK", kPack},
      {"PROBLEM_BYTES", ProblemBytes(layout)},
      {"LINEAR", static_cast<int>(KernelKind::kLinear)},
      {"RBF", static_cast<int>(KernelKind::kRbf)},
      {"SIGMOID", static_cast<int>(KernelKind::kSigmoid)},
      {"PRECOMPUTED", static_cast<int>(KernelKind::kPrecomputed)},
      {"CAN_RISE", kCanRise},
      {"CAN_FALL", kCanFall},
      {"MOST_STEPS", kMaxStepsPerRound},
      {"LEAST_CURVATURE", kLeastCurvature},
      {"LEAST_RELAXED_SIZE", kLeastRelaxedSize},
      {"OVERSHOOT_PER_LIKENESS", kOvershootPerLikeness},
      {"MOST_OVERSHOOT", kMostOvershoot},
      {"EARLY_STEPS", kEarlySteps},
      {"EARLY_SHARE_OF_GAP", kEarlyShareOfGap},
      {"LATE_SHARE_OF_GAP", kLateShareOfGap},
      {"SHARE_OF_TOLERANCE", kShareOfTolerance}};
  std::string options = pairs ? "-cl-single-precision-constant" : "";
  for (const auto& [name, value] : constants) absl::StrAppend(&options, " -D", name, "=", value);
  return options;
}

}  // namespace

absl::Status DownloadWide(Queue& queue, const DeviceBuffer& from, std::span<double> to) {
  RETURN_IF_ERROR(queue.Download(from, to.size(), to.data()));
  const WideFormat format = FormatOf(queue);
  for (double& number : to) number = format.Decode(number);
  return absl::OkStatus();
}

absl::StatusOr<Kernel> MakeKernel(Queue& queue, Layout layout, const char* name) {
  return queue.MakeKernel(kSource, Options(layout, FormatOf(queue).pairs()), name);
}

absl::StatusOr<Kernel> MakeAlgebraKernel(Queue& queue, Layout layout, const char* name) {
  return queue.MakeKernel(kAlgebraSource, Options(layout, FormatOf(queue).pairs()), name);
}

}  // namespace ballast::kernels::opencl::svm
