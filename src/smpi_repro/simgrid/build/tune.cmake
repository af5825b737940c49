# Injected into SimGrid's build through CMAKE_PROJECT_INCLUDE, to build only what replays need, fast.

include_guard(GLOBAL)

add_compile_options(-g0 -w)

# The subdirectories are the examples, the tests and the tools. Of them, `install` needs tesh alone.
if(NOT SMPI_REPRO_WITH_TESTS)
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
  foreach(header
      algorithm array atomic chrono cmath condition_variable cstdint deque fstream functional iomanip
      iostream limits list map memory mutex numeric queue random set sstream stdexcept string thread
      tuple unordered_map unordered_set utility vector
      boost/algorithm/string.hpp boost/circular_buffer.hpp boost/heap/pairing_heap.hpp
      boost/intrusive/list.hpp boost/intrusive_ptr.hpp boost/optional.hpp boost/range/algorithm.hpp)
    target_precompile_headers(simgrid PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL smpi_repro_tune)
