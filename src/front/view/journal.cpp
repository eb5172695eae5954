#include "front/view/journal.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"

namespace cudaop::core {
namespace {

/// The outermost process that was started within the view, or else our parent, with its start time.
std::string identity_of_build() {
  std::string build;
  for (std::string id = std::to_string(::getppid());;) {
    const std::string status = read_file("/proc/" + id + "/stat").value_or("");
    const Strings fields = split(status.substr(status.rfind(')') + 1), " ");
    const bool within = contains(read_file("/proc/" + id + "/environ").value_or(""),
                                 std::string(view_variable) + "=");
    if (fields.size() < 20 || (!within && !build.empty())) return build;
    build = id + ":" + fields[19];
    if (!within) return build;
    id = fields[1];
  }
}

bool is_news(const std::string& text, const View& view) {
  const Path folder = view.folder / "said";
  ::mkdir(folder.c_str(), mode_for(folder, 0777));
  const std::int64_t yesterday = (std::time(nullptr) - std::int64_t{24} * 3600) * 1'000'000'000;
  for (const auto& name : list_folder(folder)) {
    if (file_status((folder / name).c_str()).value_or(FileStatus{}).modified_ns < yesterday)
      remove_tree(folder / name);
  }
  const Path mark = folder / hash_list({identity_of_build(), text});
  return Descriptor(
             ::open(mark.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode_for(mark, 0666))) ||
         errno != EEXIST;
}

/// False if there is none.
bool write_to_journal(Event event, const std::string& text, const Context& context) {
  const std::string journal = context.environment.get(journal_variable).value_or("");
  const Descriptor file(::open(journal.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  return file && file.write_all(static_cast<char>('0' + static_cast<int>(event)) + text + '\0');
}

}  // namespace

void count_in_journal(Event event, const CommandLine& line, const Context& context) {
  write_to_journal(event, line.tool == Tool::nvcc ? "nvcc" : "", context);
}

void tell(Event event, const std::string& text, const View& view, const Context& context) {
  if (write_to_journal(event, text, context)) return;
  if (event == Event::cause) {
    // The messages of a failed build are shown.
    Log::relay("cudaop: cause: " + text + "\n");
  } else if (event == Event::note && is_news(text, view)) {
    const std::string line = "cudaop: " + text + "\n";
    const Descriptor terminal(::open("/dev/tty", O_WRONLY | O_NOCTTY | O_CLOEXEC));
    if (!terminal || !terminal.write_all(line)) Log::relay(line);
  }
}

void tell_of_error(const std::string& text, const Context& context) {
  write_to_journal(Event::cause, text, context);
}

Journal read_journal(const Path& file) {
  Journal journal;
  for (const auto& entry : split(read_file(file).value_or(""), {"\0", 1})) {
    const auto event = static_cast<Event>(entry[0] - '0');
    journal.compiled += event == Event::compiled ? 1 : 0;
    journal.hits += event == Event::hit ? 1 : 0;
    if (entry.substr(1) == "nvcc") journal.with_cuda = true;
    if (event == Event::bypassed) journal.bypassed = true;
    if (event == Event::note) add_once(journal.notes, entry.substr(1));
    if (event == Event::cause) journal.cause = entry.substr(1);
    if (event == Event::ended_badly) journal.failed_sources.emplace_back(entry.substr(1));
    journal.unfinished += event == Event::arrived ? 1 : event == Event::ended ? -1 : 0;
    if (event == Event::started) journal.running.push_back(entry.substr(1));
    if (event == Event::ended && has(journal.running, entry.substr(1)))
      journal.running.erase(std::ranges::find(journal.running, entry.substr(1)));
  }
  return journal;
}

}  // namespace cudaop::core
