find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED GLOBAL)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_library(EXPAT_LIBRARY NAMES libexpat.a expat REQUIRED)
find_library(SQLITE_LIBRARY NAMES libsqlite3.a sqlite3 REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)

# These are loaded on first use, so the build needs only their headers.
find_path(GRPC_INCLUDE_DIR grpc/grpc.h REQUIRED)
find_path(GSASL_INCLUDE_DIR gsasl.h REQUIRED)
find_path(ARCHIVE_INCLUDE_DIR archive.h REQUIRED)
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
find_path(OPENSSL_INCLUDE_DIR openssl/hmac.h REQUIRED)

set(Protobuf_USE_STATIC_LIBS ON)
find_package(Protobuf REQUIRED GLOBAL)
include(${PROJECT_SOURCE_DIR}/cmake/Web.cmake)

# The arrows of docs/architecture.md. A part may include the headers of those that it uses, and of
# all that they use; the build fails on any other.
heddle_part(base LIBRARIES tl::expected Boost::headers)

heddle_part(core/model USES base)
heddle_part(core/sched WITH_SUBFOLDERS USES core/model)
heddle_part(core/market USES core/model)
heddle_part(core/lifecycle WITH_SUBFOLDERS USES core/sched core/market)

heddle_part(os USES base LIBRARIES Threads::Threads)
heddle_part(codec USES core/model LIBRARIES nlohmann_json::nlohmann_json)

heddle_part(net USES os)
heddle_part(net/tls USES os)
heddle_part(net/grpc USES codec os)
heddle_part(net/listener USES os)
heddle_part(net/http USES codec os)
heddle_part(net/http/server USES net net/http net/listener net/tls)

heddle_part(config COLD USES codec net)
heddle_part(config/from_yarn WITH_SUBFOLDERS COLD USES config LIBRARIES ${EXPAT_LIBRARY})

heddle_protos(store/etcd/proto)
heddle_part(store WITH_SUBFOLDERS USES net/grpc store/etcd/proto
            LIBRARIES ${SQLITE_LIBRARY} ${ZLIB_LIBRARY})

heddle_part(auth/wire USES net/tls)
heddle_part(auth USES auth/wire config core/lifecycle net/http store)

heddle_part(agent_link USES core/model os)
heddle_part(agent WITH_SUBFOLDERS USES agent_link codec)

heddle_part(manager USES agent_link core/lifecycle store)
heddle_part(manager/history USES manager)
heddle_part(manager/metrics USES manager)

heddle_part(api WITH_SUBFOLDERS USES auth manager/history manager/metrics LIBRARIES heddle_web)

heddle_part(agent_link/remote USES api net/grpc)

heddle_protos(yarn/proto)
heddle_part(yarn/records USES config yarn/proto)
heddle_part(yarn/localize USES yarn/records)
heddle_part(yarn/node USES agent yarn/localize)
heddle_part(yarn/ipc USES auth net/listener yarn/records)
heddle_part(yarn/translate USES manager yarn/ipc)
heddle_part(yarn/tracker USES yarn/translate)
heddle_part(yarn/rm WITH_SUBFOLDERS USES yarn/tracker)
heddle_part(yarn/rest USES yarn/rm)
heddle_part(yarn/proxy USES yarn/translate)

heddle_part(sim WITH_SUBFOLDERS USES config core/lifecycle LIBRARIES ${ZLIB_LIBRARY})

heddle_part(cli WITH_SUBFOLDERS COLD USES agent_link/remote config/from_yarn net/http/server sim
            yarn/node yarn/proxy yarn/rest
            LIBRARIES CLI11::CLI11)

heddle_check_arrows()
heddle_program(heddle cli/main.cpp USES cli)

# At -O2, g++ leaves the few instructions of Room's and ShapeSet's operators behind calls.
target_compile_options(heddle_core_sched PRIVATE $<$<CONFIG:Release>:-O3>)

# Debian has fmt, spdlog and toml++ only as shared libraries. Each is compiled from its headers
# instead, into the one file that wraps it.
set_source_files_properties(base/text.cpp os/log.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
target_include_directories(heddle_base SYSTEM PUBLIC
                           $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(heddle_os SYSTEM PRIVATE
                           $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(heddle_os PRIVATE SPDLOG_FMT_EXTERNAL)
target_include_directories(heddle_config SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
