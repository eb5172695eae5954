import pytest
from support.box import INPUT
from support.fake_machine import warned


def chosen(answer):
    return " ".join(answer["architectures"])


def test_a1_above_the_ceiling(machine):
    machine.installed("12.4")
    machine.gpus(120)
    for answer in (machine.probe(), machine.probe("--arch=12.0")):
        assert chosen(answer) == "90-real 90-virtual"
        assert warned(answer, "12.0", "above the ceiling of nvcc 12.4")


def test_a2_tegra_is_no_stand_in(machine):
    machine.installed("11.5")
    machine.gpus(89)
    assert chosen(machine.probe()) == "86-real 86-virtual"


def test_a3_below_the_floor(machine):
    machine.installed("13.0")
    assert "7.0 (from --arch) is below the floor of nvcc 13.0, which is 7.5" in machine.refusal(
        "--arch=7.0"
    )
    hinted = machine.probe(TORCH_CUDA_ARCH_LIST="7.0 8.0")
    assert chosen(hinted) == "80-real"
    assert warned(hinted, "7.0", "dropped")
    machine.gpus(70)
    assert "below the floor" in machine.refusal()
    machine.installed("12.4")
    assert machine.probe()["cuda"]["version"] == "12.4"


@pytest.mark.parametrize("options", [[], ["--arch=native"]])
def test_a4_no_gpu(machine, options):
    machine.installed("13.0")
    answer = machine.probe(*options)
    assert chosen(answer) == "75-real 80-real 90-real 100-real 120-real 120-virtual"
    assert "portable list, as no GPU is visible" in answer["reasons"]["architectures"]


@pytest.mark.parametrize(
    "typed, expected",
    [
        ("8.0;9.0a", "80-real 90a-real"),
        ("8.0 8.6+PTX", "80-real 86-real 86-virtual"),
        ('"8.0,10.0,"', "80-real 100-real"),
        ("8", "80-real"),
        ("10.3a;12.0f;", "103a-real 120f-real"),
        ("sm_90", "90-real"),
        ("hOPPER", "90-real 90-virtual"),
        ("Rubin", "103-real 103-virtual"),  # 10.7, which nvcc 13.0 lacks.
        ("All-Major", "75-real 80-real 90-real 100-real 120-real 120-virtual"),
        ("10.0 10.0f", "100f-real"),
    ],
)
def test_a5_lists_as_typed(machine, typed, expected):
    machine.installed("13.0")
    assert chosen(machine.probe("--arch", typed)) == expected
    assert chosen(machine.probe(TORCH_CUDA_ARCH_LIST=typed)) == expected


def test_a5_an_unusable_entry_is_quoted(machine):
    machine.installed("12.4")
    assert "'8.x' in --arch is not an architecture" in machine.refusal(
        "--arch=9.0 8.x", status=INPUT
    )
    assert warned(machine.probe(CUDAARCHS="90;Hoper"), "'Hoper' in CUDAARCHS")
    assert "10.0a (from --arch) is not a target of nvcc 12.4" in machine.refusal("--arch=10.0a")


@pytest.mark.parametrize(
    "version, asked, built", [("13.0", "10.1", "110"), ("12.8", "11.0", "101")]
)
def test_a6_renamed(machine, version, asked, built):
    machine.installed(version)
    answer = machine.probe("--arch", asked)
    assert chosen(answer) == f"{built}-real"
    assert warned(answer, asked, "is called")


def test_a7_two_gpus(machine):
    machine.installed("13.0")
    machine.gpus(120, 86)
    assert chosen(machine.probe()) == "86-real 120-real 120-virtual"


def test_a9_ptx_newer_than_the_driver(machine):
    machine.installed("13.2")
    machine.gpus(90, driver="13.0")
    answer = machine.probe("--arch=80-virtual")
    assert chosen(answer) == "80-virtual 90-real"
    assert warned(answer, "CUDA 13.0", "nvcc 13.2")
    assert "the driver (CUDA 13.0) cannot compile the PTX of nvcc 13.2" in machine.refusal(
        FAKE_GPUS=130
    )


def test_a_driver_of_an_older_major(machine):
    machine.installed("13.0")
    machine.gpus(86, driver="12.4")
    assert "the driver supports only CUDA 12.4" in machine.refusal()
    machine.installed("12.8")
    assert machine.probe()["cuda"]["version"] == "12.8"


@pytest.mark.parametrize(
    "status, said", [(803, "reboot"), (-1, "did not answer"), (-2, "signal 6")]
)
def test_a10_broken_driver(machine, status, said):
    machine.installed("13.0")
    machine.gpus(86)
    answer = machine.probe(FAKE_INIT=status, CUDAOP_PROBE_TIMEOUT=1)
    assert answer["driver"]["state"] == "broken"
    assert warned(answer, "driver broken", said)


@pytest.mark.parametrize(
    "visible, capabilities",
    [
        ("1,0", ["9.0", "8.6"]),
        ("GPU-22", ["9.0"]),
        ("MIG-11", ["8.6"]),
        ("-1", []),
        ("", []),
        ("0,7,1", ["8.6"]),
        ("0,0", []),
    ],
)
def test_a11_visible_devices(machine, visible, capabilities):
    machine.installed("13.0")
    machine.gpus(86, 90)
    answer = machine.probe(CUDA_VISIBLE_DEVICES=visible)
    assert [gpu["compute_capability"] for gpu in answer["devices"]] == capabilities
    assert answer["driver"]["state"] == "working"
