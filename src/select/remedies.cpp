#include "select/remedies.hpp"

namespace cudaop::core {
namespace {

/// The requirements, as pip takes them, that make up the compiler of CUDA 13 or later.
Strings compiler_wheels(const Version& version) {
  Strings wheels;
  for (const char* name : {"cuda-nvcc", "nvvm", "cuda-crt", "cuda-runtime", "cuda-cccl"})
    wheels.push_back(std::string("nvidia-") + name + "==" + major_minor(version) + ".*");
  // From 13.3, CCCL's versions no longer follow the toolkit's.
  if (Version{13, 2, 0} < version.release()) wheels.back() = "nvidia-cuda-cccl";
  return wheels;
}

}  // namespace

std::string pin_wheels(const Version& version, const Machine& machine) {
  std::string command = machine.python
                            ? shell_quote(machine.python->executable.string()) + " -m pip install"
                            : "pip install";
  for (const auto& wheel : compiler_wheels(version))
    command += contains(wheel, "*") ? " \"" + wheel + "\"" : " " + wheel;
  return command;
}

std::string install_toolkit(const Version& version) {
  if (version.major >= 12) return fetch_command(toolkit_download(version));
  return "install CUDA " + major_minor(version) +
         " with NVIDIA's installer, and set CUDA_HOME to it";
}

std::string complete_conda_toolkit(const Path& prefix, const Version& version) {
  return "conda install -y -p " + shell_quote(prefix.string()) +
         " -c conda-forge cuda-version=" + major_minor(version) +
         " cuda-nvcc cuda-cudart-dev cuda-cccl";
}

std::string install_gcc(int newest) {
  if (newest >= downloaded_gcc) return fetch_command(compiler_download);
  const std::string name = std::to_string(newest);
  return "conda create -y -p ~/gcc-" + name + " -c conda-forge gxx_linux-64=" + name +
         " && export PATH=$PATH:~/gcc-" + name + "/bin  # or your distribution's g++-" + name;
}

Version fitting_version(const Machine& machine) {
  if (machine.framework && machine.framework->cuda.known()) {
    return machine.framework->cuda;
  }
  Version version{13, 0, 0};
  for (const auto& gpu : machine.driver.gpus) {
    if (gpu.capability.number < 75) version = last_cuda_12;
  }
  if (machine.driver.state == DriverState::working && machine.driver.version.known()) {
    version = std::min(version, machine.driver.version);
  }
  // Drivers report 12.7, but no such toolkit was released.
  return version == Version{12, 7, 0} ? Version{12, 6, 0} : version;
}

}  // namespace cudaop::core
