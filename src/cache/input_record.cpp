#include "cache/input_record.hpp"

#include "base/error.hpp"
#include "base/hash.hpp"
#include "inspect/elf.hpp"

namespace cudaop::core {
namespace {

struct RecordLine {
  std::string_view kind;
  std::string_view hash;
  std::string_view stamp;
  std::string path;
  std::string_view prefix;
  bool is_installed = false;
};

/// Calls `visit` with each line before the names, until it returns false.
template <typename Visit>
void for_each_line(std::string_view record, const Roots& roots, const Visit& visit) {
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
    const std::string_view name = next(':');
    line.is_installed = name.starts_with('i');
    const Paths& folders = line.is_installed ? roots.installed.all() : roots.movable;
    const auto root = static_cast<std::size_t>(
        parse_integer(name.substr(line.is_installed ? 1 : 0)).value_or(-1));
    line.path.assign(root < folders.size() ? folders[root].string() : "").append(next('\t'));
    line.prefix = rest;
    if (line.kind == "folder") line.path.append("/").append(line.prefix);
    if (!visit(line)) return;
  }
}

/// Holds the lines of one record against the disk.
class RecordCheck {
 public:
  RecordCheck(std::string_view record, const Roots& roots, Confirmed* confirmed)
      : record_(record), roots_(roots), confirmed_(confirmed) {}

  std::optional<std::string> change_in(const RecordLine& line) {
    if (line.kind == "place")
      return unless(hash_text(line.path) == line.hash, "the result names another folder than",
                    line);
    if (line.kind == "link")
      return link_hash(line.path, roots_.installed) == line.hash
                 ? std::nullopt
                 : std::optional(line.path + " leads elsewhere");
    const auto status = statuses_.of(line.path);
    if (line.kind == "exists") {
      if (presence(status) == line.hash) return std::nullopt;
      return line.path + (status ? " appeared" : " is gone");
    }
    if (line.stamp == (status ? status->stamp() : "absent")) return std::nullopt;
    if (confirmed_ == nullptr || !status) return change_in_contents(line, status.has_value());

    const std::string finding = hash_list({line.path, status->stamp(), std::string(line.hash),
                                           line.kind == "folder" ? hash_of_names() : ""});
    if (confirmed_->has(finding)) return std::nullopt;
    auto change = change_in_contents(line, /*is_there=*/true);
    if (!change && is_settled(*status, line) && stamp_of(line.path) == status->stamp())
      confirmed_->add(finding);
    return change;
  }

 private:
  static std::optional<std::string> unless(bool holds, const std::string& text,
                                           const RecordLine& line) {
    return holds ? std::nullopt : std::optional(text + " " + line.path);
  }

  /// Whether any further change will show in the stamp. People edit their own files at any moment,
  /// and a file server's clock may be ten minutes off.
  static bool is_settled(const FileStatus& status, const RecordLine& line) {
    const std::int64_t seconds = line.is_installed ? 2 : 660;
    return status.changed_ns / second_ns + seconds < std::time(nullptr);
  }

  std::optional<std::string> change_in_contents(const RecordLine& line, bool is_there) {
    if (line.kind == "folder") {
      if (names_.empty()) {
        for (const auto name : pieces(lines_of_names(), "\n")) names_.push_back(name.substr(5));
      }
      return unless(
          hash_list(present_parts(line.path, parts_below(names_, line.prefix))) == line.hash,
          "a file that is looked for appeared in or left", line);
    }
    if (!is_there) return line.path + " is gone";
    const auto hash = line.kind == "shared" ? shared_library_hash(line.path) : hash_file(line.path);
    return hash == line.hash ? std::nullopt : std::optional(line.path + " changed");
  }

  std::string_view lines_of_names() const {
    return record_.substr(std::min(record_.find("\nname\t"), record_.size()));
  }

  const std::string& hash_of_names() {
    if (hash_of_names_.empty()) hash_of_names_ = hash_text(lines_of_names());
    return hash_of_names_;
  }

  std::string_view record_;
  const Roots& roots_;
  Confirmed* confirmed_;
  std::vector<std::string_view> names_;
  std::string hash_of_names_;
  StatusReader statuses_;
};

}  // namespace

std::optional<std::string> shared_library_hash(const Path& library) {
  try {
    const ElfFile file(library);
    Strings hashes;
    for (const auto& section : file.sections()) {
      if (!starts_with(section.name, ".dyn") && !starts_with(section.name, ".gnu.version"))
        continue;
      std::string contents(section.size, '\0');
      file.read(section.offset, contents.data(), contents.size());
      hashes.push_back(hash_text(contents));
    }
    if (!hashes.empty()) return hash_list(hashes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a linker script has such a name too.
  }
  return hash_file(library);
}

std::string presence(const std::optional<FileStatus>& status) {
  if (!status) return "0";
  return status->folder ? "folder" : "1";
}

std::string link_hash(const Path& place, const InstallFolders& installed) {
  return hash_text(installed.numbered_path(real_path(place).string()));
}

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

std::optional<std::string> find_change(std::string_view record, const Roots& roots,
                                       Confirmed* confirmed) {
  RecordCheck check(record, roots, confirmed);
  std::optional<std::string> change;
  for_each_line(record, roots, [&](const RecordLine& line) {
    change = check.change_in(line);
    return !change;
  });
  return change;
}

Paths recorded_files(std::string_view record, const Roots& roots) {
  Strings files;
  for_each_line(record, roots, [&](const RecordLine& line) {
    if (line.kind == "file" || line.kind == "shared") files.push_back(line.path);
    return true;
  });
  sort_unique(files);
  return {files.begin(), files.end()};
}

FileHashes recorded_hashes(std::string_view record, const Roots& roots) {
  FileHashes hashes;
  for_each_line(record, roots, [&](const RecordLine& line) {
    if (line.kind == "file") hashes.emplace(line.path, line.hash);
    return true;
  });
  return hashes;
}

Paths recorded_folders(std::string_view record, const Roots& roots) {
  Paths folders;
  for_each_line(record, roots, [&](const RecordLine& line) {
    if (line.kind == "folder") folders.emplace_back(line.path);
    if (line.kind == "exists") folders.push_back(parent_or_here(line.path));
    return true;
  });
  remove_repeats(folders);
  return folders;
}

std::string lines_for_places_in(const Path& output, const InstallFolders& installed) {
  const Paths& folders = installed.all();
  const std::string contents = folders.empty() ? "" : read_file(output).value_or("");
  std::string lines;
  for (std::size_t i = 0; i < folders.size(); ++i) {
    const std::string& folder = folders[i].string();
    if (!folder.empty() && contains(contents, folder))
      lines += "place\t" + hash_text(folder) + "\t-\ti" + std::to_string(i) + ":\n";
  }
  return lines;
}

}  // namespace cudaop::core
