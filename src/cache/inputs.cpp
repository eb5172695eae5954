#include "cache/inputs.hpp"

#include <cstring>
#include <set>

#include "base/files.hpp"
#include "base/hash.hpp"
#include "cache/include_scan.hpp"
#include "cache/probes.hpp"

namespace cudaop::core {
namespace {

class InputRecorder {
 public:
  InputRecorder(const SearchedFolders& folders, bool knows_embedded, InputWatch& watch)
      : movable_(to_strings(folders.movable)),
        fixed_(to_strings(folders.fixed)),
        installed_(folders.installed),
        source_(folders.source),
        knows_embedded_(knows_embedded),
        watch_(watch) {
    watched_.insert(movable_.begin(), movable_.end());
    watched_.insert(fixed_.begin(), fixed_.end());
    // gcc also looks for these two in precompiled form, which it reads before any other.
    if (!source_.empty()) {
      watch_for_precompiled(name_of(source_), parent_or_here(source_).string());
      watch_for_precompiled("stdc-predef.h", parent_or_here(source_).string());
    }
    for (const auto& name : folders.implied) add_probed(name);
    if (!folders.implied_first.empty()) beside_.insert("./" + folders.implied_first);
    for (const auto& name : folders.forced) watch_for_precompiled(name, ".");
    for (const auto& definition : folders.definitions) {
      const std::string line = "#define " + definition.substr(0, definition.find('=')) + " " +
                               std::string(line_after(definition, "=").value_or(""));
      probes_.add(line);
      for (const auto& name : header_names_in_macros(line)) add_probed(name.text);
      note_whole_paths(definition);
    }
    for (std::size_t i = 1; i < folders.edited_sources.size(); ++i)
      note_whole_paths(folders.edited_sources[i].string());
  }

  void add_source(const Path& file) {
    const auto text = read_file(file);
    if (!text) return unread_.push_back(file.string());
    add_file("file", file.string(), hash_text(*text));
    const std::string plain = with_plain_directives(*text);
    note_hidden_inputs(plain, file);
    probes_.add(plain);
    IncludeScan scan = scan_includes(plain);
    const std::string folder = parent_or_here(file).string();
    for (const auto& tested : header_names_in_macros(plain)) {
      scan.names.push_back(tested);
      if (tested.quoted) tested_.insert(folder + "/" + std::string(tested.text));
    }
    if (scan.computed) watched_.insert(folder);
    source_computes_names_ = source_computes_names_ || (scan.computed && file == source_);
    for (const auto& [name, quoted, included] : scan.names) {
      if (file == source_) watch_for_precompiled(std::string(name), folder);
      if (name[0] == '/') {
        absolute_.emplace(name);
        note_whole_paths(name);
      } else {
        included ? add_name(name) : add_probed(name);
        if (quoted) beside_.insert(folder + "/" + std::string(name));
      }
    }
  }

  /// The assembler looks in the working folder, and then in the -I folders.
  void add_embedded(const Path& file) {
    const auto hash = hash_file(file);
    if (!hash) return give_up_on(file.string());
    add_file("file", file.string(), *hash);
    absolute_.insert(file.string());
    for (const auto& folder : watched_) {
      if (file.size() > folder.size() && is_within(file.string(), folder))
        absolute_.insert(file.string().substr(folder.size() + 1));
    }
  }

  void add_linked(const Path& file) {
    const auto hash = is_shared_library(file) ? shared_library_hash(file) : hash_file(file);
    // A thin archive holds only the names of its members.
    if (!hash || read_file(file, 8) == "!<thin>\n") return give_up_on(file.string());
    add_file(is_shared_library(file) ? "shared" : "file", file.string(), *hash);
    for (const auto& name :
         {name_of(file), file.stem().string() + ".so", file.stem().string() + ".a"})
      add_name(name);
  }

  RecordedInputs finish() {
    excuse_line_directives();
    if (const auto condition = probes_.unknown_probe())
      result_.doubt = {Reason::computed_include, quote("#if " + *condition)};
    if (source_computes_names_) watch_for_any_precompiled();
    for (const auto& [path, fields] : files_) {
      // A name that came from a macro shows only in the path that it led to.
      for (const auto& folder : watched_) {
        if (path.size() > folder.size() && is_within(path, folder))
          add_name(std::string_view(path).substr(folder.size() + 1));
      }
    }
    beside_.insert(absolute_.begin(), absolute_.end());
    for (const auto& path : beside_) {
      if (files_.contains(path)) continue;
      const auto status = file_status(path.c_str());
      if (status && !status->folder) watch_.check_file(path, *status, "");
      if (!status && tested_.contains(path))
        watch_.check_absent(Path(path).parent_path().string(), {name_of(path)});
      if (status) add_if_skipped(path, *status);
      add_lines("exists\t" + presence(status) + "\t-", path);
    }
    append(names_, probed_);
    sort_unique(names_);
    sort_unique(probed_);
    for (const auto& folder : watched_) {
      watch_.check_way(folder);
      if (real_path(folder) != absolute_path(folder)) add_link(folder, folder);
      add_folder(folder, "");
    }
    for (const auto& [path, fields] : files_) add_lines(fields, path);
    // The user's own files change most often, so they are checked first.
    result_.record = movable_lines_ + fixed_lines_;
    for (const auto& name : names_) result_.record.append("name\t").append(name).append("\n");
    return std::move(result_);
  }

 private:
  void give_up_on(const std::string& path) {
    result_.doubt = {Reason::untracked_input, quote(path)};
  }

  /// nvcc lists the names of #line directives as if it had read those files.
  void excuse_line_directives() {
    for (auto file = files_.begin(); file != files_.end() && !unread_.empty(); ++file) {
      const std::string text = read_file(file->first).value_or("");
      for (const auto name : names_in_line_directives(text)) {
        const auto named = std::find(unread_.begin(), unread_.end(), name);
        if (named == unread_.end() || file_status(named->c_str())) continue;
        absolute_.insert(*named);
        unread_.erase(std::remove(named, unread_.end(), name), unread_.end());
      }
    }
    if (!unread_.empty()) give_up_on(unread_[0]);
  }

  /// A compiler takes a precompiled header in place of the plain one, and lists neither it nor what
  /// went into it.
  void watch_for_precompiled(const std::string& name, const std::string& beside) {
    for (const char* ending : {".gch", ".pch"}) {
      const std::string file = name + ending;
      Strings places = {name[0] == '/' ? file : beside + "/" + file};
      beside_.insert(places[0]);
      if (name[0] != '/') {
        // A folder below a searched one often receives objects while the compiler runs.
        contains(file, "/") ? add_name(file) : add_probed(file);
        for (const auto& folder : watched_) places.push_back(folder + "/" + file);
      }
      for (const auto& place : places) {
        if (file_status(place.c_str())) result_.doubt = {Reason::precompiled_header, quote(place)};
      }
    }
  }

  /// For a source that takes a header's name from a macro. A header that was read in its plain form
  /// is in the record, and may be precompiled later.
  void watch_for_any_precompiled() {
    Strings names = probed_;
    for (const auto& folder : watched_) {
      for (const auto& name : list_folder(folder)) {
        if (ends_with(name, ".gch") || ends_with(name, ".pch"))
          names.push_back(Path(name).stem().string());
      }
    }
    for (const auto& name : names) watch_for_precompiled(name, parent_or_here(source_).string());
  }

  /// A header that is named by its whole path stays where it is when its folder is copied, and so
  /// do those that it includes.
  void note_whole_paths(std::string_view text) {
    if (!contains(text, "/")) return;
    for (const auto& folder : movable_)
      names_whole_paths_ = names_whole_paths_ || (folder[0] == '/' && contains(text, folder + "/"));
    names_whole_paths_ = names_whole_paths_ || installed_.numbered(text) != text;
  }

  /// What the text gets from elsewhere than the preprocessor's list of files.
  void note_hidden_inputs(const std::string& text, const Path& file) {
    const auto mentions = [&](std::string_view word) {
      return ::memmem(text.data(), text.size(), word.data(), word.size()) != nullptr;
    };
    if (mentions("__DATE__") || mentions("__TIME__") || mentions("__TIMESTAMP__"))
      result_.doubt = {Reason::reads_clock, file.string()};
    if (!knows_embedded_ && (mentions("incbin") || mentions("INCBIN") || mentions(".include \\\"")))
      result_.doubt = {Reason::assembler_input, quote(file.string())};
    if (mentions("GCC dependency")) result_.doubt = {Reason::time_of_file, quote(file.string())};
  }

  static void add_to(Strings& names, std::string_view name) {
    if (!contains(name, "\t"))
      names.push_back(contains(name, "//") ? join(split(name, "/"), "/") : std::string(name));
  }

  void add_name(std::string_view name) { add_to(names_, name); }
  void add_probed(std::string_view name) { add_to(probed_, name); }

  /// A stamp proves nothing if another change could fall within the same tick of the clock.
  std::string trusted_stamp(const FileStatus& status) const {
    return watch_.is_fresh(status) ? "-" : status.stamp();
  }

  /// The status is taken after the contents, so that a change in between shows.
  void add_file(const std::string& kind, const std::string& path, const std::string& hash) {
    const auto status = file_status(path.c_str());
    if (!status) return give_up_on(path);
    watch_.check_file(path, *status, hash);
    files_[path] = kind + "\t" + hash + "\t" + trusted_stamp(*status);
    by_size_and_second_.emplace(size_and_second(*status), *status);
  }

  static std::pair<std::int64_t, std::int64_t> size_and_second(const FileStatus& status) {
    return {status.size, status.modified_ns / second_ns};
  }

  /// With #pragma once, gcc reads but does not list a header that has the size, the time and the
  /// text of another.
  void add_if_skipped(const std::string& path, const FileStatus& status) {
    const auto twin = by_size_and_second_.find(size_and_second(status));
    if (status.folder || twin == by_size_and_second_.end()) return;
    // The same stamp is the same file, under another spelling of its path.
    if (twin->second.stamp() == status.stamp() && !is_link(path)) return;
    if (const auto hash = hash_file(path)) add_file("file", path, *hash);
  }

  /// gcc lists a system header by its real path, in which a changed link would not show.
  void add_link(const std::string& root, const std::string& place) {
    watch_.check_way(place);
    if (has(fixed_, root)) add_lines("link\t" + link_hash(place, installed_) + "\t-", place);
  }

  void add_folder(const std::string& root, const std::string& prefix) {
    const std::string folder = root + "/" + prefix;
    const auto wanted = parts_below(names_, prefix);
    const Strings present = present_parts(folder, wanted);
    const auto status = file_status(folder.c_str());
    add_lines("folder\t" + hash_list(present) + "\t" + (status ? trusted_stamp(*status) : "absent"),
              root, "\t" + prefix);
    const bool changed_meanwhile = status && watch_.is_fresh(*status);
    if (changed_meanwhile) {
      Strings absent;
      // Any other file that was there meanwhile would be among those that the tool read.
      for (const auto part : parts_below(probed_, prefix)) {
        if (!has(present, part)) absent.emplace_back(part.substr(0, part.find('/')));
      }
      watch_.check_absent(folder, absent);
    }
    for (const auto& part : present) {
      const std::string path = folder + part.substr(0, part.find('/'));
      if (files_.contains(path)) continue;
      if (is_link(path)) add_link(root, path);
      if (part.back() == '/') {
        add_folder(root, prefix + part);
        continue;
      }
      const auto entry = file_status(path.c_str());
      // The folder's listing shows only the name.
      if (!entry || entry->folder || std::ranges::binary_search(probed_, prefix + part))
        add_lines("exists\t" + presence(entry) + "\t-", path);
      if (!entry || entry->folder) continue;
      if (changed_meanwhile) watch_.check_file(path, *entry, "");
      add_if_skipped(path, *entry);
    }
  }

  /// The compiler does not say through which folder it reached a file, so the file is recorded
  /// below every movable folder that could be the one.
  void add_lines(const std::string& fields, const std::string& path,
                 const std::string& after = "") {
    if (path.find_first_of("\t\n") != std::string::npos) return give_up_on(path);
    std::size_t deepest_fixed = 0;
    for (const auto& folder : fixed_) {
      if (is_within(path, folder)) deepest_fixed = std::max(deepest_fixed, folder.size());
    }
    bool placed = false;
    for (std::size_t i = 0; i < movable_.size(); ++i) {
      if (movable_[i].size() < deepest_fixed || !is_within(path, movable_[i])) continue;
      movable_lines_ +=
          fields + "\t" + std::to_string(i) + ":" + path.substr(movable_[i].size()) + after + "\n";
      placed = true;
    }
    const bool stays = names_whole_paths_ || absolute_.contains(path);
    if (placed && !stays && deepest_fixed == 0) return;
    const auto number = installed_.number_of(path);
    const std::size_t length = number ? installed_.all()[*number].size() : 0;
    if (number) {
      fixed_lines_ +=
          fields + "\ti" + std::to_string(*number) + ":" + path.substr(length) + after + "\n";
    }
    // The way to it may lead through a folder above the install folder, which does not move along.
    const bool is_reached_from_above = deepest_fixed > 0 && deepest_fixed < length;
    if (!number || stays || is_reached_from_above)
      fixed_lines_ += fields + "\t:" + path + after + "\n";
  }

  Strings movable_;
  Strings fixed_;
  InstallFolders installed_;
  Path source_;
  bool knows_embedded_;
  InputWatch& watch_;
  ProbeCheck probes_;
  bool source_computes_names_ = false;
  bool names_whole_paths_ = false;
  Strings unread_;
  std::map<std::string, std::string> files_;
  std::map<std::pair<std::int64_t, std::int64_t>, FileStatus> by_size_and_second_;
  std::set<std::string> watched_;
  std::set<std::string> beside_;
  /// Those among them that a condition may ask for.
  std::set<std::string> tested_;
  /// Paths that stay as they are when the movable folders move.
  std::set<std::string> absolute_;
  Strings names_;
  /// Names whose presence counts although the tool does not list them.
  Strings probed_;
  std::string movable_lines_;
  std::string fixed_lines_;
  RecordedInputs result_;
};

}  // namespace

RecordedInputs record_inputs(const ReadFiles& read, ReadAs read_as, const SearchedFolders& folders,
                             InputWatch& watch) {
  InputRecorder recorder(folders, read.embedded.has_value(), watch);
  for (const auto& file : read.files)
    read_as == ReadAs::sources ? recorder.add_source(file) : recorder.add_linked(file);
  for (const auto& file : read.embedded.value_or(Paths())) recorder.add_embedded(file);
  return recorder.finish();
}

}  // namespace cudaop::core
