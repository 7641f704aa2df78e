#include "kernels/opencl/svm/ops.h"

namespace ballast::kernels::opencl {
namespace {

class RefusingSvmOps final : public SvmOps {
 public:
  SvmFootprint Footprint(const SvmRows& /*rows*/, Precision /*precision*/,
                         int64_t /*largest_problem*/) const override {
    return {.per_problem = 1};
  }

  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& /*rows*/,
                                                     Precision /*precision*/) override {
    return absl::FailedPreconditionError("support vector machines need a CUDA or CPU device");
  }
};

}  // namespace

std::unique_ptr<SvmOps> MakeSvmOps(Queue& /*queue*/) { return std::make_unique<RefusingSvmOps>(); }

}  // namespace ballast::kernels::opencl
