# Finds what the cudaop executable is built from, and names everything that is missing at once.

find_package(Threads REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG QUIET COMPONENTS filesystem)
if(NOT TARGET Boost::filesystem)
  set(Boost_USE_STATIC_LIBS OFF)
  set(Boost_USE_SHARED ON)
  find_package(Boost 1.74 CONFIG QUIET COMPONENTS filesystem)
endif()
find_package(CLI11 2 CONFIG QUIET)
find_package(nlohmann_json 3.10 CONFIG QUIET)

set(missing "")
foreach(target IN ITEMS Boost::filesystem CLI11::CLI11 nlohmann_json::nlohmann_json)
  if(NOT TARGET ${target})
    list(APPEND missing ${target})
  endif()
endforeach()
foreach(name IN ITEMS xxhash zstd lz4)
  string(TOUPPER "CUDAOP_${name}" found)
  # Unlike find_package(), these do not look beside PATH, where a conda environment is.
  find_path(${found}_INCLUDE_DIR ${name}.h HINTS ${Boost_INCLUDE_DIRS})
  if(NOT name STREQUAL "xxhash")
    find_library(
      ${found}_LIBRARY
      NAMES lib${name}.a ${name}
      NAMES_PER_DIR
      HINTS "${${found}_INCLUDE_DIR}/../lib"
    )
  endif()
  if("${${found}_INCLUDE_DIR};${${found}_LIBRARY}" MATCHES "-NOTFOUND")
    list(APPEND missing ${name})
  endif()
endforeach()
if(missing)
  list(JOIN missing ", " missing)
  message(
    FATAL_ERROR
    " cannot build the cudaop tool without: ${missing}\n"
    " fix: apt install libboost-filesystem-dev libcli11-dev nlohmann-json3-dev libxxhash-dev libzstd-dev liblz4-dev  # from Debian 12, Ubuntu 22.04\n"
    "  or: conda install -c conda-forge cxx-compiler libboost-devel cli11 nlohmann_json xxhash zstd lz4-c"
  )
endif()
