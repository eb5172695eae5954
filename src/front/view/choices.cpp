#include "front/view/choices.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/descriptor.hpp"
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
  Path output;
  /// Empty unless nvcc compiled one.
  Path source;
};

const std::string separator(1, '\0');
const std::string local_notes = ".cudaop-choices";

/// Paths are stored as relative to `base`, if that is given.
void write_note(const Path& folder, const Note& note, const Path& base = {}) {
  const auto stored = [&](const Path& path) {
    return base.empty() || path.empty() ? path.string() : path.lexically_relative(base).string();
  };
  replace_file(folder / hash_text(stored(note.output)),
               join({std::to_string(static_cast<int>(note.how)), note.choice, note.inode,
                     stored(note.output), stored(note.source)},
                    separator));
}

std::optional<Note> read_note(const Path& file) {
  const Strings fields = split(read_file(file, 16384).value_or(""), separator);
  if (fields.size() < 4) return std::nullopt;
  const auto whole = [&](const Path& path) {
    return path.is_absolute() ? path : real_path(file.parent_path().parent_path() / path);
  };
  return Note{static_cast<Made>(fields[0][0] - '0'), fields[1], fields[2], whole(fields[3]),
              fields.size() > 4 ? whole(fields[4]) : Path()};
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

bool holds_a_build(const Path& folder) {
  const Strings marks = {"setup.py", "pyproject.toml", "CMakeLists.txt", "meson.build",
                         "Makefile", "makefile",       "GNUmakefile",    "build.ninja"};
  return std::ranges::any_of(marks, [&](const auto& name) { return is_file(folder / name); });
}

void add_notes_in(const Path& folder, Paths& notes) {
  for (const auto& name : list_folder(folder)) {
    if (is_hash(name)) notes.push_back(folder / name);
  }
}

void find_local_notes(const Path& folder, Paths& notes) {
  const Strings names = list_folder(folder);
  if (has(names, "pyvenv.cfg") || has(names, "conda-meta")) return;
  if (has(names, local_notes)) add_notes_in(folder / local_notes, notes);
  for (const auto& name : names) {
    if (name[0] != '.' && link_status((folder / name).c_str()).value_or(FileStatus{}).folder)
      find_local_notes(folder / name, notes);
  }
}

/// Notes code that is narrowed or not optimised in the folder of its build too. That note is still
/// found after the folder was copied or moved, or with another cache.
void note_locally(const Note& note, const Environment& environment) {
  Path base = real_path(".");
  while (base.has_relative_path() && !holds_a_build(base)) base = base.parent_path();
  if (!base.has_relative_path()) return;
  const Path folder = base / local_notes;
  if (!view_targets(environment).narrows && fast_compile_level(environment).empty())
    return remove_tree(folder / hash_text(note.output.lexically_relative(base).string()));
  update_file(folder / ".gitignore", "*\n");
  write_note(folder, note, base);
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

void set_time(const Path& file, timespec time) {
  const std::array<timespec, 2> times = {{{0, UTIME_OMIT}, time}};
  ::utimensat(AT_FDCWD, file.c_str(), times.data(), 0);
}

void touch(const Path& file) { set_time(file, {0, UTIME_NOW}); }

/// Into the early 1980s, since a wheel holds no time before. Files of different ages stay
/// different, as `cmake --install` takes those of one age for the same. False if it is that old
/// already.
bool date_back(const Path& file) {
  constexpr std::time_t early_1980 = 315'700'000;
  constexpr std::time_t three_years = 100'000'000;
  const std::time_t time = file_status(file.c_str()).value_or(FileStatus{}).modified_ns / second_ns;
  if (time <= early_1980 + three_years) return false;
  set_time(file, {early_1980 + time % three_years, 0});
  return true;
}

/// For a custom command, Ninja trusts its log and not the file's time. There the last line for a
/// file counts, so this adds one with another command's hash.
void outdate_in_ninjas_log(const Path& file) {
  Path folder = file.parent_path();
  while (folder.has_relative_path() && !is_file(folder / ".ninja_log"))
    folder = folder.parent_path();
  const Path log = folder / ".ninja_log";
  const std::string text = read_file(log).value_or("");
  const Descriptor descriptor(::open(log.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  for (const auto& name : {file.string(), file.lexically_relative(folder).string()}) {
    const std::string field = "\t" + name + "\t";
    if (descriptor && contains(text, field)) descriptor.write_all("0\t0\t0" + field + "0\n");
  }
}

/// Returns whether the note has served its purpose.
bool outdate(const Note& note, const Paths& folders) {
  const Path output = find_output(note);
  if (output.empty()) {
    // The build has removed it, but may keep what it made from it.
    if (!lies_in_any(note.source, folders) && !lies_in_any(note.output, folders)) return false;
    touch(note.source);
    return true;
  }
  if (note.how == Made::by_configure) {
    touch(output);
    return true;
  }
  if (note.how == Made::by_link && !lies_in_any(output, folders)) return false;
  if (date_back(output)) {
    outdate_in_ninjas_log(output);
    // A build may have copied the file, and know only the copy.
    if (lies_in_any(output, folders) && lies_in_any(note.source, folders)) touch(note.source);
  }
  // Other notes stay, since a build that runs beside this one may just have written them anew.
  return output != note.output;
}

}  // namespace

void note_output(const Path& output, Made how, const View& view, const Environment& environment,
                 const Path& cuda_source) {
  const Path path = real_path(output);
  const auto inode = file_status(path.c_str()).value_or(FileStatus{}).inode;
  const Note note{how, choice_for(how, view, environment), std::to_string(inode), path,
                  cuda_source.empty() ? Path() : real_path(cuda_source)};
  trouble_with([&] { write_note(output_notes(view), note); });
  if (!cuda_source.empty()) trouble_with([&] { note_locally(note, environment); });
}

void note_output(const Path& output, Made how, const Context& context) {
  if (context.outer_view.empty()) return;
  trouble_with(
      [&] { note_output(output, how, read_view(context.outer_view), context.environment); });
}

void outdate_other_choices(const View& view, const Environment& environment, const Paths& folders) {
  Paths files;
  add_notes_in(output_notes(view), files);
  for (const auto& folder : folders) {
    if (holds_a_build(folder)) find_local_notes(folder, files);
  }

  for (const auto& file : files) {
    const auto note = read_note(file);
    const bool is_awaited = note && note->inode == "0";
    const bool matters = note && is_folder(note->output.parent_path()) &&
                         (is_awaited || is_file(note->source) || !find_output(*note).empty());
    if (!matters ||
        (note->choice != choice_for(note->how, view, environment) && outdate(*note, folders)))
      remove_tree(file);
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
