ballast_library(ballast_auth PUBLIC ballast_log ballast_proto PRIVATE absl::cleanup OpenSSL::Crypto)
