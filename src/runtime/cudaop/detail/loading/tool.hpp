#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cudaop/detail/softlink/library_places.hpp>
#include <cudaop/error.hpp>
#include <map>
#include <string>
#include <vector>

// Running the cudaop tool. It is started with posix_spawn, so the caller is never forked, and its
// signal handlers and CUDA state are left alone.

namespace cudaop::detail {

/// CUDAOP_EXECUTABLE, else the tool that this program was built with, else the one on PATH.
inline std::string tool_path() {
  const char* chosen = std::getenv("CUDAOP_EXECUTABLE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
#ifdef CUDAOP_TOOL_PATH
  if (::access(CUDAOP_TOOL_PATH, X_OK) == 0) return CUDAOP_TOOL_PATH;
#endif
  return "cudaop";
}

inline void add_each(Words& arguments, const std::string& option, const Words& values) {
  for (const auto& value : values) arguments.push_back(option + value);
}

/// Tells the tool which CUDA and C++ runtimes this process has loaded.
inline void add_loaded_libraries(Words& arguments) {
  for (const auto& path : loaded_libraries()) {
    for (const char* name : {"/libcudart", "/libnvrtc.", "/libstdc++"}) {
      if (path.find(name) != std::string::npos) arguments.push_back("--loaded=" + path);
    }
  }
}

class Pipe {
 public:
  Pipe() {
    if (::pipe2(ends_.data(), O_CLOEXEC) != 0)
      throw Error(Error::Kind::system,
                  std::string("cannot create a pipe: ") + std::strerror(errno));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    close_end(0);
    close_end(1);
  }

  int end(std::size_t which) const { return ends_[which]; }
  void close_end(std::size_t which) {
    if (ends_[which] >= 0) ::close(ends_[which]);
    ends_[which] = -1;
  }
  void read_into(std::string& text) {
    std::array<char, 4096> buffer{};
    const auto count = ::read(ends_[0], buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) close_end(0);
  }

 private:
  std::array<int, 2> ends_{-1, -1};
};

inline pid_t start_tool(Words arguments, const Pipe& out, const Pipe& err) {
  arguments.insert(arguments.begin(), tool_path());
  std::vector<char*> words;
  for (auto& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, out.end(1), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, err.end(1), STDERR_FILENO);
  pid_t child = 0;
  const int failure = ::posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw Error(Error::Kind::system, "cannot run " + arguments[0] + ": " + std::strerror(failure),
                "put cudaop on PATH, or name it with CUDAOP_EXECUTABLE");
  }
  return child;
}

/// Returns the tool's answer. Its warnings and progress go to standard error as they come.
inline std::string run_tool(const Words& arguments) {
  Pipe out;
  Pipe err;
  const pid_t child = start_tool(arguments, out, err);
  out.close_end(1);
  err.close_end(1);
  std::string answer;
  std::string pending;
  std::string messages;
  while (out.end(0) >= 0 || err.end(0) >= 0) {
    std::array<pollfd, 2> polled{{{out.end(0), POLLIN, 0}, {err.end(0), POLLIN, 0}}};
    if (::poll(polled.data(), polled.size(), -1) < 0) continue;
    if (polled[0].revents != 0) out.read_into(answer);
    if (polled[1].revents != 0) err.read_into(pending);
    for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n')) {
      if (pending.rfind("cudaop: ", 0) == 0) {
        std::fwrite(pending.data(), 1, end + 1, stderr);
      } else {
        messages.append(pending, 0, end + 1);
      }
      pending.erase(0, end + 1);
    }
  }
  messages += pending;

  // Where SIGCHLD is ignored there is no status, but only a tool that succeeded answers.
  int status = answer.empty() ? W_EXITCODE(1, 0) : 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) {
    std::fwrite(messages.data(), 1, messages.size(), stderr);
    return answer;
  }
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  const bool known = code >= 1 && code <= static_cast<int>(Error::Kind::cache);
  if (messages.rfind("error: ", 0) == 0) messages.erase(0, 7);
  throw Error(known ? static_cast<Error::Kind>(code) : Error::Kind::system,
              messages.empty() ? "cudaop was ended by a signal" : messages);
}

/// The leaves of an answer, by keys such as "devices/0/name".
using Fields = std::map<std::string, std::string>;

inline Fields ask_tool(const std::string& command, Words arguments) {
  arguments.insert(arguments.begin(), {command, "--format=fields"});
  const std::string answer = run_tool(arguments);
  Fields fields;
  for (std::size_t at = 0; at < answer.size();) {
    const std::string key = &answer[at];
    at += key.size() + 1;
    at += (fields[key] = &answer[std::min(at, answer.size())]).size() + 1;
  }
  return fields;
}

/// Reads "12.5" whatever the locale's decimal mark is.
inline double to_number(const std::string& text) {
  double scale = 1;
  double value = 0;
  bool in_fraction = false;
  for (const char c : text) {
    if (in_fraction) scale *= 10;
    in_fraction = in_fraction || c == '.';
    if (c != '.') value = 10 * value + (c - '0');
  }
  return value / scale;
}

}  // namespace cudaop::detail
