#include "command/install_folders.hpp"

namespace cudaop::core {
namespace {

std::string mark_of(std::size_t number) { return "\x03" + std::to_string(number) + "\x04"; }

bool can_be_numbered(const std::string& folder) {
  return starts_with(folder, "/") && !ends_with(folder, "/") &&
         !contains_any(folder, "=,:#$`'\"\\\t\n") &&
         !has(Strings{"/usr", "/usr/bin", "/usr/include", "/usr/local", "/bin"}, folder);
}

bool is_part_of_a_name(char c) {
  return is_word_character(c) || c == '.' || c == '-' || c == '+' ||
         static_cast<unsigned char>(c) >= 0x80;
}

/// Whether that part of the text is a whole path or its first folders. An option's letters may
/// stand before it.
bool starts_a_path(std::string_view text, std::size_t start, std::size_t end) {
  if (end < text.size() && is_part_of_a_name(text[end])) return false;
  if (start > 0 && text[start - 1] == '.') return false;
  while (start > 0 && is_part_of_a_name(text[start - 1])) --start;
  return start == 0 || (text[start - 1] != '/' && text[start - 1] != '\x04');
}

}  // namespace

InstallFolders::InstallFolders(const Paths& folders) {
  for (const auto& folder : folders)
    folders_.push_back(can_be_numbered(folder.string()) ? folder : Path());
}

std::optional<std::size_t> InstallFolders::innermost(std::string_view path,
                                                     std::size_t except) const {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < folders_.size(); ++i) {
    const std::size_t longest = found ? folders_[*found].size() : 0;
    if (i != except && folders_[i].size() > longest && is_within(path, folders_[i].string()))
      found = i;
  }
  return found;
}

std::optional<std::size_t> InstallFolders::number_of(std::string_view path) const {
  return innermost(path, /*except=*/folders_.size());
}

std::string InstallFolders::numbered_path(std::string_view path) const {
  const auto number = number_of(path);
  if (!number) return std::string(path);
  return mark_of(*number).append(path.substr(folders_[*number].size()));
}

std::string InstallFolders::numbered(std::string_view text) const {
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = text.find('/'); at != std::string_view::npos;
       at = text.find('/', std::max(at + 1, copied))) {
    std::size_t length = 0;
    std::size_t number = 0;
    for (std::size_t i = 0; i < folders_.size(); ++i) {
      const std::string& folder = folders_[i].string();
      if (folder.size() > length && text.substr(at).starts_with(folder) &&
          starts_a_path(text, at, at + folder.size())) {
        length = folder.size();
        number = i;
      }
    }
    if (length == 0) continue;
    result.append(text.substr(copied, at - copied)).append(mark_of(number));
    copied = at + length;
  }
  return result.append(text.substr(copied));
}

std::string InstallFolders::spelled_out(std::string text) const {
  for (std::size_t i = 0; i < folders_.size() && contains(text, "\x03"); ++i)
    text = replace_all(text, mark_of(i), folders_[i].string());
  return text;
}

Strings InstallFolders::nesting() const {
  Strings lines;
  for (std::size_t i = 0; i < folders_.size(); ++i) {
    const std::string& folder = folders_[i].string();
    if (const auto outer = innermost(folder, /*except=*/i))
      lines.push_back(mark_of(*outer) + folder.substr(folders_[*outer].size()));
    else
      lines.emplace_back(folder.empty() ? "none" : "apart");
  }
  return lines;
}

InstallFolders InstallFolders::as_in_a_depfile() const {
  InstallFolders escaped = *this;
  for (auto& folder : escaped.folders_) folder = replace_all(folder.string(), " ", "\\ ");
  return escaped;
}

}  // namespace cudaop::core
