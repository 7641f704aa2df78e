ballast_library(ballast_test_support PUBLIC ballast_base GTest::gmock)
target_compile_options(ballast_test_support PRIVATE -O0)
