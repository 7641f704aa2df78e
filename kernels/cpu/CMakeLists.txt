ballast_library(ballast_cpu SOURCES *.cc *.h neighbors/* svm/* PRIVATE ballast_kernels hwy::hwy)
target_compile_definitions(ballast_cpu PRIVATE "HWY_DISABLED_TARGETS=(${skipped_targets})")
if(BALLAST_SANITIZE)
  target_compile_options(ballast_cpu PRIVATE -O1) # Unoptimised, one fit takes minutes.
endif()
target_link_libraries(ballast_backends PRIVATE ballast_cpu)
