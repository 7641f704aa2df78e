#include "core/model/export.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/status_macros.h"
#include "core/model/libsvm/model_text.h"
#include "core/model/libsvm/ranges.h"
#include "core/model/model_file.h"
#include "core/model/onnx/export.h"

namespace ballast::model {

absl::Status CheckHolds(Format format, const Model& model) {
  const std::vector<std::string> losses = LibsvmLosses(model);
  if (format != Format::kLibsvm || losses.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "LIBSVM's format cannot hold the whole model: it would lose ",
      absl::StrJoin(losses, ", and "),
      ". Use `ballast train` and its own format, or `ballast export --bare` to leave that out"));
}

absl::StatusOr<std::string> Export(const Model& model, const ExportOptions& options,
                                   Runtime& runtime) {
  if (options.format == Format::kBallast) return SerializeModel(model);
  if (options.format == Format::kOnnx) return SerializeOnnx(model, runtime);
  if (options.format == Format::kLibsvmRanges) {
    ASSIGN_OR_RETURN(const Ranges ranges, RangesOf(model));
    return SerializeRanges(ranges);
  }
  if (!options.bare) RETURN_IF_ERROR(CheckHolds(options.format, model));
  for (const std::string& loss : LibsvmLosses(model)) {
    runtime.Warn("the exported model has lost " + loss);
  }
  return SerializeLibsvmModel(model);
}

}  // namespace ballast::model
