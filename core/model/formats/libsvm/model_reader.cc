#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/formats/libsvm/lines.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/precomputed.h"

namespace ballast::model {
namespace {

using svm::KernelKind;

constexpr int64_t kLeastInt = std::numeric_limits<int32_t>::min();
constexpr int64_t kMostInt = std::numeric_limits<int32_t>::max();

absl::Status Inconsistent(std::string_view how) {
  return absl::InvalidArgumentError(absl::StrCat("the model file is inconsistent: ", how));
}

class Reader {
 public:
  explicit Reader(std::string_view bytes) : lines_(bytes, "the model file") {}

  absl::StatusOr<Model> Read() && {
    RETURN_IF_ERROR(ReadHeader());
    RETURN_IF_ERROR(CheckHeader());
    for (int64_t row = 0; row < total_; ++row) RETURN_IF_ERROR(ReadVector());
    if (lines_.HasNext()) return Inconsistent("it has more support vectors than total_sv says");
    RETURN_IF_ERROR(Assemble());
    if (absl::Status status = Validate(model_); !status.ok()) return Inconsistent(status.message());
    return std::move(model_);
  }

 private:
  absl::Status ReadHeader() {
    while (true) {
      RETURN_IF_ERROR(lines_.Next());
      const std::string_view key = lines_.Word();
      if (key == "SV") return lines_.End();
      if (!keys_.insert(key).second) return lines_.Damaged(Quoted(key) + " comes twice");
      RETURN_IF_ERROR(ReadEntry(key));
      RETURN_IF_ERROR(lines_.End());
    }
  }

  absl::Status ReadEntry(std::string_view key) {
    svm::Machine& machine = model_.machine;
    if (key == "svm_type") return ReadName(kLibsvmTypes, machine.type);
    if (key == "kernel_type") return ReadName(kLibsvmKernels, machine.kernel.kind);
    if (key == "degree")
      return Set(lines_.Whole(lines_.Word(), 0, kMostInt), machine.kernel.degree);
    if (key == "gamma") return Set(lines_.Finite(lines_.Word()), machine.kernel.gamma);
    if (key == "coef0") return Set(lines_.Finite(lines_.Word()), machine.kernel.coef0);
    if (key == "nr_class") return Set(lines_.Whole(lines_.Word(), 1, svm::kMaxClasses), classes_);
    if (key == "total_sv") return Set(lines_.Whole(lines_.Word(), 0, kMostInt), total_);
    if (key == "rho") return ReadNumbers(machine.rho);
    if (key == "probA") return ReadNumbers(machine.prob_a);
    if (key == "probB") return ReadNumbers(machine.prob_b);
    if (key == "prob_density_marks") return ReadNumbers(machine.density_marks);
    if (key == "label") return ReadWholes(kLeastInt, labels_);
    if (key == "nr_sv") return ReadWholes(0, machine.support_counts);
    return lines_.Damaged(Quoted(key) + " is not a key of LIBSVM's model format");
  }

  template <typename From, typename To>
  static absl::Status Set(const absl::StatusOr<From>& value, To& to) {
    if (value.ok()) to = *value;
    return value.status();
  }

  template <typename Enum>
  absl::Status ReadName(std::span<const std::string_view> names, Enum& value) {
    const std::string_view word = lines_.Word();
    const auto found = std::ranges::find(names, word);
    if (found == names.end())
      return lines_.Damaged(Quoted(word) + " is not a type that LIBSVM knows");
    value = static_cast<Enum>(found - names.begin());
    return absl::OkStatus();
  }

  absl::Status ReadNumbers(std::vector<double>& numbers) {
    for (auto word = lines_.Word(); !word.empty(); word = lines_.Word()) {
      RETURN_IF_ERROR(Set(lines_.Finite(word), numbers.emplace_back()));
    }
    return absl::OkStatus();
  }

  absl::Status ReadWholes(int64_t least, std::vector<int64_t>& numbers) {
    for (auto word = lines_.Word(); !word.empty(); word = lines_.Word()) {
      RETURN_IF_ERROR(Set(lines_.Whole(word, least, kMostInt), numbers.emplace_back()));
    }
    return absl::OkStatus();
  }

  absl::Status CheckHeader() const {
    const KernelKind kind = model_.machine.kernel.kind;
    const bool classifies = svm::IsClassifier(model_.machine.type);
    const bool has_coef0 = kind == KernelKind::kPolynomial || kind == KernelKind::kSigmoid;
    const std::pair<std::string_view, bool> needs[] = {
        {"svm_type", true},    {"kernel_type", true},
        {"nr_class", true},    {"total_sv", true},
        {"rho", true},         {"label", classifies},
        {"nr_sv", classifies}, {"degree", kind == KernelKind::kPolynomial},
        {"coef0", has_coef0},  {"gamma", has_coef0 || kind == KernelKind::kRbf}};
    for (const auto& [key, needed] : needs) {
      if (needed && !keys_.contains(key)) return Inconsistent(absl::StrCat("it lacks ", key));
    }
    const bool fits = classifies ? std::ssize(labels_) == classes_ : classes_ == 2;
    return fits ? absl::OkStatus() : Inconsistent("nr_class does not match its type or its labels");
  }

  absl::Status ReadVector() {
    RETURN_IF_ERROR(lines_.Next());
    for (int c = 1; c < classes_; ++c) {
      RETURN_IF_ERROR(Set(lines_.Finite(lines_.Word()), coefficients_.emplace_back()));
    }
    int64_t index = -1;
    for (auto word = lines_.Word(); !word.empty(); word = lines_.Word()) {
      const size_t colon = word.find(':');
      if (colon == std::string_view::npos) {
        return lines_.Damaged(Quoted(word) + " is not index:value");
      }
      ASSIGN_OR_RETURN(index,
                       lines_.Whole(word.substr(0, colon), index + 1, table::kMaxFeatures - 1));
      RETURN_IF_ERROR(Set(lines_.Finite(word.substr(colon + 1)), values_.emplace_back()));
      columns_.push_back(index);
    }
    width_ = std::max(width_, index + 1);
    starts_.push_back(values_.size());
    return absl::OkStatus();
  }

  absl::Status Assemble() {
    svm::Machine& machine = model_.machine;
    if (svm::IsClassifier(machine.type)) {
      for (const int64_t label : labels_) model_.classes.Add(absl::StrCat(label));
      if (model_.classes.size() != classes_) return Inconsistent("it lists a label twice");
    } else {
      machine.support_counts = {total_};
      if (machine.type == svm::Type::kOneClass) model_.classes = OneClassLabels();
    }
    model_.label_type = svm::IsRegressor(machine.type) ? arrow::float64() : arrow::int64();
    machine.coefficients.resize(coefficients_.size());
    for (size_t i = 0; i < coefficients_.size(); ++i) {
      machine.coefficients[i % (classes_ - 1) * total_ + i / (classes_ - 1)] = coefficients_[i];
    }
    AssembleVectors();
    model_.encoding = {.numeric = {{.column = 1, .is_vector = true, .width = width_}},
                       .sparse = true};
    return absl::OkStatus();
  }

  void AssembleVectors() {
    table::Matrix::Values values =
        std::ranges::all_of(values_, table::FitsFloat32)
            ? table::Matrix::Values(Buffer<float>(values_.begin(), values_.end()))
            : table::Matrix::Values(std::move(values_));
    model_.support_vectors = {std::move(values), std::move(columns_), std::move(starts_), width_};
    if (!model_.precomputed()) return;
    Buffer<double> serials = FirstColumn(model_.support_vectors.view());
    for (const double serial : serials) {
      if (IsSerial(serial, table::kMaxFeatures - 1)) width_ = std::max<int64_t>(width_, serial + 1);
    }
    model_.support_vectors = {std::move(serials), total_, 1};
    model_.serial_first = true;
  }

  Lines lines_;
  Model model_ = {.columns = {"label", "features"}, .imported = true, .label = 0};
  std::set<std::string_view> keys_;
  int classes_ = 0;
  int64_t total_ = 0;
  std::vector<int64_t> labels_;

  std::vector<double> coefficients_;  // Vector by vector.
  Buffer<double> values_;
  Buffer<int32_t> columns_;
  Buffer<int64_t> starts_ = Buffer<int64_t>(1, 0);
  int64_t width_ = 1;
};

}  // namespace

bool LooksLikeLibsvmModel(std::string_view bytes) {
  constexpr std::string_view kFirstKey = "svm_type";
  bytes = absl::StripLeadingAsciiWhitespace(bytes);
  return !bytes.empty() && (bytes.starts_with(kFirstKey) || kFirstKey.starts_with(bytes));
}

absl::StatusOr<Model> ParseLibsvmModel(std::string_view bytes) { return Reader(bytes).Read(); }

}  // namespace ballast::model
