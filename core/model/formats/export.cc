#include "core/model/formats/export.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

#include "base/status_macros.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/formats/libsvm/ranges.h"
#include "core/model/formats/onnx/export.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

absl::Status CheckHoldsLabels(ModelFormat format, const Model& model) {
  if (!model.multi_label() || (format != ModelFormat::kLibsvm && format != ModelFormat::kOnnx)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "a multi-label model cannot be written in ", format == ModelFormat::kOnnx ? "ONNX" : "LIBSVM",
      "'s format; keep it in Ballast's own format, or train a model for each label with `label`"));
}

// What someone who prepares rows for the exported model could not guess.
void WarnOfIndices(const Model& model, Runtime& runtime) {
  std::vector<bool> used(model.columns.size());
  if (model.label) used[*model.label] = true;
  for (const auto& column : model.encoding.numeric) used[column.column] = true;
  for (const auto& column : model.encoding.categorical) used[column.column] = true;
  std::vector<std::string> idle;
  for (size_t i = 0; i < used.size(); ++i) {
    if (!used[i]) idle.push_back(model.columns[i]);
  }
  if (!idle.empty()) {
    runtime.Warn(absl::StrCat("the exported model's indices skip ", table::ListOf(idle),
                              "; leave those columns out of the rows that it predicts"));
  }
  if (UsesIndexZero(model)) {
    runtime.Warn(
        "the model's indices start at 0, as its training rows' did; most files start at 1");
  }
}

}  // namespace

absl::Status CheckHolds(ModelFormat format, const Model& model) {
  RETURN_IF_ERROR(CheckHoldsLabels(format, model));
  const std::vector<std::string> losses = LibsvmLosses(model);
  if (format != ModelFormat::kLibsvm || losses.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "LIBSVM's format cannot hold the whole model: it would lose ",
      absl::StrJoin(losses, ", and "),
      ". Keep the model in Ballast's own format, or export it with `bare` to leave that out"));
}

absl::StatusOr<std::string> Export(const Model& model, const ExportOptions& options,
                                   Runtime& runtime) {
  if (options.format == ModelFormat::kBallast) return SerializeModel(model);
  RETURN_IF_ERROR(CheckHoldsLabels(options.format, model));
  if (options.format == ModelFormat::kOnnx) return SerializeOnnx(model, runtime);
  if (options.format == ModelFormat::kLibsvmRanges) {
    ASSIGN_OR_RETURN(const Ranges ranges, RangesOf(model));
    return SerializeRanges(ranges);
  }
  if (!options.bare) RETURN_IF_ERROR(CheckHolds(options.format, model));
  for (const std::string& loss : LibsvmLosses(model)) {
    runtime.Warn("the exported model has lost " + loss);
  }
  WarnOfIndices(model, runtime);
  return SerializeLibsvmModel(model);
}

absl::Status Export(const Model& model, const ExportOptions& options, Runtime& runtime,
                    const FileSink& sink) {
  if (options.format == ModelFormat::kBallast) return WriteModel(model, sink);
  ASSIGN_OR_RETURN(const std::string file, Export(model, options, runtime));
  return sink(file);
}

}  // namespace ballast::model
