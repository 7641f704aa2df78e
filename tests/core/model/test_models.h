#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "core/io/source.h"
#include "core/model/predict/predict.h"
#include "core/model/train/train.h"

namespace ballast::model {

using SourcePointer = std::shared_ptr<const io::Source>;

// Has an identifier, a number with a missing cell, a category and a second number. "no" has small
// sizes, "yes" large ones, and "maybe" is green.
inline constexpr char kMixedTable[] =
    "id,size,colour,answer,weight\n"
    "1,1.5,red,no,10\n"
    "2,2.5,blue,no,11\n"
    "3,8.5,red,yes,12\n"
    "4,9.5,blue,yes,10\n"
    "5,,green,maybe,11\n"
    "6,5.5,green,maybe,12\n";

SourcePointer Csv(const std::string& text);
SourcePointer Libsvm(const std::string& text);

// Both run on the CPU.
absl::StatusOr<TrainResult> TrainOn(const SourcePointer& source, const TrainOptions& options = {});
absl::StatusOr<PredictResult> PredictOn(const Model& model, const SourcePointer& source);

Model MixedModel();

// The predictions as text.
std::vector<std::string> Labels(const PredictResult& result);
std::vector<double> Decisions(const PredictResult& result, int pair = 0);

}  // namespace ballast::model
