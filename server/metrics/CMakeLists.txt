ballast_library(ballast_metrics PUBLIC ballast_scheduler ballast_proto prometheus-cpp::core
                PRIVATE libevent::extra libevent::core)
