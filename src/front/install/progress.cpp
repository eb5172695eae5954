#include "front/install/progress.hpp"

#include <fstream>

#include "base/files.hpp"

namespace cudaop::core {
namespace {

std::string end_of_file(const Path& path) {
  constexpr std::int64_t most = 1 << 20;
  std::ifstream file(path.string(), std::ios::binary);
  file.seekg(
      std::max<std::int64_t>(0, file_status(path.c_str()).value_or(FileStatus{}).size - most));
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string duration(std::int64_t seconds) {
  return seconds < 90 ? std::to_string(seconds / 10 * 10 + 10) + " s"
                      : std::to_string((seconds + 30) / 60) + " min";
}

}  // namespace

NinjaSteps last_ninja_steps(std::string_view output) {
  NinjaSteps steps;
  for (const auto line : pieces(output, "\r\n")) {
    if (line[0] != '[') continue;
    const auto numbers = pieces(line.substr(1, line.find("] ") - 1), "/");
    const auto done = numbers.size() == 2 ? parse_integer(numbers[0]) : std::nullopt;
    const auto all = done ? parse_integer(numbers[1]) : std::nullopt;
    if (all && 0 <= *done && *done <= *all && *all < 1'000'000)
      steps = {static_cast<int>(*done), static_cast<int>(*all)};
  }
  return steps;
}

std::string describe_progress(const Journal& journal, NinjaSteps steps, std::int64_t seconds) {
  const std::size_t done = journal.compiled + journal.hits;
  const int running = static_cast<int>(journal.running.size());
  const int left = std::max(steps.all - steps.done, journal.unfinished);
  std::string text = std::to_string(done) + (done == 1 ? " file done" : " files done");
  if (running > 0) text += ", " + std::to_string(running) + " running";
  if (left > running) text += ", " + std::to_string(left - running) + " waiting";
  if (steps.all > steps.done && journal.compiled >= 3)
    text += ", about " + duration(seconds * left / static_cast<int>(journal.compiled)) + " left";
  return running > 0 ? text + ": " + join(journal.running, " ") : text;
}

BuildProgress::BuildProgress(Path journal, Path output, std::function<void(const Strings&)> say)
    : journal_(std::move(journal)), output_(std::move(output)), say_(std::move(say)) {}

BuildProgress::~BuildProgress() { clear_line(); }

void BuildProgress::clear_line() {
  if (terminal_width() && !line_.empty()) Log::relay("\r\033[K");
}

void BuildProgress::update() {
  using std::chrono::seconds;
  const auto now = Clock::now();
  if (now - looked_ < std::chrono::milliseconds(500)) return;
  looked_ = now;
  const auto width = terminal_width();
  const Journal journal = read_journal(journal_);
  if (journal.compiled + journal.hits == 0 && journal.unfinished == 0) {
    started_ = now;
    return;
  }
  if (journal.compiled != compiled_)
    seconds_ = std::chrono::duration_cast<seconds>(now - started_).count();
  compiled_ = journal.compiled;
  clear_line();
  say_(journal.notes);
  if (!width && now - shown_ < seconds(line_.empty() ? 5 : 30)) return;

  std::string line =
      "cudaop: " + describe_progress(journal, last_ninja_steps(end_of_file(output_)), seconds_);
  std::erase_if(line, [](unsigned char c) { return c < ' '; });
  // Some CI services end a job that is silent for ten minutes.
  if (!width && line == line_ && now - shown_ < seconds(300)) return;
  Log::relay(width ? line.substr(0, static_cast<std::size_t>((*width > 0 ? *width : 80) - 1))
                   : line.substr(0, 160) + "\n");
  line_ = line;
  shown_ = now;
}

}  // namespace cudaop::core
