# Bundles console/ into the build directory and embeds the result. npm runs only when its lock file changes.
find_program(NODE node REQUIRED)
find_program(NPM npm REQUIRED)

set(console ${CMAKE_BINARY_DIR}/console)
set(console_manifests ${CMAKE_SOURCE_DIR}/package.json ${CMAKE_SOURCE_DIR}/package-lock.json)
file(MAKE_DIRECTORY ${console})
add_custom_command(
  OUTPUT ${console}/installed
  COMMAND ${CMAKE_COMMAND} -E copy ${console_manifests} .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  DEPENDS ${console_manifests}
  WORKING_DIRECTORY ${console}
  COMMENT "Installing the console's npm packages"
  VERBATIM)

file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS console/*)
foreach(name index.html main.js main.css icon.svg)
  list(APPEND console_files ${console}/${name} ${console}/${name}.gz)
endforeach()
add_custom_command(
  OUTPUT ${console_files}
  COMMAND ${NODE} ${CMAKE_SOURCE_DIR}/console/bundle.mjs ${console}
  DEPENDS ${console}/installed ${console_sources}
  COMMENT "Bundling the console"
  VERBATIM)
sluice_embed(CONSOLE_FILES ${console_files})
