ballast_test(base_test LINK ballast_base)
