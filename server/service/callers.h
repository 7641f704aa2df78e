#pragma once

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

// Tells who is calling. No error or log line of its holds a token. Thread-safe.
class Callers {
 public:
  struct Options {
    // Lines of NAME TOKEN, and comments after #. Empty if there are no tokens.
    std::filesystem::path token_file;
    // Whether the transport has verified a client certificate, which names a caller with no token.
    bool by_certificate = false;
  };

  // InvalidArgument or NotFound for a token file that cannot be used.
  static absl::StatusOr<std::unique_ptr<Callers>> Create(Options options);

  // The caller's name, which is empty for all if neither option is set. Else Unauthenticated.
  absl::StatusOr<std::string> Identify(const grpc::ServerContext& context) const;

  // Takes up any change to the token file. A bad one is logged, and the old tokens stay.
  void Reload();

 private:
  struct Token {
    std::string caller;
    std::string secret;
  };

  explicit Callers(Options options) : options_(std::move(options)) {}

  absl::StatusOr<std::vector<Token>> ReadTokens() const;

  const Options options_;
  mutable std::mutex mutex_;
  std::vector<Token> tokens_;  // Guarded by mutex_.
  absl::Status last_reload_;   // Guarded by mutex_.
};

}  // namespace ballast::server
