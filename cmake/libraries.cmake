# Everything Sluice links against, as the one target sluice_libraries.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(system REQUIRED IMPORTED_TARGET libuv>=1.44 libcrypto>=3 libssl>=3 libsodium libisal yaml-0.1
                  libzip liburing>=2.3 libseccomp libnats sqlite3>=3.35 libcbor zlib)
pkg_check_modules(curl REQUIRED libcurl>=7.87) # only its header: src/http/libcurl.c loads it

# Debian 12 has no llhttp library, but its node-llhttp package ships the C sources.
pkg_check_modules(llhttp QUIET IMPORTED_TARGET libllhttp)
if(llhttp_FOUND)
  add_library(llhttp ALIAS PkgConfig::llhttp)
else()
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
  find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  add_library(llhttp STATIC ${LLHTTP_SOURCES}/llhttp.c ${LLHTTP_SOURCES}/api.c ${LLHTTP_SOURCES}/http.c)
  target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_HEADERS})
  target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
endif()

add_library(sluice_libraries INTERFACE)
target_link_libraries(sluice_libraries INTERFACE PkgConfig::system llhttp simdjson::simdjson Threads::Threads m)
