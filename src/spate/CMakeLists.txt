# A module includes only modules above it, which the build checks.
spate_module(base fmt::fmt Threads::Threads ${CMAKE_DL_LIBS} $<LINK_ONLY:Arrow::arrow_shared>)
spate_module(types spate_base Arrow::arrow_shared absl::time nlohmann_json::nlohmann_json PkgConfig::xxhash)
spate_module(storage spate_base aws-cpp-sdk-s3 $<LINK_ONLY:aws-cpp-sdk-core> CURL::libcurl)
spate_module(formats spate_types spate_storage Parquet::parquet_shared simdjson::simdjson ICU::uc absl::strings)
spate_module(io spate_types spate_storage)
spate_module(plan spate_io)
spate_module(sql spate_plan)
spate_module(state spate_types spate_storage)
spate_module(functions spate_plan spate_state spate_sql spate_formats re2::re2 PkgConfig::pcre2 OpenSSL::Crypto ZLIB::ZLIB)
spate_module(exec spate_plan spate_functions spate_state)
spate_module(catalog spate_sql)
spate_module(analyzer spate_exec spate_sql)
spate_module(streaming spate_analyzer)
spate_module(connectors spate_streaming spate_formats roaring::roaring PkgConfig::rdkafka)
spate_module(session spate_connectors spate_catalog)
spate_module(api spate_session)
spate_module(connect spate_session spate_protocol gRPC::grpc++ absl::log_globals)
spate_module(cluster spate_connect)
target_include_directories(spate_cluster SYSTEM PUBLIC ${BOOST_HEADERS})
spate_module(web spate_session httplib::httplib anl)
spate_module(cli spate_cluster spate_web CLI11::CLI11 PkgConfig::libedit)

file(GLOB assets CONFIGURE_DEPENDS web/assets/* ${PROJECT_SOURCE_DIR}/third_party/uplot/uPlot.*)
add_custom_command(OUTPUT assets.cc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=assets.cc "-DFILES=${assets}" -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${assets} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM)
target_sources(spate_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)

# The doors do no work per row, and their headers are slow to optimize.
foreach(module connect web cli)
  target_compile_options(spate_${module} PRIVATE -O1)
endforeach()
set_source_files_properties(cli/installation.cc PROPERTIES COMPILE_DEFINITIONS SPATE_VERSION="${PROJECT_VERSION}")

add_executable(spate main.cc allocator.cc)
target_link_libraries(spate PRIVATE mimalloc spate_cli)
target_compile_options(spate PRIVATE ${SPATE_SOURCE_OPTIONS})
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/spate)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/share/spate/python SYMBOLIC)

# libspate.so, the C++ API.
target_include_directories(spate_api PUBLIC ${PROJECT_SOURCE_DIR}/include)
add_library(spate_library SHARED $<TARGET_OBJECTS:spate_api>)
set_target_properties(spate_library PROPERTIES OUTPUT_NAME spate EXPORT_NAME Spate
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(spate_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(spate_library INTERFACE cxx_std_20)
target_link_libraries(spate_library PRIVATE spate_session INTERFACE Arrow::arrow_shared)
foreach(target spate spate_library)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endforeach()
