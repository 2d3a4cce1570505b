# The libraries that the programs use. scripts/install-deps names their Debian packages.

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_library(EXPAT_LIBRARY NAMES libexpat.a expat REQUIRED)
find_library(RE2_LIBRARY NAMES libre2.a re2 REQUIRED)
find_library(SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)

find_library(GSSAPI_LIBRARY gssapi_krb5 REQUIRED)
find_library(KRB5_LIBRARY krb5 REQUIRED)
find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_library(SASL_LIBRARY sasl2 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_library(STATIC_SSL NAMES libssl.a ssl REQUIRED)
find_library(STATIC_CRYPTO NAMES libcrypto.a crypto REQUIRED)
# The program that links a part chooses between the two, by its property HEDDLE_STATIC.
set(openssl $<IF:$<BOOL:$<TARGET_PROPERTY:HEDDLE_STATIC>>,${STATIC_SSL},OpenSSL::SSL>
            $<IF:$<BOOL:$<TARGET_PROPERTY:HEDDLE_STATIC>>,${STATIC_CRYPTO},OpenSSL::Crypto>)

set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED)
# gRPC's own CMake package is much slower to find.
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
add_library(grpc_libraries INTERFACE)
target_include_directories(grpc_libraries SYSTEM INTERFACE ${GRPC_INCLUDE_DIRS})
target_compile_definitions(grpc_libraries INTERFACE GRPC_USE_PROTO_LITE)
# As shared libraries, gRPC and Abseil are 50 files, whose loading would double the daemon's start.
list(REMOVE_ITEM GRPC_STATIC_LIBRARIES atomic crypto dl m pthread rt ssl z)
foreach(name ${GRPC_STATIC_LIBRARIES})
  find_library(ARCHIVE_OF_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND grpc_archives ${ARCHIVE_OF_${name}})
endforeach()
target_link_libraries(grpc_libraries INTERFACE "$<LINK_GROUP:RESCAN,${grpc_archives}>" OpenSSL::SSL
                                               ${ZLIB_LIBRARY} Threads::Threads)
