#include "core/io/expected_table.h"

#include <algorithm>
#include <functional>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"

#include "core/io/text/unicode.h"

namespace ballast::io {

const Notation& ReadRecord::NotationOf(int column) const {
  static const absl::NoDestructor<Notation> plain;
  const auto found = notations.find(column);
  return found == notations.end() ? *plain : found->second;
}

ColumnPlaces ExpectedTable::ByName(const std::vector<std::string>& names) const {
  ColumnPlaces places(columns.size());
  std::vector<bool> is_taken(names.size());
  const auto pair_off = [&](const auto& key) {
    absl::flat_hash_map<std::string, std::vector<int>> unclaimed;
    for (int i = std::ssize(names) - 1; i >= 0; --i) {
      if (!is_taken[i]) unclaimed[key(names[i])].push_back(i);
    }
    for (size_t i = 0; i < places.size() && !unclaimed.empty(); ++i) {
      const auto named = places[i] ? unclaimed.end() : unclaimed.find(key(columns[i].name));
      if (named == unclaimed.end() || named->second.empty()) continue;
      places[i] = named->second.back();
      is_taken[*places[i]] = true;
      named->second.pop_back();
    }
  };
  pair_off(std::identity());
  pair_off(Folded);
  return places;
}

int ExpectedTable::CountPositional(const std::vector<std::string>& names) const {
  int count = names.size();
  while (count > 0 && std::ranges::count(added_names, names[count - 1]) > 0) --count;
  return count;
}

int ExpectedTable::positional_columns() const {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &ExpectedColumn::name);
  return std::max(CountPositional(names), label.value_or(-1) + 1);
}

ColumnPlaces ExpectedTable::ByPosition(int count) const {
  const int whole = positional_columns();
  if (count != whole && count != whole - label.has_value() - std::ssize(label_columns)) return {};
  ColumnPlaces places(columns.size());
  for (int i = 0, next = 0; i < whole; ++i) {
    const bool is_label = i == label || std::ranges::count(label_columns, i) > 0;
    if (count == whole || !is_label) places[i] = next++;
  }
  return places;
}

const std::vector<std::string>& MissingValuesOf(const ReadOptions& options) {
  const bool is_stated = !options.missing_values.empty() || !options.expected;
  return is_stated ? options.missing_values : options.expected->record.missing_values;
}

}  // namespace ballast::io
