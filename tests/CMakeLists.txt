pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC sluice_core PkgConfig::cmocka)

add_custom_target(threaded_tests)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

  # A test that uses any of these runs threads, so it runs under ThreadSanitizer too.
  file(STRINGS ${source} threaded REGEX "pthread|uv_thread|uv_run|broker/threads\\.h|http/server\\.h")
  if(threaded)
    set_tests_properties(${name} PROPERTIES LABELS threads)
    add_dependencies(threaded_tests ${name})
  endif()
endforeach()

# fuzz/fuzz_NAME.c is a fuzzer in a libFuzzer build, and elsewhere a test that replays fuzz/corpus/NAME/.
add_custom_target(fuzzers)
add_library(fuzz_replay OBJECT fuzz/replay.c)
target_link_libraries(fuzz_replay PRIVATE sluice_core)
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_targets)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  add_dependencies(fuzzers ${name})
  target_link_libraries(${name} PRIVATE test_support)
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  if(SLUICE_SANITIZE MATCHES "fuzzer")
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name} PRIVATE fuzz_replay)
    string(REGEX REPLACE "^fuzz_" "" corpus ${name})
    file(GLOB inputs CONFIGURE_DEPENDS fuzz/corpus/${corpus}/*)
    add_test(NAME ${name} COMMAND ${name} ${inputs})
  endif()
endforeach()

# These are built by the tests that preload them, or only under ThreadSanitizer. They are listed so that the linter knows how.
add_library(preloaded OBJECT EXCLUDE_FROM_ALL tsan_close.c e2e/support/no_landlock.c e2e/support/wall_clock.c cluster/rig/other_machine.c)
target_compile_definitions(preloaded PRIVATE _GNU_SOURCE)

# The benchmarks' programs are built with the tests, so that a change cannot break them unseen.
add_custom_target(bench_programs ALL)
add_dependencies(bench_programs sluice-unmetered action_table floor lock_time work_queue)
