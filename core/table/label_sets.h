// These functions read rows that have any number of labels.
//
// A table gives them in one of two ways. Either each label has a column of flags, which are 0 and
// 1, true and false, or yes and no. Or one column lists each row's labels. That is a list, or text
// such as `a,b`, `a;b`, `a|b` or `['a', 'b']`. LIBSVM's multi-label lines are read as such text.

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/source.h"
#include "core/table/columns.h"
#include "core/table/roles/interpret.h"
#include "core/table/rows.h"
#include "core/table/vocabulary.h"

namespace ballast::table {

// The labels of some rows, as a sparse matrix of rows x labels.
struct LabelMatrix {
  int64_t rows() const { return labelled.size(); }

  // Returns the labels that a row has, in ascending order.
  std::span<const int32_t> Of(int64_t row) const {
    return std::span(labels).subspan(starts[row], starts[row + 1] - starts[row]);
  }
  bool Has(int64_t row, int32_t label) const { return std::ranges::binary_search(Of(row), label); }

  void Append(const LabelMatrix& later);

  std::vector<int64_t> starts = {0};
  std::vector<int32_t> labels;
  // This is false for a row whose flags are all missing, or whose list is null. Such a row has no
  // labels. Missing text is an empty set, since delimited text cannot tell the two apart.
  std::vector<bool> labelled;
};

// How a column of text writes its sets, so that new ones can be written in the same way.
struct ListStyle {
  std::string Join(std::span<const std::string> labels) const;

  std::string separator = ",";
  std::string brackets;  // Either none or two.
  std::string quote;
};

// Says where a table's labels are, and what they are called. Const methods are thread-safe.
struct LabelSets {
  int size() const { return names.size(); }

  // Returns the labels of these rows, which need only have `columns` at those positions. A label in
  // a list that `names` lacks is left out, and so is one that a list repeats. It is an error, which
  // names the row and the column, if a cell is no flag or if a row has only some of its flags.
  absl::StatusOr<LabelMatrix> Of(const Block& block) const;
  absl::StatusOr<LabelMatrix> Of(const Rows& rows, ThreadPool& pool) const;

  // There is a column of flags for each label, or else one column of lists.
  std::vector<int> columns;
  bool is_list = false;
  ListStyle style;
  // These are the columns' names, or else the listed labels, sorted as numbers if they all are.
  Vocabulary names;
  std::vector<int64_t> counts;  // This has the number of rows with each label, which may be 0.
  int64_t unlabelled = 0;
};

// Returns whether a table marks one of its columns as sets of labels. LIBSVM's multi-label lines
// do, and so do the Parquet and Arrow files that Ballast writes from them.
bool HasLabelSets(const io::Source& source);

// Returns the columns that `requested` names, as FindColumn expects. If it is empty, this returns
// the column that the table marks as sets, or else as its label. It fails if there is none.
absl::StatusOr<std::vector<int>> FindLabelColumns(const io::Source& source,
                                                  std::span<const std::string> requested);

// Scans those columns, and counts the labels. Several columns are flags. A single one is too, if
// all its cells are flags and it is not the label of LIBSVM text. It fails as LabelSets::Of does,
// and for more than kMaxClasses labels.
absl::StatusOr<LabelSets> CountLabelSets(const io::Source& source, std::vector<int> columns,
                                         const Progress& progress = {});

// Works as Interpret does, and gives each of those columns the role kLabel.
absl::StatusOr<Interpretation> InterpretWithLabels(const io::Source& source,
                                                   std::span<const int> columns,
                                                   RoleOptions options,
                                                   const Progress& progress = {});

}  // namespace ballast::table
