#include "core/io/json_lines/json_string.h"

#include "nlohmann/json.hpp"

namespace ballast::io {

std::string JsonString(std::string_view text) {
  return nlohmann::json(text).dump(/*indent=*/-1, ' ', /*ensure_ascii=*/false,
                                   nlohmann::json::error_handler_t::replace);
}

}  // namespace ballast::io
