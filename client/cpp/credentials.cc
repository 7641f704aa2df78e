#include "client/cpp/credentials.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "grpcpp/security/credentials.h"

#include "base/status_macros.h"

namespace ballast::client {
namespace {

absl::StatusOr<std::string> Read(const std::string& path, std::string_view what) {
  const std::ifstream file(path);
  if (!file) return absl::NotFoundError(absl::StrCat("cannot read the file of the ", what));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

// Empty if there is no path.
absl::StatusOr<std::string> ReadPem(const std::string& path, std::string_view what) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(std::string text, Read(path, what));
  if (absl::StrContains(text, "-----BEGIN ")) return text;
  return absl::InvalidArgumentError(absl::StrCat("the file of the ", what, " is not PEM"));
}

absl::StatusOr<std::string> Authorization(const Options& options) {
  std::string token = options.token;
  if (!options.token_file.empty()) {
    ASSIGN_OR_RETURN(token, Read(options.token_file, "token"));
  } else if (token.empty()) {
    return "";
  }
  absl::StripAsciiWhitespace(&token);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "a token must be one word of ASCII; leave out the caller's name");
  }
  return "Bearer " + token;
}

}  // namespace

absl::StatusOr<Credentials> Credentials::Load(const Options& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return absl::InvalidArgumentError("mutual TLS needs both a certificate and its key");
  }
  Credentials credentials{.tls =
                              options.tls || !options.tls_ca.empty() || !options.tls_cert.empty()};
  ASSIGN_OR_RETURN(credentials.authorization, Authorization(options));
  grpc::SslCredentialsOptions pem;
  ASSIGN_OR_RETURN(pem.pem_root_certs, ReadPem(options.tls_ca, "certificate authority"));
  ASSIGN_OR_RETURN(pem.pem_cert_chain, ReadPem(options.tls_cert, "client certificate"));
  ASSIGN_OR_RETURN(pem.pem_private_key, ReadPem(options.tls_key, "client key"));
  credentials.channel =
      credentials.tls ? grpc::SslCredentials(pem) : grpc::InsecureChannelCredentials();
  return credentials;
}

}  // namespace ballast::client
