#include "core/table/numbers.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/array/array_binary.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/builder_binary.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/compute/cast.h"
#include "arrow/type.h"
#include "arrow/util/bit_util.h"
#include "arrow/util/decimal.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/io/text/amounts.h"
#include "core/resample/generate/arithmetic.h"
#include "core/resample/generate/columns.h"

namespace ballast::resample {
namespace {

// Bases come in order, but neighbours are anywhere, so they are fetched this far ahead.
constexpr int64_t kRowsAhead = 48;

// Decimals of every width are moved as the 256-bit integers that hold their digits.
struct DecimalArithmetic {
  using Digits = arrow::Decimal256;

  Digits Add(const Digits& base, double amount) const {
    const Digits largest = Digits::GetMaxValue(precision);
    const Digits smallest = -largest;
    const arrow::Result<Digits> whole = Digits::FromReal(amount, Digits::kMaxPrecision, 0);
    if (!whole.ok()) return amount < 0 ? smallest : largest;
    return std::clamp<Digits>(base + *whole, smallest, largest);
  }

  Digits Step(const Digits& base, const Digits& neighbor, double step) const {
    return Add(base, step * Digits(neighbor + -base).ToDouble(0));
  }

  int precision = 0;
  int scale = 0;
};

// A domain works in float64, which holds integers and decimals of up to 15 digits exactly.
constexpr double kExactBelow = 1e15;

template <typename T>
double ToDouble(const Arithmetic<T>& /*math*/, T cell) {
  return cell;
}
double ToDouble(const DecimalArithmetic& math, const arrow::Decimal256& cell) {
  return cell.ToDouble(math.scale);
}

// Both leave `cell` as it is if they cannot store the value exactly.
template <typename T>
void Store(const Arithmetic<T>& math, double value, T& cell) {
  if (std::is_floating_point_v<T> || std::abs(value) < kExactBelow) cell = math.Add(0, value);
}
void Store(const DecimalArithmetic& math, double value, arrow::Decimal256& cell) {
  arrow::Decimal256 digits;
  int32_t precision = 0;
  int32_t scale = 0;
  if (std::abs(value) < kExactBelow &&
      arrow::Decimal256::FromString(absl::StrFormat("%.15g", value), &digits, &precision, &scale)
          .ok()) {
    cell = digits.Rescale(scale, math.scale).ValueOr(cell);
  }
}

// Replaces each value of `out` that its domain does not allow.
template <typename T, typename Math>
void KeepToDomain(const Interpolation& interpolation, const Math& math, const Origins& origins,
                  const T* in, T* out) {
  const Domain& domain = interpolation.domains->Of(interpolation.feature);
  if (domain.AllowsAnyNumber()) return;
  for (int64_t i = 0; i < origins.size(); ++i) {
    const double base = ToDouble(math, in[origins.bases[i]]);
    const std::optional<double> value =
        interpolation.by_noise
            ? domain.Add(base, origins.Noise(i, interpolation.feature))
            : domain.Step(base, ToDouble(math, in[origins.neighbors[i]]), origins.steps[i]);
    if (value) Store(math, *value, out[i]);
  }
}

// The validity bitmap of the bases' cells, or null if every parent's is valid.
absl::StatusOr<std::shared_ptr<arrow::Buffer>> ValidityOfBases(const arrow::Array& parents,
                                                               const Origins& origins) {
  if (parents.null_count() == 0) return nullptr;
  ASSIGN_OR_RETURN(auto validity, io::FromArrow(arrow::AllocateEmptyBitmap(origins.size())));
  uint8_t* bits = validity->mutable_data();
  for (int64_t i = 0; i < origins.size(); ++i) {
    if (parents.IsValid(origins.bases[i])) arrow::bit_util::SetBit(bits, i);
  }
  return validity;
}

// `unit` is what the number 1 is stored as.
template <typename T, typename Math = Arithmetic<T>>
ColumnMaker Move(ArrayPtr parents, const Interpolation& interpolation, Math math = {},
                 double unit = 1) {
  return [=, parents = std::move(parents)](const Origins& origins) -> absl::StatusOr<ArrayPtr> {
    const int64_t count = origins.size();
    ASSIGN_OR_RETURN(auto validity, ValidityOfBases(*parents, origins));
    ASSIGN_OR_RETURN(std::shared_ptr<arrow::Buffer> values,
                     io::FromArrow(arrow::AllocateBuffer(count * sizeof(T))));
    const T* in = parents->data()->GetValues<T>(1);
    T* out = values->mutable_data_as<T>();
    const int32_t* bases = origins.bases.data();
    const int32_t* neighbors = origins.neighbors.data();
    const double* steps = origins.steps.data();
    if (interpolation.by_noise) {
      for (int64_t i = 0; i < count; ++i) {
        out[i] = math.Add(in[bases[i]], unit * origins.Noise(i, interpolation.feature));
      }
    } else {
      for (int64_t i = 0; i < count; ++i) {
        __builtin_prefetch(&in[neighbors[std::min(i + kRowsAhead, count - 1)]]);
        out[i] = math.Step(in[bases[i]], in[neighbors[i]], steps[i]);
      }
    }
    if (interpolation.domains) KeepToDomain(interpolation, math, origins, in, out);
    // What lies under a null is arbitrary, and must reach neither a value nor the output's bytes.
    for (int64_t i = 0; validity && i < count; ++i) {
      if (parents->IsNull(neighbors[i])) out[i] = in[bases[i]];
      if (parents->IsNull(bases[i])) out[i] = T{};
    }
    return arrow::MakeArray(arrow::ArrayData::Make(parents->type(), count, {validity, values}));
  };
}

absl::StatusOr<ArrayPtr> Cast(const arrow::Array& array,
                              const std::shared_ptr<arrow::DataType>& type) {
  return io::FromArrow(arrow::compute::Cast(array, type, arrow::compute::CastOptions::Unsafe()));
}

ColumnMaker CastTo(std::shared_ptr<arrow::DataType> type, ColumnMaker make) {
  return [type = std::move(type),
          make = std::move(make)](const Origins& origins) -> absl::StatusOr<ArrayPtr> {
    ASSIGN_OR_RETURN(const ArrayPtr wide, make(origins));
    return Cast(*wide, type);
  };
}

ColumnMaker Format(io::AmountStyle style, char decimal, ColumnMaker make) {
  return [style = std::move(style), decimal, make = CastTo(arrow::float64(), std::move(make))](
             const Origins& origins) -> absl::StatusOr<ArrayPtr> {
    ASSIGN_OR_RETURN(const ArrayPtr numbers, make(origins));
    arrow::StringBuilder text;
    for (const std::optional<double> number : static_cast<const arrow::DoubleArray&>(*numbers)) {
      RETURN_IF_ERROR(
          io::FromArrow(number ? text.Append(style.Format(*number, decimal)) : text.AppendNull()));
    }
    return io::FromArrow(text.Finish());
  };
}

absl::StatusOr<ColumnMaker> MoveHalfFloats(const arrow::Array& parents,
                                           const Interpolation& interpolation) {
  ASSIGN_OR_RETURN(ArrayPtr wide, Cast(parents, arrow::float32()));
  return CastTo(parents.type(),
                Move<float>(std::move(wide), interpolation, {.most = kLargestHalfFloat}));
}

absl::StatusOr<ColumnMaker> MoveDecimals(const arrow::Array& parents,
                                         const Interpolation& interpolation) {
  const auto& type = static_cast<const arrow::DecimalType&>(*parents.type());
  ASSIGN_OR_RETURN(ArrayPtr wide, Cast(parents, arrow::decimal256(type.precision(), type.scale())));
  return CastTo(parents.type(),
                Move<arrow::Decimal256>(std::move(wide), interpolation,
                                        DecimalArithmetic{type.precision(), type.scale()},
                                        std::pow(10.0, type.scale())));
}

}  // namespace

absl::StatusOr<ColumnMaker> MoveNumbers(const ArrayPtr& parents,
                                        const Interpolation& interpolation) {
  if (arrow::is_decimal(*parents->type())) return MoveDecimals(*parents, interpolation);
  switch (parents->type_id()) {
    case arrow::Type::INT8:
      return Move<int8_t>(parents, interpolation);
    case arrow::Type::INT16:
      return Move<int16_t>(parents, interpolation);
    case arrow::Type::INT32:
      return Move<int32_t>(parents, interpolation);
    case arrow::Type::INT64:
      return Move<int64_t>(parents, interpolation);
    case arrow::Type::UINT8:
      return Move<uint8_t>(parents, interpolation);
    case arrow::Type::UINT16:
      return Move<uint16_t>(parents, interpolation);
    case arrow::Type::UINT32:
      return Move<uint32_t>(parents, interpolation);
    case arrow::Type::UINT64:
      return Move<uint64_t>(parents, interpolation);
    case arrow::Type::HALF_FLOAT:
      return MoveHalfFloats(*parents, interpolation);
    case arrow::Type::FLOAT:
      return Move<float>(parents, interpolation);
    case arrow::Type::DOUBLE:
      return Move<double>(parents, interpolation);
    default:
      return absl::InvalidArgumentError(absl::StrCat("values of type ", parents->type()->ToString(),
                                                     " cannot be interpolated; put it in `carry`"));
  }
}

absl::StatusOr<ColumnMaker> MoveNumbersInText(const ParentCells& parents, char decimal,
                                              const Interpolation& interpolation) {
  arrow::DoubleBuilder builder;
  io::AmountStyle style;
  for (const ArrayPtr& piece : parents.pieces()) {
    ASSIGN_OR_RETURN(const ArrayPtr text, Cast(*piece, arrow::utf8()));
    std::vector<double> values(text->length());
    RETURN_IF_ERROR(table::ReadNumbers(*text, 0, values, decimal));
    for (int64_t row = 0; row < text->length(); ++row) {
      const bool is_missing = std::isnan(values[row]);
      RETURN_IF_ERROR(
          io::FromArrow(is_missing ? builder.AppendNull() : builder.Append(values[row])));
      const std::string_view cell = static_cast<const arrow::StringArray&>(*text).GetView(row);
      if (!is_missing) style.Add(absl::StripAsciiWhitespace(cell), decimal);
    }
  }
  ASSIGN_OR_RETURN(const ArrayPtr reals, io::FromArrow(builder.Finish()));
  const arrow::Result<ArrayPtr> integers = arrow::compute::Cast(*reals, arrow::int64());
  ASSIGN_OR_RETURN(ColumnMaker move, MoveNumbers(integers.ValueOr(reals), interpolation));
  return CastTo(parents.type(), style.is_plain() && decimal == '.'
                                    ? CastTo(arrow::utf8(), std::move(move))
                                    : Format(std::move(style), decimal, std::move(move)));
}

}  // namespace ballast::resample
