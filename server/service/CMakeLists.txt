ballast_library(ballast_service PUBLIC ballast_jobs ballast_log ballast_model ballast_oversample
                PRIVATE absl::cleanup gRPC::grpc++_reflection OpenSSL::Crypto)
