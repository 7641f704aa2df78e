#pragma once

#include <chrono>
#include <stop_token>
#include <string>

namespace ballast::client {

// How to reach a daemon.
struct Options {
  // Reads BALLAST_TOKEN, BALLAST_TOKEN_FILE, BALLAST_TLS, BALLAST_TLS_CA, BALLAST_TLS_CERT and
  // BALLAST_TLS_KEY.
  static Options FromEnvironment();

  // A bearer token, or a file that holds one. The file outweighs it.
  std::string token;
  std::string token_file;

  // This says whether to use TLS, which any of these PEM files implies.
  bool tls = false;
  std::string tls_ca;  // Who signed the daemon's certificate; by default the system's authorities.
  std::string tls_cert;  // These two are the client's own, for mutual TLS.
  std::string tls_key;

  // How long a call is repeated while the daemon is away or full, and the call gets no further.
  std::chrono::duration<double> patience = std::chrono::minutes(1);
  // This says whether it extends to connecting. Otherwise a wrong address fails at once.
  bool waits_to_connect = false;
  // Ends that patience.
  std::stop_token give_up;
};

}  // namespace ballast::client
