ballast_library(ballast_io SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_base Arrow::arrow_shared
                PRIVATE Parquet::parquet_shared LibLZMA::LibLZMA absl::crc32c absl::flat_hash_map
                        absl::flat_hash_set absl::time utf8proc::utf8proc)

# GNU libiconv has its tables built in, so a package needs none of the system's modules.
find_library(LIBICONV iconv REQUIRED)
find_package(EXPAT REQUIRED)
find_library(LIBZIP zip REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
target_link_libraries(ballast_io PRIVATE ${LIBICONV} EXPAT::EXPAT ${LIBZIP}
                      nlohmann_json::nlohmann_json)

# The deletion vectors of Delta tables are Roaring bitmaps, with zlib's checksum.
find_package(roaring CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(ballast_io PRIVATE roaring::roaring ZLIB::ZLIB)

# object_store/certificates.cc stands in for two of libcurl's functions.
find_package(CURL REQUIRED)
target_link_libraries(ballast_io PRIVATE CURL::libcurl ${CMAKE_DL_LIBS})
target_link_options(ballast_io INTERFACE LINKER:--export-dynamic-symbol=curl_easy_init
                    LINKER:--export-dynamic-symbol=curl_easy_reset)
