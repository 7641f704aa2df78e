// These functions read and write LIBSVM's model file. docs/reference/libsvm.md says what it can
// hold.

#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "core/model/model.h"

namespace ballast::model {

// These are the file's names for each svm::Type and each svm::KernelKind, in their order.
inline constexpr std::array<std::string_view, 5> kLibsvmTypes = {"c_svc", "nu_svc", "one_class",
                                                                 "epsilon_svr", "nu_svr"};
inline constexpr std::array<std::string_view, 5> kLibsvmKernels = {"linear", "polynomial", "rbf",
                                                                   "sigmoid", "precomputed"};

// Returns whether the bytes start as such a file does.
bool LooksLikeLibsvmModel(std::string_view bytes);

// Accepts any bytes, and returns only a model that is safe to predict with. Otherwise it returns
// InvalidArgument, which names the line. Its memory use is proportional to the input's size.
absl::StatusOr<Model> ParseLibsvmModel(std::string_view bytes);

// Returns the parts of the model that the file cannot hold, each as a phrase such as "its scaling".
std::vector<std::string> LibsvmLosses(const Model& model);

// Returns the file, without those parts. Every number reads back as the same bits.
std::string SerializeLibsvmModel(const Model& model);

// Returns the index that feature 0 has in the file. Sparse vectors keep their own indices, and
// other features count from 1.
int FirstLibsvmIndex(const Model& model);

// Returns whether a support vector has a feature of index 0 in the file.
bool UsesIndexZero(const Model& model);

}  // namespace ballast::model
