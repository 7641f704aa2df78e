#include "server/convert/options.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/file_format.h"
#include "core/table/numbers.h"
#include "server/convert/wire_enums.h"

namespace ballast::server {
namespace {

using google::protobuf::FieldDescriptor;
using Oversample = v1::OversampleOptions;
using Undersample = v1::UndersampleOptions;

constexpr Pair<v1::Compression, io::Compression> kCompressions[] = {
    {v1::COMPRESSION_NONE, io::Compression::kNone},
    {v1::COMPRESSION_GZIP, io::Compression::kGzip},
    {v1::COMPRESSION_BZIP2, io::Compression::kBzip2},
    {v1::COMPRESSION_ZSTD, io::Compression::kZstd},
    {v1::COMPRESSION_XZ, io::Compression::kXz}};

constexpr Pair<v1::Encoding, std::string_view> kEncodings[] = {
    {v1::ENCODING_UTF_8, "utf-8"},
    {v1::ENCODING_UTF_16LE, "utf-16le"},
    {v1::ENCODING_UTF_16BE, "utf-16be"},
    {v1::ENCODING_WINDOWS_1252, "windows-1252"}};

constexpr Pair<v1::Column::Role, table::Role> kRoles[] = {
    {v1::Column::NUMERIC, table::Role::kNumeric},
    {v1::Column::CATEGORICAL, table::Role::kCategorical},
    {v1::Column::IDENTIFIER, table::Role::kIdentifier},
    {v1::Column::CARRIED, table::Role::kCarried},
    {v1::Column::GROUP, table::Role::kGroup},
    {v1::Column::WEIGHT, table::Role::kWeight},
    {v1::Column::LABEL, table::Role::kLabel}};

constexpr Pair<Oversample::Clean, resample::Cleaning> kCleanings[] = {
    {Oversample::TOMEK, resample::Cleaning::kTomek}, {Oversample::ENN, resample::Cleaning::kEnn}};

constexpr Pair<Oversample::Categories, resample::Categories> kCategories[] = {
    {Oversample::PARENT, resample::Categories::kParent},
    {Oversample::VOTE, resample::Categories::kVote}};

constexpr Pair<Oversample::Missing, resample::Missing> kMissing[] = {
    {Oversample::IMPUTE, resample::Missing::kImpute},
    {Oversample::ERROR, resample::Missing::kError}};

constexpr Pair<Oversample::Values, resample::Values> kValues[] = {
    {Oversample::POSSIBLE, resample::Values::kPossible}, {Oversample::ANY, resample::Values::kAny}};

constexpr Pair<Oversample::Ties, resample::Ties> kTies[] = {
    {Oversample::FAIR, resample::Ties::kFair}, {Oversample::FIRST, resample::Ties::kFirst}};

constexpr Pair<Oversample::Tail, resample::Tail> kTails[] = {
    {Oversample::BOTH, resample::Tail::kBoth},
    {Oversample::HIGH, resample::Tail::kHigh},
    {Oversample::LOW, resample::Tail::kLow}};

constexpr Pair<Undersample::Method, undersample::Method> kUndersamplers[] = {
    {Undersample::RANDOM, undersample::Method::kRandom},
    {Undersample::NEARMISS, undersample::Method::kNearMiss},
    {Undersample::TOMEK, undersample::Method::kTomek},
    {Undersample::ENN, undersample::Method::kEnn}};

constexpr Pair<Undersample::Agreement, bool> kByMode[] = {{Undersample::ALL, false},
                                                          {Undersample::MODE, true}};

std::vector<resample::TargetSize> CountsOf(
    const google::protobuf::Map<std::string, int64_t>& wire) {
  std::vector<resample::TargetSize> counts;
  for (const auto& [label, rows] : wire) counts.push_back({label, rows});
  std::ranges::sort(counts, {}, &resample::TargetSize::label);
  return counts;
}

// A method's parameter is the int32 or double field of the same name.
absl::StatusOr<const FieldDescriptor*> FieldOf(const resample::Parameter& parameter) {
  const FieldDescriptor* field = Oversample::descriptor()->FindFieldByName(parameter.name);
  if (field != nullptr && !field->is_repeated() &&
      (field->type() == FieldDescriptor::TYPE_INT32 ||
       field->type() == FieldDescriptor::TYPE_DOUBLE)) {
    return field;
  }
  return absl::InternalError(
      absl::StrCat("OversampleOptions has no int32 or double field ", parameter.name));
}

absl::Status WriteParameters(const resample::Options& options, Oversample& wire) {
  const google::protobuf::Reflection& reflection = *Oversample::GetReflection();
  for (const resample::Parameter& parameter : resample::AllParameters()) {
    ASSIGN_OR_RETURN(const FieldDescriptor* field, FieldOf(parameter));
    const std::optional<double> value = parameter.In(options);
    if (!value) continue;
    if (field->type() == FieldDescriptor::TYPE_INT32) {
      reflection.SetInt32(&wire, field, *value);
    } else {
      reflection.SetDouble(&wire, field, *value);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<resample::Options> OversamplingFromWire(const Oversample& wire) {
  resample::Options options;
  options.label = wire.label();
  options.seed = wire.seed();
  options.carry.assign(wire.carry().begin(), wire.carry().end());
  options.categorical.assign(wire.categorical().begin(), wire.categorical().end());
  options.identifiers.assign(wire.identifiers().begin(), wire.identifiers().end());
  options.numeric.assign(wire.numeric().begin(), wire.numeric().end());
  options.row_number = wire.row_number();
  options.group = wire.group();
  options.lineage = wire.lineage();
  options.synthetic_only = wire.synthetic_only();
  options.fields = FieldsOf(wire);
  options.counts = CountsOf(wire.counts());
  options.labels.assign(wire.labels().begin(), wire.labels().end());
  ASSIGN_OR_RETURN(options.relevance, ControlPointsOf(wire.relevance()));

  if (wire.has_ratio()) options.ratio = wire.ratio();
  if (wire.has_k()) options.k = wire.k();
  if (wire.has_share()) options.share = resample::Share{wire.share().index(), wire.share().count()};

  ASSIGN_OR_RETURN(options.method, MethodFromWire(wire.method()));
  options.method_is_default = wire.method() == Oversample::METHOD_UNSPECIFIED;
  if (options.method_is_default && !options.labels.empty()) {
    options.method = resample::MethodNames(resample::LabelKind::kSet).at(0);
  }
  RETURN_IF_ERROR(Read(kTails, wire.tail(), options.tail));
  RETURN_IF_ERROR(Read(kCleanings, wire.clean(), options.clean));
  RETURN_IF_ERROR(Read(kScalings, wire.scaling(), options.scale));
  RETURN_IF_ERROR(Read(kCategories, wire.categories(), options.categories));
  RETURN_IF_ERROR(Read(kMissing, wire.missing(), options.missing));
  RETURN_IF_ERROR(ReadValues(wire.values(), options.values));
  RETURN_IF_ERROR(Read(kTies, wire.ties(), options.ties));
  return options;
}

// A format has the same number on the wire as in core.
std::vector<Pair<v1::Format, io::Format>> Formats() {
  std::vector<Pair<v1::Format, io::Format>> pairs;
  for (const io::FileFormat* format : io::FileFormats()) {
    pairs.push_back({ToWire(format->id), format->id});
  }
  return pairs;
}

// Unset if `text` is empty.
absl::StatusOr<std::optional<char>> OneCharacter(std::string_view what, const std::string& text) {
  if (text.size() <= 1) return text.empty() ? std::nullopt : std::optional(text.front());
  return absl::InvalidArgumentError(
      absl::StrCat("the ", what, " must be one ASCII character, not '", text, "'"));
}

}  // namespace

RequestFields FieldsOf(const google::protobuf::Message& wire) {
  const google::protobuf::Reflection& reflection = *wire.GetReflection();
  std::vector<const FieldDescriptor*> set_fields;
  reflection.ListFields(wire, &set_fields);
  RequestFields fields;
  for (const FieldDescriptor* field : set_fields) {
    if (field->is_repeated()) continue;
    const std::string name(field->name());
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_BOOL:
        fields[name] = int64_t{reflection.GetBool(wire, field)};
        break;
      case FieldDescriptor::CPPTYPE_INT32:
        fields[name] = int64_t{reflection.GetInt32(wire, field)};
        break;
      case FieldDescriptor::CPPTYPE_INT64:
        fields[name] = reflection.GetInt64(wire, field);
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        fields[name] = reflection.GetDouble(wire, field);
        break;
      case FieldDescriptor::CPPTYPE_STRING:
        fields[name] = reflection.GetString(wire, field);
        break;
      default:
        break;
    }
  }
  return fields;
}

absl::StatusOr<io::ReadOptions> FromWire(const v1::Input& input) {
  io::ReadOptions options;
  RETURN_IF_ERROR(Read(Formats(), input.format(), options.format));
  if (input.has_header()) options.header = input.header();
  if (input.has_backslashes()) options.backslashes = input.backslashes();
  options.exact_text = input.exact_text();
  if (input.has_skip_lines()) options.skip_lines = input.skip_lines();
  RETURN_IF_ERROR(Read(kEncodings, input.encoding(), options.encoding));
  if (!input.encoding_name().empty()) options.encoding = input.encoding_name();
  options.sheet = input.sheet();
  ASSIGN_OR_RETURN(options.delimiter, OneCharacter("delimiter", input.delimiter()));
  ASSIGN_OR_RETURN(options.decimal, OneCharacter("decimal mark", input.decimal()));
  ASSIGN_OR_RETURN(options.quote, OneCharacter("quote", input.quote()));
  if (input.has_quote() && !options.quote) options.quote = '\0';
  options.missing_values = {input.missing_values().begin(), input.missing_values().end()};
  options.text_columns = {input.text_columns().begin(), input.text_columns().end()};
  options.number_columns = {input.number_columns().begin(), input.number_columns().end()};
  return options;
}

absl::StatusOr<io::SinkOptions> FromWire(std::string name, v1::Format format,
                                         v1::Compression compression) {
  io::SinkOptions options{.name = std::move(name)};
  RETURN_IF_ERROR(Read(Formats(), format, options.format));
  RETURN_IF_ERROR(Read(kCompressions, compression, options.compression));
  return options;
}

absl::StatusOr<table::Role> FromWire(v1::Column::Role role) {
  table::Role read = table::Role::kCarried;
  RETURN_IF_ERROR(Read(kRoles, role, read));
  return read;
}

absl::StatusOr<std::vector<resample::ControlPoint>> ControlPointsOf(
    const google::protobuf::Map<std::string, double>& wire) {
  std::vector<resample::ControlPoint> points;
  for (const auto& [text, relevance] : wire) {
    const std::optional<double> value = table::ParseNumber(text);
    if (!value || !std::isfinite(*value)) {
      return absl::InvalidArgumentError(absl::StrCat("`relevance` is for values of the label, and ",
                                                     Quoted(text), " is not a finite number"));
    }
    points.push_back({*value, relevance});
  }
  std::ranges::sort(points, {}, &resample::ControlPoint::value);
  return points;
}

absl::Status ReadValues(Oversample::Values wire, resample::Values& values) {
  return Read(kValues, wire, values);
}

absl::StatusOr<std::string> MethodFromWire(Oversample::Method method) {
  if (method == Oversample::METHOD_UNSPECIFIED) return resample::Options().method;
  if (!Oversample::Method_IsValid(method)) return UnknownValue(method);
  return absl::StrReplaceAll(absl::AsciiStrToLower(Oversample::Method_Name(method)), {{"_", "-"}});
}

Oversample::Method MethodToWire(std::string_view method) {
  Oversample::Method wire = Oversample::METHOD_UNSPECIFIED;
  Oversample::Method_Parse(absl::StrReplaceAll(absl::AsciiStrToUpper(method), {{"-", "_"}}), &wire);
  return wire;
}

absl::StatusOr<resample::Options> Resolve(Oversample& wire) {
  ASSIGN_OR_RETURN(resample::Options options, OversamplingFromWire(wire));
  RETURN_IF_ERROR(resample::Validate(options));
  wire.set_method(MethodToWire(options.method));
  const resample::LabelKind kind = resample::LabelKindOf(options.method);
  if (options.counts.empty() && kind != resample::LabelKind::kSet) {
    wire.set_ratio(options.ratio.value_or(1));
  }
  if (kind == resample::LabelKind::kNumber) wire.set_tail(Write(kTails, options.tail));
  wire.set_k(options.k);
  wire.set_missing(Write(kMissing, options.missing));
  wire.set_values(Write(kValues, options.values));
  wire.set_ties(Write(kTies, options.ties));
  RETURN_IF_ERROR(WriteParameters(options, wire));
  return options;
}

absl::StatusOr<undersample::Options> Resolve(Undersample& wire) {
  undersample::Options options = {
      .label = wire.label(),
      .counts = CountsOf(wire.counts()),
      .seed = wire.seed(),
      .classes = {wire.classes().begin(), wire.classes().end()},
      .allow_empty_class = wire.allow_empty_class(),
      .roles = {.carry = {wire.carry().begin(), wire.carry().end()},
                .categorical = {wire.categorical().begin(), wire.categorical().end()},
                .identifiers = {wire.identifiers().begin(), wire.identifiers().end()},
                .numeric = {wire.numeric().begin(), wire.numeric().end()},
                .group = wire.group()},
      .row_numbers_only = wire.row_numbers_only(),
      .row_number = wire.row_number()};
  if (wire.has_ratio()) options.ratio = wire.ratio();
  if (wire.has_k()) options.k = wire.k();
  if (wire.has_variant()) options.variant = wire.variant();
  if (wire.has_m()) options.m = wire.m();
  RETURN_IF_ERROR(Read(kUndersamplers, wire.method(), options.method));
  RETURN_IF_ERROR(Read(kTies, wire.ties(), options.ties));
  RETURN_IF_ERROR(Read(kByMode, wire.agreement(), options.by_mode));
  RETURN_IF_ERROR(Read(kScalings, wire.scaling(), options.scale));
  RETURN_IF_ERROR(Read(kMissing, wire.missing(), options.missing));
  RETURN_IF_ERROR(undersample::Validate(options));

  wire.set_method(Write(kUndersamplers, options.method));
  if (undersample::TakesSizes(options.method) && options.counts.empty()) {
    wire.set_ratio(options.ratio.value_or(1));
  }
  wire.set_k(options.k);
  wire.set_variant(options.variant);
  wire.set_m(options.m);
  wire.set_ties(Write(kTies, options.ties));
  wire.set_agreement(Write(kByMode, options.by_mode));
  wire.set_missing(Write(kMissing, options.missing));
  return options;
}

v1::Format ToWire(io::Format format) { return static_cast<v1::Format>(format); }
v1::Encoding EncodingToWire(std::string_view name) { return Write(kEncodings, name); }
v1::Scaling ToWire(table::Scaling scaling) { return Write(kScalings, scaling); }
v1::Column::Role ToWire(table::Role role) { return Write(kRoles, role); }
Oversample::Categories ToWire(resample::Categories categories) {
  return Write(kCategories, categories);
}

}  // namespace ballast::server
