def with_nvml(machine, *capabilities, options=(), driver="13.0"):
    machine.gpus(*capabilities, driver=driver, options=options)
    machine.fake_library("fake_nvml.c", "libnvidia-ml.so.1", "usr/lib", *options)


def test_several_gpus_are_matched_by_uuid(machine):
    with_nvml(machine, 75, 86, 90)
    third, first = machine.json("devices", CUDA_VISIBLE_DEVICES="GPU-33,0")["devices"]
    assert third == {
        "index": 0,
        "name": "Fake 2",
        "uuid": "GPU-33000000-0000-0000-0000-000000000000",
        "compute_capability": "9.0",
        "memory": 8 << 30,
        "bf16": True,
        "tf32": True,
        "driver_cuda_version": "13.0",
        "driver_version": "580.1",
        "memory_used": 3 << 20,
        "utilization_percent": 30,
        "temperature_celsius": 43,
        "power_watts": 73.5,
        "clock_mhz": 1003,
    }
    assert (first["bf16"], first["tf32"], first["temperature_celsius"]) == (False, False, 41)
    assert "2: Fake 2, GPU-33" in machine.cudaop("devices").text


def test_a_mig_device_has_its_own_memory(machine):
    with_nvml(machine, 80, 80)
    [device] = machine.json("devices", CUDA_VISIBLE_DEVICES="MIG-22")["devices"]
    assert device["uuid"].startswith("MIG-22")
    assert (device["memory"], device["memory_used"], device["temperature_celsius"]) == (
        1 << 30,
        12 << 20,
        42,
    )


def test_an_old_driver_with_missing_symbols(machine):
    with_nvml(machine, 70, options=["-DOLD_DRIVER"], driver="11.2")
    [device] = machine.json("devices")["devices"]
    assert (
        device["uuid"][:6],
        device["driver_cuda_version"],
        device["power_watts"],
        device["clock_mhz"],
    ) == ("GPU-11", "11.2", None, 1001)


def test_without_nvml_and_without_a_driver(machine):
    assert machine.cudaop("devices").text == "no GPU: there is no driver"
    machine.gpus(86)
    text = machine.cudaop("devices").text
    assert "compute capability 8.6, 8192 MiB" in text
    assert "warning: there are no readings" in text


def test_from_python_and_cxx(machine):
    with_nvml(machine, 86, 90)
    machine.python(
        "assert [(d.name, d.power_watts) for d in cudaop.devices()] == [('Fake 0', 71.5), ('Fake 1', 72.5)]"
    )
    machine.write(
        "main.cpp",
        '#include <cudaop/devices.hpp>\nint main() { for (auto& d : cudaop::devices()) std::printf("%s %g %d,", d.name.c_str(), *d.power_watts, d.bf16); }',
    )
    machine.program("main.cpp")
    assert machine.run("./main").text == "Fake 0 71.5 1,Fake 1 72.5 1,"


def test_a_pinned_driver_comes_after_the_loaders_own(machine):
    pinned = machine.gpus(86, folder="pinned").parent
    other = machine.gpus(86, folder="injected", options=["-DOLD_DRIVER"]).parent
    machine.installed("13.0")
    machine.env.update(
        CUDAOP_SYSTEM_ROOT="",
        CUDAOP_PINNED=f"driver={pinned}",
        CUDA_HOME=machine / "root/usr/local/cuda-13.0",
    )
    assert machine.probe(LD_LIBRARY_PATH=other)["driver"]["path"] == f"{other}/libcuda.so.1"
    own = machine.probe(CUDAOP_PINNED="")["driver"]
    assert machine.probe()["driver"]["path"] == (own["path"] or f"{pinned}/libcuda.so.1")
    # A build system's variable counts as much as the environment's.
    by_project = machine.probe(f"--setting=CUDAOP_PINNED=driver={pinned}", CUDAOP_PINNED="")
    assert by_project["driver"] == machine.probe()["driver"]
