ballast_library(ballast_jobs PUBLIC ballast_metrics ballast_scheduler ballast_store
                PRIVATE absl::log Arrow::arrow_shared)
