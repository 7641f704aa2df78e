#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace grpc {
class ServerContext;
}

namespace ballast::server {

// Identifies the caller of each RPC. None of its errors or log lines contains a token. Thread-safe.
class Authenticator {
 public:
  struct Options {
    // Lines of NAME TOKEN, and comments after #. Empty if there are no tokens.
    std::filesystem::path token_file;
    // This says whether the transport has verified a client certificate, which names a caller with
    // no token.
    bool by_certificate = false;
    // With neither of those: the loopback host at which only the daemon's own user is served. Empty
    // to serve all who can connect.
    std::string own_user_host;
  };

  // Returns InvalidArgument or NotFound if the token file cannot be used.
  static absl::StatusOr<std::unique_ptr<Authenticator>> Create(Options options);

  // Sets the daemon's port at own_user_host. Identify waits until it is set.
  void SetPort(int port);

  // Returns the caller's name, which is empty if there are neither tokens nor certificates. Returns
  // Unauthenticated for an unknown caller, and PermissionDenied for another user of this machine.
  absl::StatusOr<std::string> Identify(const grpc::ServerContext& context) const;

  // Returns whether callers of more than one name are admitted.
  bool are_several() const;

  // Reads the token file again. If it has become invalid, that is logged and the old tokens stay.
  void Reload();

 private:
  struct Token {
    std::string caller;
    std::string secret;
  };

  explicit Authenticator(Options options) : options_(std::move(options)) {}

  absl::StatusOr<std::vector<Token>> ReadTokens() const;
  absl::Status CheckOwnUser(const grpc::ServerContext& context) const;

  const Options options_;
  std::atomic<int> port_ = 0;
  mutable std::mutex mutex_;
  std::vector<Token> tokens_;  // Guarded by mutex_.
  absl::Status last_reload_;   // Guarded by mutex_.
};

}  // namespace ballast::server
