#pragma once

#include <string>
#include <string_view>

#include "core/io/object_store/settings.h"

namespace ballast::io {

// A message of a store or of its library, made fit for callers and the log. URLs lose their user
// and their query, which is where a shared access signature goes. Any secret that the environment
// holds is hidden wherever else it stands, as when a server repeats a request.
std::string WithoutCredentials(std::string_view message, const Environment& environment);

}  // namespace ballast::io
