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
# Unlike find_package(), this does not look beside PATH, where a conda environment is.
find_path(CUDAOP_XXHASH_INCLUDE_DIR xxhash.h HINTS ${Boost_INCLUDE_DIRS})

set(missing "")
foreach(target IN ITEMS Boost::filesystem CLI11::CLI11 nlohmann_json::nlohmann_json)
  if(NOT TARGET ${target})
    list(APPEND missing ${target})
  endif()
endforeach()
if(NOT CUDAOP_XXHASH_INCLUDE_DIR)
  list(APPEND missing xxhash.h)
endif()
if(missing)
  list(JOIN missing ", " missing)
  message(
    FATAL_ERROR
    " cannot build the cudaop tool without: ${missing}\n"
    " fix: apt install libboost-filesystem-dev libcli11-dev nlohmann-json3-dev libxxhash-dev  # from Debian 12, Ubuntu 22.04\n"
    "  or: conda install -c conda-forge cxx-compiler libboost-devel cli11 nlohmann_json xxhash"
  )
endif()
