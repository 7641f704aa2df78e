#include "client/cpp/options.h"

#include <cstdlib>

#include "absl/strings/numbers.h"

namespace ballast::client {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

}  // namespace

Options Options::FromEnvironment() {
  const std::string tls = Variable("BALLAST_TLS");
  bool on = true;
  return {.token = Variable("BALLAST_TOKEN"),
          .token_file = Variable("BALLAST_TOKEN_FILE"),
          // Only a clear no leaves it off.
          .tls = !tls.empty() && (!absl::SimpleAtob(tls, &on) || on),
          .tls_ca = Variable("BALLAST_TLS_CA"),
          .tls_cert = Variable("BALLAST_TLS_CERT"),
          .tls_key = Variable("BALLAST_TLS_KEY")};
}

}  // namespace ballast::client
