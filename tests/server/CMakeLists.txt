surefoot_test(server SOURCES gate_test.cpp LINK surefoot_server)
