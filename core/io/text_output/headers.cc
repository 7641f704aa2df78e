#include "core/io/text_output/headers.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "core/io/columns/vectors.h"
#include "core/io/csv/cells.h"
#include "core/io/text_output/cell_writer.h"

namespace ballast::io {
namespace {

// One column of the text.
struct Attribute {
  std::string name;  // As it is written.
  const arrow::DataType* type;
  const ColumnExtent* summary;
  bool is_label;
};

std::string Written(std::string_view text, const TextStyle& style) {
  // Bare, these may pass for a comment (see ReadNames) or for the start of a binary format.
  const bool misleads = text.starts_with("# ") || std::ranges::any_of(text, absl::ascii_iscntrl);
  std::string written;
  AppendText(text, style, /*always=*/misleads, written);
  return written;
}

std::vector<Attribute> ListAttributes(const SinkOptions& options, const TextStyle& style,
                                      const std::vector<ColumnExtent>& summaries, int first) {
  std::vector<Attribute> attributes;
  for (int i = first; i < options.schema->num_fields(); ++i) {
    const arrow::Field& field = *options.schema->field(i);
    const ColumnExtent& summary = summaries[i];
    if (!IsVector(*field.type())) {
      attributes.push_back(
          {Written(field.name(), style), field.type().get(), &summary, i == options.label_column});
    }
    for (int64_t index = summary.first_index; index < summary.end_index; ++index) {
      attributes.push_back({Written(absl::StrCat(field.name(), "_", index), style),
                            arrow::float64().get(), &summary, false});
    }
  }
  return attributes;
}

std::string JoinNames(std::span<const Attribute> attributes, std::string_view separator) {
  return absl::StrJoin(attributes, separator,
                       [](std::string* out, const Attribute& each) { *out += each.name; });
}

std::string DeclaredType(const Attribute& attribute, const TextStyle& style, bool with_range) {
  const arrow::Type::type type = attribute.type->id();
  if (type == arrow::Type::BOOL) return "{false,true}";
  if (const auto& values = attribute.summary->values) {
    const auto write = [&](std::string* out, const std::string& value) {
      *out += Written(value, style);
    };
    return absl::StrCat("{", absl::StrJoin(*values, ",", write), "}");
  }
  if (!arrow::is_numeric(type) && !arrow::is_decimal(type)) return "string";
  std::string declared = arrow::is_integer(type) ? "integer" : "real";
  if (with_range) {
    AppendNumber(attribute.summary->low, declared += " [");
    AppendNumber(attribute.summary->high, declared += ", ");
    declared += ']';
  }
  return declared;
}

std::string Declare(std::span<const Attribute> attributes, const TextStyle& style,
                    bool with_ranges) {
  std::string lines;
  for (const Attribute& attribute : attributes) {
    absl::StrAppend(&lines, "@attribute ", attribute.name, " ",
                    DeclaredType(attribute, style, with_ranges), style.line_ending);
  }
  return lines;
}

// The relation has one name, so that the bytes do not depend on what the files are called.
std::string Declarations(Format format, std::vector<Attribute> attributes, const TextStyle& style) {
  const bool is_keel = format == Format::kKeel;
  std::string header = "@relation table\n" + Declare(attributes, style, is_keel);
  if (is_keel) {
    const auto inputs = std::ranges::stable_partition(attributes, &Attribute::is_label);
    absl::StrAppend(&header, "@inputs ", JoinNames(inputs, ", "), "\n@outputs ",
                    JoinNames({attributes.begin(), inputs.begin()}, ", "), "\n");
  }
  return header + "@data\n";
}

// A header may end in more or fewer empty cells than its rows; names that follow must line up.
void AlignNames(std::string& names, size_t cells, const Syntax& syntax) {
  RecordSplitter splitter(names, syntax);
  size_t start = 0;
  while (const std::optional<Record> record = splitter.Next())
    start = record->text.data() - names.data();
  FitCells(cells, syntax, start, names);
}

std::string ExtendPreamble(const TextStyle& style, int columns, std::span<const Attribute> added) {
  std::string preamble = style.preamble;
  if (!preamble.empty() && !EndsLine(preamble.back(), style.syntax)) {
    preamble += style.line_ending;
  }
  if (added.empty() || !style.names_end) return preamble;
  std::string names = preamble.substr(0, *style.names_end);
  const std::string_view rest = std::string_view(preamble).substr(*style.names_end);
  if (style.syntax.weka) {
    return absl::StrCat(names, Declare(added, style, /*with_ranges=*/false), rest);
  }
  AlignNames(names, columns + style.trailing_cells - (style.omits_first_name ? 1 : 0),
             style.syntax);
  const std::string delimiter(1, style.syntax.delimiter);
  absl::StrAppend(&names, delimiter, JoinNames(added, delimiter));
  // A row of units below the names gets empty cells.
  RecordSplitter splitter(rest, style.syntax);
  while (const std::optional<Record> record = splitter.Next()) {
    const size_t cells = IsEmptyRecord(record->text, style.syntax) ? 0 : added.size();
    absl::StrAppend(&names, record->text, std::string(cells, delimiter[0]), record->ending());
  }
  return names;
}

}  // namespace

std::string MakeHeader(const SinkOptions& options, const TextStyle& style,
                       const std::vector<ColumnExtent>& summaries, bool continues) {
  const int first = continues ? options.source->schema()->num_fields() : 0;
  std::vector<Attribute> attributes = ListAttributes(options, style, summaries, first);
  if (continues) return ExtendPreamble(style, first, attributes);
  if (style.syntax.weka) return Declarations(*options.format, std::move(attributes), style);
  return JoinNames(attributes, {&style.syntax.delimiter, 1}) + style.line_ending;
}

}  // namespace ballast::io
