include(${PROJECT_SOURCE_DIR}/cmake/Web.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/JavaClasses.cmake)

# The arrows of docs/architecture.md. A part may include the headers of those that it uses, and of
# all that they use; the build fails on any other.
heddle_part(base LIBRARIES tl::expected Boost::headers)

heddle_part(core/model USES base)
heddle_part(core/sched/ledger USES core/model)
heddle_part(core/sched/order USES core/sched/ledger)
heddle_part(core/sched/place USES core/sched/order)
heddle_part(core/sched/preempt USES core/sched/place)
heddle_part(core/sched/explain USES core/sched/preempt)
heddle_part(core/sched USES core/sched/explain)
heddle_part(core/market USES core/model)
heddle_part(core/renewal COLD USES base)
heddle_part(core/lifecycle WITH rules state USES core/sched core/market)
heddle_part(core/report COLD USES core/lifecycle)

heddle_part(os USES base LIBRARIES Threads::Threads)
heddle_part(codec USES core/model LIBRARIES nlohmann_json::nlohmann_json)

heddle_part(net USES os)
heddle_part(net/tls USES os LIBRARIES ${openssl})
heddle_part(net/grpc USES codec os LIBRARIES grpc_libraries)
heddle_part(net/listener USES os)
heddle_part(net/http USES codec os)
heddle_part(net/http/server USES net net/http net/listener net/tls)

heddle_part(auth/principals USES base LIBRARIES ${RE2_LIBRARY} Threads::Threads)
heddle_part(config COLD USES auth/principals codec net)
heddle_part(config/from_yarn WITH capacity fair files COLD USES config LIBRARIES ${EXPAT_LIBRARY})

heddle_part(store USES core/model os)
heddle_part(store/sqlite USES codec store LIBRARIES ${SQLITE_LIBRARY})
heddle_protos(store/etcd/proto STUBS services)
heddle_part(store/etcd USES net/grpc store/etcd/proto store/sqlite LIBRARIES ${ZLIB_LIBRARY})

heddle_part(auth/wire USES net/tls)
heddle_part(auth/kerberos USES config LIBRARIES ${GSSAPI_LIBRARY} ${KRB5_LIBRARY})
heddle_part(auth USES auth/kerberos auth/wire config core/lifecycle net/http store)

heddle_part(agent_link USES core/model)
heddle_part(agent WITH cgroups logs supervisor USES agent_link codec os)

heddle_part(manager USES codec core/lifecycle store)
heddle_part(manager/history USES manager)
heddle_part(manager/metrics USES manager)

heddle_part(api/wire USES codec)
heddle_part(api WITH routes views USES api/wire auth core/report manager/history manager/metrics
            LIBRARIES heddle_web)

heddle_part(agent_link/calls USES agent_link net/grpc net/http)
heddle_part(agent_link/agent_end USES agent_link/calls auth/wire)
heddle_part(agent_link/manager_end USES agent_link/calls auth manager)

heddle_protos(yarn/proto)
heddle_part(yarn/records USES config yarn/proto)
heddle_part(yarn/node USES agent yarn/records)
heddle_part(yarn/localize COLD USES yarn/node LIBRARIES CURL::libcurl LibArchive::LibArchive)
heddle_java_class(yarn/sidecar Sidecar)
heddle_part(yarn/sidecar COLD USES yarn/node LIBRARIES heddle_sidecar_class)
heddle_part(yarn/tfile USES os)
heddle_part(yarn/aggregate COLD USES yarn/localize yarn/tfile)
heddle_part(yarn/ipc USES auth net/listener yarn/records LIBRARIES ${SASL_LIBRARY})
heddle_part(yarn/translate USES manager yarn/ipc)
heddle_part(yarn/tracker USES yarn/translate)
heddle_java_class(yarn/delegation Renewer PACKAGE heddle)
heddle_part(yarn/delegation COLD USES core/renewal yarn/node yarn/translate
            LIBRARIES heddle_renewer_class)
heddle_part(yarn/rm WITH clients masters USES yarn/delegation yarn/tracker)
heddle_part(yarn/rest USES yarn/rm)
heddle_part(yarn/proxy USES yarn/translate)
heddle_part(yarn/log_pages USES net/http/server yarn/translate)

heddle_part(sim WITH replay traces USES config core/lifecycle LIBRARIES ${ZLIB_LIBRARY})
heddle_part(sim/report COLD USES sim)

heddle_part(client USES auth/wire config net/http)
heddle_part(cli/args COLD USES base LIBRARIES CLI11::CLI11)
heddle_part(cli WITH attached commands COLD
            USES api/wire cli/args client config/from_yarn sim/report yarn/node yarn/tfile)
heddle_part(daemon COLD USES agent_link/agent_end agent_link/manager_end api cli/args client
                             config/from_yarn net/http/server store/etcd yarn/aggregate yarn/localize
                             yarn/log_pages yarn/proxy yarn/rest yarn/sidecar)

heddle_check_arrows()
heddle_program(heddle cli/main.cpp LINT_WITH cli USES cli)
heddle_program(heddled daemon/main.cpp LINT_WITH daemon USES daemon)

# Every command would pay for each shared library that `heddle` loads and each address that it
# relocates, and every task for what its supervisor's fork then copies. The C library stays shared,
# for the names of users and hosts.
set_target_properties(heddle PROPERTIES HEDDLE_STATIC ON)
if(NOT HEDDLE_SANITIZE)
  target_link_options(heddle PRIVATE -no-pie -static-libstdc++ -static-libgcc)
endif()

# At -O2, g++ leaves the few instructions of Room's and ShapeSet's operators behind calls.
foreach(part sched sched_ledger sched_order sched_place sched_preempt sched_explain)
  target_compile_options(heddle_core_${part} PRIVATE $<$<CONFIG:Release>:-O3>)
endforeach()

# Debian has fmt, spdlog and toml++ only as shared libraries. Each is compiled from its headers
# instead, into the one file that wraps it.
set_source_files_properties(base/text.cpp os/log.cpp PROPERTIES COMPILE_DEFINITIONS FMT_HEADER_ONLY)
target_include_directories(heddle_base SYSTEM PUBLIC
                           $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_include_directories(heddle_os SYSTEM PRIVATE
                           $<TARGET_PROPERTY:spdlog::spdlog,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(heddle_os PRIVATE SPDLOG_FMT_EXTERNAL)
target_include_directories(heddle_config SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
