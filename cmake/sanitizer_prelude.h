// Comes before every source in a sanitizer build. Abseil's and protobuf's headers change their
// layouts under a sanitizer, and the libraries were built without one.

#pragma once

#include "absl/base/config.h"

#undef ABSL_HAVE_ADDRESS_SANITIZER
#undef ABSL_HAVE_LEAK_SANITIZER
#undef ABSL_HAVE_THREAD_SANITIZER
