# Writes the two headers with which <cudaop/op.hpp> puts the user's macros aside and brings them
# back. They list every name that its files use.

file(
  GLOB headers
  CONFIGURE_DEPENDS
  runtime/cudaop/op_table_2.h
  runtime/cudaop/detail/ops/*.?pp
  script.hpp.in
)
# That one defines macros, and only NVRTC reads it.
list(FILTER headers EXCLUDE REGEX "/nvrtc_constants\\.hpp$")
set(names "")
foreach(file IN LISTS headers)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" source)
  string(REGEX REPLACE "//[^\n]*" "" source "${source}")
  string(REGEX MATCHALL "[A-Za-z0-9_]+" words "${source}")
  list(APPEND names ${words})
endforeach()
list(REMOVE_DUPLICATES names)
list(SORT names)

# Numbers, our own and the system's macros, and the words that cannot name a macro.
list(FILTER names EXCLUDE REGEX "^([0-9_]|CUDAOP_|cuda|RTLD_|SYS_|INT[0-9]+_MAX|va_)")
list(
  REMOVE_ITEM names
  NDEBUG
  NULL
  stderr
  assert
  defined
  and
  or
  not
)

list(TRANSFORM names REPLACE "(.+)" "#pragma push_macro(\"\\1\")\n#undef \\1" OUTPUT_VARIABLE hide)
list(TRANSFORM names REPLACE "(.+)" "#pragma pop_macro(\"\\1\")" OUTPUT_VARIABLE restore)
foreach(step IN ITEMS hide restore)
  list(JOIN ${step} "\n" lines)
  file(
    CONFIGURE
    OUTPUT "${generated}/cudaop/detail/ops/${step}_macros.h"
    CONTENT "/* Generated from the names in the other headers. */\n@lines@\n"
    @ONLY
  )
endforeach()
