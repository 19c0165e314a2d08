find_package(GTest CONFIG REQUIRED)
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
list(FILTER support_sources EXCLUDE REGEX "/sql\\.cc$")
add_library(spate_test_support STATIC ${support_sources})
target_include_directories(spate_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(spate_test_support PUBLIC spate_io GTest::gmock GTest::gtest_main)
add_library(spate_test_sql STATIC support/sql.cc)
target_link_libraries(spate_test_sql PUBLIC spate_test_support $<LINK_ONLY:spate_analyzer>)

# One program for each module, from the *.cc files in the folder of its name. Tests are not optimized, as compiling
# them takes longer than running them.
foreach(module base types storage formats io plan sql functions state exec catalog analyzer streaming connectors session
               connect cluster)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.cc)
  if(sources)
    add_executable(${module}_test ${sources})
    target_link_libraries(${module}_test PRIVATE spate_test_support spate_${module})
    add_test(NAME ${module} COMMAND ${module}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()
endforeach()

# These run SQL text, so they link the modules that turn it into results.
foreach(module functions exec analyzer streaming connectors session)
  if(TARGET ${module}_test)
    target_link_libraries(${module}_test PRIVATE spate_test_sql spate_analyzer)
  endif()
endforeach()

# Its fault tests write to real sinks.
target_sources(streaming_test PRIVATE connectors/support.cc)
target_link_libraries(streaming_test PRIVATE spate_connectors)
# They take longer than all other tests together, so they start first and run in two halves.
add_test(NAME streaming_2 COMMAND streaming_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(streaming PROPERTIES COST 1000 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0")
set_tests_properties(streaming_2 PROPERTIES COST 1000 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1")

# The API is tested as users get it.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.cc)
add_executable(api_test ${api_sources})
target_link_libraries(api_test PRIVATE spate_library GTest::gmock GTest::gtest_main)
add_test(NAME api COMMAND api_test --gtest_brief=1)
add_executable(shop_totals ${PROJECT_SOURCE_DIR}/examples/cpp/shop_totals.cc)
target_link_libraries(shop_totals PRIVATE spate_library)
add_test(NAME cpp_example COMMAND shop_totals)

add_subdirectory(fuzz)
