#include "discover/contents.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "discover/facts.hpp"

namespace cudaop::core {
namespace {

std::optional<Path> conda_prefix_around(const Path& file) {
  for (Path folder = real_path(file); folder.has_relative_path(); folder = folder.parent_path()) {
    if (is_folder(folder / "conda-meta")) return folder;
  }
  return std::nullopt;
}

std::string hash_of_one(const Path& file) {
  const auto prefix = conda_prefix_around(file);
  if (!prefix) return hash_file(file).value_or("unreadable");
  std::string text = read_file(file).value_or("unreadable");
  if (!contains(text, prefix->string())) return hash_text(text);
  // conda writes its prefix into what it installs, and in a program fills the rest with zeros.
  text = replace_all(text, prefix->string(), "");
  std::erase(text, '\0');
  return hash_text(text);
}

std::string hash_and_remember(const Paths& files, const Fact& fact) {
  const Stamps before = stamps_of(files);
  // Compilers have tens of megabytes each, and the first build waits for this.
  Strings hashes(files.size());
  const auto first_of = [&](std::size_t i) {
    return static_cast<std::size_t>(std::ranges::find(files, files[i]) - files.begin());
  };
  parallel_for(files.size(), std::thread::hardware_concurrency(), [&](std::size_t i) {
    if (first_of(i) == i) hashes[i] = hash_of_one(files[i]);
  });
  for (std::size_t i = 0; i < files.size(); ++i) hashes[i] = hashes[first_of(i)];
  std::string hash = hash_list(hashes);
  if (first_changed(before).empty()) fact.remember(hash, files);
  return hash;
}

}  // namespace

std::future<std::string> hash_of_contents(const Paths& files, const Search& search) {
  const Fact fact(search, {"hash of contents", hash_list(to_strings(files))});
  if (auto known = fact.recall<std::string>())
    return std::async(std::launch::deferred, [hash = std::move(*known)] { return hash; });
  return std::async(hash_and_remember, files, fact);
}

}  // namespace cudaop::core
