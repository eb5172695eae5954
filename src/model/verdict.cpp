#include "model/verdict.hpp"

#include "base/text.hpp"

namespace cudaop::core {
namespace {

struct Wording {
  /// "{}" stands for the subject.
  const char* sentence;
  /// Part of the JSON form of `cache stats`.
  const char* word = nullptr;
};

Wording wording_of(Reason reason) {
  // clang-format off
  switch (reason) {
    case Reason::hit: return {"it is in the cache"};
    case Reason::never_built: return {"it was not built before", "new"};
    case Reason::source_changed: return {"{} changed", "source"};
    case Reason::toolchain_changed: return {"{} changed", "toolchain"};
    case Reason::options_changed: return {"{} changed", "options"};
    case Reason::environment_changed: return {"{} changed", "environment"};
    case Reason::input_changed: return {"{}", "inputs"};
    case Reason::other_message_style: return {"its messages were for another terminal or language", "messages"};
    case Reason::entry_removed: return {"its entry was removed, or could not be kept", "removed"};
    case Reason::entry_damaged: return {"its entry is damaged", "damaged"};
    case Reason::unknown_compiler: return {"{} is not nvcc, gcc or clang"};
    case Reason::other_job: return {"with {} it is no compile"};
    case Reason::links: return {"it links"};
    case Reason::not_one_source: return {"it does not compile one source file to one output file"};
    case Reason::other_language: return {"{} is not compiled as C, C++ or CUDA"};
    case Reason::odd_depfile: return {"its options for the depfile do not fit together"};
    case Reason::odd_output: return {"{} is no ordinary file of its own that can be written"};
    case Reason::shell_characters: return {"nvcc hands some of its arguments to a shell, which would act on them"};
    case Reason::unknown_option: return {"what {} does is not known"};
    case Reason::untracked_option: return {"{} reads or writes files that the cache cannot follow"};
    case Reason::under_sysroot: return {"{} counts from the system root"};
    case Reason::variable_set: return {"{} is set"};
    case Reason::wrapper: return {"{} is a wrapper, which may change the command"};
    case Reason::unlisted_headers: return {"its headers could not be listed"};
    case Reason::untracked_input: return {"cannot track {}"};
    case Reason::computed_include: return {"cannot track the header that a macro names in {}"};
    case Reason::precompiled_header: return {"{} may be a precompiled header"};
    case Reason::assembler_input: return {"the assembler may read a file for {}"};
    case Reason::time_of_file: return {"{} depends on the time of another file"};
    case Reason::reads_clock: return {"{} may read the clock"};
    case Reason::option_names_file: return {"an option names {}, which it may read or write"};
    case Reason::option_writes_file: return {"an option writes {}"};
    case Reason::output_unwritten: return {"it did not write {}"};
    case Reason::changed_meanwhile: return {"{} may have changed during the compile"};
    case Reason::tool_changed: return {"{} changed during the build"};
    case Reason::cache_off: return {"the cache is switched off or cannot be written"};
    case Reason::unreadable_options:
    case Reason::trouble: break;
  }
  // clang-format on
  return {"{}"};
}

}  // namespace

std::string Verdict::sentence() const {
  return replace_all(wording_of(reason).sentence, "{}", subject);
}

std::string Verdict::counted_as() const { return is_miss() ? wording_of(reason).word : sentence(); }

}  // namespace cudaop::core
