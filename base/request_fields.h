// Lets code read a plain option of its job without seeing the wire's messages. The daemon copies
// every number, switch and text that the request sets, so a new option needs only its field in the
// proto and a Field where it is used.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <variant>

namespace ballast {

// The values by the names of their fields. A switch is the integer 0 or 1.
using RequestFields = std::map<std::string, std::variant<int64_t, double, std::string>>;

// One field of a job's options message. T is bool, a type of number, or std::string.
template <typename T>
struct Field {
  // Returns nothing if the request does not set the field.
  std::optional<T> Find(const RequestFields& fields) const {
    const auto found = fields.find(name);
    if (found == fields.end()) return std::nullopt;
    if constexpr (std::is_arithmetic_v<T>) {
      const auto* integer = std::get_if<int64_t>(&found->second);
      return integer ? static_cast<T>(*integer) : static_cast<T>(std::get<double>(found->second));
    } else {
      return std::get<T>(found->second);
    }
  }

  // Returns the field's value, or else its default.
  T In(const RequestFields& fields) const { return Find(fields).value_or(default_value); }

  const char* name;
  T default_value = {};
};

}  // namespace ballast
