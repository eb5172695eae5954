#include "answer.hpp"
#include "base/json.hpp"
#include "command.hpp"
#include "discover/driver.hpp"
#include "discover/nvml.hpp"
#include "model/settings.hpp"
#include "select/select.hpp"

namespace cudaop::core {
namespace {

struct DevicesOptions {
  std::string format = "text";
};

std::string device_text(const Json& device) {
  const auto mebibytes = [&](const char* key) {
    return std::to_string(device[key].get<std::uint64_t>() >> 20) + " MiB";
  };
  const auto text = [&](const char* key) {
    return device[key].is_string() ? device[key].get<std::string>() : device[key].dump();
  };
  Strings readings;
  if (!device["memory_used"].is_null()) readings.push_back(mebibytes("memory_used") + " used");
  for (const auto& [key, unit] : {std::pair("utilization_percent", "% busy"),
                                  {"temperature_celsius", " C"},
                                  {"power_watts", " W"},
                                  {"clock_mhz", " MHz"}}) {
    if (!device[key].is_null()) readings.push_back(text(key) + unit);
  }
  return text("index") + ": " + text("name") + ", " + text("uuid") + "\n   compute capability " +
         text("compute_capability") + ", " + mebibytes("memory") +
         (device["bf16"] == true ? ", bf16, tf32" : "") + "\n   driver " +
         (device["driver_version"].is_null() ? "" : text("driver_version") + " ") + "for CUDA " +
         text("driver_cuda_version") + "\n" +
         (readings.empty() ? "" : "   " + join(readings, ", ") + "\n");
}

void devices(DevicesOptions& options, const Context& context) {
  const Search search(context, Search::Facts::renew);
  const std::string pinned = pinned_locations({}, search.environment);
  const Driver driver = find_driver(search, pinned);
  if (const auto trouble = driver_trouble(driver)) context.log.warning(*trouble);
  const Json readings = read_nvml(driver.gpus, search, pinned);
  Json list = Json::array();
  std::string text;
  for (const auto& gpu : driver.gpus) {
    Json device = device_json(gpu);
    device["index"] = list.size();
    device["driver_cuda_version"] = major_minor(driver.version);
    for (const char* key : {"driver_version", "memory_used", "utilization_percent",
                            "temperature_celsius", "power_watts", "clock_mhz"})
      device[key] = nullptr;
    device.update(readings[list.size()]);
    text += device_text(device);
    list.push_back(device);
  }
  if (options.format != "text")
    return print_answer({{"schema", 1}, {"devices", list}}, options.format);
  print(!text.empty()                         ? text
        : driver.state == DriverState::absent ? "no GPU: there is no driver\n"
                                              : "no GPU is visible\n");
}

}  // namespace

void add_devices(Command tool) {
  const auto options = std::make_shared<DevicesOptions>();
  Command command = tool.add("devices", "List the visible GPUs");
  command.choice("--format", {"text", "json", "fields"}, "The form of the answer", options->format);
  command.on_run(options, devices);
}

}  // namespace cudaop::core
