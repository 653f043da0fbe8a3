surefoot_test(server SOURCES gate_test.cpp listener_test.cpp preparation_test.cpp LINK surefoot_server)
