#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "help.hpp"
#include "model/view.hpp"
#include "reference.hpp"

namespace cudaop::core {

Command Command::add(const std::string& name, const std::string& summary) {
  CLI::App* command = app_->add_subcommand(name, summary);
  const auto use = std::ranges::find(command_uses(), name, &CommandUse::name);
  command->group(use == command_uses().end() ? "" : use->task);
  command->footer(use == command_uses().end() ? "" : "Example:\n  " + use->example);
  command->add_flag_callback(
      "-v,--verbose", [context = context_] { context->log.level = Log::Level::verbose; },
      "Say more, such as why something is built");
  return {*command, *context_};
}

void Command::option(const std::string& names, const std::string& placeholder,
                     const std::string& help, const Receiver& receive) {
  const auto each = [receive](const Strings& values) {
    for (const auto& value : values) receive(value);
    return true;
  };
  CLI::Option* option = app_->add_option(names, CLI::callback_t(each), help);
  option->type_name(placeholder)
      ->expected(1)
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (help.empty()) option->group("");
}

void Command::option(const std::string& names, const std::string& placeholder,
                     const std::string& help, std::string& value) {
  option(names, placeholder, help, [&value](const std::string& given) { value = given; });
}

void Command::option(const std::string& names, const std::string& placeholder,
                     const std::string& help, Strings& values) {
  option(names, placeholder, help,
         [&values](const std::string& given) { values.push_back(given); });
}

void Command::choice(const std::string& names, const Strings& allowed, const std::string& help,
                     std::string& value) {
  option(names, join(allowed, "|"), help, [=, &value](const std::string& given) {
    if (!has(allowed, given))
      throw Error(Failure::input, names + " cannot be " + quote(given),
                  "use one of: " + join(allowed, ", "));
    value = given;
  });
}

void Command::flag(const std::string& names, const std::string& help, bool& value) {
  CLI::Option* flag = app_->add_flag_callback(names, [&value] { value = true; }, help);
  if (help.empty()) flag->group("");
}

void Command::argument(const std::string& placeholder, const std::string& help,
                       std::string& value) {
  app_->add_option(placeholder, value, help)->type_name("");
}

void Command::arguments(const std::string& placeholder, const std::string& help, Strings& values) {
  app_->add_option(placeholder, values, help)->type_name("");
}

void Command::set_action(const std::function<void()>& action) { app_->callback(action); }

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error(Failure::system, "cannot write to standard output");
  }
}

namespace {

/// Of the commands that have been declared.
Help help_of(const CLI::App& app) {
  Help help;
  for (const auto& use : command_uses()) {
    const auto found =
        app.get_subcommands([&](const CLI::App* one) { return one->get_name() == use.name; });
    if (found.empty()) continue;
    const CLI::App& command = *found[0];
    help.push_back({use, command.get_description(), {}});
    for (const CLI::Option* option : command.get_options()) {
      if (option->get_group().empty() || option == command.get_help_ptr()) continue;
      const bool is_flag = option->get_expected_max() == 0;
      help.back().options.push_back(
          {split(option->get_name(/*positional=*/true, /*all_options=*/true), ","),
           is_flag ? "" : option->get_type_name(), option->get_description()});
    }
  }
  return help;
}

/// These two describe all the others, for the shell and for the manual.
bool answer_about_commands(const Strings& words, const CLI::App& app) {
  if (words.size() == 2 && words[0] == "reference") {
    print(words[1] == "variables" ? page_of_variables() : page_of_commands(help_of(app)));
    return true;
  }
  if (words.empty() || words[0] != "complete") return false;
  for (const auto& word : completions_of({words.begin() + 1, words.end()}, help_of(app)))
    print(word + "\n");
  return true;
}

/// Build folders that cannot be served are told by the commands that they run.
void refuse_old_build_folder(const Strings& words) {
  const std::string line = join(words, " ");
  if (starts_with(line, "launch ") || starts_with(line, "compile --toolchain ") ||
      (starts_with(line, "seal ") && contains(line, " --toolchain=")))
    throw Error(Failure::input, "this build folder was configured by an earlier CudaOp",
                "configure it again with `cmake --fresh`");
}

void add_all_commands(Command tool) {
  // The help lists them in this order.
  for (const auto add : {add_install, add_wheel, add_matrix, add_fetch, add_run}) add(tool);
  tool.add("compile", compile_summary);
  for (const auto add : {add_init, add_build, add_kernel, add_bundle, add_seal, add_packaged,
                         add_doctor, add_probe, add_devices, add_inspect, add_cache, add_completion,
                         add_check, add_options, add_trim, add_cmake_steps, add_install_steps})
    add(tool);
}

/// Declaring all commands is a third of the work of a cache hit, so a load's command comes alone.
void add_commands_for(const Strings& words, Command tool) {
  const std::string name = words.empty() ? "" : words[0];
  if (name == "build") return add_build(tool);
  if (name == "kernel") return add_kernel(tool);
  if (name == "packaged") return add_packaged(tool);
  if (name == "check") return add_check(tool);
  add_all_commands(tool);
}

void run_tool(Strings words, Context& context) {
  refuse_old_build_folder(words);
  const Path view = context.environment.get(view_variable).value_or("");
  if (!view.empty() && is_file(view_file(view))) {
    context.outer_view = view;
    leave_view(context.environment, read_view(view));
    // For a compiler that this process becomes.
    ::unsetenv(view_variable);
    ::setenv("PATH", context.environment.variables["PATH"].c_str(), 1);
    context.waits_for_jobs = words.size() > 1 && starts_with(words[1], "--view=");
  }
  if (!words.empty() && words[0] == "compile")
    return compile({words.begin() + 1, words.end()}, context);

  CLI::App app("Installs, builds and shares CUDA packages and ops.", "cudaop");
  app.set_version_flag("--version", CUDAOP_VERSION);
  bool cmake_dir = false;
  Command tool(app, context);
  tool.flag("--cmake-dir", "Print the folder of the CMake package, for CudaOp_DIR", cmake_dir);
  add_commands_for(words, tool);
  if (answer_about_commands(words, app)) return;
  app.require_subcommand(0, 1);

  // CLI11 wants them reversed, and would let "--option=" swallow the next word.
  Strings reversed;
  bool literal = false;
  for (const auto& word : words) {
    literal = literal || word == "--";
    if (literal || !starts_with(word, "--") || word.find('=') != word.size() - 1)
      reversed.push_back(word);
  }
  std::ranges::reverse(reversed);
  try {
    app.parse(reversed);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string meant = suggestion_for(words, help_of(app));
    throw Error(Failure::input, error.what(),
                (meant.empty() ? "see" : "did you mean " + meant + "? See") + " `cudaop " +
                    (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help`");
  }
  if (cmake_dir) {
    print((own_prefix() / "share/cmake/CudaOp").string() + "\n");
  } else if (app.get_subcommands().empty()) {
    Log::relay(app.help());
    throw Error(Failure::input, "no command was given", "start with `cudaop doctor`");
  }
}

}  // namespace
}  // namespace cudaop::core

int main(int argc, char** argv) {
  try {
    cudaop::core::handle_signals();
    cudaop::core::Context context = cudaop::core::make_context(environ);
    cudaop::core::run_tool({argv + std::min(argc, 1), argv + argc}, context);
    return 0;
  } catch (const cudaop::core::Interrupted& interrupted) {
    std::signal(interrupted.signal, SIG_DFL);
    std::raise(interrupted.signal);
    return 128 + interrupted.signal;
  } catch (const cudaop::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return static_cast<int>(error.kind());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return static_cast<int>(cudaop::core::Failure::system);
  }
}
