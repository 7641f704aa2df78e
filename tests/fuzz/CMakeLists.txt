# libFuzzer programs, which `./dev fuzz` builds and runs. Other builds only compile them.
function(ballast_fuzzer name)
  if(BALLAST_SANITIZE MATCHES fuzzer)
    add_executable(${name} ${name}.cc)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${name}.cc)
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()

ballast_fuzzer(table_fuzzer ballast_io ${LIBZIP})
ballast_fuzzer(float_lists_fuzzer ballast_io Parquet::parquet_shared)
ballast_fuzzer(model_fuzzer ballast_model absl::crc32c)

find_package(roaring CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
ballast_fuzzer(delta_fuzzer ballast_io Parquet::parquet_shared roaring::roaring ZLIB::ZLIB)
