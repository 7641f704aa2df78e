ballast_test(io_test LINK ballast_io Parquet::parquet_shared ${LIBZIP})
