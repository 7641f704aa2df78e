#include "core/resample/generate/label_votes.h"

#include <algorithm>
#include <string>
#include <utility>

#include "arrow/array/array_nested.h"
#include "arrow/array/builder_binary.h"
#include "arrow/buffer.h"
#include "arrow/compute/cast.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"

namespace ballast::resample {
namespace {

using Labels = std::shared_ptr<const ParentLabels>;

// Copies the cell of a parent that has the winning value, so that it is spelled as theirs are.
ColumnMaker VoteOnFlag(ParentCells parents, int32_t label, Labels labels,
                       const NeighborLists& neighbors) {
  return [parents = std::move(parents), label, labels = std::move(labels),
          &neighbors](const Origins& origins) {
    const auto has = [&](int32_t parent) { return labels->matrix.Has(parent, label); };
    Buffer<int32_t> winners = origins.bases;
    for (int32_t& winner : winners) {
      const std::span<const int32_t> voters = neighbors.Of(winner);
      const bool wins =
          2 * (has(winner) + std::ranges::count_if(voters, has)) > std::ssize(voters) + 1;
      if (has(winner) != wins) winner = *std::ranges::find(voters, wins, has);
    }
    return parents.Take(winners);
  };
}

// A row whose labels are its base's copies that cell, and any other is written anew.
ColumnMaker VoteOnText(ParentCells parents, Labels labels, const NeighborLists& neighbors) {
  return [parents = std::move(parents), labels = std::move(labels),
          &neighbors](const Origins& origins) -> absl::StatusOr<ArrayPtr> {
    const table::LabelSets& sets = *labels->sets;
    std::vector<int32_t> chosen(origins.size());
    arrow::StringBuilder text;
    for (int64_t i = 0; i < origins.size(); ++i) {
      const std::vector<int32_t> elected = labels->Elect(origins.bases[i], neighbors);
      const bool as_base = std::ranges::equal(elected, labels->matrix.Of(origins.bases[i]));
      chosen[i] = as_base ? i : origins.size() + text.length();
      if (as_base) continue;
      std::vector<std::string> names;
      names.reserve(elected.size());
      for (const int32_t label : elected) names.push_back(sets.names[label]);
      RETURN_IF_ERROR(io::FromArrow(text.Append(sets.style.Join(names))));
    }
    ASSIGN_OR_RETURN(ArrayPtr copied, parents.Take(origins.bases));
    if (text.length() == 0) return copied;
    ASSIGN_OR_RETURN(ArrayPtr written, io::FromArrow(text.Finish()));
    ASSIGN_OR_RETURN(written, io::FromArrow(arrow::compute::Cast(*written, parents.type())));
    ASSIGN_OR_RETURN(const ParentCells both, ParentCells::Join({copied, written}));
    return both.Take(chosen);
  };
}

// The items of a new list are copied from those of the parents' lists, so they keep their type.
absl::StatusOr<ColumnMaker> VoteOnList(const ParentCells& parents, Labels labels,
                                       const NeighborLists& neighbors) {
  const auto type = arrow::large_list(parents.type()->field(0));
  arrow::ArrayVector pieces;
  std::vector<int32_t> item_of_label(labels->sets->size());
  int32_t item = 0;
  for (const ArrayPtr& piece : parents.pieces()) {
    ASSIGN_OR_RETURN(const ArrayPtr lists, io::FromArrow(arrow::compute::Cast(*piece, type)));
    ASSIGN_OR_RETURN(pieces.emplace_back(),
                     io::FromArrow(static_cast<const arrow::LargeListArray&>(*lists).Flatten()));
    ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(pieces.back()));
    std::vector<int32_t> codes(cells.codes.size());
    labels->sets->names.Encode(cells, codes.data());
    for (const int32_t code : codes) {
      if (code >= 0) item_of_label[code] = item;
      ++item;
    }
  }
  ASSIGN_OR_RETURN(ParentCells items, ParentCells::Join(pieces));
  return [type, own_type = parents.type(), items = std::move(items),
          item_of_label = std::move(item_of_label), labels = std::move(labels),
          &neighbors](const Origins& origins) -> absl::StatusOr<ArrayPtr> {
    std::vector<int64_t> starts = {0};
    std::vector<int32_t> chosen;
    for (const int32_t base : origins.bases) {
      for (const int32_t label : labels->Elect(base, neighbors)) {
        chosen.push_back(item_of_label[label]);
      }
      starts.push_back(chosen.size());
    }
    ASSIGN_OR_RETURN(const ArrayPtr values, items.Take(chosen));
    const arrow::LargeListArray lists(type, origins.size(),
                                      arrow::Buffer::FromVector(std::move(starts)), values);
    return io::FromArrow(arrow::compute::Cast(lists, own_type));
  };
}

}  // namespace

std::vector<int32_t> ParentLabels::Elect(int64_t base, const NeighborLists& neighbors) const {
  const std::span<const int32_t> voters = neighbors.Of(base);
  std::vector<int32_t> votes(matrix.Of(base).begin(), matrix.Of(base).end());
  for (const int32_t voter : voters) std::ranges::copy(matrix.Of(voter), std::back_inserter(votes));
  std::ranges::sort(votes);
  std::vector<int32_t> elected;
  for (auto first = votes.begin(), end = first; first != votes.end(); first = end) {
    end = std::upper_bound(first, votes.end(), *first);
    if (2 * (end - first) > std::ssize(voters) + 1) elected.push_back(*first);
  }
  return elected;
}

absl::StatusOr<ColumnMaker> VoteOnLabels(const ParentCells& parents, int column,
                                         std::shared_ptr<const ParentLabels> labels,
                                         const NeighborLists& neighbors) {
  const table::LabelSets& sets = *labels->sets;
  if (!sets.is_list) {
    const int32_t label = std::ranges::find(sets.columns, column) - sets.columns.begin();
    return VoteOnFlag(parents, label, std::move(labels), neighbors);
  }
  if (parents.type()->id() == arrow::Type::FIXED_SIZE_LIST) {
    return absl::InvalidArgumentError(
        "lists of a fixed size cannot hold new sets of labels; store the labels as plain lists");
  }
  if (arrow::is_list(parents.type()->id()))
    return VoteOnList(parents, std::move(labels), neighbors);
  return VoteOnText(parents, std::move(labels), neighbors);
}

}  // namespace ballast::resample
