// LIBSVM's model file. docs/reference/libsvm.md says what it can hold.

#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/model.h"

namespace ballast::model {

// What the file calls each svm::Type and each svm::KernelKind, in their order.
inline constexpr std::array<std::string_view, 5> kLibsvmTypes = {"c_svc", "nu_svc", "one_class",
                                                                 "epsilon_svr", "nu_svr"};
inline constexpr std::array<std::string_view, 5> kLibsvmKernels = {"linear", "polynomial", "rbf",
                                                                   "sigmoid", "precomputed"};

// Whether the bytes start as such a file does.
bool LooksLikeLibsvmModel(std::string_view bytes);

// Takes any bytes, and returns only a model that is safe to predict with, in memory that follows
// their size. Otherwise InvalidArgument, which names the line.
absl::StatusOr<Model> ParseLibsvmModel(std::string_view bytes);

// What the model has that the file cannot hold, each as a phrase such as "its scaling".
std::vector<std::string> LibsvmLosses(const Model& model);

// The file, less those losses. Every number reads back as the same bits.
std::string SerializeLibsvmModel(const Model& model);

// The index that feature 0 has there: sparse vectors keep their own, and the rest count from 1.
int FirstLibsvmIndex(const Model& model);

// Whether a support vector has a feature of index 0 there.
bool UsesIndexZero(const Model& model);

}  // namespace ballast::model
