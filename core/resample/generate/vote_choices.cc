#include "core/resample/generate/vote_choices.h"

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/status_macros.h"
#include "core/table/vocabulary.h"

namespace ballast::resample {
namespace {

constexpr int32_t kFlagChoices = 3;  // Two values, and a missing cell.
constexpr int64_t kWordBits = 64;

// A column of two values, with a bit set for each parent that has the one or the other.
struct Flag {
  size_t column = 0;
  std::array<std::vector<uint64_t>, 2> holders;
};

Flag FlagOf(size_t column, const Choices& choices) {
  Flag flag = {.column = column};
  const int64_t parents = choices.codes.size();
  for (auto& bits : flag.holders) bits.resize(CeilDiv(parents, kWordBits));
  for (int64_t parent = 0; parent < parents; ++parent) {
    const int32_t code = choices.codes[parent];
    if (code == Choices::kMissing) continue;
    flag.holders[code - 1][parent / kWordBits] |= uint64_t{1} << (parent % kWordBits);
  }
  return flag;
}

bool Overlap(const std::vector<uint64_t>& first, const std::vector<uint64_t>& second) {
  for (size_t word = 0; word < first.size(); ++word) {
    if ((first[word] & second[word]) != 0) return true;
  }
  return false;
}

bool AreLinked(const Flag& first, const Flag& second) {
  for (const auto& ours : first.holders) {
    for (const auto& theirs : second.holders) {
      if (!Overlap(ours, theirs)) return true;
    }
  }
  return false;
}

// Splits each of the `joint` choices by the parents' values of one more flag.
void Refine(const Choices& flag, Choices& joint) {
  std::vector<int32_t> codes(int64_t{std::exchange(joint.count, 0)} * kFlagChoices, -1);
  for (size_t parent = 0; parent < joint.codes.size(); ++parent) {
    int32_t& code = codes[int64_t{joint.codes[parent]} * kFlagChoices + flag.codes[parent]];
    if (code < 0) code = joint.count++;
    joint.codes[parent] = code;
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Choices>> Choices::Of(const ParentCells& parents) {
  table::Vocabulary vocabulary;
  Buffer<int32_t> codes(parents.size());
  int32_t* next = codes.data();
  for (const ArrayPtr& piece : parents.pieces()) {
    ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(piece));
    for (const std::string& value : cells.values) vocabulary.Add(value);
    vocabulary.Encode(cells, next);
    next += cells.codes.size();
  }
  for (int32_t& code : codes) code -= table::kMissing;
  return std::make_shared<const Choices>(Choices{vocabulary.size() + 1, std::move(codes)});
}

void JoinLinkedChoices(std::span<std::shared_ptr<const Choices>> columns) {
  std::vector<Flag> flags;
  for (size_t column = 0; column < columns.size(); ++column) {
    const Choices* choices = columns[column].get();
    if (choices != nullptr && choices->count == kFlagChoices) {
      flags.push_back(FlagOf(column, *choices));
    }
  }
  // Each round gathers the flags that are connected to the first one left, from `begin` to `end`.
  for (size_t begin = 0, end = 0; begin < flags.size(); begin = end) {
    ++end;
    for (size_t member = begin; member < end; ++member) {
      for (size_t other = end; other < flags.size(); ++other) {
        if (AreLinked(flags[member], flags[other])) std::swap(flags[other], flags[end++]);
      }
    }
    const auto joint = std::make_shared<Choices>(*columns[flags[begin].column]);
    for (size_t member = begin; member < end; ++member) {
      Refine(*std::exchange(columns[flags[member].column], joint), *joint);
    }
  }
}

}  // namespace ballast::resample
