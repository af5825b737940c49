# A test for each bug that was fixed. It fails on the commit before its own.

set(CMAKE_C_COMPILER "${CMAKE_BINARY_DIR}/smpi_script/bin/smpicc")

# What tests need: an S4U program (.cpp), an MPI program (.c), or any other file
macro(add_regression_file file)
  get_filename_component(program ${file} NAME_WE)
  if(${file} MATCHES "[.]cpp$" OR (enable_smpi AND ${file} MATCHES "[.]c$"))
    add_executable       (regression-${program} EXCLUDE_FROM_ALL ${file})
    target_link_libraries(regression-${program} simgrid)
    set_target_properties(regression-${program} PROPERTIES OUTPUT_NAME ${program})
    add_dependencies(tests regression-${program})
  endif()
  list(APPEND teshsuite_src ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set(teshsuite_src ${teshsuite_src} PARENT_SCOPE)
endmacro()

# Runs NAME.tesh in a folder of its own. Further arguments name the options of the build that it needs.
macro(add_regression name)
  set(can_run TRUE)
  foreach(option ${ARGN})
    if(NOT ${option})
      set(can_run FALSE)
    endif()
  endforeach()
  if(can_run)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}.run)
    ADD_TESH(tesh-regression-${name} --setenv smpirun=${CMAKE_BINARY_DIR}/smpi_script/bin/smpirun
             --setenv bindir=${CMAKE_CURRENT_BINARY_DIR} --setenv srcdir=${CMAKE_CURRENT_SOURCE_DIR}
             --cd ${CMAKE_CURRENT_BINARY_DIR}/${name}.run ${CMAKE_CURRENT_SOURCE_DIR}/${name}.tesh)
  endif()
  list(APPEND tesh_files ${CMAKE_CURRENT_SOURCE_DIR}/${name}.tesh)
  set(tesh_files ${tesh_files} PARENT_SCOPE)
endmacro()

