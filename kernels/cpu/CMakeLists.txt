ballast_library(ballast_cpu SOURCES *.cc *.h neighbors/* svm/* PRIVATE ballast_kernels hwy::hwy)
# One build of each kernel for AVX2, for AVX-512 and for the baseline; more only slow the build.
set(skipped_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2)
list(JOIN skipped_targets + skipped_targets)
target_compile_definitions(ballast_cpu PRIVATE "HWY_DISABLED_TARGETS=(${skipped_targets})")
if(BALLAST_SANITIZE)
  target_compile_options(ballast_cpu PRIVATE -O1) # Unoptimised, one fit takes minutes.
endif()
target_link_libraries(ballast_backends PRIVATE ballast_cpu)
