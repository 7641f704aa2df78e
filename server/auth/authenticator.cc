#include "server/auth/authenticator.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "grpc/grpc_security_constants.h"
#include "grpcpp/security/auth_context.h"
#include "grpcpp/server_context.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "server/auth/socket_owner.h"
#include "server/log/log.h"

namespace ballast::server {
namespace {

constexpr size_t kLeastTokenBytes = 16;
constexpr std::string_view kScheme = "Bearer ";

std::string_view View(const grpc::string_ref& text) { return {text.data(), text.size()}; }

// Takes a time that depends on the length of `offered` alone. `secret` is not empty.
bool IsSecret(std::string_view offered, std::string_view secret) {
  volatile size_t difference = offered.size() ^ secret.size();
  for (size_t i = 0; i < offered.size(); ++i) {
    difference = difference | static_cast<unsigned char>(offered[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

absl::StatusOr<std::string> CertifiedName(const grpc::ServerContext& context) {
  const std::shared_ptr<const grpc::AuthContext> peer = context.auth_context();
  for (const char* property : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    if (peer == nullptr) break;
    for (const grpc::string_ref& name : peer->FindPropertyValues(property)) {
      if (!name.empty()) return ToUtf8(View(name));
    }
  }
  return absl::UnauthenticatedError(
      "the client's certificate has no common name or subject alternative name");
}

// The user behind `peer`, which is like "ipv4:127.0.0.1:40000" or "ipv6:%5B::1%5D:40000".
absl::StatusOr<uid_t> UserOf(std::string_view peer, std::string_view host, int port) {
  const std::string address =
      absl::StrReplaceAll(peer.substr(peer.find(':') + 1), {{"%5B", "["}, {"%5D", "]"}});
  const size_t colon = address.rfind(':');
  int client_port = 0;
  const std::optional<SocketAddress> client =
      absl::SimpleAtoi(address.substr(colon + 1), &client_port)
          ? SocketAddress::Of(address.substr(0, colon), client_port)
          : std::nullopt;
  if (client && host == "localhost") host = client->is_ipv4() ? "127.0.0.1" : "::1";
  const std::optional<SocketAddress> server = SocketAddress::Of(host, port);
  if (!client || !server) return absl::NotFoundError("the connection has no numeric address");
  return SocketOwner(*client, *server);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Authenticator>> Authenticator::Create(Options options) {
  std::unique_ptr<Authenticator> authenticator(new Authenticator(std::move(options)));
  if (!authenticator->options_.token_file.empty()) {
    ASSIGN_OR_RETURN(authenticator->tokens_, authenticator->ReadTokens());
  }
  return authenticator;
}

void Authenticator::SetPort(int port) {
  port_ = port;
  port_.notify_all();
}

absl::StatusOr<std::string> Authenticator::Identify(const grpc::ServerContext& context) const {
  if (!options_.own_user_host.empty()) RETURN_IF_ERROR(CheckOwnUser(context));
  if (options_.token_file.empty()) return options_.by_certificate ? CertifiedName(context) : "";
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end() ||
      !absl::StartsWithIgnoreCase(View(header->second), kScheme)) {
    return absl::UnauthenticatedError(
        "this daemon needs a token: set BALLAST_TOKEN, or send 'authorization: Bearer TOKEN'");
  }
  const std::string_view offered = View(header->second).substr(kScheme.size());
  absl::StatusOr<std::string> caller =
      absl::UnauthenticatedError("this daemon does not know that token");
  const std::lock_guard lock(mutex_);
  for (const Token& token : tokens_) {
    if (IsSecret(offered, token.secret)) caller = token.caller;
  }
  return caller;
}

bool Authenticator::are_several() const {
  if (options_.token_file.empty()) return options_.by_certificate;
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(
      tokens_, [&](const Token& token) { return token.caller != tokens_.front().caller; });
}

absl::Status Authenticator::CheckOwnUser(const grpc::ServerContext& context) const {
  port_.wait(0);
  const absl::StatusOr<uid_t> user = UserOf(context.peer(), options_.own_user_host, port_);
  if (user.ok() && *user == geteuid()) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "this daemon serves only the user that runs it, and ",
      user.ok() ? absl::StrCat("the caller is user ", *user) : std::string(user.status().message()),
      ". Start a daemon of your own, or have its operator give it --token-file, or "
      "--allow-unauthenticated to serve every user of the machine"));
}

void Authenticator::Reload() {
  if (options_.token_file.empty()) return;
  absl::StatusOr<std::vector<Token>> tokens = ReadTokens();
  const std::lock_guard lock(mutex_);
  if (std::exchange(last_reload_, tokens.status()) != tokens.status() && !tokens.ok()) {
    LogError("the earlier tokens stay in force", {{"error", std::string(last_reload_.message())}});
  }
  if (tokens.ok()) tokens_ = *std::move(tokens);
}

absl::StatusOr<std::vector<Authenticator::Token>> Authenticator::ReadTokens() const {
  // Not even its path is shown, which may be a token given by mistake.
  std::ifstream file(options_.token_file);
  if (!file) return absl::NotFoundError("cannot read the file that --token-file names");
  std::vector<Token> tokens;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    const auto bad = [&](std::string_view fault) {
      return absl::InvalidArgumentError(absl::StrCat("line ", number, " of --token-file ", fault));
    };
    if (words.size() != 2) return bad("is not a caller's name, a space and a token");
    if (words[1].size() < kLeastTokenBytes || !std::ranges::all_of(words[1], absl::ascii_isgraph)) {
      return bad(absl::StrCat("needs a token of at least ", kLeastTokenBytes, " ASCII characters"));
    }
    if (std::ranges::count(tokens, words[1], &Token::secret) > 0) return bad("repeats a token");
    tokens.push_back({ToUtf8(words[0]), words[1]});
  }
  if (tokens.empty()) return absl::InvalidArgumentError("--token-file holds no token");
  return tokens;
}

}  // namespace ballast::server
