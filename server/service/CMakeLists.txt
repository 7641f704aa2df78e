ballast_library(ballast_service PUBLIC ballast_jobs ballast_log ballast_report
                PRIVATE ballast_reflected_proto absl::cleanup gRPC::grpc++_reflection OpenSSL::Crypto)
