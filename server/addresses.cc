#include "server/addresses.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "server/log/log.h"

namespace ballast::server {
namespace {

absl::StatusOr<Endpoint> Permitted(std::string_view text, const Daemon::Options& options) {
  ASSIGN_OR_RETURN(Endpoint endpoint, Endpoint::Parse(text));
  if (endpoint.is_local() || options.names_callers() || options.allow_unauthenticated)
    return endpoint;
  return absl::InvalidArgumentError(absl::StrCat(
      "other machines could reach ", text,
      ", and the daemon would not know its callers. Listen on loopback, give --token-file or "
      "--tls-client-ca, or add --allow-unauthenticated if the network is trusted"));
}

}  // namespace

absl::StatusOr<Addresses> ChooseAddresses(const Daemon::Options& options) {
  Addresses addresses;
  ASSIGN_OR_RETURN(addresses.grpc, Permitted(options.listen, options));
  if (const std::string http = options.http.value_or(Daemon::kDefaultHttp); !http.empty()) {
    ASSIGN_OR_RETURN(addresses.http, Permitted(http, options));
    if (addresses.http->is_unix()) {
      return absl::InvalidArgumentError("--http takes HOST:PORT, or off");
    }
  }
  if (!options.advertise.empty()) RETURN_IF_ERROR(Endpoint::Parse(options.advertise).status());
  if (!addresses.grpc.is_local() && options.tls.certificate.empty()) {
    LogWarning("data and any tokens cross the network unencrypted; --tls-cert would protect them");
  }
  return addresses;
}

}  // namespace ballast::server
