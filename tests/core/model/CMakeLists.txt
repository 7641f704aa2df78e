ballast_test(model_test LINK ballast_model ballast_model_proto ballast_test_runtime
             ballast_test_tables)
