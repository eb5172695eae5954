#include "discover/facts.hpp"

#include <ctime>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"

namespace cudaop::core {

Fact::Fact(const Search& search, const Strings& question) : forget_(search.forget) {
  if (search.facts_folder.empty()) return;
  file_ = search.facts_folder /
          hash_list({CUDAOP_VERSION, search.system_root.string(), hash_list(question)});
}

std::optional<Json> Fact::load() const {
  const auto text = file_.empty() || forget_ ? std::nullopt : read_file(file_);
  if (!text) return std::nullopt;
  Json stored = Json::parse(*text);
  if (stored.contains("until") && stored["until"].get<std::time_t>() < std::time(nullptr))
    return std::nullopt;
  for (const auto& [path, stamp] : stored.at("watched").items()) {
    if (stamp != stamp_of(path)) return std::nullopt;
  }
  return std::move(stored.at("value"));
}

void Fact::remember(const Json& value, const Paths& watched,
                    std::optional<std::chrono::seconds> lifetime) const {
  if (file_.empty()) return;
  Json stored;
  stored["value"] = value;
  Json& stamps = stored["watched"] = Json::object();
  for (const auto& path : watched) stamps[path.string()] = stamp_of(path);
  if (lifetime) stored["until"] = std::time(nullptr) + lifetime->count();
  try {
    replace_file(file_, stored.dump());
  } catch (const Error&) {            // NOLINT(bugprone-empty-catch)
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): a path that is not UTF-8.
  }
}

}  // namespace cudaop::core
