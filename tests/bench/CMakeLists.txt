surefoot_test(bench SOURCES bench_test.cpp scripted_server.cpp LINK surefoot_bench deps::httplib)
