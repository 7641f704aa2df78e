#include "core/io/csv/part_alignment.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/csv/cells.h"
#include "core/io/csv/dialect.h"
#include "core/io/files/byte_stream.h"
#include "core/io/text/chunker.h"
#include "core/io/text/encoding.h"

namespace ballast::io {
namespace {

using LayoutPointer = std::shared_ptr<const Layout>;

// The position of each column, by its name and by how many earlier columns have that name too.
using Positions = absl::flat_hash_map<std::pair<std::string, int>, int>;

// The columns up to the last that has a name or a cell.
size_t Width(const Layout& layout) { return layout.least_cells; }

Positions PositionsOf(const Layout& layout) {
  Positions positions;
  absl::flat_hash_map<std::string, int> uses;
  for (size_t i = 0; i < Width(layout); ++i) {
    const std::string& name = layout.columns[i].name;
    positions[{name, uses[name]++}] = i;
  }
  return positions;
}

// How to rewrite one part.
struct Alignment {
  LayoutPointer table;
  LayoutPointer part;
  // For each column of the table, the position of its cell in the part's rows, or -1.
  std::vector<int> sources;
};

class AlignedStream final : public PieceStream {
 public:
  AlignedStream(std::shared_ptr<arrow::io::InputStream> text, Alignment alignment)
      : chunker_(std::move(text)), alignment_(std::move(alignment)) {}

 private:
  absl::StatusOr<bool> NextPiece(std::string& out) override {
    const Layout& part = *alignment_.part;
    if (std::exchange(is_at_start_, false)) {
      RETURN_IF_ERROR(chunker_.Peek(part.preamble.size() + kKiB).status());
      if (!chunker_.Skip(part.preamble.size())) return ChangedError();
      lines_ = CountLineEndings(part.preamble, part.syntax);
      out = alignment_.table->preamble;
      if (!EndsLine(out.back(), part.syntax)) out += '\n';
      return true;
    }
    ASSIGN_OR_RETURN(const auto chunk, chunker_.Next(kChunkBytes, part.syntax));
    RecordSplitter splitter(std::string_view(*chunk), part.syntax);
    while (const std::optional<Record> record = splitter.Next()) {
      RETURN_IF_ERROR(
          Within(absl::StrCat("line ", lines_ + record->line + 1), Append(record->text, out)));
      out += record->ending();
    }
    lines_ += splitter.lines();
    return chunk->size() > 0;
  }

  absl::Status Append(std::string_view record, std::string& out) {
    const Layout& part = *alignment_.part;
    if (absl::StripPrefix(record, kByteOrderMark) == part.header) return absl::OkStatus();
    RETURN_IF_ERROR(SplitCells(record, part.syntax, cells_));
    if (FilledCells(cells_) > Width(part)) {
      return absl::InvalidArgumentError(absl::StrCat(Quoted(record), " has ", cells_.size(),
                                                     " cells but the header has ", Width(part),
                                                     "; correct the row"));
    }
    // The parser skips a short line that is blank or a footer, and refuses any other.
    if (cells_.size() < Width(part)) {
      out += record;
      return absl::OkStatus();
    }
    for (const int source : alignment_.sources) {
      if (source < 0) {
        AppendEmptyCell(part.syntax, out);
      } else {
        const Cell& cell = cells_[source];
        const size_t quote = cell.quote == '\0' ? 0 : 1;
        if (cell.padded) out += ' ';
        out.append(cell.text.data() - quote, cell.text.size() + 2 * quote);
      }
      out += part.syntax.delimiter;
    }
    out.pop_back();
    return absl::OkStatus();
  }

  // Small, because each row may gain many empty cells.
  static constexpr int64_t kChunkBytes = 4 * kKiB;

  Chunker chunker_;
  const Alignment alignment_;
  bool is_at_start_ = true;
  int64_t lines_ = 0;
  std::vector<Cell> cells_;
};

// The layout of a part. A later part is given that of the `first`, and shares it if it starts the
// same. Returns null if the part cannot be read, which the reader will report.
LayoutPointer ReadLayout(const Input& input, ReadOptions options, const LayoutPointer& first) {
  const absl::StatusOr<TextStream> stream = OpenText(input, options.encoding);
  if (!stream.ok()) return nullptr;
  Chunker chunker(stream->text);
  const auto head = ReadHead(chunker, Format::kCsv, options.skip_lines.value_or(0));
  if (!head.ok() || !IsUtf8(*head)) return nullptr;
  if (first) {
    if (head->starts_with(first->preamble) && EndsLine(first->preamble.back(), first->syntax)) {
      return first;
    }
    options.delimiter = first->syntax.delimiter;
    options.quote = first->syntax.quote;
    options.header = true;
  }
  absl::StatusOr<Layout> layout = DetectLayout(*head, options);
  if (!layout.ok() || !layout->names_end) return nullptr;
  if (first) {
    const Positions known = PositionsOf(*first);
    const auto is_known = [&](const ColumnLayout& column) {
      return !column.name.empty() && known.contains({column.name, 0});
    };
    // Its first line is then a row, in the order of the first part.
    if (std::ranges::none_of(layout->columns, is_known)) {
      *layout = *first;
      layout->preamble.clear();
    }
  }
  return std::make_shared<Layout>(*std::move(layout));
}

}  // namespace

absl::StatusOr<std::vector<TextFilter>> AlignParts(const std::vector<Input>& inputs,
                                                   ReadOptions& options, ThreadPool& pool) {
  std::vector<LayoutPointer> layouts(inputs.size());
  if (inputs.size() > 1) layouts[0] = ReadLayout(inputs[0], options, nullptr);
  if (!layouts[0]) return std::vector<TextFilter>();
  RETURN_IF_ERROR(pool.ForEach(inputs.size() - 1, [&](int64_t i) {
    layouts[i + 1] = ReadLayout(inputs[i + 1], options, layouts[0]);
    return absl::OkStatus();
  }));
  const auto widest = std::ranges::max_element(
      layouts, {}, [](const LayoutPointer& layout) { return layout ? Width(*layout) : 0; });
  const Positions table = PositionsOf(**widest);
  std::vector<TextFilter> filters(inputs.size());
  std::vector<bool> is_partial(table.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!layouts[i] || layouts[i] == *widest) continue;
    const Positions own = PositionsOf(*layouts[i]);
    if (own == table) continue;
    Alignment alignment = {*widest, layouts[i], std::vector<int>(table.size(), -1)};
    std::optional<int> extra;
    for (const auto& [key, position] : own) {
      if (const auto found = table.find(key); found != table.end()) {
        alignment.sources[found->second] = position;
      } else {
        extra = std::min(position, extra.value_or(position));
      }
    }
    if (extra) {
      return absl::InvalidArgumentError(
          absl::StrCat(inputs[i].name(), " has a column ", Quoted(layouts[i]->columns[*extra].name),
                       " that ", inputs[widest - layouts.begin()].name(),
                       " lacks; one part of a table must have all of its columns"));
    }
    for (size_t column = 0; column < table.size(); ++column) {
      if (alignment.sources[column] < 0) is_partial[column] = true;
    }
    filters[i] = [alignment](std::shared_ptr<arrow::io::InputStream> text) {
      return std::make_shared<AlignedStream>(std::move(text), alignment);
    };
  }
  for (int column = 0; column < std::ssize(is_partial); ++column) {
    if (is_partial[column]) options.partial_columns.push_back(column);
  }
  return filters;
}

}  // namespace ballast::io
