#pragma once

#include "front/cmake/language.hpp"
#include "model/configured_op.hpp"

namespace cudaop::core {

/// What a question of the CMake package is asked for.
enum class Purpose {
  /// find_package(), to which no toolkit is an answer.
  package,
  /// cudaop_enable_language().
  language,
  /// add_cuda_op() when it is called, before the project has said all. It does not fail.
  early,
  /// An op, once the whole project has been read.
  op,
};

struct CMakeAnswer {
  Purpose purpose = Purpose::package;
  ConfiguredOp op;
  Selection selection;
  Driver driver;
  Strings notes;
  /// A CUDA_RUNTIME_LIBRARY that is left to CMake: None, or a generator expression.
  std::string projects_runtime;
  /// Set if the language is yet to be enabled.
  std::optional<CMakeLanguage> language;
  /// Touched when `cudaop run` starts with another choice.
  Path kept_choices = {};
};

/// A regular expression for the variables that a question must hold, apart from those of the
/// detection.
std::string cmake_question_variables();

/// The question's keys are those variables, add_cuda_op()'s keywords, and what
/// cmake/detail/complete_op.cmake adds.
CMakeAnswer answer_cmake(const Description& question, Context context);

}  // namespace cudaop::core
