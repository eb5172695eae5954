#include "cache/input_record.hpp"

#include "base/hash.hpp"

namespace cudaop::core {
namespace {

struct RecordLine {
  std::string_view kind;
  std::string_view hash;
  std::string_view stamp;
  std::string path;
  std::string_view prefix;
};

/// Calls `visit` with each line before the names, until it returns false.
template <typename Visit>
void for_each_line(std::string_view record, const Paths& movable, const Visit& visit) {
  RecordLine line;
  while (!record.empty() && !starts_with(record, "name\t")) {
    std::string_view rest = record.substr(0, record.find('\n'));
    record.remove_prefix(std::min(rest.size() + 1, record.size()));
    const auto next = [&](char separator) {
      const std::string_view field = rest.substr(0, rest.find(separator));
      rest.remove_prefix(std::min(field.size() + 1, rest.size()));
      return field;
    };
    line.kind = next('\t');
    line.hash = next('\t');
    line.stamp = next('\t');
    const auto root = static_cast<std::size_t>(parse_integer(next(':')).value_or(-1));
    line.path.assign(root < movable.size() ? movable[root].string() : "").append(next('\t'));
    line.prefix = rest;
    if (line.kind == "folder") line.path.append("/").append(line.prefix);
    if (!visit(line)) return;
  }
}

std::vector<std::string_view> recorded_names(std::string_view record) {
  std::vector<std::string_view> names;
  const auto first = record.find("\nname\t");
  if (first == std::string_view::npos) return names;
  for (const auto line : pieces(record.substr(first), "\n")) names.push_back(line.substr(5));
  return names;
}

}  // namespace

std::string shared_library_hash(const FileStatus& status) {
  return hash_list({std::to_string(status.size), std::to_string(status.modified_ns)});
}

std::string presence(const std::optional<FileStatus>& status) {
  if (!status) return "0";
  return status->folder ? "folder" : "1";
}

std::string link_hash(const Path& place) { return hash_text(real_path(place).string()); }

Strings present_parts(const std::string& folder, const std::set<std::string_view>& parts) {
  const Strings entries = list_folder(folder);
  Strings present;
  if (entries.empty() && !is_folder(folder)) return present;
  for (const auto part : parts) {
    const std::string_view name = part.substr(0, part.find('/'));
    if (name == ".." || name == "." || std::ranges::binary_search(entries, name))
      present.emplace_back(part);
  }
  return present;
}

std::optional<std::string> find_change(std::string_view record, const Paths& movable) {
  std::optional<std::string> change;
  std::vector<std::string_view> names;
  for_each_line(record, movable, [&](const RecordLine& line) {
    const auto status = file_status(line.path.c_str());
    if (line.kind == "exists") {
      if (presence(status) != line.hash) change = line.path + (status ? " appeared" : " is gone");
    } else if (line.kind == "link") {
      if (link_hash(line.path) != line.hash) change = line.path + " leads elsewhere";
    } else if (line.stamp == (status ? status->stamp() : "absent")) {
      return true;
    } else if (line.kind == "folder") {
      if (names.empty()) names = recorded_names(record);
      if (hash_list(present_parts(line.path, parts_below(names, line.prefix))) != line.hash) {
        change = "a file that is looked for appeared in or left " + line.path;
      }
    } else if (!status) {
      change = line.path + " is gone";
    } else if ((line.kind == "shared" ? shared_library_hash(*status) : hash_file(line.path)) !=
               line.hash) {
      change = line.path + " changed";
    }
    return !change;
  });
  return change;
}

Paths recorded_files(std::string_view record, const Paths& movable) {
  Strings files;
  for_each_line(record, movable, [&](const RecordLine& line) {
    if (line.kind == "file" || line.kind == "shared") files.push_back(line.path);
    return true;
  });
  sort_unique(files);
  return {files.begin(), files.end()};
}

FileHashes recorded_hashes(std::string_view record, const Paths& movable) {
  FileHashes hashes;
  for_each_line(record, movable, [&](const RecordLine& line) {
    if (line.kind == "file") hashes.emplace(line.path, line.hash);
    return true;
  });
  return hashes;
}

}  // namespace cudaop::core
