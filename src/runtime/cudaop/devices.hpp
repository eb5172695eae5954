#pragma once

#include <cstdint>
#include <cudaop/detail/loading/tool.hpp>
#include <optional>

namespace cudaop {

/// A visible GPU. The optional fields are readings of NVML.
struct Device {
  std::string name;
  std::string uuid;
  /// As "9.0".
  std::string compute_capability;
  /// In bytes.
  std::uint64_t memory = 0;
  bool bf16 = false;
  bool tf32 = false;
  /// The newest CUDA that the driver supports, and with NVML the driver's own version.
  std::string driver_cuda_version;
  std::string driver_version;
  std::optional<double> memory_used;
  std::optional<double> utilization_percent;
  std::optional<double> temperature_celsius;
  std::optional<double> power_watts;
  std::optional<double> clock_mhz;
};

/// The GPUs in CUDA's order. They are asked in another process, so this one can still fork.
inline std::vector<Device> devices() {
  detail::Fields answer = detail::ask_tool("devices", {});
  std::vector<Device> found;
  for (std::string at;
       answer.count((at = "devices/" + std::to_string(found.size()) + "/") + "name") != 0;) {
    const auto reading = [&](const char* key) {
      return answer.count(at + key) != 0 ? std::optional(detail::to_number(answer[at + key]))
                                         : std::nullopt;
    };
    found.push_back({answer[at + "name"], answer[at + "uuid"], answer[at + "compute_capability"],
                     std::stoull(answer[at + "memory"]), answer[at + "bf16"] == "true",
                     answer[at + "tf32"] == "true", answer[at + "driver_cuda_version"],
                     answer[at + "driver_version"], reading("memory_used"),
                     reading("utilization_percent"), reading("temperature_celsius"),
                     reading("power_watts"), reading("clock_mhz")});
  }
  return found;
}

}  // namespace cudaop
