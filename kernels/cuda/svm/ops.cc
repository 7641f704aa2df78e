#include "kernels/cuda/svm/ops.h"

namespace ballast::kernels::cuda {
namespace {

class Ops final : public SvmOps {
 public:
  SvmFootprint Footprint(const SvmRows& /*rows*/, Precision /*precision*/,
                         int64_t /*largest_problem*/) const override {
    return {};
  }
  absl::StatusOr<std::unique_ptr<ResidentRows>> Load(const SvmRows& /*rows*/,
                                                     Precision /*precision*/) override {
    return absl::UnimplementedError("support vector machines run on the CPU only");
  }
};

}  // namespace

std::unique_ptr<SvmOps> MakeSvmOps(Stream& /*stream*/) { return std::make_unique<Ops>(); }

}  // namespace ballast::kernels::cuda
