ballast_library(ballast_rpc PUBLIC ballast_auth ballast_log ballast_tasks
                PRIVATE ballast_reflected_proto absl::cleanup gRPC::grpc++_reflection)
