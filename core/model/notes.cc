#include "core/model/notes.h"

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"

#include "core/table/messages.h"

namespace ballast::model {
namespace {

void WarnOf(const std::map<int, int64_t>& cells, std::string_view noun, std::string_view remedy,
            const arrow::Schema& schema, Runtime& runtime) {
  if (cells.empty()) return;
  int64_t total = 0;
  std::vector<std::string> names;
  for (const auto& [column, count] : cells) {
    total += count;
    names.push_back(schema.field(column)->name());
  }
  runtime.Warn(absl::StrCat(table::Count(total, noun), " in ", table::ListOf(names), " ", remedy));
}

}  // namespace

void EncodingNotes::Add(const table::Encoding& encoding, const table::Features& features) {
  for (const table::MissingCells& cells : features.missing) missing_[cells.column] += cells.count;
  for (size_t i = 0; i < features.codes.size(); ++i) {
    if (features.codes[i] != table::kUnseen) continue;
    ++unseen_[encoding.categorical[i % encoding.categorical.size()].column];
  }
}

void EncodingNotes::Warn(const arrow::Schema& schema, Runtime& runtime, bool has_medians) const {
  WarnOf(missing_, "missing cell",
         has_medians ? "counted as the training median, or as no category"
                     : "counted as 0, since LIBSVM's format holds no medians",
         schema, runtime);
  WarnOf(unseen_, "value", "matched no category of the training rows, and counted as none", schema,
         runtime);
}

}  // namespace ballast::model
