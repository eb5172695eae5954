#pragma once

#include "base/json.hpp"
#include "model/toolchain.hpp"

// The private storage form of what was found. It is written again whenever it cannot be read, so it
// may change freely; the public forms are in tool/ and in the manifest.

namespace cudaop::core {

void to_json(Json& out, const Arch& arch);
void from_json(const Json& in, Arch& arch);
void to_json(Json& out, const Target& value);
void from_json(const Json& in, Target& value);
void to_json(Json& out, const Nvcc& value);
void from_json(const Json& in, Nvcc& value);
void to_json(Json& out, const HostCompiler& value);
void from_json(const Json& in, HostCompiler& value);
void to_json(Json& out, const Driver& value);
void from_json(const Json& in, Driver& value);
void to_json(Json& out, const Python& value);
void from_json(const Json& in, Python& value);
void to_json(Json& out, const Framework& value);
void from_json(const Json& in, Framework& value);
void to_json(Json& out, const Trial& value);
void from_json(const Json& in, Trial& value);
void to_json(Json& out, const Toolchain& value);
void from_json(const Json& in, Toolchain& value);

}  // namespace cudaop::core
