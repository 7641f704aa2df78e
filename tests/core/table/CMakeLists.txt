ballast_library(ballast_test_tables SOURCES test_tables.cc test_tables.h PUBLIC ballast_table)
target_compile_options(ballast_test_tables PRIVATE -O0)

ballast_test(table_test SOURCES *_test.cc LINK ballast_test_tables)
