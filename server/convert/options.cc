#include "server/convert/options.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "server/convert/wire_enums.h"

namespace ballast::server {
namespace {

using Oversample = v1::OversampleOptions;

constexpr Pair<v1::Format, io::Format> kFormats[] = {
    {v1::FORMAT_CSV, io::Format::kCsv},
    {v1::FORMAT_PARQUET, io::Format::kParquet},
    {v1::FORMAT_ARROW_FILE, io::Format::kArrowFile},
    {v1::FORMAT_ARROW_STREAM, io::Format::kArrowStream},
    {v1::FORMAT_LIBSVM, io::Format::kLibsvm},
    {v1::FORMAT_ARFF, io::Format::kArff},
    {v1::FORMAT_KEEL, io::Format::kKeel}};

constexpr Pair<v1::Compression, io::Compression> kCompressions[] = {
    {v1::COMPRESSION_NONE, io::Compression::kNone},
    {v1::COMPRESSION_GZIP, io::Compression::kGzip},
    {v1::COMPRESSION_BZIP2, io::Compression::kBzip2},
    {v1::COMPRESSION_ZSTD, io::Compression::kZstd},
    {v1::COMPRESSION_XZ, io::Compression::kXz}};

constexpr Pair<v1::Encoding, io::Encoding> kEncodings[] = {
    {v1::ENCODING_UTF_8, io::Encoding::kUtf8},
    {v1::ENCODING_UTF_16LE, io::Encoding::kUtf16Le},
    {v1::ENCODING_UTF_16BE, io::Encoding::kUtf16Be},
    {v1::ENCODING_WINDOWS_1252, io::Encoding::kWindows1252}};

constexpr Pair<v1::Column::Role, table::Role> kRoles[] = {
    {v1::Column::NUMERIC, table::Role::kNumeric},
    {v1::Column::CATEGORICAL, table::Role::kCategorical},
    {v1::Column::IDENTIFIER, table::Role::kIdentifier},
    {v1::Column::CARRIED, table::Role::kCarried},
    {v1::Column::GROUP, table::Role::kGroup},
    {v1::Column::WEIGHT, table::Role::kWeight},
    {v1::Column::LABEL, table::Role::kLabel}};

constexpr Pair<Oversample::Method, resample::Method> kMethods[] = {
    {Oversample::SMOTE, resample::Method::kSmote},
    {Oversample::RANDOM, resample::Method::kRandom},
    {Oversample::BORDERLINE1, resample::Method::kBorderline1},
    {Oversample::BORDERLINE2, resample::Method::kBorderline2},
    {Oversample::ADASYN, resample::Method::kAdasyn},
    {Oversample::SVM, resample::Method::kSvm},
    {Oversample::KMEANS, resample::Method::kKMeans}};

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

absl::StatusOr<resample::Options> FromWire(const Oversample& wire) {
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
  options.allow_empty_class = wire.allow_empty_class();
  options.shrinkage = wire.shrinkage();
  for (const auto& [label, rows] : wire.counts()) options.counts.push_back({label, rows});
  std::ranges::sort(options.counts, {}, &resample::ClassCount::label);

  if (wire.has_ratio()) options.ratio = wire.ratio();
  if (wire.has_k()) options.k = wire.k();
  if (wire.has_m()) options.m = wire.m();
  if (wire.has_clusters()) options.clusters = wire.clusters();
  if (wire.has_cluster_balance()) options.cluster_balance = wire.cluster_balance();
  if (wire.has_density_exponent()) options.density_exponent = wire.density_exponent();

  RETURN_IF_ERROR(Read(kMethods, wire.method(), options.method));
  RETURN_IF_ERROR(Read(kCleanings, wire.clean(), options.clean));
  RETURN_IF_ERROR(Read(kScalings, wire.scaling(), options.scale));
  RETURN_IF_ERROR(Read(kCategories, wire.categories(), options.categories));
  RETURN_IF_ERROR(Read(kMissing, wire.missing(), options.missing));
  RETURN_IF_ERROR(Read(kValues, wire.values(), options.values));
  RETURN_IF_ERROR(Read(kTies, wire.ties(), options.ties));
  return options;
}

// Unset if `text` is empty.
absl::StatusOr<std::optional<char>> OneCharacter(std::string_view what, const std::string& text) {
  if (text.size() <= 1) return text.empty() ? std::nullopt : std::optional(text.front());
  return absl::InvalidArgumentError(
      absl::StrCat("the ", what, " must be one ASCII character, not '", text, "'"));
}

}  // namespace

absl::StatusOr<io::ReadOptions> FromWire(const v1::Input& input) {
  io::ReadOptions options;
  RETURN_IF_ERROR(Read(kFormats, input.format(), options.format));
  if (input.has_header()) options.header = input.header();
  if (input.has_backslashes()) options.backslashes = input.backslashes();
  options.exact_text = input.exact_text();
  if (input.has_skip_lines()) options.skip_lines = input.skip_lines();
  RETURN_IF_ERROR(Read(kEncodings, input.encoding(), options.encoding));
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
  RETURN_IF_ERROR(Read(kFormats, format, options.format));
  RETURN_IF_ERROR(Read(kCompressions, compression, options.compression));
  return options;
}

absl::StatusOr<resample::Method> FromWire(Oversample::Method method) {
  resample::Method found = resample::Options().method;
  RETURN_IF_ERROR(Read(kMethods, method, found));
  return found;
}

absl::StatusOr<resample::Options> Settle(Oversample& wire) {
  ASSIGN_OR_RETURN(resample::Options options, FromWire(wire));
  RETURN_IF_ERROR(resample::Validate(options));
  wire.set_method(ToWire(options.method));
  if (options.counts.empty()) wire.set_ratio(options.ratio.value_or(1));
  wire.set_k(options.k);
  wire.set_missing(Write(kMissing, options.missing));
  wire.set_values(Write(kValues, options.values));
  wire.set_ties(Write(kTies, options.ties));
  wire.set_m(options.m);
  wire.set_clusters(options.clusters);
  wire.set_cluster_balance(options.cluster_balance);
  return options;
}

v1::Format ToWire(io::Format format) { return Write(kFormats, format); }
v1::Encoding ToWire(io::Encoding encoding) { return Write(kEncodings, encoding); }
v1::Scaling ToWire(table::Scaling scaling) { return Write(kScalings, scaling); }
v1::Column::Role ToWire(table::Role role) { return Write(kRoles, role); }
Oversample::Method ToWire(resample::Method method) { return Write(kMethods, method); }
Oversample::Categories ToWire(resample::Categories categories) {
  return Write(kCategories, categories);
}

}  // namespace ballast::server
