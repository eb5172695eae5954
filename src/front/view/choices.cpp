#include "front/view/choices.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/hash.hpp"
#include "engine/engine.hpp"
#include "op/fast_compile.hpp"

namespace cudaop::core {
namespace {

/// What that kind of output depends on.
std::string choice_for(Made how, const View& view, const Environment& environment) {
  const auto [list, narrows] = view_targets(environment);
  Strings parts = {view.nvcc[0]};
  if (how != Made::by_host_compiler)
    append(parts, {narrows ? list : "", fast_compile_level(environment)});
  return hash_list(parts);
}

/// All views share these, since another toolkit has another view.
Path output_notes(const View& view) { return view.folder.parent_path() / "outputs"; }
Path shell_notes(const View& view) { return view.folder.parent_path() / "shells"; }

/// A build may have stripped the output since, or have renamed it within its folder.
Path find_output(const Path& path, const std::string& inode) {
  if (is_file(path)) return path;

  for (const auto& name : list_folder(path.parent_path())) {
    Path file = path.parent_path() / name;
    const auto status = link_status(file.c_str());
    if (status && !status->folder && std::to_string(status->inode) == inode &&
        file.extension() == ".o")
      return file;
  }
  return {};
}

/// A note with no inode was written before its output, by a compiler that may still be running.
bool is_awaited(const Strings& fields) {
  return fields.size() == 4 && fields[2] == "0" && is_folder(Path(fields[3]).parent_path());
}

void set_time(const Path& file, timespec time) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, time}};
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

}  // namespace

void note_output(const Path& output, Made how, const View& view, const Environment& environment) {
  const std::string path = real_path(output).string();
  trouble_with([&] {
    replace_file(
        output_notes(view) / hash_text(path),
        join({std::to_string(static_cast<int>(how)), choice_for(how, view, environment),
              std::to_string(file_status(path.c_str()).value_or(FileStatus{}).inode), path},
             {"\0", 1}));
  });
}

void outdate_other_choices(const View& view, const Environment& environment, const Paths& folders) {
  // A linked file may be put into a wheel, which holds no time before 1980.
  constexpr std::time_t early_1980 = 315'700'000;
  for (const auto& name : list_folder(output_notes(view))) {
    const Path note = output_notes(view) / name;
    const Strings fields = split(read_file(note).value_or(""), {"\0", 1});
    const Path file = fields.size() == 4 ? find_output(fields[3], fields[2]) : Path();
    if (file.empty()) {
      if (is_hash(name) && !is_awaited(fields)) remove_tree(note);
      continue;
    }
    const auto how = static_cast<Made>(fields[0][0] - '0');
    if (fields[1] == choice_for(how, view, environment)) continue;
    if (how == Made::by_link && !lies_in_any(file, folders)) continue;
    set_time(file, how == Made::by_configure ? timespec{0, UTIME_NOW}
                                             : timespec{how == Made::by_link ? early_1980 : 1, 0});
    // Other notes stay, since a build that runs beside this one may just have written them anew.
    if (how == Made::by_configure || file.string() != fields[3]) remove_tree(note);
  }
}

void note_shell(const View& view, const Environment& environment) {
  trouble_with(
      [&] { replace_file(shell_notes(view) / choice_for(Made::by_nvcc, view, environment), ""); });
}

bool has_shell_with_other_choice(const View& view, const Environment& environment) {
  const std::string own = choice_for(Made::by_nvcc, view, environment);
  return std::ranges::any_of(list_folder(shell_notes(view)),
                             [&](const std::string& name) { return name != own; });
}

}  // namespace cudaop::core
