// The decomposition solver's rows, and the form in which a device holds them for a problem.

#pragma once

#include <compare>
#include <map>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

#include "core/svm/precision.h"
#include "kernels/device.h"
#include "kernels/matrix.h"
#include "kernels/svm/ops.h"

namespace ballast::svm {

struct RowForm {
  auto operator<=>(const RowForm&) const = default;

  kernels::Precision precision = kernels::Precision::kFloat32;
  // If not 0, the outliers are moved nearer, which keeps the kernel values for this gamma.
  double gamma = 0;
};

inline constexpr RowForm kWideRows = {kernels::Precision::kFloat64};

// Keeps one form on the device from one call to the next.
class SolverRows {
 public:
  // What `parts` view must outlive this.
  SolverRows(kernels::Context& context, std::span<const kernels::MatrixView> parts,
             kernels::KernelKind kind)
      : context_(context), given_(parts, kind, context.pool()) {}

  // The fastest form whose noise a solver of that tolerance can bear. Errors are those of Accuracy.
  absl::StatusOr<RowForm> Choose(const kernels::KernelFunction& kernel,
                                 const Magnitudes& magnitudes, double tolerance);
  // The float32 form with the least noise.
  RowForm BestSingle(const kernels::KernelFunction& kernel);

  // These take a form that this has returned, or kWideRows.
  const kernels::SvmRows& In(const RowForm& form) const;
  Accuracy AccuracyOf(const RowForm& form) const { return {In(form), context_.device()}; }
  // The result lasts until another form is loaded.
  absl::StatusOr<kernels::ResidentRows*> Load(const RowForm& form);

  // The form that was loaded last.
  const RowForm& loaded() const { return loaded_; }

 private:
  kernels::Context& context_;
  const kernels::SvmRows given_;
  // By gamma. An entry is null if the rows have no outliers.
  std::map<double, std::unique_ptr<kernels::SvmRows>> narrowed_;
  RowForm loaded_;
  std::unique_ptr<kernels::ResidentRows> resident_;
};

}  // namespace ballast::svm
