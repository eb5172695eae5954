#pragma once

#include <future>

#include "discover/search.hpp"

namespace cudaop::core {

/// A hash of tools' files that is the same wherever and whenever they were installed. They are read
/// once, and again when one has changed.
/// Unless the hash is remembered, the files are read in the background.
std::future<std::string> hash_of_contents(const Paths& files, const Search& search);

}  // namespace cudaop::core
