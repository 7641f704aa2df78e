#pragma once

#include <string_view>

namespace ballast {

// The release of this build, such as "1.2.0".
std::string_view Version();

}  // namespace ballast
