#include "core/io/columns/vectors.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "core/resample/generate/arithmetic.h"
#include "core/resample/generate/columns.h"

namespace ballast::resample {
namespace {

// Walks along the entries of a vector.
class Cursor {
 public:
  static constexpr int64_t kEnd = std::numeric_limits<int64_t>::max();

  explicit Cursor(const io::Vector& vector) : vector_(vector) {}

  int64_t index() const { return entry_ < vector_.values.size() ? vector_.index(entry_) : kEnd; }
  // The value at `at`, which is not past index(). Moves beyond it.
  double Take(int64_t at) { return index() == at ? vector_.values[entry_++] : 0; }

 private:
  const io::Vector& vector_;
  size_t entry_ = 0;
};

// Elements are moved as float64, within the range of the type that will hold them.
Arithmetic<double> ArithmeticFor(const arrow::DataType& vector) {
  if (vector.id() == arrow::Type::STRUCT) return {};
  const arrow::DataType& element = *vector.field(0)->type();
  if (element.id() == arrow::Type::HALF_FLOAT) return {.most = kLargestHalfFloat};
  if (element.id() == arrow::Type::FLOAT) return {.most = std::numeric_limits<float>::max()};
  if (!arrow::is_integer(element)) return {};
  const bool is_signed = arrow::is_signed_integer(element);
  const double end = std::ldexp(1.0, element.bit_width() - is_signed);
  return {.most = std::floor(std::nextafter(end, 0)), .least = is_signed ? -end : 0};
}

// Beyond this, float64 skips integers.
constexpr int64_t kExactIntegers = int64_t{1} << std::numeric_limits<double>::digits;

// Makes new vectors, each of which is valid until the next.
class VectorInterpolator {
 public:
  VectorInterpolator(const arrow::DataType& type, const Interpolation& interpolation)
      : math_(ArithmeticFor(type)), first_feature_(interpolation.feature) {
    if (interpolation.domains && !interpolation.domains->AllowAnyNumber())
      domains_ = interpolation.domains.get();
  }

  // Both of these make the vector of origin i.

  io::Vector Step(const io::Vector& base, const io::Vector& neighbor, const Origins& origins,
                  int64_t i) {
    const double step = origins.steps[i];
    const bool neighbors_flags =
        domains_ != nullptr &&
        domains_->TakesNeighborsFlags(origins.bases[i], origins.neighbors[i], step);
    indices_.clear();
    values_.clear();
    const bool sparse = base.sparse && neighbor.sparse;
    const int64_t size = std::max(base.size, neighbor.size);
    if (!sparse) values_.resize(size);
    Cursor from(base);
    Cursor to(neighbor);
    for (int64_t at = 0; (at = std::min(from.index(), to.index())) != Cursor::kEnd;) {
      const double value = StepElement(at, from.Take(at), to.Take(at), step, neighbors_flags);
      if (!sparse) {
        values_[at] = value;
      } else if (value != 0) {
        indices_.push_back(at);
        values_.push_back(value);
      }
    }
    return {.sparse = sparse, .size = size, .indices = indices_, .values = values_};
  }

  io::Vector AddNoise(io::Vector base, const Origins& origins, int64_t i) {
    values_.resize(base.values.size());
    for (size_t entry = 0; entry < values_.size(); ++entry) {
      const int64_t feature = first_feature_ + base.index(entry);
      values_[entry] = AddToElement(feature, base.values[entry], origins.Noise(i, feature));
    }
    base.values = values_;
    return base;
  }

 private:
  double StepElement(int64_t at, double base, double neighbor, double step,
                     bool neighbors_flags) const {
    if (domains_ != nullptr) {
      const Domain& domain = domains_->Of(first_feature_ + at);
      if (domain.is_flag()) return neighbors_flags ? neighbor : base;
      if (const std::optional<double> value = domain.Step(base, neighbor, step)) return *value;
    }
    return math_.Step(base, neighbor, step);
  }

  double AddToElement(int64_t feature, double base, double noise) const {
    if (domains_ != nullptr) {
      const Domain& domain = domains_->Of(feature);
      if (domain.is_flag()) return base;
      if (const std::optional<double> value = domain.Add(base, noise)) return *value;
    }
    return math_.Add(base, noise);
  }

  Arithmetic<double> math_;
  int64_t first_feature_;
  const Domains* domains_ = nullptr;  // Null if any number is allowed.
  std::vector<int32_t> indices_;
  std::vector<double> values_;
};

}  // namespace

absl::Status CheckMovable(const ArrayPtr& cells) {
  const arrow::DataType& type = *cells->type();
  const bool is_list = io::IsVector(type) && type.id() != arrow::Type::STRUCT;
  if (!is_list || !arrow::is_integer(*type.field(0)->type())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const io::VectorColumn lists, io::VectorColumn::Create(cells));
  const auto too_large = [](double value) { return std::abs(value) >= kExactIntegers; };
  for (int64_t row = 0; row < lists.rows(); ++row) {
    if (std::ranges::none_of(lists[row].values, too_large)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("a list holds an integer of magnitude ", kExactIntegers,
                     " or more, which cannot be interpolated exactly; put it in `carry`"));
  }
  return absl::OkStatus();
}

absl::StatusOr<ColumnMaker> MoveVectors(const ParentCells& parents,
                                        const Interpolation& interpolation) {
  std::vector<io::VectorColumn> pieces;
  for (const ArrayPtr& piece : parents.pieces()) {
    RETURN_IF_ERROR(CheckMovable(piece));
    ASSIGN_OR_RETURN(io::VectorColumn cells, io::VectorColumn::Create(piece));
    pieces.push_back(std::move(cells));
  }
  return [parents, pieces = std::move(pieces), interpolation](const Origins& origins) {
    const auto cell_of = [&](int32_t parent) {
      const auto [piece, row] = parents.Locate(parent);
      return pieces[piece].IsNull(row) ? nullptr : &pieces[piece][row];
    };
    io::VectorBuilder builder(parents.type());
    VectorInterpolator interpolator(*parents.type(), interpolation);
    for (int64_t i = 0; i < origins.size(); ++i) {
      const io::Vector* base = cell_of(origins.bases[i]);
      const io::Vector* neighbor = cell_of(origins.neighbors[i]);
      if (base == nullptr) {
        builder.AppendNull();
      } else if (interpolation.by_noise) {
        builder.Append(interpolator.AddNoise(*base, origins, i));
      } else if (neighbor == nullptr) {
        builder.Append(*base);
      } else {
        builder.Append(interpolator.Step(*base, *neighbor, origins, i));
      }
    }
    return builder.Finish();
  };
}

}  // namespace ballast::resample
