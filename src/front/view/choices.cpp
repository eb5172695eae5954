#include "front/view/choices.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/hash.hpp"
#include "engine/engine.hpp"
#include "op/fast_compile.hpp"

namespace cudaop::core {
namespace {

struct Note {
  Made how = Made::by_nvcc;
  std::string choice;
  /// "0" if the note was written before its output, by a compiler that may still be running.
  std::string inode;
  /// A relative one counts from the folder of the note.
  Path output;
};

const std::string separator(1, '\0');
const std::string local_ending = ".cudaop-choice";

void write_note(const Path& file, const Note& note) {
  replace_file(file, join({std::to_string(static_cast<int>(note.how)), note.choice, note.inode,
                           note.output.string()},
                          separator));
}

std::optional<Note> read_note(const Path& file) {
  const Strings fields = split(read_file(file, 8192).value_or(""), separator);
  if (fields.size() != 4) return std::nullopt;
  const Path output = fields[3];
  return Note{static_cast<Made>(fields[0][0] - '0'), fields[1], fields[2],
              output.is_absolute() ? output : real_path(file.parent_path() / output)};
}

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

Path local_note(const Path& output) {
  return parent_or_here(output) / ("." + name_of(output) + local_ending);
}

bool holds_a_build(const Path& folder) {
  const Strings marks = {"setup.py", "pyproject.toml", "CMakeLists.txt", "meson.build",
                         "Makefile", "makefile",       "GNUmakefile",    "build.ninja"};
  return std::ranges::any_of(marks, [&](const auto& name) { return is_file(folder / name); });
}

void find_local_notes(const Path& folder, Paths& notes) {
  const Strings names = list_folder(folder);
  if (has(names, "pyvenv.cfg") || has(names, "conda-meta")) return;
  for (const auto& name : names) {
    if (ends_with(name, local_ending)) notes.push_back(folder / name);
    if (name[0] != '.' && link_status((folder / name).c_str()).value_or(FileStatus{}).folder)
      find_local_notes(folder / name, notes);
  }
}

/// A build may have stripped the output since, or have renamed it within its folder.
Path find_output(const Note& note) {
  if (is_file(note.output)) return note.output;

  for (const auto& name : list_folder(note.output.parent_path())) {
    Path file = note.output.parent_path() / name;
    const auto status = link_status(file.c_str());
    if (status && !status->folder && std::to_string(status->inode) == note.inode &&
        file.extension() == ".o")
      return file;
  }
  return {};
}

void outdate(const Path& file, Made how) {
  // A linked file may be put into a wheel, which holds no time before 1980.
  constexpr std::time_t early_1980 = 315'700'000;
  const timespec time = how == Made::by_configure ? timespec{0, UTIME_NOW}
                        : how == Made::by_link    ? timespec{early_1980, 0}
                                                  : timespec{1, 0};
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, time}};
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

}  // namespace

void note_output(const Path& output, Made how, const View& view, const Environment& environment) {
  const Path path = real_path(output);
  const auto inode = file_status(path.c_str()).value_or(FileStatus{}).inode;
  const Note note{how, choice_for(how, view, environment), std::to_string(inode), path};
  trouble_with([&] { write_note(output_notes(view) / hash_text(path.string()), note); });
}

void note_output(const Path& output, Made how, const Context& context) {
  if (context.outer_view.empty()) return;
  trouble_with([&] { note_output(output, how, read_view(context.outer_view), context.environment); });
}

void note_beside(const Path& output, Made how, const View& view, const Environment& environment) {
  if (!view_targets(environment).narrows && fast_compile_level(environment).empty())
    return remove_tree(local_note(output));
  const auto inode = file_status(output.c_str()).value_or(FileStatus{}).inode;
  const Note note{how, choice_for(how, view, environment), std::to_string(inode), name_of(output)};
  if (is_folder(parent_or_here(output)) && !is_stream(output))
    trouble_with([&] { write_note(local_note(output), note); });
}

void outdate_other_choices(const View& view, const Environment& environment, const Paths& folders) {
  Paths files;
  for (const auto& name : list_folder(output_notes(view))) {
    if (is_hash(name)) files.push_back(output_notes(view) / name);
  }
  for (const auto& folder : folders) {
    if (holds_a_build(folder)) find_local_notes(folder, files);
  }

  for (const auto& file : files) {
    const auto note = read_note(file);
    const Path output = note ? find_output(*note) : Path();
    if (output.empty()) {
      const bool is_awaited = note && note->inode == "0" && is_folder(note->output.parent_path());
      if (!is_awaited) remove_tree(file);
      continue;
    }
    if (note->choice == choice_for(note->how, view, environment)) continue;
    if (note->how == Made::by_link && !lies_in_any(output, folders)) continue;
    outdate(output, note->how);
    // Other notes stay, since a build that runs beside this one may just have written them anew.
    if (note->how == Made::by_configure || output != note->output) remove_tree(file);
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
