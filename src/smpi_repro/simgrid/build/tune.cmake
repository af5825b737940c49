# Injected into SimGrid's build through CMAKE_PROJECT_INCLUDE, to build only what replays need, fast.

include_guard(GLOBAL)

add_compile_options(-w)
# These follow SimGrid's own flags, and so override them. Its assertions stay in either build.
if(enable_compile_optimizations OR NOT DEFINED enable_compile_optimizations)
  # Its -O3 takes longer to compile. With -g1, a backtrace shows inlined functions, and lines.
  add_compile_options(-O2 -g1 -fno-unroll-loops
                      $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-semantic-interposition>)
else()
  add_compile_options(-g0)
endif()

# The subdirectories are the examples, the tests and the tools. Of them, `install` needs tesh alone.
if(SMPI_REPRO_WITH_TESTS)
  set(CMAKE_LINK_DEPENDS_NO_SHARED ON)  # or each fix would link every test again
else()
  macro(add_subdirectory folder)
    if("${folder}" MATCHES "tools/tesh$")
      _add_subdirectory("${folder}")
    endif()
  endmacro()
endif()

function(smpi_repro_tune)
  if(TARGET unit-tests)
    set_target_properties(unit-tests PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  # Precompiling these saves most of the build time. It also supplies the standard headers
  # that old releases use without including them.
  set(headers
      algorithm array atomic chrono cmath condition_variable cstdint deque fstream functional iomanip
      iostream limits list map memory mutex numeric queue random set sstream stdexcept string thread
      tuple unordered_map unordered_set utility vector
      boost/algorithm/string.hpp boost/circular_buffer.hpp boost/heap/pairing_heap.hpp
      boost/intrusive/list.hpp boost/intrusive_ptr.hpp boost/optional.hpp boost/range/algorithm.hpp)
  # A forced header may break a source that was not tried with it. No fix of ours edits these.
  if(release_version STREQUAL "4.1" AND NOT SMPI_REPRO_WITH_TESTS)
    list(APPEND headers simgrid/s4u/Actor.hpp simgrid/s4u/Engine.hpp simgrid/s4u/Host.hpp)
  endif()
  list(TRANSFORM headers REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(simgrid PRIVATE ${headers})
  if(SMPI_REPRO_WITH_TESTS)
    smpi_repro_share_headers(${headers})
    # The proof goes through the same commits each time.
    find_program(CCACHE ccache)
    if(CCACHE)
      set_property(TARGET simgrid PROPERTY CXX_COMPILER_LAUNCHER
                   env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
    endif()
  endif()
endfunction()

# Among SimGrid's hundreds of small S4U programs.
function(smpi_repro_share_headers)
  file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/headers.cpp" CONTENT "int main() {}")
  add_executable(smpi_repro_headers EXCLUDE_FROM_ALL "${CMAKE_BINARY_DIR}/headers.cpp")
  target_precompile_headers(smpi_repro_headers PRIVATE ${ARGN})
  foreach(folder examples/cpp teshsuite/kernel teshsuite/models teshsuite/platforms teshsuite/s4u)
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
      get_target_property(type ${target} TYPE)
      get_target_property(sources ${target} SOURCES)
      if(type STREQUAL "EXECUTABLE" AND sources MATCHES "^[^;]*[.]cpp$")
        target_precompile_headers(${target} REUSE_FROM smpi_repro_headers)
      endif()
    endforeach()
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL smpi_repro_tune)
