# sluice_embed(SYMBOL FILE...) compiles files into the binary, as the table that base/embedded.h describes.
# They may be the outputs of other commands. At build time this file is also the script that writes the table.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(sluice_embed symbol)
    set(table ${CMAKE_BINARY_DIR}/embedded/${symbol}.c)
    add_custom_command(
      OUTPUT ${table}
      COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} "-Dfiles=${ARGN}" -Dtable=${table} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
    target_sources(sluice_core PRIVATE ${table})
  endfunction()
  return()
endif()

foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(SIZE ${file} size)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" bytes "${hex}")
  string(APPEND rows "    {\"${name}\", {\"${bytes}\", ${size}}},\n")
endforeach()
file(WRITE ${table} "#include \"base/embedded.h\"\n\nconst struct embedded_file ${symbol}[] = {\n${rows}    {0},\n};\n")
