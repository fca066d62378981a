cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 LANGUAGES C CXX)

set(SLUICE_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")
option(SLUICE_TESTS "Build the unit tests" OFF)

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF) # so that the standard is named on the command line, where clang-tidy reads it
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(SLUICE_SANITIZE)
  add_compile_options(-O1 -g -fno-omit-frame-pointer -fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
else()
  add_compile_options(-O3 -g -fstack-protector-strong -D_FORTIFY_SOURCE=2)
  add_compile_options(-fno-plt -fno-semantic-interposition $<$<COMPILE_LANGUAGE:CXX>:-DNDEBUG>)
  add_link_options(-Wl,-z,relro,-z,now)
  option(CMAKE_INTERPROCEDURAL_OPTIMIZATION "Optimise across files" ON)
endif()

include(cmake/embed.cmake)
include(cmake/libraries.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-missing-field-initializers -Werror
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c src/*.cpp)
list(FILTER sources EXCLUDE REGEX "src/cli/main\\.c$")
add_library(sluice_core STATIC ${sources})
target_include_directories(sluice_core PUBLIC src)
target_compile_definitions(sluice_core PUBLIC _GNU_SOURCE SLUICE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice_core PUBLIC sluice_libraries)
if(SLUICE_SANITIZE STREQUAL "thread")
  target_sources(sluice_core INTERFACE tests/tsan_close.c)
endif()

file(GLOB shims CONFIGURE_DEPENDS runtimes/sluice_*)
sluice_embed(RUNTIME_SHIMS ${shims})
file(GLOB sdk_lists CONFIGURE_DEPENDS LIST_DIRECTORIES false runtimes/sdk/*)
sluice_embed(SDK_LISTS ${sdk_lists})

include(cmake/console.cmake)

add_executable(sluice src/cli/main.c)
target_link_libraries(sluice PRIVATE sluice_core)

add_executable(sluice-unmetered EXCLUDE_FROM_ALL src/cli/main.c bench/unmetered.c)
target_link_libraries(sluice-unmetered PRIVATE sluice_core)

add_executable(action_table EXCLUDE_FROM_ALL bench/action_table.c)
target_link_libraries(action_table PRIVATE sluice_core)

add_library(lock_time MODULE EXCLUDE_FROM_ALL bench/lock_time.c)
target_compile_definitions(lock_time PRIVATE _GNU_SOURCE)

add_executable(floor EXCLUDE_FROM_ALL bench/floor.c)
target_compile_definitions(floor PRIVATE _GNU_SOURCE)
add_executable(work_queue EXCLUDE_FROM_ALL bench/work_queue.c)
target_link_libraries(work_queue PRIVATE PkgConfig::system Threads::Threads)

if(SLUICE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/package.cmake)
