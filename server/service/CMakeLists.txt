ballast_library(ballast_service PUBLIC ballast_jobs ballast_log ballast_report
                PRIVATE absl::cleanup gRPC::grpc++_reflection OpenSSL::Crypto)
